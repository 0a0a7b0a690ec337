# Three brokers and three stores, each on a node of its own, and two copies of everything stateless.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: millpond
resources: [../../base, budgets.yaml]
configMapGenerator:
  - {name: conf, behavior: merge, files: [settings.yaml]}
  - {name: nats, behavior: merge, files: [cluster.conf]}
patches:
  - {path: routes.yaml}
  - {path: three.yaml, target: {labelSelector: "millpond/role in (broker, store)"}}
  - target: {kind: Deployment, labelSelector: millpond/runs!=json_leaf}
    patch: "- {op: add, path: /spec/replicas, value: 2}"
