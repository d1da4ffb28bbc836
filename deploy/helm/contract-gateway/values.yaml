# Needed: the image that you built from deploy/Dockerfile and pushed.
image:
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# More than one needs postgres.secret.
replicas: 1

# The Secret and key that hold postgres://USER:PASSWORD@HOST:5432/DATABASE.
# Without one, the registry is SQLite on the pod's volume.
postgres:
  secret: ""
  key: url

# gateway.yaml, less the addresses, paths and drain_timeout, which come from the
# values below. It is stored in a ConfigMap, so write secrets as ${NAME}.
# With http.tokens, the console and the API get a Service.
config:
  kafka:
    brokers: []

# Secrets whose keys become variables, for the ${NAME}s in config.
secrets: []
# Further variables, such as OTEL_EXPORTER_OTLP_ENDPOINT, as a container lists them.
env: []

# ports: a port for each of brokerIds. sni: one port, which needs tls.secret and
# {node} in advertisedHost.
routing: ports
# Every broker's node id. List a new broker before it joins.
brokerIds: []
# The name by which clients reach the Service. Default: its name inside the cluster.
advertisedHost: ""

# The Service for Kafka clients.
service:
  type: ClusterIP
  # The bootstrap port, and under sni the only one.
  port: 9192
  annotations: {}
  loadBalancerSourceRanges: []

# TLS towards clients. Renewed Secrets apply without a restart.
tls:
  # A Secret with tls.crt and tls.key.
  secret: ""
  # A Secret with ca.crt, to ask clients for certificates.
  clientCASecret: ""

# TLS towards the brokers. For a public authority, set config.kafka.tls to true instead.
kafkaTLS:
  # A Secret with ca.crt.
  caSecret: ""
  # A Secret with the gateway's own tls.crt and tls.key.
  secret: ""

# How long a rollout waits for balancers to admit a new pod, before it stops the next.
minReadySeconds: 20

# A stopping pod serves for delaySeconds while balancers forget it, and then
# answers its requests in flight for at most drainSeconds.
shutdown:
  delaySeconds: 5
  drainSeconds: 30

# A volume for each replica. It holds SQLite, or with PostgreSQL the copy of the
# rules that lets a new pod start while the database is down.
persistence:
  enabled: true
  size: 5Gi
  storageClass: ""

# Memory, unless it is given here, is worked out from config.limits: 1Gi by default.
resources:
  requests:
    cpu: 500m

# It applies with more than one replica.
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# It needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

podAnnotations: {}
podLabels: {}
# Replace the ids with null where the platform assigns them, as OpenShift does.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
