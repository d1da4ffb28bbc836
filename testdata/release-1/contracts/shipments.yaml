# Every key, type and option of a `fields` contract.
topic: shipments
version: v2.10.1
owner: logistics
description: One record for each parcel that leaves a warehouse.
format: json
producers: [warehouse, returns-desk]
consumers:
  - {name: tracking, owner: support, fields: [id, "parcels[].weight", "labels{}", '["a.b"]']}
  - name: archive
fields:
  id: uuid
  reference: [string, integer]
  carrier: {type: string, enum: [post, courier], description: Who takes it.}
  code: {type: string, pattern: "^[A-Z]+$", min_length: 2, max_length: 8}
  insured: boolean
  sequence: int64
  price: {type: number, min: 0.10, max: 1e6, aliases: [cost]}
  email: {type: string, max_null: 2.5%}
  due: date
  sent_at: {type: timestamp, format: rfc3339, zone: utc}
  packed_at: {type: timestamp, format: local, zone: Europe/Berlin}
  seconds: {type: timestamp, format: unix_s}
  millis: {type: timestamp, format: unix_ms}
  micros: {type: timestamp, format: unix_us}
  from: &address
    type: object
    fields: {city: string}
  to: {<<: *address, nullable: true}
  parcels:
    type: array
    min_length: 1
    items: {type: object, fields: {weight: int32}}
  labels: {type: map, values: string}
  a.b: any
  note: {type: string, nullable: true, discovered: true}
freshness:
  every: 1h
  grace: 10m
  active: {days: mon-fri, hours: "22:00-06:30", timezone: Europe/Berlin}
  max_age: 2d
  time_field: sent_at
policy:
  mode: enforce
  enforce_from: 2026-03-01
  on_violation: reject
  default_version: 2.10.1
  unknown_fields: strip
  tombstones: forbid
  null_window: 1h30m
  null_min_records: 500
  on_null_breach: enforce
  on_stale: enforce
  dead_letter_topic: "bad.{topic}"
  dead_letter_retention: 6w
  log_every_batch: true
  drift_rules:
    - {change: widened, from_types: [int32], severity: info, action: accept}
    - {change: renamed, field: "^price$", to: total, action: alert, remap: true}
    - {change: removed, action: pause, channels: [slack, pagerduty]}
