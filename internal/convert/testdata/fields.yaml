topic: orders.v1
version: "1.10"
owner: payments
description: Orders, from checkout.
fields:
  order_id: uuid
  placed_at: {type: timestamp, zone: utc}
  shipped_at: {type: timestamp, format: local, zone: Europe/Berlin, nullable: true}
  seen_at: {type: timestamp, format: unix_ms}
  due: date
  status: {type: string, enum: [placed, "no", "1"]}
  amount: {type: number, min: 0, max: 1e6, aliases: [total]}
  email: {type: string, max_null: 2.5%, pattern: "@", max_length: 254}
  ref: [string, int64]
  gift: {type: boolean, nullable: true, discovered: true}
  extra: any
  labels: {type: map, values: string}
  items:
    type: array
    min_length: 1
    items:
      type: object
      fields: {sku: string, quantity: int32}
freshness:
  every: 90m
  grace: 5m
  active: {days: mon-fri, hours: 09:00-17:00, timezone: Europe/Berlin}
  max_age: 15m
  time_field: placed_at
producers: [checkout]
consumers:
  - {name: ledger, owner: finance, fields: [amount]}
policy:
  unknown_fields: forbid
  default_version: "1.10"
  enforce_from: 2027-03-01
  mode: "off"
