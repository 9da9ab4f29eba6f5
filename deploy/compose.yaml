# NOT RUN: only this file's syntax has been checked.
# Two web processes, two workers, PostgreSQL and Redis, for nginx.conf on the host and a bucket of
# yours. The variables come from deploy/.env; docs/deployment.md names them.
name: mercek

x-mercek: &mercek
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }
  environment:
    MERCEK_URL: ${MERCEK_URL:?}
    # A connection to a published port comes from the network's gateway.
    MERCEK_PROXIES: 172.30.77.1
    MERCEK_LOG: json
    MERCEK_SECRET_KEY: ${MERCEK_SECRET_KEY:?}
    MERCEK_DATABASE_URL: postgres://mercek:${POSTGRES_PASSWORD:?}@postgres/mercek
    MERCEK_REDIS_URL: redis://redis:6379/0
    MERCEK_S3_BUCKET: ${MERCEK_S3_BUCKET:?}
    MERCEK_S3_ENDPOINT: ${MERCEK_S3_ENDPOINT:-}
    AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?}
    AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?}

x-web: &web
  <<: *mercek
  command: [serve, --no-worker, --host, 0.0.0.0, --port, "8001"]
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8001/readyz')"]
    start_period: 60s

services:
  web1:
    <<: *web
    ports: ["127.0.0.1:8001:8001"]
  web2:
    <<: *web
    ports: ["127.0.0.1:8002:8001"]
  worker:
    <<: *mercek
    command: [worker]
    deploy: { replicas: 2 }
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: mercek
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mercek]
      interval: 5s
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]

networks:
  default:
    ipam:
      config: [{ subnet: 172.30.77.0/24, gateway: 172.30.77.1 }]

volumes:
  database:
