# Every key of gateway.yaml.
kafka:
  brokers: [kafka-0.example.com:9096, "kafka-1.example.com:9096,kafka-2.example.com:9096"]
  tls: {ca_file: kafka-ca.pem, cert_file: client.pem, key_file: client.key, server_name: kafka.example.com}
  sasl: {mechanism: SCRAM-SHA-512, username: gateway, password: ${KAFKA_PASSWORD}}
proxy:
  listen: 0.0.0.0:9292
  advertised_host: b{node}.gateway.example.com
  advertised_port: 30000+{node}
  port_span: 10
  routing: sni
  tls: {cert_file: server.pem, key_file: server.key, client_ca_file: clients-ca.pem, client_auth: optional}
  borrow_gateway_identity: [sasl, certificate]
limits:
  max_request: 10MB
  max_request_before_auth: 64KiB
  max_decompressed: 32Mi
  memory: 1GiB
  max_connections: 500
  idle_timeout: 1 hour
  drain_timeout: 45s
http:
  listen: 0.0.0.0:9280
  probes: 0.0.0.0:9281
  public_url: https://gateway.example.com
  tokens:
    - {name: ci, role: admin, token: example-admin-token}
    - {name: dashboards, role: read, token: example-read-token}
    - {name: checkout, role: publish, topics: [orders, "clicks.*"], token: example-publish-token}
registry: ${REGISTRY_URL:-postgres://gateway@db.example.com:5432/gateway}
data: data
contracts: contracts
default_owner: platform
owners:
  payments:
    - {pagerduty: example-routing-key, url: "https://pagerduty.example.com", min_severity: warning}
    - slack: https://slack.example.com/hook
    - teams: https://teams.example.com/hook
    - alertmanager: ["https://alerts-0.example.com", "https://alerts-1.example.com"]
    - {webhook: "https://hooks.example.com/pages", secret: whsec_ZXhhbXBsZQ==}
defaults: &policy
  mode: observe
  enforce_from: 2026-03-01T09:00:00Z
  on_violation: reject
  default_version: 1
  unknown_fields: adopt
  tombstones: forbid
  null_window: 5m
  null_min_records: 50
  on_null_breach: enforce
  on_stale: enforce
  dead_letter_topic: "bad.{topic}"
  dead_letter_retention: 7d
  log_every_batch: true
  drift_rules:
    - {change: renamed, field: "^amount_", from_types: [number], to: amount_total, severity: warning, action: alert, remap: true, channels: [slack]}
topics:
  - {<<: *policy, match: "payments.*", owner: payments, mode: enforce}
overrides:
  - {match: "scratch.*", mode: "off", until: 2026-04-01}
