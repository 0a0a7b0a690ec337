# (umask 077 && deploy/make-secrets > deploy/.env) && docker compose -f deploy/compose.yaml up --build --wait
name: millpond

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s

x-millpond: &millpond
  <<: *confined
  image: millpond:0.1.0
  pull_policy: never
  tmpfs: [/tmp]
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/ready')"]
    interval: 10s
    start_period: 5m

x-service: &service
  <<: *millpond
  volumes:
    - data:/var/lib/millpond
    - ./kubernetes/base/conf:/etc/millpond:ro
  environment:
    MILLPOND_CONF: /etc/millpond
    MILLPOND_NATS_URL: nats://nats:4222
    MILLPOND_NATS_USER: services
    MILLPOND_NATS_PASSWORD: ${SERVICES_PASSWORD:?run deploy/make-secrets}
    MILLPOND_TOKEN: ${MILLPOND_TOKEN:?run deploy/make-secrets}

services:
  nats:
    <<: *confined
    image: nats:2.10.27-alpine
    command: [nats-server, --config, /etc/nats/nats.conf]
    ports: ["127.0.0.1:4222:4222"]
    volumes:
      - nats:/var/lib/nats
      - ./kubernetes/base/nats:/etc/nats:ro
    environment:
      SERVER_NAME: nats
      SERVICES_PASSWORD: ${SERVICES_PASSWORD:?run deploy/make-secrets}
      CLIENTS_PASSWORD: ${CLIENTS_PASSWORD:?run deploy/make-secrets}

  front:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [run, store, api, gate, peers, validate, persist, agent_properties, --name, front]
    ports: ["127.0.0.1:8765:8765"]
  back:
    <<: *service
    command: [run, plugin_wordnet, plugin_chrono, embed, archive, scheduler, sweep, router, graph-ingest, --name, back]
  connectors:
    <<: *service
    command: [run, sources, sinks, --name, connectors]

  wordnet: {<<: *millpond, command: [run, wordnet]}
  chrono: {<<: *millpond, command: [run, chrono]}
  json-leaf: {<<: *millpond, command: [run, json_leaf], profiles: [json-leaf]}
  encoder: {<<: *millpond, command: [run, encoder]}

volumes:
  data:
  nats:
