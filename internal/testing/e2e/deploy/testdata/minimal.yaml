image: {repository: registry.example.com/contract-gateway, tag: v1.2.3}
brokerIds: [0, 1, 2]
config:
  kafka:
    brokers: [kafka.example.com:9092]
