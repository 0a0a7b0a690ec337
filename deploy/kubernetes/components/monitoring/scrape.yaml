apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: millpond}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: millpond}}
  jobLabel: app.kubernetes.io/name
  podMetricsEndpoints:
    - port: monitor
      relabelings: [{action: replace, sourceLabels: [__meta_kubernetes_pod_label_millpond_runs], targetLabel: runs}]
