FROM python:3.12-slim

COPY . /src
RUN pip install --no-cache-dir /src \
    && rm -r /src \
    && useradd --create-home audit \
    && install -d -o audit /work/audits

USER audit
WORKDIR /work
ENV DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_UI_STATIC_DIRECTORY=/home/audit/ui
CMD ["persona-audit", "serve", "audit.toml"]
