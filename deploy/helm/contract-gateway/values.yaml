# Required: the image that you built from deploy/Dockerfile and pushed.
image:
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# More than one replica requires postgres.secret.
replicas: 1

# The Secret and key that hold postgres://USER:PASSWORD@HOST:5432/DATABASE.
# Without this Secret, the registry (the gateway's database of contracts) is SQLite on the pod's volume.
postgres:
  secret: ""
  key: url

# The contents of gateway.yaml. The chart sets the addresses, paths and drain_timeout
# from the values below. The file is stored in a ConfigMap, so write secrets as ${NAME}.
# If http.tokens is set, the chart creates a Service for the console and the API.
config:
  kafka:
    brokers: []

# Names of Secrets whose keys become environment variables, for each ${NAME} in config.
secrets: []
# More environment variables, such as OTEL_EXPORTER_OTLP_ENDPOINT, in the format of a container's env.
env: []

# How clients address each broker. "ports" uses one port for each entry in brokerIds.
# "sni" uses a single port, and requires tls.secret and {node} in advertisedHost.
routing: ports
# Every broker's node id. List a new broker before it joins.
brokerIds: []
# The name by which clients reach the Service. Default: the Service's DNS name inside the cluster.
advertisedHost: ""

# The Service for Kafka clients.
service:
  type: ClusterIP
  # The bootstrap port. With routing: sni, it is the only port.
  port: 9192
  annotations: {}
  loadBalancerSourceRanges: []

# TLS between clients and the gateway. Renewed Secrets apply without a restart.
tls:
  # A Secret with tls.crt and tls.key.
  secret: ""
  # A Secret with ca.crt. If it is set, the gateway requests client certificates and verifies them with this CA.
  clientCASecret: ""

# TLS between the gateway and the brokers. If a public CA signed the brokers' certificates,
# set config.kafka.tls to true instead.
kafkaTLS:
  # A Secret with ca.crt.
  caSecret: ""
  # A Secret with tls.crt and tls.key, for the gateway's client certificate.
  secret: ""

# How long a rolling update waits for load balancers to admit a new pod before it stops the next pod.
minReadySeconds: 20

# A stopping pod keeps serving for delaySeconds while load balancers remove it. It then
# has at most drainSeconds to complete the requests that are in flight.
shutdown:
  delaySeconds: 5
  drainSeconds: 30

# A volume for each replica. It holds the SQLite database. With PostgreSQL, it holds a
# copy of the contracts and policy, which lets a pod start while the database is down.
persistence:
  enabled: true
  size: 5Gi
  storageClass: ""

# Unless memory is set here, the chart calculates it from config.limits. The default is 1Gi.
resources:
  requests:
    cpu: 500m

# The PodDisruptionBudget is created only if there is more than one replica.
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# A ServiceMonitor requires the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

podAnnotations: {}
podLabels: {}
# Set the user and group ids to null if the platform assigns them, as OpenShift does.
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
