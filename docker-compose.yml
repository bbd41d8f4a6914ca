# A Prefect server on PostgreSQL, and a runner that serves ./audit.toml. See docs/scheduling.md.
services:
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-prefect} # reachable only from these services
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, prefect]
      interval: 5s
      retries: 20
    restart: unless-stopped

  prefect:
    build: .
    command: [prefect, server, start, --host, 0.0.0.0]
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD:-prefect}@postgres/prefect
      PREFECT_UI_API_URL: /api
    ports:
      - 127.0.0.1:4200:4200
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 10s
      start_period: 90s
    restart: unless-stopped

  runner:
    build: .
    environment:
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_UI_URL: http://127.0.0.1:4200
      PREFECT_RUNNER_SERVER_ENABLE: "true" # for the health check
      OPENAI_API_KEY:
      GEMINI_API_KEY:
      MISTRAL_API_KEY:
      DEEPSEEK_API_KEY:
      ANTHROPIC_API_KEY:
    volumes:
      - { type: bind, source: ./audit.toml, target: /work/audit.toml, read_only: true }
      - audits:/work/audits
    depends_on:
      prefect: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://localhost:8080/health')"]
      interval: 30s
      start_period: 60s
    init: true
    stop_grace_period: 45s # for replies on their way
    restart: unless-stopped

volumes:
  postgres:
  audits:
