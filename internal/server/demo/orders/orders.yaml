# The contract for the generated orders. orders.schema.json holds the same rules as a JSON Schema.
topic: orders
version: 1
owner: payments
fields:
  event_id: uuid
  ts: timestamp
  status: {type: string, enum: [created, paid, shipped, cancelled, refunded]}
  order_id: integer
  user_id: integer
  version: integer
  total: number
  currency: {type: string, enum: [USD, EUR, GBP, JPY]}
  channel: {type: string, enum: [web, ios, android, pos]}
  email: string
  coupon: {type: string, max_null: 90%}
  note: {type: string, nullable: true}
  gift: boolean
  ship:
    type: object
    fields: {country: string, city: string, zip: string}
  items:
    type: array
    min_length: 1
    items:
      type: object
      fields: {sku: string, qty: integer, price: number}
freshness:
  every: 1h
policy:
  unknown_fields: forbid
