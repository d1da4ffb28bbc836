# The entries `contract` and `gateway` are published. `shared` holds their anchors.
shared:
  - &text {type: [string, number, boolean]}
  - &flag {type: [boolean, string]}
  - &count {type: [integer, string]}
  - &duration {type: [string, integer], examples: [15m, 1h, 30d]}
  - &size {type: [string, integer], examples: [64MiB]}
  - &share {type: string, pattern: "%", examples: ["2%"]}
  - &time {type: string, examples: ["2027-03-01"]}
  - &version {type: [string, number]}
  - &texts {type: [array, string, "null"], items: *text}
  - &closed {type: [object, "null"], additionalProperties: false}
  - &severity {enum: [info, warning, critical]}
  - &mode {enum: [enforce, observe, "off"]}
  - &type {enum: [string, boolean, integer, int32, int64, number, uuid, date, timestamp, object, array, map, any, decimal, bytes]}
  - &types {anyOf: [*type, {type: array, items: *type}]}
  - &typeOrName {anyOf: [*type, {type: array, items: *type}, {type: string, description: A type that is defined under `types`.}]}
  - &channel {enum: [pagerduty, slack, teams, alertmanager, webhook]}
  - &identity {enum: [sasl, certificate]}
  - &field {$ref: "#/definitions/field"}
  - &fields {type: object, additionalProperties: *field}
  - &policy
    mode: {<<: *mode, description: "`enforce` acts on bad records, `observe` only reports them, and `off` reads nothing. Default: `enforce` with a contract, else `observe`."}
    enforce_from: {<<: *time, description: Observe until this date or time.}
    on_violation: {enum: [dead_letter, reject], description: "`dead_letter` diverts bad records and forwards the good ones. `reject` fails the batch. Default: `reject` on an internal topic or one without a contract, else `dead_letter`."}
    default_version: {<<: *version, description: The version of a record that has no `contract-version` header.}
    unknown_fields: {enum: [allow, adopt, strip, forbid], description: "What happens to a key that the contract does not declare. Default: `allow`."}
    tombstones: {enum: [allow, forbid], description: "Whether a record may have a null value. Default: `allow`."}
    null_window: {<<: *duration, description: "The time over which a null rate is taken. Default: `10m`."}
    null_min_records: {<<: *count, description: "The fewest records that a null rate is judged on. Default: 100."}
    on_null_breach: {enum: [page, enforce], description: "`page` (default), or `enforce` to also refuse nulls in a field while it is over its `max_null`."}
    on_stale: {enum: [page, enforce], description: "`page` (default), or `enforce` to make a record older than `max_age` a violation."}
    dead_letter_topic: {type: string, description: "Where bad records go. Default: `dead-letter.{topic}`."}
    dead_letter_retention: {<<: *duration, description: "How long the dead-letter topic keeps records. Default: `30d`."}
    on_overtaken: {enum: [publish, skip, hold], description: "What replay does with a dead letter whose key has had a later record. Default: `skip` on a topic of state, else `publish`."}
    log_every_batch: {<<: *flag, description: "Log an idempotent producer's clean batches in the ledger too, at one more write each."}
    drift_rules:
      description: How each kind of drift is treated. The first rule that matches wins.
      type: [array, "null"]
      items:
        <<: *closed
        properties:
          change:
            description: The kind of change to match.
            enum: [removed, renamed, type_changed, narrowed, now_required, timezone_shift, widened, now_nullable, scale_shift, new_value, added, reordered, description_changed]
          event: {<<: *text, description: The exact name of the event type in which the change must occur.}
          field: {type: string, description: An RE2 expression that the field's path must match.}
          from_types: {<<: *types, description: The types that the field may have had before.}
          to: {type: string, description: A renamed field's exact new name.}
          severity: {<<: *severity, description: The severity to give the change.}
          action: {enum: [accept, alert, pause, ignore], description: What to do about the change.}
          remap: {<<: *flag, description: "Rewrite the new name to the old one. Needs `change: renamed` and `to`."}
          channels: {anyOf: [*channel, {type: array, items: *channel}], description: The kinds of route by which the owner is told.}
  - &route
    <<: *closed
    properties:
      pagerduty: {<<: *text, description: A routing key of the Events API v2.}
      slack: {type: string, description: The URL of an incoming webhook.}
      teams: {type: string, description: The URL of a workflow.}
      alertmanager: {<<: *texts, description: "The URL of an Alertmanager, or of each instance."}
      webhook: {type: string, description: A URL that is sent each page as JSON.}
      url: {type: string, description: "With `pagerduty`, another host for its events."}
      secret: {<<: *text, description: "With `webhook`, the key that signs each request."}
      min_severity: {<<: *severity, description: "The least severity that is sent. Default: `critical` for PagerDuty, else `info`."}
  - &match {type: string, description: "A topic, or a glob over the whole name such as `payments.*`."}

contract:
  $schema: http://json-schema.org/draft-07/schema#
  title: Contract Gateway contract
  description: What one version of one Kafka topic promises. `gateway lint` checks more than this schema can.
  type: object
  additionalProperties: false
  required: [topic, version, owner]
  properties:
    topic: {<<: *text, description: "The Kafka topic, or a glob such as `orders.*` for a family of topics."}
    version: {<<: *version, description: "`MAJOR[.MINOR[.PATCH]]`. Producers name it in the header `contract-version`."}
    owner: {<<: *text, description: "The team that is responsible for the topic, and is paged."}
    description: {<<: *text, description: What the topic holds.}
    format: {enum: [json, avro, protobuf, opaque], description: "`json` (default), `avro`, `protobuf`, or `opaque` for a payload that the gateway cannot read."}
    framing: {enum: [confluent, none], description: "Whether a record has a schema id. Default: `confluent` for Avro and Protobuf, and either for JSON."}
    fields: {<<: *fields, description: "The record's fields: each a type, a list of types, or a mapping of `type` and options."}
    schema: &schema {type: [object, array, boolean, string], description: "A JSON, Avro or Protobuf schema in place of `fields`: inline, or a relative path."}
    message: &message {type: string, description: "With a Protobuf `schema`: the topic's message, if the file declares several."}
    imports: &imports
      type: object
      additionalProperties: {type: [object, array, string]}
      description: "With an Avro or Protobuf `schema`: the schemas that it uses, by name. Each is inline, or a relative path."
    schema_formats:
      <<: *closed
      description: "With `schema`: the string formats that are checked less strictly, or not at all."
      properties:
        relax: {<<: *texts, description: "Any of `date-time`, `time` and `duration`. A time may then lack its offset, and a duration may have fractions."}
        ignore: {<<: *texts, description: The formats that are not checked.}
    null_values: &nullValues {type: object, additionalProperties: {type: [array, string, number]}, description: "With `schema`: the strings and numbers that count as missing, for each path."}
    max_null: &maxNull {type: object, additionalProperties: *share, description: "With `schema`: the greatest null rate for each path."}
    aliases: &aliases {type: object, additionalProperties: *texts, description: "With `schema`: other names for the field at each path."}
    discovered: &discovered {<<: *fields, description: "With `schema`: the fields that the gateway has adopted, by path."}
    freshness: &freshness
      <<: *closed
      description: How often records arrive, and how old they may be.
      properties:
        every: {<<: *duration, description: The promised cadence.}
        grace: {<<: *duration, description: "The silence tolerated beyond the cadence. Default: half of `every`."}
        active:
          <<: *closed
          description: When the cadence applies.
          properties:
            days: {<<: *texts, description: "Days or ranges of them, such as `mon-fri`."}
            hours: {type: string, description: "A range such as `09:00-17:00`, which may pass midnight."}
            timezone: {type: string, description: "An IANA name such as `Europe/Berlin`. Default: `utc`."}
        max_age: {<<: *duration, description: A record's greatest age on arrival.}
        time_field: {<<: *text, description: "The path of the timestamp that gives the age. Default: the Kafka timestamp."}
    types:
      description: "Named field types: a mapping of definitions, or a list of such mappings and of the relative paths of files that hold them."
      anyOf: [*fields, {type: string}, {type: array, items: {anyOf: [*fields, {type: string}]}}]
    envelope: {enum: [debezium, connect], description: "The wrapper around each row: a Debezium change event, or Kafka Connect's `schema` and `payload`. `fields` then describes the row."}
    key:
      description: "The record's key: a type for plain text, or `fields` for a key in the contract's format."
      anyOf:
        - *field
        - type: object
          additionalProperties: false
          properties:
            fields: {<<: *fields, description: The key's fields.}
            nullable: {<<: *flag, description: Allow a record without a key.}
            description: {<<: *text, description: What the key means.}
    headers: {<<: *fields, description: "The record's headers, each with a type for plain text. A header is required unless it is `nullable`."}
    rules: &rules
      description: "Named conditions in CEL, over `value`, `key` and `headers`."
      type: [object, "null"]
      additionalProperties:
        anyOf:
          - *text
          - type: object
            additionalProperties: false
            required: [require]
            properties:
              require: {<<: *text, description: "The condition, such as `value.end >= value.start`."}
              max_failing: {<<: *share, description: "Let records fail the rule, and page the owner above this rate."}
    event_type:
      description: "What tells the event types apart: a field, a header, or `schema_name` for the name of an Avro record or Protobuf message."
      anyOf:
        - {const: schema_name}
        - type: object
          additionalProperties: false
          minProperties: 1
          maxProperties: 1
          properties:
            field: {<<: *text, description: The path of the field whose value names the event type.}
            header: {<<: *text, description: "The header whose value names the event type, such as `ce_type`."}
    events:
      description: The topic's event types, by name. A record of any other type is a violation.
      type: [object, "null"]
      additionalProperties:
        <<: *closed
        properties:
          description: {<<: *text, description: What the event means.}
          fields: {<<: *fields, description: The fields that this event type has beside the common ones.}
          schema: *schema
          message: *message
          imports: *imports
          max_null: *maxNull
          null_values: *nullValues
          aliases: *aliases
          discovered: *discovered
          freshness: *freshness
          rules: *rules
    sunset: {<<: *time, description: When this version is retired. A topic's last live version cannot have one.}
    producers: {<<: *texts, description: "The producers' names. Each is held to the cadence."}
    consumers:
      description: "Who reads the topic, so that a change can say whom it breaks."
      type: [array, "null"]
      items:
        <<: *closed
        required: [name]
        properties:
          name: {<<: *text, description: The consumer's name.}
          owner: {<<: *text, description: The team that runs it.}
          fields: {<<: *texts, description: "The paths that it reads. Default: all."}
    policy: {<<: *closed, properties: *policy, description: "Policy for the topic. A version decides `unknown_fields`, `on_violation` and the `dead_letter_` keys for its own records, and the highest version the rest."}
  definitions:
    field:
      anyOf:
        - *typeOrName
        - type: object
          additionalProperties: false
          required: [type]
          properties:
            type: {<<: *typeOrName, description: "What a value other than null may be: one type, a list of them, or a named type."}
            nullable: {<<: *flag, description: "Allow null, or an absent key, at any rate."}
            max_null: {<<: *share, description: "Allow null, and promise this greatest rate."}
            null_values: {type: [array, string, number], items: {type: [string, number]}, description: "The strings and numbers that count as a missing value, such as `\"\"` or `N/A`."}
            enum: {type: array, minItems: 1, description: The allowed values.}
            min: {type: [number, string], description: "The least number, inclusive."}
            max: {type: [number, string], description: "The greatest number, inclusive."}
            scale: {<<: *count, description: "The most digits after a decimal's point, not counting trailing zeros."}
            min_length: {<<: *count, description: "The fewest characters of a string, decoded bytes, or elements of an array."}
            max_length: {<<: *count, description: "The most characters of a string, decoded bytes, or elements of an array."}
            pattern: {<<: *text, description: "An unanchored regular expression, in RE2 or ECMA-262 syntax."}
            format: {enum: [rfc3339, local, iso8601, unix_s, unix_ms, unix_us, unix_ns, email, uri, uri-reference, hostname, ipv4, ipv6, duration, time], description: "How a timestamp is written (default: `rfc3339`), or what a string must be."}
            zone: {type: string, description: "For `rfc3339`, the offset that a value must have. For `local` and `iso8601`, the zone of a time without an offset."}
            fields: {<<: *fields, description: An object's fields.}
            items: {allOf: [*field], description: An array's elements.}
            values: {allOf: [*field], description: A map's values.}
            description: {<<: *text, description: What the field means.}
            aliases: {<<: *texts, description: "Other names for the field, which the gateway rewrites to this one."}
            discovered: {<<: *flag, description: Marks a field that the gateway has adopted.}

gateway:
  $schema: http://json-schema.org/draft-07/schema#
  title: Contract Gateway configuration
  description: The file for `gateway serve --config`. Paths are relative to it, and `${NAME}` in a value is taken from the environment.
  <<: *closed
  properties:
    kafka:
      <<: *closed
      description: How the gateway reaches the brokers.
      properties:
        brokers: {<<: *texts, description: "The brokers, each as `HOST:PORT`."}
        tls:
          description: TLS towards the brokers. `{}` uses the system's roots.
          type: [object, boolean, string, "null"]
          additionalProperties: false
          properties:
            ca_file: {type: string, description: The authority that signs the brokers' certificates.}
            cert_file: {type: string, description: The gateway's own certificate.}
            key_file: {type: string, description: That certificate's private key.}
            server_name: {type: string, description: The name to expect in the brokers' certificates.}
        sasl:
          <<: *closed
          description: The gateway's own identity at the brokers.
          required: [mechanism, username, password]
          properties:
            mechanism: {enum: [PLAIN, SCRAM-SHA-256, SCRAM-SHA-512], description: The mechanism that the brokers use.}
            username: {<<: *text, description: The gateway's user.}
            password: {<<: *text, description: "Its password, best as `${NAME}`."}
    schema_registry:
      <<: *closed
      description: The Schema Registry in which the gateway looks up the schema ids of records.
      required: [url]
      properties:
        url: {<<: *texts, description: "Its URL, which may have a path. Give several servers as a list, or with commas."}
        username: {<<: *text, description: The user or API key for Basic authentication.}
        password: {<<: *text, description: "Its password, best as `${NAME}`."}
        token: {<<: *text, description: "A fixed bearer token, best as `${NAME}`."}
        oauth:
          <<: *closed
          description: A login by OAuth client credentials.
          required: [token_url, client_id, client_secret]
          properties:
            token_url: {type: string, description: The identity provider's token endpoint.}
            client_id: {<<: *text, description: The gateway's client id.}
            client_secret: {<<: *text, description: "Its secret, best as `${NAME}`."}
            scopes: {<<: *texts, description: The scopes to ask for.}
            logical_cluster: {type: string, description: "For Confluent Cloud, the registry's id, such as `lsrc-123`."}
            identity_pool: {type: string, description: "For Confluent Cloud, the identity pool's id, such as `pool-abc`."}
        tls:
          description: The certificates for an https URL. Without it, the system's roots are used.
          type: [object, boolean, string, "null"]
          additionalProperties: false
          properties:
            ca_file: {type: string, description: The authority that signs the Schema Registry's certificate.}
            cert_file: {type: string, description: The gateway's own certificate.}
            key_file: {type: string, description: That certificate's private key.}
            server_name: {type: string, description: The name to expect in the Schema Registry's certificate.}
        context: {type: string, description: "The context in which schema ids are looked up, such as `.staging`."}
    proxy:
      <<: *closed
      description: How Kafka clients reach the gateway.
      properties:
        listen: {type: string, description: "The address that clients bootstrap from. Default: `127.0.0.1:9192`."}
        advertised_host: {type: string, description: "The host that clients are told. It may hold `{node}`, the broker's id."}
        advertised_port: {<<: *count, description: "The port that clients are told: `\"{port}\"` (default), a number, or a sum such as `30000+{node}`."}
        port_span: {<<: *count, description: "A broker's port is the `listen` port + 1 + (node id mod `port_span`). Default: 100."}
        routing: {enum: [ports, sni], description: "`ports` (default) gives each broker a port. `sni` serves all on one."}
        tls:
          <<: *closed
          description: TLS towards clients.
          required: [cert_file, key_file]
          properties:
            cert_file: {type: string, description: The certificate that clients are shown.}
            key_file: {type: string, description: That certificate's private key.}
            client_ca_file: {type: string, description: The authority that signs the clients' certificates.}
            client_auth: {enum: [required, optional], description: "Whether a client must show a certificate. Default: `required`."}
        borrow_gateway_identity:
          anyOf: [*identity, {type: array, items: *identity}]
          description: Which of the gateway's credentials client connections use at the brokers.
    limits:
      <<: *closed
      description: Bounds on what clients can make the gateway hold.
      properties:
        max_request: {<<: *size, description: "The largest request. Default: `100MiB`."}
        max_request_before_auth: {<<: *size, description: "The largest request before a client has authenticated. Default: `512KiB`."}
        max_decompressed: {<<: *size, description: "The largest batch once it is decompressed. Default: `128MiB`."}
        memory: {<<: *size, description: "The budget for requests in flight. Default: `512MiB`."}
        max_connections: {<<: *count, description: "The most client connections. Default: 10000."}
        idle_timeout: {<<: *duration, description: "The silence after which a connection is closed. Default: `15m`."}
        drain_timeout: {<<: *duration, description: "How long a shutdown waits for requests in flight. Default: `30s`."}
    http:
      <<: *closed
      description: The port for health, metrics, the API and the console.
      properties:
        listen: {type: string, description: "Its address. Default: `127.0.0.1:9180`. Beyond loopback it needs tokens."}
        probes: {type: string, description: "A further address, for probes and metrics alone."}
        public_url: {type: string, description: "Where people reach the console, for the link in each page."}
        tokens:
          description: Who may use the port.
          type: [array, "null"]
          items:
            <<: *closed
            required: [name, role, token]
            properties:
              name: {<<: *text, description: "Whose token it is, for the audit log."}
              role: {enum: [read, publish, admin], description: What the token may do.}
              topics: {<<: *texts, description: "For `publish`, which needs them: globs of the topics that it may write to."}
              token: {<<: *text, description: "The secret, best as `${NAME}`."}
    registry: {type: string, description: "`postgres://USER:PASSWORD@HOST:5432/DATABASE` or `sqlite:PATH`. Default: SQLite in `data`."}
    data: {type: string, description: "The folder for the default registry and the local copy of the rules. Default: `gateway-data`."}
    contracts: {type: string, description: A folder of contracts to apply on each change.}
    default_owner: {<<: *text, description: "The owner of a topic for which nothing else names one. Default: `unowned`."}
    owners:
      description: The routes by which each owner is paged.
      type: [object, "null"]
      additionalProperties: {anyOf: [*route, {type: array, items: *route}]}
    defaults: {<<: *closed, properties: *policy, description: Policy for every topic.}
    topics:
      description: Policy by topic. The first rule that matches wins.
      type: [array, "null"]
      items:
        <<: *closed
        required: [match]
        properties:
          match: *match
          owner: {<<: *text, description: The owner of those topics that have no contract.}
          <<: *policy
    overrides:
      description: "A mode that takes precedence over every other setting, for emergencies."
      type: [array, "null"]
      items:
        <<: *closed
        required: [match, mode]
        properties:
          match: *match
          mode: {<<: *mode, description: The mode to force.}
          until: {<<: *time, description: "When the override ends. Default: when it is removed."}
