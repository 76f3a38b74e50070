# Eigenserve with Prometheus and Grafana, for one machine. Nothing here asks for
# a key, so every port is published on loopback only.
name: eigenserve

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  eigenserve:
    <<: *confined
    build: ..
    image: eigenserve
    ports: ["127.0.0.1:8080:8080"]
    environment:
      EIGENSERVE_ALLOW_ANONYMOUS: "true"
      # Keeps out web pages that point a name of their own at this machine.
      EIGENSERVE_ALLOWED_HOSTS: localhost,127.0.0.1,eigenserve
    volumes: ["store:/data"]
    read_only: true
    mem_limit: 4g # The server budgets three quarters of this.
    stop_grace_period: 30s

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - metrics:/prometheus

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      # A read-only dashboard with no account, and so no default password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/eigenserve.json
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/eigenserve.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/eigenserve.json:ro
    depends_on: [prometheus]

volumes:
  store:
  metrics:
