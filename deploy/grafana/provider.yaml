apiVersion: 1
providers:
  - name: Eigenserve
    type: file
    options:
      path: /etc/grafana/dashboards
