# Every pod that runs Millpond.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      containers:
        - name: main
          image: millpond
          command: [millpond, run, $(RUNS)]
          env:
            - {name: RUNS, valueFrom: {fieldRef: {fieldPath: "metadata.labels['millpond/runs']"}}}
            - {name: MILLPOND_CONF, value: /etc/millpond}
            - {name: MILLPOND_DATA, value: /var/lib/millpond}
            - {name: MILLPOND_HOST, value: 0.0.0.0}
            - {name: MILLPOND_MONITOR_PORT, value: "9464"}
          ports: [{name: monitor, containerPort: 9464}]
          startupProbe: {httpGet: {path: /live, port: monitor}, periodSeconds: 2, failureThreshold: 150}
          readinessProbe: {httpGet: {path: /ready, port: monitor}, periodSeconds: 5, timeoutSeconds: 3}
          livenessProbe: {httpGet: {path: /live, port: monitor}, timeoutSeconds: 5, failureThreshold: 12}
          resources: {requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 1Gi}}
          volumeMounts:
            - {name: conf, mountPath: /etc/millpond, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: conf, configMap: {name: conf}}
        - {name: scratch, emptyDir: {sizeLimit: 1Gi}}
