global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: eigenserve
    static_configs:
      - targets: ["eigenserve:8080"]
    # A server that runs with keys wants one for /metrics too:
    # authorization: {credentials_file: /run/secrets/eigenserve-key}
