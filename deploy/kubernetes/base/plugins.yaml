# The built-in plugins. They get no secret and cannot reach the broker. No shipped profile calls json_leaf.
apiVersion: apps/v1
kind: Deployment
metadata: {name: wordnet, labels: &own {millpond/role: plugin, millpond/runs: wordnet}}
spec: {selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: v1
kind: Service
metadata: {name: wordnet}
spec: {selector: {millpond/runs: wordnet}, ports: [{name: http, port: 8771}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: chrono, labels: &own {millpond/role: plugin, millpond/runs: chrono}}
spec: {selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: v1
kind: Service
metadata: {name: chrono}
spec: {selector: {millpond/runs: chrono}, ports: [{name: http, port: 8772}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: json-leaf, labels: &own {millpond/role: plugin, millpond/runs: json_leaf}}
spec: {replicas: 0, selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: v1
kind: Service
metadata: {name: json-leaf}
spec: {selector: {millpond/runs: json_leaf}, ports: [{name: http, port: 8773}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: encoder, labels: &own {millpond/role: plugin, millpond/runs: encoder}}
spec: {selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: v1
kind: Service
metadata: {name: encoder}
spec: {selector: {millpond/runs: encoder}, ports: [{name: http, port: 8775}]}
