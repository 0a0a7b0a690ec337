# Every Millpond pod that keeps state.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: any}
spec:
  serviceName: stateful
  podManagementPolicy: Parallel
  template:
    spec:
      containers: [{name: main, volumeMounts: [{name: data, mountPath: /var/lib/millpond}]}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
