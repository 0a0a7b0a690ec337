apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: millpond}
spec:
  groups:
    - name: millpond
      rules:
        - alert: MillpondDown
          expr: absent(millpond_records)
          for: 5m
          labels: {severity: critical}
          annotations: {summary: "No api pod reports the engine's figures. Look at the broker and the stores."}
        - alert: MillpondServiceDown
          expr: max by (runs) (up{job="millpond"}) == 0
          for: 5m
          labels: {severity: critical}
          annotations: {summary: "No copy of {{ $labels.runs }} answers. Its log says why."}
        - alert: MillpondWritesStuck
          expr: max by (stream) (millpond_oldest_pending_seconds{stream=~"intake|validated"}) > 120
          for: 5m
          labels: {severity: critical}
          annotations: {summary: "Accepted writes wait in {{ $labels.stream }}. Look at validate, persist and the stores' disks."}
        - alert: MillpondRefusingCalls
          expr: sum by (code) (rate(millpond_operation_errors_total{code=~"overloaded|unavailable"}[5m])) > 0.1
          for: 10m
          labels: {severity: critical}
          annotations: {summary: "Calls are refused as {{ $labels.code }}."}
        - alert: MillpondPipelineBehind
          expr: max(millpond_oldest_pending_seconds{stream="pipeline"}) > 900
          for: 15m
          labels: {severity: warning}
          annotations: {summary: "Records wait for tags or vectors. Add copies of the slowest component and its plugin."}
        - alert: MillpondStoreBehind
          expr: max by (pod) (millpond_store_lag_entries) > 1000
          for: 10m
          labels: {severity: warning}
          annotations: {summary: "{{ $labels.pod }} is behind the log."}
        - alert: MillpondPluginDown
          expr: max by (plugin) (millpond_plugin_up) == 0
          for: 5m
          labels: {severity: warning}
          annotations: {summary: "The {{ $labels.plugin }} plugin is down, and answers are degraded."}
        - alert: MillpondFailures
          expr: max(millpond_records{state="failed"}) > 0 or max(millpond_parked_events) > 0
          for: 30m
          labels: {severity: warning}
          annotations: {summary: "Records have failed or events are parked. Run `millpond failures`."}
