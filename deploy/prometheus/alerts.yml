groups:
  - name: eigenserve
    rules:
      - alert: EigenserveDown
        expr: up{job="eigenserve"} == 0 or absent(up{job="eigenserve"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A replica does not answer, or there is none.

      - alert: EigenserveRestarting
        expr: changes(process_start_time_seconds{job="eigenserve"}[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: A replica keeps restarting. If it is killed for memory, lower --memory.

      - alert: EigenserveInternalErrors
        # A series starts at its first 500, where increase() alone sees no change.
        expr: |
          sum by (instance) (
            increase(eigenserve_request_duration_seconds_count{code="500"}[10m]) > 0
            or (eigenserve_request_duration_seconds_count{code="500"} > 0
                unless eigenserve_request_duration_seconds_count{code="500"} offset 10m)
          )
        labels: {severity: warning}
        annotations:
          summary: Requests fail with 500, which is a bug. The log has each request's id and cause.

      - alert: EigenserveSheddingLoad
        expr: |
          sum(rate(eigenserve_request_duration_seconds_count{route=~"/v1/.*", code="503"}[5m]))
            / sum(rate(eigenserve_request_duration_seconds_count{route=~"/v1/.*"}[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of requests are refused with 503. Add replicas, workers or memory, or mend the store.

      - alert: EigenserveQueueFilling
        expr: max by (instance) (eigenserve_queue_waiting) / on (instance) eigenserve_queue_capacity > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A queue is over 80% full, and requests will soon be refused.

      - alert: EigenserveStoreFailing
        expr: rate(eigenserve_store_errors_total[2m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The store keeps failing. The log has the cause.

      - alert: EigenserveCacheThrashing
        expr: |
          sum by (instance) (rate(eigenserve_basis_lookups_total{result!="hit"}[15m]))
            / sum by (instance) (rate(eigenserve_basis_lookups_total[15m])) > 0.5
          and on (instance) rate(eigenserve_cache_evictions_total[15m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Most bases are not in a full cache. Raise --memory, or route by ?graph=.

      - alert: EigenserveOverBudget
        expr: process_resident_memory_bytes / on (job, instance) eigenserve_memory_limit_bytes > 1.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A replica uses far more than --memory, and may be killed.
