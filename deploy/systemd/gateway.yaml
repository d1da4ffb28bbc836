kafka:
  brokers: [kafka-0.example.com:9092]
proxy:
  listen: 0.0.0.0:9192
  # Clients are told the address that they reached. Behind a balancer or NAT, name its own:
  # advertised_host: gateway.example.com
http:
  # The console and the API. Any other address needs tokens.
  listen: 127.0.0.1:9180
  probes: 0.0.0.0:9181
# Several machines share one PostgreSQL:
# registry: ${REGISTRY_URL}
