topic: signups
version: 1
owner: growth
fields:
  user_id: integer
  email: {type: string, max_null: 2%}
freshness:
  every: 1d
consumers:
  - {name: welcome-mailer, owner: crm, fields: [email]}
policy:
  # Short enough to watch. The defaults are 10m and 100.
  null_window: 4s
  null_min_records: 50
