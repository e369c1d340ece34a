apiVersion: 1
providers:
  - name: Moodwire
    folder: Moodwire
    type: file
    options: {path: /etc/grafana/dashboards}
