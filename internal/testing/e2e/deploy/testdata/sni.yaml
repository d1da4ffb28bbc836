postgres: {secret: database}
persistence: {enabled: false}
routing: sni
brokerIds: []
advertisedHost: b{node}.gateway.example.com
service: {port: 443}
tls: {secret: server, clientCASecret: authority}
kafkaTLS: {caSecret: authority, secret: client}
resources: {limits: {memory: 3Gi}}
config:
  kafka:
    tls: {server_name: broker}
  proxy:
    borrow_gateway_identity: [certificate]
    tls: {client_auth: required}
