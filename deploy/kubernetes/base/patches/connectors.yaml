# The variables that sources.yaml names.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: any}
spec:
  template:
    spec:
      containers: [{name: main, envFrom: [{secretRef: {name: millpond-connectors, optional: true}}]}]
