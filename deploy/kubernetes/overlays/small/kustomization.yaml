# One copy of everything.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: millpond
resources: [../../base]
configMapGenerator:
  - {name: conf, behavior: merge, files: [settings.yaml]}
