# One gateway on PostgreSQL. docs/guides/operating.md says what goes in ./config and ./secrets.
services:
  interlock:
    build: { context: .., dockerfile: deploy/Dockerfile }
    ports: ["7411:7411"]
    volumes: ["./config:/etc/interlock:ro", "data:/var/lib/interlock"]
    secrets: [database_password, tls_cert, tls_key]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    init: true
    stop_grace_period: 30s
    restart: unless-stopped
    depends_on:
      database: { condition: service_healthy }

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: interlock
      POSTGRES_PASSWORD_FILE: /run/secrets/database_password
    volumes: ["database:/var/lib/postgresql/data"]
    secrets: [database_password]
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, -U, interlock]
      interval: 5s

volumes:
  data:
  database:

secrets:
  database_password: { file: ./secrets/database_password }
  tls_cert: { file: ./secrets/tls_cert }
  tls_key: { file: ./secrets/tls_key }
