apiVersion: apps/v1
kind: StatefulSet
metadata: {name: nats, labels: &own {millpond/role: broker, millpond/runs: nats}}
spec:
  serviceName: nats-peers
  podManagementPolicy: Parallel  # no server is ready until most have started
  minReadySeconds: 10
  selector: {matchLabels: *own}
  template:
    metadata: {labels: *own}
    spec:
      containers:
        - name: main
          image: nats:2.10.27-alpine
          command: [nats-server, --config, /etc/nats/nats.conf]
          env:
            - {name: SERVER_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: SERVICES_PASSWORD, valueFrom: {secretKeyRef: {name: millpond, key: SERVICES_PASSWORD}}}
            - {name: CLIENTS_PASSWORD, valueFrom: {secretKeyRef: {name: millpond, key: CLIENTS_PASSWORD}}}
            - {name: GOMEMLIMIT, value: 1600MiB}
          ports:
            - {name: client, containerPort: 4222}
            - {name: routes, containerPort: 6222}
            - {name: status, containerPort: 8222}
          startupProbe: {httpGet: {path: /healthz, port: status}, periodSeconds: 5, failureThreshold: 360}
          readinessProbe: {httpGet: {path: "/healthz?js-server-only=true", port: status}, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: "/healthz?js-enabled-only=true", port: status}, timeoutSeconds: 5, failureThreshold: 6}
          resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 2Gi}}
          volumeMounts:
            - {name: conf, mountPath: /etc/nats, readOnly: true}
            - {name: data, mountPath: /var/lib/nats}
      volumes:
        - {name: conf, configMap: {name: nats}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: nats}
spec: {selector: {millpond/runs: nats}, ports: [{name: client, port: 4222}]}
---
apiVersion: v1
kind: Service
metadata: {name: nats-peers}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {millpond/runs: nats}
  ports: [{name: routes, port: 6222}, {name: status, port: 8222}]
