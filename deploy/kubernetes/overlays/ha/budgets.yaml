apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: nats}
spec: {maxUnavailable: 1, selector: {matchLabels: {millpond/role: broker}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: store}
spec: {maxUnavailable: 1, selector: {matchLabels: {millpond/role: store}}}
---
# One at a time among them all, so never both copies of one.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: stateless}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchExpressions: [{key: millpond/role, operator: In, values: [worker, plugin]}]}
