replicas: 3
postgres: {secret: database}
secrets: [gateway]
env: [{name: GATEWAY_LOG_FORMAT, value: json}]
advertisedHost: gateway.example.com
service: {type: LoadBalancer, port: 9092, loadBalancerSourceRanges: [192.0.2.0/24], annotations: {example.com/internal: "true"}}
brokerIds: [0, 1, 2, 1000005]
shutdown: {delaySeconds: 20, drainSeconds: 90}
serviceMonitor: {enabled: true, labels: {release: prometheus}}
podLabels: {team: data}
podAnnotations: {example.com/note: text}
imagePullSecrets: [{name: pull}]
priorityClassName: high
nodeSelector: {pool: kafka}
tolerations: [{key: kafka, operator: Exists}]
persistence: {storageClass: fast}
config:
  proxy: {port_span: 10}
  limits: {memory: 2GiB, max_decompressed: 268435456, max_connections: 1000000}
  http:
    tokens: [{name: ci, role: admin, token: "${TOKEN}"}]
  owners:
    payments: [{slack: "${SLACK_URL}"}]
  topics: [{match: "scratch.*", mode: "off", default_version: "1.10"}]
  overrides: [{match: "*", mode: observe, until: 2027-03-01T18:00:00Z}]
