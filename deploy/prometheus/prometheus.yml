global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: moodwire-ingest
    static_configs: [{targets: ["ingest:9300"]}]
  - job_name: moodwire-monitor
    static_configs: [{targets: ["monitor:9300"]}]
  - job_name: moodwire-worker
    # The name has an address for each replica.
    dns_sd_configs: [{names: [worker], type: A, port: 9300, refresh_interval: 15s}]
