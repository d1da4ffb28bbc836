# The producers of this topic send no version header. The schema id of each record selects the version that its schema fits.
topic: rides
version: 1
owner: mobility
format: avro
fields:
  ride_id: integer
  city: string
  fare: {type: number, min: 0}
freshness:
  every: 1d
