topic: rides
version: 2
owner: mobility
format: avro
fields:
  ride_id: integer
  city: string
  fare_cents: {type: integer, min: 0}
  seats: {type: integer, min: 1, max: 8}
freshness:
  every: 1d
