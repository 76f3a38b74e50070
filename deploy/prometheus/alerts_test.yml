# promtool test rules alerts_test.yml
# Each rule is checked where it must stay quiet and where it must fire.
rule_files: [alerts.yml]

tests:
  - name: a replica that stays down, not one missed scrape
    interval: 1m
    input_series:
      - {series: 'up{job="eigenserve", instance="a"}', values: '1 0 1 1 0x5'}
    alert_rule_test:
      - {alertname: EigenserveDown, eval_time: 2m}
      - alertname: EigenserveDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: eigenserve, instance: a, severity: critical}
            exp_annotations:
              summary: A replica does not answer, or there is none.

  - name: no replica at all
    interval: 1m
    input_series:
      - {series: 'up{job="eigenserve", instance="a"}', values: '1 1 stale'}
    alert_rule_test:
      - {alertname: EigenserveDown, eval_time: 1m}
      - alertname: EigenserveDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: eigenserve, severity: critical}
            exp_annotations:
              summary: A replica does not answer, or there is none.

  - name: three restarts, not one
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="eigenserve", instance="a"}', values: '1 1 2 2 3 4'}
    alert_rule_test:
      - {alertname: EigenserveRestarting, eval_time: 3m}
      - alertname: EigenserveRestarting
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: eigenserve, instance: a, severity: warning}
            exp_annotations:
              summary: A replica keeps restarting. If it is killed for memory, lower --memory.

  - name: the very first 500, for a while
    interval: 1m
    input_series:
      - {series: 'eigenserve_request_duration_seconds_count{instance="a", code="500"}', values: '_ _ 1x30'}
      - {series: 'eigenserve_request_duration_seconds_count{instance="a", code="422"}', values: '0+9x30'}
    alert_rule_test:
      - {alertname: EigenserveInternalErrors, eval_time: 1m}
      - {alertname: EigenserveInternalErrors, eval_time: 20m}
      - alertname: EigenserveInternalErrors
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: Requests fail with 500, which is a bug. The log has each request's id and cause.

  - name: a later 500
    interval: 1m
    input_series:
      - {series: 'eigenserve_request_duration_seconds_count{instance="a", code="500"}', values: '1x20 2x5'}
    alert_rule_test:
      - {alertname: EigenserveInternalErrors, eval_time: 19m}
      - alertname: EigenserveInternalErrors
        eval_time: 22m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: Requests fail with 500, which is a bug. The log has each request's id and cause.

  - name: refused requests, not failing probes
    interval: 1m
    input_series:
      - {series: 'eigenserve_request_duration_seconds_count{route="/v1/gft", code="200"}', values: '0+100x40'}
      - {series: 'eigenserve_request_duration_seconds_count{route="/v1/gft", code="503"}', values: '0+1x20 40+20x19'}
      - {series: 'eigenserve_request_duration_seconds_count{route="/readyz", code="503"}', values: '0+100x40'}
    alert_rule_test:
      - {alertname: EigenserveSheddingLoad, eval_time: 19m}
      - alertname: EigenserveSheddingLoad
        eval_time: 38m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Over 5% of requests are refused with 503. Add replicas, workers or memory, or mend the store.

  - name: one lane that stays nearly full
    interval: 1m
    input_series:
      - {series: 'eigenserve_queue_waiting{instance="a", lane="solve"}', values: '250 250 0 250x15'}
      - {series: 'eigenserve_queue_waiting{instance="a", lane="quick"}', values: '0x18'}
      - {series: 'eigenserve_queue_capacity{instance="a"}', values: '256x18'}
    alert_rule_test:
      - {alertname: EigenserveQueueFilling, eval_time: 11m}
      - alertname: EigenserveQueueFilling
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: A queue is over 80% full, and requests will soon be refused.

  - name: a store that keeps failing, not one error
    interval: 1m
    input_series:
      - {series: 'eigenserve_store_errors_total{instance="a"}', values: '0 1x10 2+1x10'}
    alert_rule_test:
      - {alertname: EigenserveStoreFailing, eval_time: 7m}
      - alertname: EigenserveStoreFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: a, severity: critical}
            exp_annotations:
              summary: The store keeps failing. The log has the cause.

  - name: misses with evictions, not a cache that is warming
    interval: 1m
    input_series:
      - {series: 'eigenserve_basis_lookups_total{instance="a", result="hit"}', values: '0+1x90'}
      - {series: 'eigenserve_basis_lookups_total{instance="a", result="miss"}', values: '0+5x90'}
      - {series: 'eigenserve_cache_evictions_total{instance="a"}', values: '0x45 5+5x44'}
    alert_rule_test:
      - {alertname: EigenserveCacheThrashing, eval_time: 44m}
      - alertname: EigenserveCacheThrashing
        eval_time: 85m
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations:
              summary: Most bases are not in a full cache. Raise --memory, or route by ?graph=.

  - name: resident memory far over the budget
    interval: 1m
    input_series:
      - {series: 'process_resident_memory_bytes{job="eigenserve", instance="a"}', values: '110x10 130x10'}
      - {series: 'eigenserve_memory_limit_bytes{job="eigenserve", instance="a"}', values: '100x21'}
    alert_rule_test:
      - {alertname: EigenserveOverBudget, eval_time: 10m}
      - alertname: EigenserveOverBudget
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: eigenserve, instance: a, severity: warning}
            exp_annotations:
              summary: A replica uses far more than --memory, and may be killed.
