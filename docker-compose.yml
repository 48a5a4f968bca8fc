# Tiebreak with MongoDB. The service will not listen on a network without a token, so begin with:
#   (umask 077; echo "MONGO_PASSWORD=$(openssl rand -hex 24)" >>.env)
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
      TIEBREAK_STORE: ${TIEBREAK_STORE:-mongodb://tiebreak:${MONGO_PASSWORD:-}@mongo:27017/tiebreak?authSource=admin}
      TIEBREAK_PORT: ${TIEBREAK_PORT:-8000}
      # Whatever .env says: another folder is in no volume, and another address is not published.
      TIEBREAK_HOME: /data
      TIEBREAK_HOST: 0.0.0.0
    ports:
      - "${PUBLISH_AT:-127.0.0.1:${TIEBREAK_PORT:-8000}}:${TIEBREAK_PORT:-8000}"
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
      MONGO_INITDB_ROOT_USERNAME: tiebreak
      MONGO_INITDB_ROOT_PASSWORD: ${MONGO_PASSWORD:?put one in .env, of letters and digits, as docs/deploy.md shows}
      # On Linux 6.19 to 7.0.13, MongoDB 8 crashes or refuses to start unless its allocator's
      # per-CPU caches are off, which this does. See SERVER-121912.
      GLIBC_TUNABLES: glibc.pthread.rseq=1
    networks: [store]
    volumes:
      - mongo:/data/db
    healthcheck:
      # By name, since the server that creates the user listens on loopback and then stops.
      test: [CMD, mongosh, --host, mongo, --quiet, --eval, "db.adminCommand('ping')"]
      interval: 10s
      start_period: 60s
    restart: unless-stopped

networks:
  store:
    internal: true

volumes:
  data:
  mongo:
