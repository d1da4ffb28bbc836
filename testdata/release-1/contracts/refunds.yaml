# Every key of a `schema` contract.
topic: refunds
version: 1
owner: payments
schema: refunds.schema.json
max_null:
  reason: 10%
aliases:
  amount: [total]
discovered:
  channel: {type: string, nullable: true}
freshness: {every: 1d}
