apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [scaled.yaml, network.yaml]
patches:
  - target: {kind: ScaledObject}
    patch: |
      - {op: add, path: /spec/minReplicaCount, value: 2}
      - {op: add, path: /spec/maxReplicaCount, value: 8}
      - {op: add, path: /spec/triggers/0/type, value: nats-jetstream}
      - {op: add, path: /spec/triggers/0/metadata/account, value: ENGINE}
      - {op: add, path: /spec/triggers/0/metadata/natsServerMonitoringEndpoint, value: "nats-peers.millpond.svc:8222"}
      # In messages, each a pack of up to 256 records.
      - {op: add, path: /spec/triggers/0/metadata/lagThreshold, value: "20"}
  # Otherwise each apply would undo the scaling.
  - target: {kind: Deployment, name: "plugin-wordnet|wordnet|plugin-chrono|chrono|embed|encoder|router"}
    patch: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: any}, spec: {replicas: null}}"
