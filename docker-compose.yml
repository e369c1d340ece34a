# The whole system on one host; see docs/deploy.md. It runs on made-up posts until MOODWIRE_SOURCES
# is set, and then moves to the `-live` volumes, so that made-up and real posts never mix.
name: moodwire

x-environment: &environment
  MOODWIRE_BROKER: kafka:19092
  MOODWIRE_CONFIG: /settings/moodwire.toml
  MOODWIRE_DATA_DIR: /data
  MOODWIRE_METRICS_HOST: 0.0.0.0
  MOODWIRE_METRICS_PORT: 9300

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging: {driver: local} # rotates, which Docker's default does not

x-part: &part
  <<: *service
  build: {context: ., dockerfile: deploy/Dockerfile}
  entrypoint: [moodwire]
  environment: *environment
  cap_drop: [ALL]
  init: true
  stop_grace_period: 1m
  depends_on:
    kafka: {condition: service_healthy, restart: true}
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - >-
        import os, urllib.request;
        urllib.request.urlopen('http://127.0.0.1:%s/healthz' % os.environ['MOODWIRE_METRICS_PORT'])
    interval: 10s
    timeout: 5s
    start_period: 2m

services:
  kafka:
    <<: *service
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka${MOODWIRE_SOURCES:+-live}:/var/lib/kafka/data"]
    stop_grace_period: 1m
    healthcheck:
      test: /opt/kafka/bin/kafka-cluster.sh cluster-id --bootstrap-server kafka:19092
      interval: 30s
      timeout: 20s
      start_period: 2m

  ingest:
    <<: *part
    command: ingest ${MOODWIRE_SOURCES:-demo}
    environment:
      <<: *environment
      MOODWIRE_X_BEARER_TOKEN: ${MOODWIRE_X_BEARER_TOKEN:-}
      MOODWIRE_MASTODON_TOKEN: ${MOODWIRE_MASTODON_TOKEN:-}
    volumes:
      # A folder, as a mounted file would not follow an editor that saves by renaming.
      - ./deploy/settings:/settings:ro
      - ./deploy/input:/input:ro
      - positions:/data

  worker:
    <<: *part
    command: worker
    deploy:
      replicas: ${MOODWIRE_WORKERS:-2}
    volumes:
      - ./deploy/settings:/settings:ro
      - registry:/data/models:ro

  monitor:
    <<: *part
    entrypoint: [with-console-token, moodwire]
    command: monitor
    environment:
      <<: *environment
      MOODWIRE_CONSOLE_HOST: 0.0.0.0
      MOODWIRE_CONSOLE_PORT: 8750
      MOODWIRE_CONSOLE_TOKEN: ${MOODWIRE_CONSOLE_TOKEN:-}
      # The demo's incident pages nobody.
      MOODWIRE_WEBHOOK_URL: ${MOODWIRE_SOURCES:+${MOODWIRE_WEBHOOK_URL:-}}
    ports: ["127.0.0.1:8750:8750"]
    volumes:
      - ./deploy/settings:/settings:ro
      - store${MOODWIRE_SOURCES:+-live}:/data
      - registry:/data/models:ro

  train:
    profiles: [train]
    build: {context: ., dockerfile: deploy/Dockerfile, args: {EXTRAS: train}}
    entrypoint: [moodwire]
    command: train /input/labelled.csv
    environment: *environment
    cap_drop: [ALL]
    init: true
    volumes:
      - ./deploy/settings:/settings:ro
      - ./deploy/input:/input:ro
      - store${MOODWIRE_SOURCES:+-live}:/data
      - registry:/data/models

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=30d
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - metrics${MOODWIRE_SOURCES:+-live}:/prometheus
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s
      start_period: 1m

  grafana:
    <<: *service
    image: grafana/grafana:12.3.1
    environment:
      # It has no account, and so no password: it only shows what is provisioned.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/brand-sentiment.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 1m

volumes:
  grafana:
  kafka:
  kafka-live:
  metrics:
  metrics-live:
  positions:
  registry:
  store:
  store-live:
