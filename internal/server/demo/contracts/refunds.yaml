# Under `reject` the producer gets an error, and the other records in the same batch fail too.
topic: refunds
version: 1
owner: finance
fields:
  order_id: integer
  amount: {type: number, min: 0}
  reason: {type: string, enum: [damaged, late, unwanted]}
freshness:
  every: 1d
policy:
  on_violation: reject
