# In this folder: ./make-secrets && docker compose up --build --detach
name: obn

x-node: &node
  image: obn-dist
  pull_policy: never
  init: true
  restart: unless-stopped
  shm_size: 2gb
  environment:
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN_PATH: /run/secrets/ray_token
  secrets: [ray_token]

services:
  head:
    <<: *node
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: ray start --head --port=6379 --num-cpus=0 --include-dashboard=false --block
    healthcheck:
      test: ray health-check --address=head:6379
      interval: 10s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *node
    command: ray start --address=head:6379 --num-cpus=2 --block
    deploy:
      replicas: 2
    depends_on:
      head: {condition: service_healthy}

  service:
    <<: *node
    # A driver needs a Ray node on its own machine. This one takes no tasks.
    command:
      - sh
      - -c
      - >-
        ray start --address=head:6379 --num-cpus=0 && touch /state/users.toml &&
        exec obn serve --address head:6379 --listen 0.0.0.0:50051 --state /state/obn
        --tls-cert /run/secrets/tls.crt --tls-key /run/secrets/tls.key --token-file /run/secrets/obn_token
        --users /state/users.toml
    ports: ["127.0.0.1:50051:50051"]
    volumes: ["state:/state"]
    secrets: [ray_token, obn_token, tls.crt, tls.key]
    stop_grace_period: 20s
    depends_on:
      head: {condition: service_healthy, restart: true}

volumes:
  state:

secrets:
  ray_token: {file: secrets/ray_token}
  obn_token: {file: secrets/obn_token}
  tls.crt: {file: secrets/tls.crt}
  tls.key: {file: secrets/tls.key}
