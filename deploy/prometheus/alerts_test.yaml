# Run with: promtool test rules alerts_test.yaml
# Each case checks which alerts are firing at chosen times.
rule_files: [alerts.yaml]

tests:
  - name: a healthy pair, one of which restarts, raises nothing
    interval: 1m
    input_series:
      - {series: 'gateway_ready{job="g",instance="a"}', values: 1x30}
      - {series: 'gateway_ready{job="g",instance="b"}', values: 1x9 0x9 1x10}
      - {series: 'gateway_ledger_healthy{job="g",instance="a"}', values: 1x30}
      - {series: 'gateway_registry_up{job="g",instance="a"}', values: 1x30}
      - {series: 'gateway_lease_held{job="g",instance="a"}', values: 0x9 1x20}
      - {series: 'gateway_lease_held{job="g",instance="b"}', values: 1x8 0x21}
      - {series: 'gateway_outbox_oldest_seconds{job="g",instance="a"}', values: 30x30}
      - {series: 'gateway_connections_refused_total{job="g",instance="b"}', values: 7x9 0x20}
      - {series: 'gateway_produce_batches_total{job="g",instance="a",result="rejected"}', values: 0+50x30}
      - {series: 'gateway_produce_batches_total{job="g",instance="a",result="unavailable"}', values: 0x9 3x20}
      - {series: 'gateway_pages_total{job="g",instance="a",channel="slack",outcome="retrying"}', values: 0+1x30}
      - {series: 'gateway_produce_inspection_seconds_bucket{job="g",instance="a",le="0.1"}', values: 0+995x30}
      - {series: 'gateway_produce_inspection_seconds_bucket{job="g",instance="a",le="1"}', values: 0+1000x30}
      - {series: 'gateway_produce_inspection_seconds_bucket{job="g",instance="a",le="+Inf"}', values: 0+1000x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}

  - name: one replica is gone, and the other never gets ready
    interval: 1m
    input_series:
      - {series: 'gateway_ready{job="g",instance="a"}', values: 1x4 stale}
      - {series: 'gateway_ready{job="g",instance="b"}', values: 0x10}
    alert_rule_test:
      - {alertname: GatewayDown, eval_time: 6m, exp_alerts: []}
      - alertname: GatewayDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica is ready, so producers cannot reach Kafka.
              description: Read a replica's log. One that cannot start says why, and what to do.

  - name: failed batches, a failed ledger, or both, raise one alert for each replica
    interval: 1m
    input_series:
      - {series: 'gateway_produce_batches_total{job="g",instance="a",result="unavailable"}', values: 0+5x15}
      - {series: 'gateway_ledger_healthy{job="g",instance="a"}', values: 1x15}
      - {series: 'gateway_ledger_healthy{job="g",instance="b"}', values: 1 0x14}
      - {series: 'gateway_produce_batches_total{job="g",instance="c",result="unavailable"}', values: 0+5x15}
      - {series: 'gateway_ledger_healthy{job="g",instance="c"}', values: 1 0x14}
    promql_expr_test:
      - {expr: &retry 'count by (instance, severity) (ALERTS{alertname="GatewayProducersMustRetry",alertstate="firing"})', eval_time: 10m, exp_samples: []}
      - expr: *retry
        eval_time: 11m
        exp_samples:
          - {labels: '{instance="a",severity="critical"}', value: 1}
          - {labels: '{instance="b",severity="critical"}', value: 1}
          - {labels: '{instance="c",severity="critical"}', value: 1}

  - name: a refused connection alerts at once, and clears
    interval: 1m
    input_series:
      - {series: 'gateway_connections_refused_total{job="g",instance="a"}', values: 0x4 1x10}
    alert_rule_test:
      - {alertname: GatewayRefusesConnections, eval_time: 4m, exp_alerts: []}
      - alertname: GatewayRefusesConnections
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, job: g, instance: a}
            exp_annotations:
              summary: a is at its limit of connections.
              description: Add a replica, or raise limits.max_connections.
      - {alertname: GatewayRefusesConnections, eval_time: 11m, exp_alerts: []}

  - name: 2% of inspections are slow
    interval: 1m
    input_series:
      - {series: 'gateway_produce_inspection_seconds_bucket{job="g",instance="a",le="0.1"}', values: 0+980x20}
      - {series: 'gateway_produce_inspection_seconds_bucket{job="g",instance="a",le="1"}', values: 0+1000x20}
      - {series: 'gateway_produce_inspection_seconds_bucket{job="g",instance="a",le="+Inf"}', values: 0+1000x20}
    promql_expr_test:
      - {expr: &slow 'count by (job) (ALERTS{alertname="GatewaySlow",alertstate="firing"})', eval_time: 15m, exp_samples: []}
      - {expr: *slow, eval_time: 16m, exp_samples: [{labels: '{job="g"}', value: 1}]}

  - name: the registry goes down and the lease with it, which another cluster's does not hide
    interval: 1m
    input_series:
      - {series: 'gateway_registry_up{job="g",instance="a"}', values: 1 0x10}
      - {series: 'gateway_lease_held{job="g",instance="a"}', values: 1 0x10}
      - {series: 'gateway_lease_held{job="other",instance="z"}', values: 1x11}
    promql_expr_test:
      - {expr: &firing 'count by (alertname, job) (ALERTS{alertname!="GatewayDown",alertstate="firing"})', eval_time: 5m, exp_samples: []}
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="GatewayRegistryDown",job="g"}', value: 1}
          - {labels: '{alertname="GatewayWatchesNothing",job="g"}', value: 1}

  - name: a page that both replicas see waiting raises one alert
    interval: 1m
    input_series:
      - {series: 'gateway_outbox_oldest_seconds{job="g",instance="a"}', values: 0+60x15}
      - {series: 'gateway_outbox_oldest_seconds{job="g",instance="b"}', values: 0+60x15}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - {expr: *firing, eval_time: 11m, exp_samples: [{labels: '{alertname="GatewayPagesAreStuck",job="g"}', value: 1}]}

  - name: bad records are lost under acks=0
    interval: 1m
    input_series:
      - {series: 'gateway_ready{job="g",instance="a"}', values: 1x25}
      - {series: 'gateway_records_total{job="g",instance="a",topic="orders",outcome="diverted"}', values: 0+5x25}
      - {series: 'gateway_records_total{job="g",instance="a",topic="orders",outcome="lost"}', values: 0x4 3x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - {expr: *firing, eval_time: 5m, exp_samples: [{labels: '{alertname="GatewayLosesBadRecords",job="g"}', value: 1}]}
      - {expr: *firing, eval_time: 21m, exp_samples: []}

  - name: one page is refused, and one has no route
    interval: 1m
    input_series:
      - {series: 'gateway_pages_total{job="g",instance="a",channel="slack",outcome="failed"}', values: 0x4 1x20}
      - {series: 'gateway_pages_total{job="g",instance="b",channel="log",outcome="logged"}', values: 0x4 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - {expr: *firing, eval_time: 5m, exp_samples: [{labels: '{alertname="GatewayPagesReachNobody",job="g"}', value: 2}]}
      - {expr: *firing, eval_time: 21m, exp_samples: []}
