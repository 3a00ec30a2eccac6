# Start with `make .env && docker compose up -d --build`. See docs/how-to/start-a-server.md.
# `make farm` runs the commands, settings and health checks in this file without Docker. It sets
# the FARM_ variables, which under Docker keep their defaults.
name: evohedra

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 12

x-evohedra: &evohedra
  build:
    context: .
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  init: true

x-broker: &broker
  EVOHEDRA_BROKER: redis://:${REDIS_PASSWORD:?run make .env}@${FARM_REDIS_HOST:-redis}:${FARM_REDIS_PORT:-6379}/0

services:
  mongo:
    image: mongo:7.0
    restart: unless-stopped
    command: >-
      mongod --auth --quiet --bind_ip ${FARM_BIND:-0.0.0.0} --port ${FARM_MONGO_PORT:-27017}
      --dbpath ${FARM_MONGO_DATA:-/data/db} --nounixsocket
    environment:
      MONGO_INITDB_ROOT_USERNAME: evohedra
      MONGO_INITDB_ROOT_PASSWORD: ${MONGO_PASSWORD:?run make .env}
    volumes:
      - mongo:/data/db
    healthcheck:
      <<: *health
      test: ["CMD", "bash", "-c", "exec 3<>/dev/tcp/${FARM_MONGO_HOST:-mongo}/${FARM_MONGO_PORT:-27017}"]

  redis:
    image: redis:8
    restart: unless-stopped
    # It keeps nothing on disk: the orchestrator publishes again whatever is lost.
    command: >-
      redis-server --bind ${FARM_BIND:-0.0.0.0} --port ${FARM_REDIS_PORT:-6379}
      --requirepass ${REDIS_PASSWORD:?run make .env} --save "" --appendonly no
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make .env}
    ports:
      - 127.0.0.1:${FARM_REDIS_PORT:-6379}:${FARM_REDIS_PORT:-6379}
    healthcheck:
      <<: *health
      test: ["CMD-SHELL", "redis-cli -p ${FARM_REDIS_PORT:-6379} ping | grep -q PONG"]

  orchestrator:
    <<: *evohedra
    command: evohedra serve --host ${FARM_BIND:-0.0.0.0} --port ${FARM_HTTP_PORT:-8000}
    environment:
      <<: *broker
      EVOHEDRA_STORE: mongodb://evohedra:${MONGO_PASSWORD:?run make .env}@${FARM_MONGO_HOST:-mongo}:${FARM_MONGO_PORT:-27017}/evohedra?authSource=admin
      EVOHEDRA_TOKEN: ${EVOHEDRA_TOKEN:?run make .env}
      EVOHEDRA_FLOWER_URL: http://127.0.0.1:${FARM_FLOWER_PORT:-5555}
      # See docs/how-to/serve-an-institute.md.
      EVOHEDRA_PUBLIC_URL: ${EVOHEDRA_PUBLIC_URL:-}
      EVOHEDRA_OIDC_ISSUER: ${EVOHEDRA_OIDC_ISSUER:-}
      EVOHEDRA_OIDC_CLIENT_ID: ${EVOHEDRA_OIDC_CLIENT_ID:-}
      EVOHEDRA_OIDC_SECRET: ${EVOHEDRA_OIDC_SECRET:-}
      FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-127.0.0.1}
    ports:
      - 127.0.0.1:${FARM_HTTP_PORT:-8000}:${FARM_HTTP_PORT:-8000}
    depends_on:
      mongo: { condition: service_healthy }
      redis: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: ["CMD", "python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:${FARM_HTTP_PORT:-8000}/healthz')"]

  worker:
    <<: *evohedra
    command: evohedra worker --concurrency ${WORKER_PROCESSES:-2}
    environment: *broker
    depends_on:
      redis: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: ["CMD-SHELL", "evohedra workers | grep -q @$$(uname -n)"]

  flower:
    <<: *evohedra
    command: evohedra flower --host ${FARM_BIND:-0.0.0.0} --port ${FARM_FLOWER_PORT:-5555}
    environment:
      <<: *broker
      EVOHEDRA_FLOWER_PASSWORD: ${FLOWER_PASSWORD:?run make .env}
    ports:
      - 127.0.0.1:${FARM_FLOWER_PORT:-5555}:${FARM_FLOWER_PORT:-5555}
    depends_on:
      redis: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: ["CMD", "python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:${FARM_FLOWER_PORT:-5555}/healthcheck')"]

  # An example. It needs the campaign hcn, and its token in EVALUATOR_TOKEN.
  evaluator:
    <<: *evohedra
    profiles: [example]
    restart: on-failure:3
    command: >-
      evohedra evaluate hcn --url http://${FARM_HTTP_HOST:-orchestrator}:${FARM_HTTP_PORT:-8000}
      --command 'python ${FARM_EXAMPLES:-/app/examples}/simulator.py' --parallel 4
    environment:
      EVOHEDRA_TOKEN: ${EVALUATOR_TOKEN:-}
    volumes:
      - outbox:/home/evohedra
    depends_on:
      orchestrator: { condition: service_healthy }

volumes:
  mongo:
  outbox:
