# What single workloads need beyond that.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store}
spec:
  template:
    spec:
      containers:
        - name: main
          envFrom: [{secretRef: {name: millpond-s3}}]
          resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 4Gi}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: archive}
spec:
  template:
    spec:
      containers: [{name: main, envFrom: [{secretRef: {name: millpond-s3}}]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  template:
    spec:
      containers:
        - name: main
          env: [{name: MILLPOND_TOKEN, valueFrom: {secretKeyRef: {name: millpond, key: MILLPOND_TOKEN}}}]
          # Callers are still routed here for a moment after the pod is told to stop.
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: router}
spec:
  template:
    spec:
      containers: [{name: main, resources: {limits: {memory: 2Gi}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: encoder}
spec:
  template:
    spec:
      containers:
        - name: main
          # Left alone, it would start a thread for every core of the node.
          env: [{name: MILLPOND_ENCODER_THREADS, valueFrom: {resourceFieldRef: {resource: requests.cpu}}}]
          resources: {requests: {cpu: "1", memory: 384Mi}, limits: {memory: 2Gi}}
