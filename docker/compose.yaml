# docs/deployment.md has the steps. Both passwords come from docker/.env; there is no default.
name: askwell

x-askwell: &askwell
  image: askwell
  pull_policy: never
  environment:
    ASKWELL_DATABASE_URL: postgresql://askwell:${POSTGRES_PASSWORD:?set it in docker/.env}@postgres:5432/askwell
    ASKWELL_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in docker/.env}@redis:6379/0
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_started}

services:
  migrate:
    <<: *askwell
    build: {context: .., dockerfile: docker/Dockerfile}
    pull_policy: build
    command: [askwell, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *askwell
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 20s

  worker:
    <<: *askwell
    command: [askwell, worker, --concurrency, "2"]

  # A second pool, for experiments that say `queue: big-memory`. Start it by `--profile big-memory`.
  worker-big-memory:
    <<: *askwell
    command: [askwell, worker, --concurrency, "1", --queues, big-memory]
    profiles: [big-memory]

  scheduler:
    <<: *askwell
    command: [askwell, scheduler]

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: askwell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in docker/.env}
    volumes: ["database:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=askwell]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    # The scheduler sends lost messages again, so nothing needs to be kept.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in docker/.env}"]
    restart: unless-stopped

volumes:
  database:
