apiVersion: apps/v1
kind: StatefulSet
metadata: {name: nats}
spec:
  template:
    spec:
      containers:
        - name: main
          env:
            - {name: ROUTES_PASSWORD, valueFrom: {secretKeyRef: {name: millpond, key: ROUTES_PASSWORD}}}
            - name: ROUTES
              value: >-
                ["nats://routes:$(ROUTES_PASSWORD)@nats-0.nats-peers:6222",
                "nats://routes:$(ROUTES_PASSWORD)@nats-1.nats-peers:6222",
                "nats://routes:$(ROUTES_PASSWORD)@nats-2.nats-peers:6222"]
