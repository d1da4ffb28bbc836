topic: "orders.*"
version: 2
owner: payments
types:
  money: {type: decimal, scale: 2}
key: uuid
headers: {traceparent: string}
fields:
  order_id: uuid
  type: string
  email: {type: string, format: email, max_null: 2%, null_values: ["", N/A]}
event_type: {field: type}
events:
  placed:
    description: A customer has ordered.
    fields: {at: timestamp, total: money, discount: money, ship_to: {type: object, fields: {city: string}}}
    freshness: {every: 1h}
    rules:
      discount_within_total: value.discount <= value.total
  cancelled:
    fields: {at: timestamp, reason: {type: string, null_values: [""]}}
rules:
  key_is_order: {require: key == value.order_id, max_failing: 1%}
freshness: {max_age: 1h, time_field: at}
sunset: 2099-06-01
