# Two gateway replicas behind a load balancer, for trying the gateway out. Only the
# load balancer's ports are published, so producers cannot bypass the gateway.
name: contract-gateway

x-gateway: &gateway
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
  command: [serve, --config, /etc/gateway/gateway.yaml]
  environment:
    ADMIN_TOKEN: "${GATEWAY_TOKEN:?run export GATEWAY_TOKEN=$$(openssl rand -hex 32)}"
    ADVERTISED_HOST: ${ADVERTISED_HOST:-127.0.0.1}
    GATEWAY_REGISTRY: postgres://gateway:gateway@postgres:5432/gateway
  depends_on:
    kafka: {condition: service_healthy}
    postgres: {condition: service_healthy}
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # These two settings are sized for the gateway's default limits.memory and limits.drain_timeout.
  mem_limit: 1g
  stop_grace_period: 40s

services:
  gateway-1:
    <<: *gateway
    volumes: ["./gateway:/etc/gateway:ro", "gateway-1:/var/lib/gateway"]

  gateway-2:
    <<: *gateway
    volumes: ["./gateway:/etc/gateway:ro", "gateway-2:/var/lib/gateway"]

  balancer:
    image: haproxy:3.2-alpine
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    ports:
      - 127.0.0.1:9180:9180 # the console and the API
      - 127.0.0.1:9192:9192 # bootstrap
      - 127.0.0.1:9194:9194 # the broker: 9192 + 1 + its node id
    depends_on: [gateway-1, gateway-2]
    restart: unless-stopped
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9180/readyz"]
      interval: 2s
      retries: 60

  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
    volumes: ["kafka:/var/lib/kafka/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/9092"]
      interval: 2s
      retries: 60

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: gateway
      POSTGRES_PASSWORD: gateway
    volumes: ["postgres:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck:
      # Check over TCP, because the temporary server that initialises the database listens only on a Unix socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, gateway]
      interval: 2s
      retries: 60

volumes:
  gateway-1:
  gateway-2:
  kafka:
  postgres:
