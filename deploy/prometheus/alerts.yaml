# Alerts about the gateway itself. Problems with data need no alerts here, because the gateway pages the owners directly.
groups:
  - name: contract-gateway
    rules:
      - alert: GatewayDown
        expr: absent(gateway_ready == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica is ready, so producers cannot reach Kafka.
          description: Read a replica's log. One that cannot start says why, and what to do.

      - alert: GatewayProducersMustRetry
        expr: sum without (result) (rate(gateway_produce_batches_total{result="unavailable"}[5m])) > 0 or gateway_ledger_healthy == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use the ledger or write dead letters."
          description: Producers retry until they time out. Check the brokers, and the log for a missing ACL.

      - alert: GatewayLosesBadRecords
        expr: sum by (job, topic) (increase(gateway_records_total{outcome="lost"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Bad records for {{ $labels.topic }} were sent with acks=0, and their dead letters could not be written.
          description: The log says why the dead-letter topic cannot be written. Producers that wait for acknowledgements would retry instead.

      - alert: GatewayRefusesConnections
        expr: increase(gateway_connections_refused_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is at its limit of connections."
          description: Add a replica, or raise limits.max_connections.

      - alert: GatewaySlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(gateway_produce_inspection_seconds_bucket[5m]))) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of Produce requests take more than 100 ms to inspect.
          description: Give the replicas more CPU, or add one.

      - alert: GatewayRegistryDown
        expr: gateway_registry_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the registry."
          description: Records flow under the last known rules. Changes, counts and pages wait for the database.

      - alert: GatewayWatchesNothing
        expr: max by (job) (gateway_lease_held) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica holds the lease, so no owner is paged.
          description: Check that the replicas can write to the registry.

      - alert: GatewayPagesAreStuck
        expr: max by (job) (gateway_outbox_oldest_seconds) > 600
        labels: {severity: critical}
        annotations:
          summary: A page has gone undelivered for over 10 minutes.
          description: The log names the owner and the route. Try it with gateway page test OWNER.

      - alert: GatewayPagesReachNobody
        expr: sum by (job, channel) (increase(gateway_pages_total{outcome=~"failed|logged"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A page for the channel {{ $labels.channel }} reached nobody.
          description: The route refused the page. If the channel is log, the owner has no route. Fix owners in gateway.yaml.
