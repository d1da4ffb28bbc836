topic: refunds
version: 2
owner: payments
schema:
  type: object
  required: [id, amount]
  additionalProperties: false
  properties:
    id: {type: string, format: uuid}
    amount: {type: number, exclusiveMinimum: 0, multipleOf: 0.01}
    contact: {type: [string, "null"], format: email}
    parent: {$ref: "#"}
    note: {type: string}
max_null: {contact: 10%}
freshness: {max_age: 1500ms}
