apiVersion: v1
kind: ConfigMap
metadata: {name: moodwire-environment}
data:
  MOODWIRE_BROKER: kafka.kafka.svc:9092
  MOODWIRE_CONFIG: /settings/moodwire.toml
  MOODWIRE_METRICS_HOST: 0.0.0.0
  MOODWIRE_METRICS_PORT: "9300"
---
apiVersion: v1
kind: ConfigMap
metadata: {name: moodwire-settings}
data:
  # Running pods follow a change of the brands.
  moodwire.toml: |
    partitions = 12

    [brands]
    Zorbix = "zorbix"
