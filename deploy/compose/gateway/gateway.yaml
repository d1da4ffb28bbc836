# Both replicas read this file, and apply changes to its owners and policy without a restart.
kafka:
  brokers: [kafka:9092]
proxy:
  listen: 0.0.0.0:9192
  advertised_host: ${ADVERTISED_HOST}
http:
  listen: 0.0.0.0:9180
  public_url: http://127.0.0.1:9180
  tokens:
    - name: admin
      role: admin
      token: ${ADMIN_TOKEN}
data: /var/lib/gateway
