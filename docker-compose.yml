# `docker compose up` runs one container on SQLite. docs/scaling.md shows how to start the profile `cluster`.
# Requests need SEPARATRIX_API_KEY. If you give none, one is made: `docker compose exec separatrix separatrix key`.

x-keys: &keys
  SEPARATRIX_API_KEY: ${SEPARATRIX_API_KEY:-}
  SEPARATRIX_PREDICT_KEY: ${SEPARATRIX_PREDICT_KEY:-}

x-image: &image
  build: .
  restart: unless-stopped

x-replica: &replica
  <<: *image
  profiles: [cluster]
  environment:
    <<: *keys
    SEPARATRIX_DATABASE: postgresql://separatrix@postgres/separatrix
    SEPARATRIX_DASK_SCHEDULER: tcp://scheduler:8786
    PGPASSWORD: ${POSTGRES_PASSWORD:-}
  networks: [default, private]
  volumes:
    - key:/data  # Without SEPARATRIX_API_KEY, the replicas share the key that one of them makes.
  depends_on:
    postgres: {condition: service_healthy}
    worker: {condition: service_started}

services:
  separatrix:
    <<: *image
    # Before Docker 28, hosts on the same network can reach a port that is published on loopback.
    environment: *keys
    ports:
      - "127.0.0.1:8000:8000"
    volumes:
      - data:/data

  replica-1:
    <<: *replica
    ports:
      - "127.0.0.1:8001:8000"

  replica-2:
    <<: *replica
    ports:
      - "127.0.0.1:8002:8000"

  postgres:
    image: postgres:17
    profiles: [cluster]
    restart: unless-stopped
    environment:
      POSTGRES_USER: separatrix
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}  # It refuses to start without one.
    networks: [private]
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, separatrix]
      interval: 2s
      retries: 30

  # Whoever can reach Dask can run code on it, so it has no port and no way out.
  scheduler:
    <<: *image
    profiles: [cluster]
    command: [dask, scheduler, --no-dashboard]
    networks: [private]
    healthcheck: {disable: true}

  worker:
    <<: *image
    profiles: [cluster]
    command: [dask, worker, "tcp://scheduler:8786", --nthreads, "1", --memory-limit, "${WORKER_MEMORY:-4GB}", --no-dashboard]
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:-}
    networks: [private]
    depends_on: [scheduler]
    deploy: {replicas: 2}
    healthcheck: {disable: true}

networks:
  private: {internal: true}

volumes:
  data:
  key:
  postgres:
