# Nothing comes in, and nothing goes out but DNS, unless a later policy allows it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: closed}
spec:
  podSelector: {matchExpressions: [{key: millpond/role, operator: Exists}]}
  policyTypes: [Ingress, Egress]
  egress: [{ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: services}
spec:
  podSelector: {matchExpressions: [{key: millpond/role, operator: In, values: [worker, store, connector]}]}
  policyTypes: [Egress]
  egress: [{to: [{podSelector: {}}]}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: broker}
spec:
  podSelector: &broker {matchLabels: {millpond/role: broker}}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 4222}]
      from:
        - podSelector: {matchExpressions: [{key: millpond/role, operator: In, values: [worker, store, connector]}]}
        - namespaceSelector: {matchLabels: {millpond/client: "true"}}
    - {ports: [{port: 6222}], from: [{podSelector: *broker}]}
  egress: [{ports: [{port: 6222}], to: [{podSelector: *broker}]}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: plugins}
spec:
  podSelector: {matchLabels: {millpond/role: plugin}}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8771, endPort: 8775}]
      from: [{podSelector: {matchExpressions: [{key: millpond/role, operator: In, values: [worker, store]}]}}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: api}
spec:
  podSelector: {matchLabels: {millpond/runs: api}}
  policyTypes: [Ingress]
  ingress: [{ports: [{port: 8765}], from: [{namespaceSelector: {matchLabels: {millpond/client: "true"}}}]}]
---
# S3, mail servers, feeds, webhooks and other engines. Narrow it to the addresses that you use.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: outside}
spec:
  podSelector: {matchExpressions: [{key: millpond/runs, operator: In, values: [store, archive, sources, sinks, peers]}]}
  policyTypes: [Egress]
  egress: [{}]
