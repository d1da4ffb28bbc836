kafka:
  brokers: [kafka-0.example.com:9092]
proxy:
  listen: 0.0.0.0:9192
  # By default, the gateway advertises the address that each client connected to.
  # Behind a load balancer or NAT, set the host name that clients use:
  # advertised_host: gateway.example.com
http:
  # The console and the API. Listening on an address other than loopback requires http.tokens.
  listen: 127.0.0.1:9180
  probes: 0.0.0.0:9181
# To run replicas on several machines, point them all at one PostgreSQL database:
# registry: ${REGISTRY_URL}
