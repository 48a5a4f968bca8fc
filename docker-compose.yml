# Tiebreak with MongoDB. The service will not listen on a network without a token, so begin with:
#   docker compose run --rm tiebreak token create owner --scope admin
#   docker compose up -d
# docs/deploy.md has the rest.

name: tiebreak

services:
  tiebreak:
    build:
      context: .
      dockerfile: deploy/Dockerfile
    env_file:
      - path: .env # any TIEBREAK_* setting
        required: false
    environment:
      TIEBREAK_STORE: mongodb://mongo:27017/tiebreak
    ports:
      - "${PUBLISH_AT:-127.0.0.1:8000}:8000"
    networks: [default, store]
    volumes:
      - data:/data
    depends_on:
      mongo:
        condition: service_healthy
    init: true
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  mongo:
    image: mongo:8
    environment:
      # On Linux 6.19 to 7.0.13, MongoDB 8 crashes or refuses to start unless its allocator's
      # per-CPU caches are off, which this does. See SERVER-121912.
      GLIBC_TUNABLES: glibc.pthread.rseq=1
    networks: [store]
    volumes:
      - mongo:/data/db
    healthcheck:
      test: [CMD, mongosh, --quiet, --eval, "db.adminCommand('ping')"]
      interval: 10s
      start_period: 60s
    restart: unless-stopped

networks:
  store:
    internal: true # MongoDB has no password, so no other machine may reach it

volumes:
  data:
  mongo:
