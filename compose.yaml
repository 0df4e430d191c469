# pmq on PostgreSQL behind Caddy. Untested: see docs/deploying.md, which also makes the .env that this reads.
services:
  pmq:
    build: .
    restart: unless-stopped
    stop_grace_period: 30s
    environment:
      PMQ_PUBLIC_URL: https://${PMQ_DOMAIN:?}
      PMQ_DATABASE_URL: postgres://pmq:${POSTGRES_PASSWORD:?}@postgres/pmq
      PMQ_SECRET_KEY: ${PMQ_SECRET_KEY:?}
    volumes: [pmq:/data]
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    environment:
      POSTGRES_USER: pmq
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      # Over TCP, since the server that sets up a new database listens only on a socket.
      test: pg_isready --host 127.0.0.1 --username pmq
      interval: 2s
      retries: 30

  caddy:
    image: caddy:2
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    configs: [{ source: caddyfile, target: /etc/caddy/Caddyfile }]
    volumes: [caddy:/data]

configs:
  caddyfile:
    content: |
      ${PMQ_DOMAIN} {
        reverse_proxy pmq:7467 {
          transport http {
            keepalive 60s
          }
        }
      }

volumes:
  pmq:
  postgres:
  caddy:
