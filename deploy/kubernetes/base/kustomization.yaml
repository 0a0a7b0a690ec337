# Apply an overlay, not this: it lacks settings.yaml. The Secrets are yours to make; see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [namespace.yaml, nats.yaml, stateful.yaml, workers.yaml, plugins.yaml, network.yaml]
labels:
  - {pairs: {app.kubernetes.io/name: millpond}, includeTemplates: true}
images:
  - {name: millpond, newTag: 0.1.0}
configMapGenerator:
  - {name: conf, files: [conf/plugins.yaml, conf/profiles.yaml, conf/sources.yaml]}
  - {name: nats, files: [nats/nats.conf, nats/accounts.conf, nats/cluster.conf]}
patches:
  - {path: patches/confined.yaml, target: {labelSelector: millpond/role}}
  - {path: patches/millpond.yaml, target: {labelSelector: "millpond/role in (worker, store, connector, plugin)"}}
  - {path: patches/connected.yaml, target: {labelSelector: "millpond/role in (worker, store, connector)"}}
  - {path: patches/volume.yaml, target: {labelSelector: "millpond/role in (store, connector)"}}
  - {path: patches/connectors.yaml, target: {labelSelector: millpond/role=connector}}
  - {path: patches/particular.yaml}
