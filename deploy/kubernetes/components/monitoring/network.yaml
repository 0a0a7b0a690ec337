apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: monitoring}
spec:
  podSelector: {matchLabels: {app.kubernetes.io/name: millpond}}
  policyTypes: [Ingress]
  ingress: [{ports: [{port: 9464}], from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]}]
