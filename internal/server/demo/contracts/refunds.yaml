# Under `reject` the producer is told, and the rest of its batch fails too.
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
