# Two web servers and two machines with workers, which share only PostgreSQL and Redis. See docs/deployment.md.
x-clearsense: &clearsense
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  env_file: .env
  environment:
    DATABASE_URL: postgres://clearsense:${POSTGRES_PASSWORD:?see docs/deployment.md}@postgres/clearsense
    REDIS_URL: redis://redis:6379/0
    CLEARSENSE_SERVER_NAMES: ${CLEARSENSE_SERVER_NAMES:-localhost}
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-web: &web
  <<: *clearsense
  command: start --host 0.0.0.0 --jobs 0
  healthcheck:
    test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/readyz')"]
    start_period: 1m

services:
  web-1:
    <<: *web
    ports: ["127.0.0.1:8001:8000"]
  web-2:
    <<: *web
    ports: ["127.0.0.1:8002:8000"]
  worker:
    <<: *clearsense
    command: start --web 0 --jobs 2 --crawls 4
    deploy: {replicas: 2}
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: clearsense
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/deployment.md}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username clearsense
      interval: 5s
      start_period: 1m
  redis:
    image: redis:7
    restart: unless-stopped
    healthcheck:
      test: redis-cli ping
      interval: 5s

volumes:
  database:
