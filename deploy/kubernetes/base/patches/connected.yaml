# Every pod that talks to the broker.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      containers:
        - name: main
          env:
            - {name: MILLPOND_NATS_URL, value: "nats://nats:4222"}
            - {name: MILLPOND_NATS_USER, value: services}
            - {name: MILLPOND_NATS_PASSWORD, valueFrom: {secretKeyRef: {name: millpond, key: SERVICES_PASSWORD}}}
