# Stateless, in any number of copies. Each runs `millpond run` with its label millpond/runs; patches/ fills in the rest.
apiVersion: apps/v1
kind: Deployment
metadata: {name: validate, labels: &own {millpond/role: worker, millpond/runs: validate}}
spec: {selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: persist, labels: &own {millpond/role: worker, millpond/runs: persist}}
spec: {selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: agent-properties, labels: &own {millpond/role: worker, millpond/runs: agent_properties}}
spec: {selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plugin-wordnet, labels: &own {millpond/role: worker, millpond/runs: plugin_wordnet}}
spec: {selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plugin-chrono, labels: &own {millpond/role: worker, millpond/runs: plugin_chrono}}
spec: {selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: embed, labels: &own {millpond/role: worker, millpond/runs: embed}}
spec: {selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: archive, labels: &own {millpond/role: worker, millpond/runs: archive}}
spec: {selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: scheduler, labels: &own {millpond/role: worker, millpond/runs: scheduler}}
spec: {selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sweep, labels: &own {millpond/role: worker, millpond/runs: sweep}}
spec: {selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: router, labels: &own {millpond/role: worker, millpond/runs: router}}
spec: {selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: graph-ingest, labels: &own {millpond/role: worker, millpond/runs: graph-ingest}}
spec: {selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gate, labels: &own {millpond/role: worker, millpond/runs: gate}}
spec: {selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, labels: &own {millpond/role: worker, millpond/runs: api}}
spec: {selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: v1
kind: Service
metadata: {name: api}
spec: {selector: {millpond/runs: api}, ports: [{name: http, port: 8765}]}
