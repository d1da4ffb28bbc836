components:
  schemas:
    Application:
      additionalProperties: false
      properties:
        contracts:
          items:
            $ref: "#/components/schemas/ContractFile"
          maxItems: 10000
          minItems: 1
          type:
            - array
            - "null"
        dry_run:
          description: Store nothing, and answer 200 with ok false for a breaking edit
          type: boolean
        force:
          description: Store breaking edits, and bring back retired versions
          type: boolean
      required:
        - contracts
      type: object
    Applied:
      additionalProperties: false
      properties:
        dry_run:
          type: boolean
        ok:
          description: False if any contract is refused, so that none is stored
          type: boolean
        outcomes:
          items:
            $ref: "#/components/schemas/Outcome"
          type:
            - array
            - "null"
      required:
        - ok
        - dry_run
        - outcomes
      type: object
    AuditEntry:
      additionalProperties: false
      properties:
        action:
          type: string
        actor:
          type: string
        at:
          format: date-time
          type: string
        detail:
          type: string
        id:
          format: int64
          type: integer
        topic:
          type: string
      required:
        - id
        - at
        - actor
        - action
        - topic
        - detail
      type: object
    AuditLog:
      additionalProperties: false
      properties:
        entries:
          items:
            $ref: "#/components/schemas/AuditEntry"
          type:
            - array
            - "null"
      required:
        - entries
      type: object
    Caller:
      additionalProperties: false
      properties:
        name:
          description: The token's name, as the audit log shows it, or local on a gateway without tokens
          type: string
        role:
          enum:
            - read
            - admin
          type: string
      required:
        - name
        - role
      type: object
    Change:
      additionalProperties: false
      properties:
        breaks_consumers:
          type: boolean
        breaks_producers:
          type: boolean
        change:
          type: string
        consumers:
          items:
            type: string
          type:
            - array
            - "null"
        detail:
          type: string
        field:
          type: string
        to:
          type: string
      required:
        - change
        - detail
        - breaks_producers
        - breaks_consumers
      type: object
    ContractFile:
      additionalProperties: false
      properties:
        name:
          description: The file's name, for messages
          maxLength: 4096
          type: string
        source:
          description: The contract as YAML or JSON, with any schema inline
          type: string
      required:
        - source
      type: object
    ContractList:
      additionalProperties: false
      properties:
        contracts:
          items:
            $ref: "#/components/schemas/Revision"
          type:
            - array
            - "null"
      required:
        - contracts
      type: object
    Delivery:
      additionalProperties: false
      properties:
        attempts:
          format: int64
          type: integer
        channel:
          type: string
        detail:
          type: string
        due:
          format: date-time
          type: string
        event:
          type: string
        finished:
          format: date-time
          type: string
        id:
          format: int64
          type: integer
        incident:
          format: int64
          type: integer
        owner:
          type: string
        queued:
          format: date-time
          type: string
        route:
          type: string
        state:
          type: string
      required:
        - id
        - incident
        - event
        - queued
        - owner
        - channel
        - route
        - state
        - attempts
      type: object
    Finding:
      additionalProperties: false
      properties:
        action:
          type: string
        channels:
          items:
            type: string
          type:
            - array
            - "null"
        cleared:
          format: date-time
          type: string
        consumers:
          items:
            type: string
          type:
            - array
            - "null"
        field:
          type: string
        kind:
          type: string
        producer:
          type: string
        records:
          format: int64
          type: integer
        severity:
          type: string
        since:
          format: date-time
          type: string
        summary:
          type: string
        version:
          type: string
      required:
        - kind
        - severity
        - summary
        - since
      type: object
    FreshnessPromise:
      additionalProperties: false
      properties:
        every:
          type: string
        grace:
          type: string
        max_age:
          type: string
      type: object
    Incident:
      additionalProperties: false
      properties:
        acknowledged:
          format: date-time
          type: string
        acknowledged_by:
          type: string
        findings:
          items:
            $ref: "#/components/schemas/Finding"
          type:
            - array
            - "null"
        id:
          format: int64
          type: integer
        muted_until:
          format: date-time
          type: string
        opened:
          format: date-time
          type: string
        owner:
          type: string
        resolved:
          format: date-time
          type: string
        severity:
          type: string
        topic:
          type: string
      required:
        - id
        - topic
        - owner
        - severity
        - opened
        - findings
      type: object
    IncidentReport:
      additionalProperties: false
      properties:
        acknowledged:
          format: date-time
          type: string
        acknowledged_by:
          type: string
        deliveries:
          items:
            $ref: "#/components/schemas/Delivery"
          type:
            - array
            - "null"
        findings:
          items:
            $ref: "#/components/schemas/Finding"
          type:
            - array
            - "null"
        history:
          description: The latest 500 steps, oldest first
          items:
            $ref: "#/components/schemas/Step"
          type:
            - array
            - "null"
        id:
          format: int64
          type: integer
        muted_until:
          format: date-time
          type: string
        opened:
          format: date-time
          type: string
        owner:
          type: string
        resolved:
          format: date-time
          type: string
        severity:
          type: string
        topic:
          type: string
      required:
        - history
        - deliveries
        - id
        - topic
        - owner
        - severity
        - opened
        - findings
      type: object
    Incidents:
      additionalProperties: false
      properties:
        incidents:
          description: Newest first
          items:
            $ref: "#/components/schemas/Incident"
          type:
            - array
            - "null"
        more:
          description: The limit has left older ones out
          type: boolean
      required:
        - incidents
      type: object
    Mute:
      additionalProperties: false
      properties:
        for:
          description: How long it lasts, such as 2h, unless until is set
          type: string
        until:
          description: When it ends, at most 30 days from now
          format: date-time
          type: string
      type: object
    NewOverride:
      additionalProperties: false
      properties:
        all:
          description: Every topic that is not off
          type: boolean
        for:
          description: How long it lasts, such as 2h
          type: string
        mode:
          description: observe or off, or enforce for one topic that has a contract
          type: string
        reason:
          maxLength: 500
          type: string
        topic:
          description: The topic's name, unless all is set
          type: string
      required:
        - mode
        - for
      type: object
    NullStatus:
      additionalProperties: false
      properties:
        breached:
          format: date-time
          type: string
        enforced:
          description: Whether a null in the field is being refused
          type: boolean
        evaluated:
          type: boolean
        field:
          type: string
        limit:
          format: double
          type: number
        nulls:
          format: int64
          type: integer
        total:
          format: int64
          type: integer
        version:
          type: string
      required:
        - enforced
        - version
        - field
        - limit
        - evaluated
        - nulls
        - total
      type: object
    Outcome:
      additionalProperties: false
      properties:
        action:
          type: string
        changes:
          items:
            $ref: "#/components/schemas/Change"
          type:
            - array
            - "null"
        kept:
          items:
            type: string
          type:
            - array
            - "null"
        revision:
          format: int64
          type: integer
        topic:
          type: string
        use_version:
          type: string
        version:
          type: string
      required:
        - topic
        - version
        - revision
        - action
      type: object
    Override:
      additionalProperties: false
      properties:
        actor:
          type: string
        match:
          description: A topic's name or a glob
          type: string
        mode:
          type: string
        reason:
          type: string
        source:
          enum:
            - file
            - registry
          type: string
        until:
          description: Absent if it lasts until it is removed
          format: date-time
          type: string
      required:
        - match
        - mode
        - source
      type: object
    Overrides:
      additionalProperties: false
      properties:
        overrides:
          description: The first that matches a topic sets its mode
          items:
            $ref: "#/components/schemas/Override"
          type:
            - array
            - "null"
        warnings:
          items:
            type: string
          type:
            - array
            - "null"
      required:
        - overrides
      type: object
    PageTest:
      additionalProperties: false
      properties:
        owner:
          type: string
        routes:
          items:
            $ref: "#/components/schemas/RouteTest"
          type:
            - array
            - "null"
      required:
        - owner
        - routes
      type: object
    PolicyValue:
      additionalProperties: false
      properties:
        from:
          enum:
            - built-in
            - defaults
            - topics
            - contract
            - override
          type: string
        key:
          type: string
        value:
          description: As it is written in a file, or empty for none
          type: string
      required:
        - key
        - value
        - from
      type: object
    Problem:
      additionalProperties: false
      properties:
        detail:
          description: What is wrong, one cause to a line
          type: string
        hint:
          description: The next step
          type: string
        status:
          description: The HTTP status
          format: int64
          type: integer
        title:
          description: The name of the status
          type: string
      required:
        - status
        - title
        - detail
      type: object
    Producer:
      additionalProperties: false
      properties:
        declared:
          format: date-time
          type: string
        flow:
          type: string
        last_landed:
          format: date-time
          type: string
        last_seen:
          format: date-time
          type: string
        name:
          type: string
      required:
        - name
      type: object
    Retirement:
      additionalProperties: false
      properties:
        action:
          type: string
        changes:
          items:
            $ref: "#/components/schemas/Change"
          type:
            - array
            - "null"
        dry_run:
          type: boolean
        kept:
          items:
            type: string
          type:
            - array
            - "null"
        revision:
          format: int64
          type: integer
        still_live:
          description: The topic's other live versions
          items:
            type: string
          type:
            - array
            - "null"
        topic:
          type: string
        use_version:
          type: string
        version:
          type: string
      required:
        - dry_run
        - still_live
        - topic
        - version
        - revision
        - action
      type: object
    Revision:
      additionalProperties: false
      properties:
        actor:
          type: string
        at:
          format: date-time
          type: string
        retired_at:
          format: date-time
          type: string
        revision:
          format: int64
          type: integer
        source:
          type: string
        topic:
          type: string
        version:
          type: string
      required:
        - topic
        - version
        - revision
        - at
        - actor
        - source
      type: object
    RevisionList:
      additionalProperties: false
      properties:
        revisions:
          items:
            $ref: "#/components/schemas/Revision"
          type:
            - array
            - "null"
      required:
        - revisions
      type: object
    RouteTest:
      additionalProperties: false
      properties:
        channel:
          type: string
        failure:
          type: string
        min_severity:
          type: string
        owner:
          type: string
        route:
          type: string
      required:
        - owner
        - channel
        - route
        - min_severity
      type: object
    Status:
      additionalProperties: false
      properties:
        at:
          format: date-time
          type: string
        registry_down:
          description: Why the registry did not answer. The rules are then the last known, and the rest is missing
          type: string
        topics:
          description: Those that need attention come first, the most urgent at the top, and the rest by name
          items:
            $ref: "#/components/schemas/TopicSummary"
          type:
            - array
            - "null"
        warnings:
          description: Why this replica's rules may not be those that were asked for
          items:
            type: string
          type:
            - array
            - "null"
      required:
        - topics
        - at
      type: object
    Step:
      additionalProperties: false
      properties:
        actor:
          type: string
        at:
          format: date-time
          type: string
        detail:
          type: string
        event:
          type: string
      required:
        - at
        - event
        - actor
      type: object
    Sum:
      additionalProperties: false
      properties:
        accepted:
          format: int64
          type: integer
        diverted:
          format: int64
          type: integer
        flagged:
          format: int64
          type: integer
        rejected:
          format: int64
          type: integer
        stale:
          format: int64
          type: integer
        tombstones:
          format: int64
          type: integer
        unknown:
          format: int64
          type: integer
        untimed:
          format: int64
          type: integer
      required:
        - accepted
        - flagged
        - diverted
        - rejected
        - stale
        - untimed
        - unknown
        - tombstones
      type: object
    TopicStatus:
      additionalProperties: false
      properties:
        at:
          format: date-time
          type: string
        bypassed:
          description: When the topic last grew while the gateway saw no record
          format: date-time
          type: string
        condition:
          enum:
            - ok
            - attention
            - unknown
          type: string
        flow:
          type: string
        freshness:
          $ref: "#/components/schemas/FreshnessPromise"
          description: What the highest version promises
        incident:
          $ref: "#/components/schemas/Incident"
          description: The open incident, which is why the topic needs attention
        last_hour:
          $ref: "#/components/schemas/Sum"
        last_landed:
          format: date-time
          type: string
        last_seen:
          format: date-time
          type: string
        mode:
          type: string
        not_evaluated:
          description: What cannot be judged yet, and why
          items:
            type: string
          type:
            - array
            - "null"
        nulls:
          description: Each field that has a null SLA
          items:
            $ref: "#/components/schemas/NullStatus"
          type:
            - array
            - "null"
        override:
          $ref: "#/components/schemas/Override"
          description: The override that sets the mode
        owner:
          type: string
        policy:
          items:
            $ref: "#/components/schemas/PolicyValue"
          type:
            - array
            - "null"
        producers:
          description: The declared ones, and the latest others
          items:
            $ref: "#/components/schemas/Producer"
          type:
            - array
            - "null"
        registry_down:
          description: Why the registry did not answer. The rules are then the last known, and the rest is missing
          type: string
        topic:
          type: string
        versions:
          description: Those of the contracts in force, lowest first
          items:
            type: string
          type:
            - array
            - "null"
        warnings:
          description: Why this replica's rules may not be those that were asked for
          items:
            type: string
          type:
            - array
            - "null"
      required:
        - policy
        - nulls
        - producers
        - not_evaluated
        - at
        - topic
        - owner
        - mode
        - versions
        - condition
        - last_hour
      type: object
    TopicSummary:
      additionalProperties: false
      properties:
        condition:
          enum:
            - ok
            - attention
            - unknown
          type: string
        flow:
          type: string
        incident:
          $ref: "#/components/schemas/Incident"
          description: The open incident, which is why the topic needs attention
        last_hour:
          $ref: "#/components/schemas/Sum"
        last_landed:
          format: date-time
          type: string
        last_seen:
          format: date-time
          type: string
        mode:
          type: string
        override:
          $ref: "#/components/schemas/Override"
          description: The override that sets the mode
        owner:
          type: string
        topic:
          type: string
        versions:
          description: Those of the contracts in force, lowest first
          items:
            type: string
          type:
            - array
            - "null"
      required:
        - topic
        - owner
        - mode
        - versions
        - condition
        - last_hour
      type: object
  securitySchemes:
    token:
      description: A token from http.tokens in gateway.yaml. Each operation names the role that it needs, and admin includes read. A gateway without tokens needs none from its own machine.
      scheme: bearer
      type: http
