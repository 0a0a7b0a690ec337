# Each has a volume. Stores may be many; the connectors keep cursors and order, and run as one copy.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store, labels: &own {millpond/role: store, millpond/runs: store}}
spec: {selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: sources, labels: &own {millpond/role: connector, millpond/runs: sources}}
spec: {selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: sinks, labels: &own {millpond/role: connector, millpond/runs: sinks}}
spec: {selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: peers, labels: &own {millpond/role: connector, millpond/runs: peers}}
spec: {selector: {matchLabels: *own}, template: {metadata: {labels: *own}}}
---
apiVersion: v1
kind: Service
metadata: {name: stateful}
spec: {clusterIP: None}
