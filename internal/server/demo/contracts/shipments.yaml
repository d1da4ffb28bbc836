topic: shipments
version: 1
owner: logistics
fields:
  order_id: integer
freshness:
  # Short enough to watch. Silence pages after this and half as much again.
  every: 4s
producers: [warehouse]
consumers:
  - {name: parcel-tracking, owner: support}