info:
  title: Contract Gateway
  version: "1"
openapi: 3.1.0
paths:
  /api/v1/audit:
    get:
      operationId: listAudit
      parameters:
        - description: Only the changes to this topic
          explode: false
          in: query
          name: topic
          schema:
            description: Only the changes to this topic
            type: string
        - explode: false
          in: query
          name: limit
          schema:
            default: 50
            format: int64
            maximum: 100000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/AuditLog"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      security:
        - token:
            - read
      summary: List who changed what, newest first
  /api/v1/caller:
    get:
      operationId: getCaller
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Caller"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      security:
        - token:
            - read
      summary: Show the name and role of the token in use
  /api/v1/contracts:
    get:
      operationId: listContracts
      parameters:
        - description: Only this topic's versions
          explode: false
          in: query
          name: topic
          schema:
            description: Only this topic's versions
            type: string
        - description: Retired versions too
          explode: false
          in: query
          name: retired
          schema:
            description: Retired versions too
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ContractList"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      security:
        - token:
            - read
      summary: List the newest revision of each version
    post:
      description: A breaking edit of a published version gets 409, unless it is forced. Versions that are left out stay as they are.
      operationId: applyContracts
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Application"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Applied"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      security:
        - token:
            - admin
      summary: Publish contracts, all or none
  /api/v1/contracts/{topic}/{version}/retire:
    post:
      operationId: retireVersion
      parameters:
        - in: path
          name: topic
          required: true
          schema:
            type: string
        - description: MAJOR[.MINOR[.PATCH]]
          in: path
          name: version
          required: true
          schema:
            description: MAJOR[.MINOR[.PATCH]]
            type: string
        - description: Store nothing
          explode: false
          in: query
          name: dry_run
          schema:
            description: Store nothing
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Retirement"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      security:
        - token:
            - admin
      summary: Take a version out of force
  /api/v1/contracts/{topic}/{version}/revisions:
    get:
      operationId: listRevisions
      parameters:
        - in: path
          name: topic
          required: true
          schema:
            type: string
        - description: MAJOR[.MINOR[.PATCH]]
          in: path
          name: version
          required: true
          schema:
            description: MAJOR[.MINOR[.PATCH]]
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RevisionList"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      security:
        - token:
            - read
      summary: List a version's revisions, newest first
  /api/v1/incidents:
    get:
      operationId: listIncidents
      parameters:
        - description: Only this topic's
          explode: false
          in: query
          name: topic
          schema:
            description: Only this topic's
            type: string
        - description: Only this owner's
          explode: false
          in: query
          name: owner
          schema:
            description: Only this owner's
            type: string
        - description: The resolved ones too
          explode: false
          in: query
          name: all
          schema:
            description: The resolved ones too
            type: boolean
        - explode: false
          in: query
          name: limit
          schema:
            default: 100
            format: int64
            maximum: 1000
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Incidents"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      security:
        - token:
            - read
      summary: List the open incidents, or all
  /api/v1/incidents/{id}:
    get:
      operationId: getIncident
      parameters:
        - description: The incident's number
          in: path
          name: id
          required: true
          schema:
            description: The incident's number
            format: int64
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/IncidentReport"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      security:
        - token:
            - read
      summary: Show an incident, with its history and deliveries
  /api/v1/incidents/{id}/ack:
    post:
      description: That stands until the incident has news.
      operationId: acknowledgeIncident
      parameters:
        - description: The incident's number
          in: path
          name: id
          required: true
          schema:
            description: The incident's number
            format: int64
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Incident"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      security:
        - token:
            - admin
      summary: Say that someone is on an incident
  /api/v1/incidents/{id}/mute:
    delete:
      operationId: unmuteIncident
      parameters:
        - description: The incident's number
          in: path
          name: id
          required: true
          schema:
            description: The incident's number
            format: int64
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Incident"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      security:
        - token:
            - admin
      summary: End a mute early
    post:
      operationId: muteIncident
      parameters:
        - description: The incident's number
          in: path
          name: id
          required: true
          schema:
            description: The incident's number
            format: int64
            type: integer
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Mute"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Incident"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      security:
        - token:
            - admin
      summary: Hold back an incident's pages for a time
  /api/v1/overrides:
    delete:
      description: It answers with the overrides that remain.
      operationId: clearOverride
      parameters:
        - description: The topic's name, unless all is set
          explode: false
          in: query
          name: topic
          schema:
            description: The topic's name, unless all is set
            type: string
        - description: The override of all topics. Those of single topics stay
          explode: false
          in: query
          name: all
          schema:
            description: The override of all topics. Those of single topics stay
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Overrides"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      security:
        - token:
            - admin
      summary: End an override early
    get:
      operationId: listOverrides
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Overrides"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      security:
        - token:
            - read
      summary: List the overrides, from gateway.yaml and from the registry
    post:
      description: It answers with the overrides as they then are.
      operationId: setOverride
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewOverride"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Overrides"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      security:
        - token:
            - admin
      summary: Set the mode of one topic or of all, for a time
  /api/v1/owners/{owner}/test-page:
    post:
      description: An owner without routes gets those of default_owner. Alerts are resolved at once. A route that fails is reported in the answer, whose status is still 200.
      operationId: testPage
      parameters:
        - description: The owner's name
          in: path
          name: owner
          required: true
          schema:
            description: The owner's name
            maxLength: 250
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/PageTest"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      security:
        - token:
            - admin
      summary: Send a test page through each of an owner's routes
  /api/v1/status:
    get:
      description: It also answers while the registry is down, and says so.
      operationId: getStatus
      parameters:
        - description: Only this owner's topics
          explode: false
          in: query
          name: owner
          schema:
            description: Only this owner's topics
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Status"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      security:
        - token:
            - read
      summary: Show the health of every topic
  /api/v1/status/{topic}:
    get:
      description: It also answers while the registry is down, and says so.
      operationId: getTopicStatus
      parameters:
        - description: The topic's name
          in: path
          name: topic
          required: true
          schema:
            description: The topic's name
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TopicStatus"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      security:
        - token:
            - read
      summary: Show one topic's policy and health
