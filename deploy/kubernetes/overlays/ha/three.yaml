- {op: add, path: /spec/replicas, value: 3}
- op: add
  path: /spec/template/spec/affinity
  value:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector: {matchExpressions: [{key: millpond/role, operator: In, values: [broker, store]}]}
          matchLabelKeys: [millpond/runs]
