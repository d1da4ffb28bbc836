components:
  schemas:
    AcceptedDrift:
      properties:
        action:
          enum:
            - accept
            - alert
            - pause
          type: string
        change:
          type: string
        channels:
          items:
            type: string
          type: array
        common_field:
          type: boolean
        consumers:
          items:
            type: string
          type: array
        detail:
          type: string
        dormant:
          description: True if the alias is stored, but no record will be rewritten until the topic is enforced
          type: boolean
        event_types:
          items:
            type: string
          type: array
        family:
          type: string
        field:
          type: string
        fingerprint:
          type: string
        id:
          format: int64
          type: integer
        last_seen:
          format: date-time
          type: string
        next_version:
          $ref: "#/components/schemas/NextVersion"
          description: Present if the change breaks the contract. It is an unpublished next version that includes every accepted change
        no_next_version:
          description: The reason, if the contract needs a next version that could not be generated
          type: string
        no_remap:
          type: string
        note:
          type: string
        other_members:
          description: The other topics of the family, whose open events for the same change were treated alike
          items:
            type: string
          type: array
        paused:
          items:
            type: string
          type: array
        producers:
          items:
            type: string
          type: array
        promoted_by:
          type: string
        remappable:
          type: boolean
        remapped:
          type: boolean
        settled:
          format: date-time
          type: string
        settled_by:
          type: string
        severity:
          type: string
        since:
          format: date-time
          type: string
        source:
          enum:
            - traffic
            - revision
          type: string
        state:
          enum:
            - open
            - accepted
            - ignored
            - gone
          type: string
        to:
          type: string
        topic:
          type: string
        version:
          type: string
        writer_schema:
          type: string
      required:
        - id
        - topic
        - source
        - severity
        - action
        - state
        - since
        - last_seen
        - change
        - detail
      type: object
    Application:
      additionalProperties: false
      properties:
        contracts:
          items:
            $ref: "#/components/schemas/ContractFile"
          maxItems: 10000
          minItems: 1
          type: array
        dry_run:
          description: Store nothing. If the change needs force, the response has status 200 and ok is false
          type: boolean
        force:
          description: Allow a change that breaks a published version, weakens a policy, restores a retired version, or would newly block over 1% of a topic's recent records
          type: boolean
        replace:
          description: The globs of families to retire in the same step. Each must overlap the glob of one of the contracts
          items:
            type: string
          maxItems: 1000
          type: array
      required:
        - contracts
      type: object
    Applied:
      properties:
        dry_run:
          type: boolean
        ok:
          description: False if any contract is refused. No contract is stored in that case
          type: boolean
        outcomes:
          items:
            $ref: "#/components/schemas/ContractOutcome"
          type: array
        trials:
          description: The result of testing the change on recent records, for each topic whose contracts change
          items:
            $ref: "#/components/schemas/Trial"
          type: array
      required:
        - ok
        - dry_run
        - outcomes
      type: object
    AuditEntry:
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
      properties:
        entries:
          items:
            $ref: "#/components/schemas/AuditEntry"
          type: array
      required:
        - entries
      type: object
    Baseline:
      properties:
        actor:
          type: string
        at:
          format: date-time
          type: string
        event_type:
          type: string
        paths:
          format: int64
          type: integer
        reason:
          type: string
        records:
          format: int64
          type: integer
        topic:
          type: string
        version:
          type: string
      required:
        - topic
        - at
        - actor
        - reason
        - records
        - paths
      type: object
    Baselines:
      properties:
        baselines:
          description: Newest first
          items:
            $ref: "#/components/schemas/Baseline"
          type: array
      required:
        - baselines
      type: object
    Blocker:
      properties:
        code:
          type: string
        field:
          type: string
      required:
        - code
      type: object
    Bytes:
      properties:
        base64:
          description: True if the bytes are not UTF-8. In that case text holds them in base64
          type: boolean
        json:
          description: A record's value as canonical JSON, whatever its format. Absent if the value cannot be rendered
          type: string
        text:
          type: string
      required:
        - text
      type: object
    Caller:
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
    ChangedDrift:
      properties:
        action:
          enum:
            - accept
            - alert
            - pause
          type: string
        change:
          type: string
        channels:
          items:
            type: string
          type: array
        common_field:
          type: boolean
        consumers:
          items:
            type: string
          type: array
        detail:
          type: string
        event_types:
          items:
            type: string
          type: array
        family:
          type: string
        field:
          type: string
        fingerprint:
          type: string
        id:
          format: int64
          type: integer
        last_seen:
          format: date-time
          type: string
        no_remap:
          type: string
        note:
          type: string
        other_members:
          description: The other topics of the family, whose open events for the same change were treated alike
          items:
            type: string
          type: array
        paused:
          items:
            type: string
          type: array
        producers:
          items:
            type: string
          type: array
        promoted_by:
          type: string
        remappable:
          type: boolean
        remapped:
          type: boolean
        settled:
          format: date-time
          type: string
        settled_by:
          type: string
        severity:
          type: string
        since:
          format: date-time
          type: string
        source:
          enum:
            - traffic
            - revision
          type: string
        state:
          enum:
            - open
            - accepted
            - ignored
            - gone
          type: string
        to:
          type: string
        topic:
          type: string
        version:
          type: string
        writer_schema:
          type: string
      required:
        - id
        - topic
        - source
        - severity
        - action
        - state
        - since
        - last_seen
        - change
        - detail
      type: object
    CheckedChange:
      properties:
        change:
          type: string
        detail:
          type: string
        event:
          format: int64
          type: integer
        field:
          type: string
        severity:
          type: string
        state:
          enum:
            - open
            - accepted
            - ignored
          type: string
        to:
          type: string
      required:
        - severity
        - state
        - change
        - detail
      type: object
    ContractChange:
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
          type: array
        detail:
          type: string
        event:
          type: string
        field:
          type: string
        key:
          type: string
        to:
          type: string
        unless:
          type: string
        weakens:
          type: boolean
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
          description: The file's name, which is used in error messages
          maxLength: 4096
          type: string
        source:
          description: The contract as YAML or JSON, with any schema inline
          type: string
      required:
        - source
      type: object
    ContractList:
      properties:
        contracts:
          items:
            $ref: "#/components/schemas/Revision"
          type: array
      required:
        - contracts
      type: object
    ContractOutcome:
      properties:
        action:
          type: string
        changes:
          items:
            $ref: "#/components/schemas/ContractChange"
          type: array
        kept:
          items:
            type: string
          type: array
        restores:
          description: The revision that a rollback restores
          format: int64
          type: integer
        revision:
          format: int64
          type: integer
        sunset:
          format: date-time
          type: string
        sunset_passed:
          description: True if the sunset is over, so that the version is retired afterwards
          type: boolean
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
    ContractOutline:
      properties:
        envelope:
          enum:
            - debezium
            - connect
          type: string
        event_type:
          $ref: "#/components/schemas/EventType"
          description: What tells the event types apart
        headers:
          description: Each declared header, with its type
          items:
            type: string
          type: array
        key:
          description: The type of the key, or its fields with their types
          type: string
        rules:
          items:
            $ref: "#/components/schemas/RuleOutline"
          type: array
      type: object
    DeadLetterProblem:
      properties:
        effect:
          type: string
        problem:
          type: string
        remedy:
          description: How to fix the problem, as a shell command where possible
          type: string
        urgent:
          description: Whether the problem sets the topic's condition to attention
          type: boolean
      required:
        - problem
        - urgent
      type: object
    Delivery:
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
    DriftAcceptance:
      additionalProperties: false
      properties:
        remap:
          description: Add the renamed field's new name to the contract as an alias, so that records are rewritten to use the old name. If the topic is not enforced, the event stays open
          type: boolean
        to:
          description: The new field that replaces the removed field. Setting it turns the event into a rename
          maxLength: 4096
          type: string
      type: object
    DriftCheck:
      properties:
        drifted:
          description: True if any change has been neither accepted nor ignored
          type: boolean
        standings:
          description: One entry for each topic, version and event type
          items:
            $ref: "#/components/schemas/DriftStanding"
          type: array
      required:
        - drifted
        - standings
      type: object
    DriftEvents:
      properties:
        events:
          description: Newest first
          items:
            $ref: "#/components/schemas/ListedDriftEvent"
          type: array
        groups_unknown:
          description: The error, if Kafka did not list all consumer groups
          type: string
        more:
          description: True if older entries were left out because of the limit
          type: boolean
      required:
        - events
      type: object
    DriftStanding:
      properties:
        event_type:
          type: string
        has_contract:
          type: boolean
        producers:
          items:
            $ref: "#/components/schemas/ProducerStanding"
          type: array
        records:
          format: int64
          type: integer
        settled:
          format: date-time
          type: string
        topic:
          type: string
        version:
          type: string
      required:
        - topic
        - has_contract
        - records
        - producers
      type: object
    EventStatus:
      properties:
        bad:
          description: Bad records in the last hour
          format: int64
          type: integer
        flow:
          type: string
        freshness:
          $ref: "#/components/schemas/FreshnessPromise"
          description: The type's own cadence, and the max_age that applies to it
        good:
          description: Accepted records in the last hour
          format: int64
          type: integer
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
        - good
        - bad
      type: object
    EventType:
      properties:
        field:
          type: string
        header:
          type: string
        schema_name:
          type: boolean
      type: object
    FamilySummary:
      properties:
        condition:
          enum:
            - ok
            - attention
            - unknown
          type: string
        dead_letter_problems:
          items:
            $ref: "#/components/schemas/DeadLetterProblem"
          type: array
        family:
          description: The glob of the topic's contracts, if they cover a family
          type: string
        flow:
          type: string
        incident:
          $ref: "#/components/schemas/Incident"
          description: The open incident, which makes the topic need attention
        incidents:
          description: The open incidents that page for the family's topics, the most severe first
          items:
            $ref: "#/components/schemas/Incident"
          type: array
        last_hour:
          $ref: "#/components/schemas/RecordCounts"
        last_landed:
          format: date-time
          type: string
        last_seen:
          format: date-time
          type: string
        mode:
          type: string
        need_attention:
          description: How many of those topics need attention
          format: int64
          type: integer
        opaque:
          description: True if a version in force has the format opaque, whose payloads are not validated
          type: boolean
        override:
          $ref: "#/components/schemas/Override"
          description: The override that sets the mode
        owner:
          type: string
        topic:
          type: string
        topics:
          description: How many of the family's topics have had records. Deleted topics do not count
          format: int64
          type: integer
        versions:
          description: The contract versions in force, lowest first
          items:
            type: string
          type: array
      required:
        - topics
        - need_attention
        - topic
        - owner
        - mode
        - versions
        - condition
        - last_hour
      type: object
    Finding:
      properties:
        action:
          type: string
        channels:
          items:
            type: string
          type: array
        cleared:
          format: date-time
          type: string
        cleared_because:
          type: string
        code:
          type: string
        consumers:
          items:
            type: string
          type: array
        continued:
          type: boolean
        drift:
          format: int64
          type: integer
        events:
          items:
            type: string
          type: array
        field:
          type: string
        kind:
          type: string
        other_causes:
          items:
            $ref: "#/components/schemas/Blocker"
          type: array
        overdue:
          format: date-time
          type: string
        producer:
          type: string
        producers:
          items:
            type: string
          type: array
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
        topics:
          format: int64
          type: integer
        unchecked:
          type: boolean
        version:
          type: string
      required:
        - kind
        - severity
        - summary
        - since
      type: object
    Forecast:
      properties:
        blocked:
          description: How many records have broken rules that are still in force, since the producer last recovered
          format: int64
          type: integer
        causes:
          description: The commonest first
          items:
            $ref: "#/components/schemas/Blocker"
          type: array
        last_seen:
          format: date-time
          type: string
        outlook:
          enum:
            - all_blocked
            - some_blocked
            - untested
            - ready
          type: string
        producer:
          type: string
      required:
        - producer
        - outlook
      type: object
    FreshnessPromise:
      properties:
        every:
          type: string
        grace:
          type: string
        max_age:
          type: string
      type: object
    Incident:
      properties:
        acknowledged:
          format: date-time
          type: string
        acknowledged_by:
          type: string
        family:
          type: string
        findings:
          items:
            $ref: "#/components/schemas/Finding"
          type: array
        id:
          format: int64
          type: integer
        muted_by:
          type: string
        muted_until:
          format: date-time
          type: string
        opened:
          format: date-time
          type: string
        owner:
          type: string
        paged_with:
          format: int64
          type: integer
        resolved:
          format: date-time
          type: string
        severity:
          type: string
        topic:
          type: string
        topics:
          items:
            type: string
          type: array
      required:
        - id
        - topic
        - owner
        - severity
        - opened
        - findings
      type: object
    IncidentReport:
      properties:
        acknowledged:
          format: date-time
          type: string
        acknowledged_by:
          type: string
        deliveries:
          items:
            $ref: "#/components/schemas/Delivery"
          type: array
        family:
          type: string
        findings:
          items:
            $ref: "#/components/schemas/Finding"
          type: array
        history:
          description: The latest 500 steps, oldest first
          items:
            $ref: "#/components/schemas/IncidentStep"
          type: array
        id:
          format: int64
          type: integer
        muted_by:
          type: string
        muted_until:
          format: date-time
          type: string
        opened:
          format: date-time
          type: string
        owner:
          type: string
        paged_with:
          format: int64
          type: integer
        resolved:
          format: date-time
          type: string
        severity:
          type: string
        topic:
          type: string
        topics:
          items:
            type: string
          type: array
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
    IncidentStep:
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
    Incidents:
      properties:
        incidents:
          description: Newest first
          items:
            $ref: "#/components/schemas/Incident"
          type: array
        more:
          description: True if older entries were left out because of the limit
          type: boolean
      required:
        - incidents
      type: object
    LetterDetail:
      properties:
        event:
          description: The record's event type, if its contract declares it
          type: string
        id:
          description: The dead letter's gateway.id header
          type: string
        outcome:
          enum:
            - diverted
            - rejected
          type: string
        owner:
          type: string
        partition:
          description: The partition that the record was sent to
          format: int32
          type: integer
        place:
          description: PARTITION:OFFSET in the current dead-letter topic, or TOPIC:PARTITION:OFFSET in another dead-letter topic
          type: string
        producer:
          type: string
        record:
          $ref: "#/components/schemas/RecordContent"
          description: The original record. Only admins receive it
        replay:
          description: "What a replay did with it: published, superseded or identical"
          type: string
        size:
          description: The size of the record's value, in bytes
          format: int64
          type: integer
        timestamp:
          description: The timestamp of the original record
          format: date-time
          type: string
        topic:
          type: string
        version:
          type: string
        violations:
          items:
            $ref: "#/components/schemas/Violation"
          type: array
        written:
          format: date-time
          type: string
      required:
        - topic
        - place
        - id
        - written
        - outcome
        - owner
        - version
        - producer
        - partition
        - timestamp
        - size
        - violations
      type: object
    LetterPage:
      properties:
        dead_letter_topic:
          description: Empty for a glob
          type: string
        failures:
          description: The topics that match a glob, but whose letters could not be read
          items:
            $ref: "#/components/schemas/TopicFailure"
          type: array
        incomplete:
          description: True if the registry could not be read. Dead letters in earlier dead-letter topics may then be missing
          type: boolean
        letters:
          items:
            $ref: "#/components/schemas/ListedLetter"
          type: array
        more:
          description: True if the topics that match a glob may have older letters. Set until, or list one topic
          type: boolean
        next:
          description: The cursor for older letters. A page may be short, or empty, and still have one. A glob has none
          type: string
        topic:
          type: string
        unsearched:
          description: Topics that may hold earlier letters, but that the gateway may not describe
          items:
            type: string
          type: array
      required:
        - topic
        - dead_letter_topic
        - letters
      type: object
    ListedDriftEvent:
      properties:
        action:
          enum:
            - accept
            - alert
            - pause
          type: string
        change:
          type: string
        channels:
          items:
            type: string
          type: array
        common_field:
          type: boolean
        consumer_groups:
          description: The consumer groups that have offsets on the topic
          items:
            type: string
          type: array
        consumers:
          items:
            type: string
          type: array
        detail:
          type: string
        event_types:
          items:
            type: string
          type: array
        family:
          type: string
        field:
          type: string
        fingerprint:
          type: string
        id:
          format: int64
          type: integer
        last_seen:
          format: date-time
          type: string
        no_remap:
          type: string
        note:
          type: string
        paused:
          items:
            type: string
          type: array
        producers:
          items:
            type: string
          type: array
        promoted_by:
          type: string
        remappable:
          type: boolean
        remapped:
          type: boolean
        settled:
          format: date-time
          type: string
        settled_by:
          type: string
        severity:
          type: string
        since:
          format: date-time
          type: string
        source:
          enum:
            - traffic
            - revision
          type: string
        state:
          enum:
            - open
            - accepted
            - ignored
            - gone
          type: string
        to:
          type: string
        topic:
          type: string
        version:
          type: string
        writer_schema:
          type: string
      required:
        - consumer_groups
        - id
        - topic
        - source
        - severity
        - action
        - state
        - since
        - last_seen
        - change
        - detail
      type: object
    ListedLetter:
      properties:
        event:
          description: The record's event type, if its contract declares it
          type: string
        id:
          description: The dead letter's gateway.id header
          type: string
        outcome:
          enum:
            - diverted
            - rejected
          type: string
        owner:
          type: string
        partition:
          description: The partition that the record was sent to
          format: int32
          type: integer
        place:
          description: PARTITION:OFFSET in the current dead-letter topic, or TOPIC:PARTITION:OFFSET in another dead-letter topic
          type: string
        producer:
          type: string
        replay:
          description: "What a replay did with it: published, superseded or identical"
          type: string
        size:
          description: The size of the record's value, in bytes
          format: int64
          type: integer
        timestamp:
          description: The timestamp of the original record
          format: date-time
          type: string
        topic:
          description: The topic that the record was sent to
          type: string
        version:
          type: string
        violations:
          items:
            $ref: "#/components/schemas/Violation"
          type: array
        written:
          format: date-time
          type: string
      required:
        - topic
        - place
        - id
        - written
        - outcome
        - owner
        - version
        - producer
        - partition
        - timestamp
        - size
        - violations
      type: object
    LiveDraft:
      properties:
        fingerprint:
          type: string
        has_contract:
          description: Whether this version has a contract already
          type: boolean
        records:
          format: int64
          type: integer
        rejected:
          format: int64
          type: integer
        topic:
          type: string
        version:
          type: string
        yaml:
          type: string
      required:
        - has_contract
        - topic
        - version
        - records
        - rejected
        - fingerprint
        - yaml
      type: object
    Mute:
      additionalProperties: false
      properties:
        for:
          description: How long the mute lasts, such as 2h. Set either for or until
          type: string
        until:
          description: When the mute ends, at most 30 days from now
          format: date-time
          type: string
      type: object
    NewOverride:
      additionalProperties: false
      properties:
        all:
          description: Override every topic whose mode is not off
          type: boolean
        for:
          description: How long the override lasts, such as 2h
          type: string
        mode:
          description: "The mode: observe, off or enforce. enforce applies only to topics that have a contract, and not with all"
          type: string
        reason:
          maxLength: 500
          type: string
        topic:
          description: A topic's name, or a glob for the matching topics whose mode is not off. Set either topic or all
          type: string
      required:
        - mode
        - for
      type: object
    NewReplay:
      additionalProperties: false
      properties:
        again:
          description: Also replay dead letters that an earlier replay published or skipped
          type: boolean
        as_version:
          description: Validate and publish the records as this contract version, instead of the version that each was sent with
          type: string
        code:
          description: Only dead letters that have a violation with this code
          type: string
        dry_run:
          description: Count what would happen, and write nothing to Kafka
          type: boolean
        fresh_timestamps:
          description: Give the current time to records that would otherwise be held back because of their timestamp
          type: boolean
        include_rejected:
          description: Also replay rejected records, whose producer received an error
          type: boolean
        overtaken:
          description: What to do with a dead letter if the topic has a later record with the same key. The default is the policy's on_overtaken
          enum:
            - publish
            - skip
            - hold
          type: string
        producer:
          description: Only dead letters from this producer
          maxLength: 512
          type: string
        since:
          description: Only dead letters written at or after this time
          format: date-time
          type: string
        skip_identical:
          description: Publish only one of the dead letters that have the same key, value and headers, even if their ids differ
          type: boolean
        until:
          description: Only dead letters written before this time
          format: date-time
          type: string
      type: object
    NewRollback:
      additionalProperties: false
      properties:
        dry_run:
          description: Store nothing. If the rollback needs force, the response has status 200 and ok is false
          type: boolean
        force:
          description: Roll back even if that weakens the policy, or would block recent records that pass now
          type: boolean
        to:
          description: The revision to restore. The default is the one from before the last edit that is still in force
          format: int64
          minimum: 0
          type: integer
        version:
          description: The version to roll back. The default is the live version that was changed last
          type: string
      type: object
    NewRollout:
      additionalProperties: false
      properties:
        dry_run:
          description: Store nothing, and return the status that the rollout would have
          type: boolean
        window:
          description: How long until the existing topics are enforced, such as 6w
          type: string
      required:
        - window
      type: object
    NextVersion:
      properties:
        moves_default_version:
          type: boolean
        source:
          type: string
        version:
          type: string
      required:
        - version
        - source
      type: object
    NullStatus:
      properties:
        breached:
          format: date-time
          type: string
        enforced:
          description: Whether records with a null in this field are being blocked
          type: boolean
        evaluated:
          type: boolean
        event:
          type: string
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
    Obstacle:
      properties:
        code:
          description: "A violation's code, or for held letters: overtaken, order_unknown or timestamp"
          type: string
        field:
          type: string
        first:
          description: The place of the first dead letter with this obstacle
          type: string
        letters:
          format: int64
          type: integer
        message:
          description: The message for the first dead letter with this obstacle
          type: string
      required:
        - code
        - field
        - message
        - first
        - letters
      type: object
    Override:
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
          description: When the override ends. Absent if it lasts until it is removed
          format: date-time
          type: string
      required:
        - match
        - mode
        - source
      type: object
    Overrides:
      properties:
        overrides:
          description: The first override that matches a topic sets the topic's mode
          items:
            $ref: "#/components/schemas/Override"
          type: array
        warnings:
          items:
            type: string
          type: array
      required:
        - overrides
      type: object
    PageTest:
      properties:
        owner:
          type: string
        routes:
          items:
            $ref: "#/components/schemas/RouteTest"
          type: array
      required:
        - owner
        - routes
      type: object
    PathSummary:
      properties:
        format:
          type: string
        null_rate:
          format: double
          type: number
        offsets:
          items:
            type: string
          type: array
        path:
          type: string
        range:
          $ref: "#/components/schemas/Range"
        types:
          items:
            type: string
          type: array
        values:
          items:
            type: string
          type: array
      required:
        - path
        - types
        - null_rate
      type: object
    PolicyValue:
      properties:
        from:
          enum:
            - built-in
            - rollout
            - defaults
            - topics
            - contract
            - override
            - kafka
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
      properties:
        detail:
          description: What is wrong, with one cause on each line
          type: string
        hint:
          description: What to do next
          type: string
        owner:
          description: "Only from publishRecords: the owner of the contract that the first rejected record breaks"
          type: string
        records:
          description: "Only from publishRecords: the result for each record. If it is absent, no record was published"
          items:
            $ref: "#/components/schemas/RecordResult"
          type: array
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
        unchecked:
          type: boolean
      required:
        - name
      type: object
    ProducerStanding:
      properties:
        changes:
          items:
            $ref: "#/components/schemas/CheckedChange"
          type: array
        fingerprint:
          type: string
        last_seen:
          format: date-time
          type: string
        name:
          type: string
        records:
          format: int64
          type: integer
      required:
        - name
        - last_seen
        - records
        - fingerprint
        - changes
      type: object
    ProfileSummary:
      properties:
        envelope:
          type: string
        events:
          additionalProperties:
            $ref: "#/components/schemas/ProfileSummary"
          type: object
        examined:
          format: int64
          type: integer
        fingerprint:
          type: string
        first:
          format: date-time
          type: string
        last:
          format: date-time
          type: string
        longest_gap_seconds:
          format: double
          type: number
        paths:
          items:
            $ref: "#/components/schemas/PathSummary"
          type: array
        producer:
          type: string
        records:
          format: int64
          type: integer
        unreadable:
          format: int64
          type: integer
        version:
          type: string
      required:
        - version
        - producer
        - fingerprint
        - records
        - examined
        - unreadable
        - first
        - last
        - longest_gap_seconds
        - paths
      type: object
    ProfiledTopics:
      properties:
        topics:
          items:
            type: string
          type: array
      required:
        - topics
      type: object
    Range:
      properties:
        max:
          format: double
          type: number
        median:
          format: double
          type: number
        min:
          format: double
          type: number
        p5:
          format: double
          type: number
        p95:
          format: double
          type: number
      required:
        - min
        - p5
        - median
        - p95
        - max
      type: object
    Receipt:
      properties:
        published:
          description: How many of the records Kafka has acknowledged
          format: int64
          type: integer
        records:
          description: One result for each record, in the order of the request
          items:
            $ref: "#/components/schemas/RecordResult"
          type: array
        topic:
          type: string
      required:
        - topic
        - published
        - records
      type: object
    RecordContent:
      properties:
        headers:
          items:
            $ref: "#/components/schemas/RecordHeader"
          type: array
        key:
          $ref: "#/components/schemas/Bytes"
          description: Absent if the key is null
        value:
          $ref: "#/components/schemas/Bytes"
          description: Absent for a tombstone
      required:
        - headers
      type: object
    RecordCounts:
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
        lost:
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
        unchecked:
          description: Accepted records that were not validated, because their schema had not been looked up
          format: int64
          type: integer
        unknown:
          format: int64
          type: integer
        untimed:
          format: int64
          type: integer
        withheld:
          description: Good records that were rejected with their batch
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
    RecordHeader:
      properties:
        name:
          type: string
        value:
          $ref: "#/components/schemas/Bytes"
      required:
        - name
      type: object
    RecordResult:
      properties:
        cause:
          description: The error, if the state is failed
          type: string
        line:
          description: The line of the request body on which the record starts
          format: int64
          type: integer
        offset:
          format: int64
          type: integer
        owner:
          description: The owner of the contract that the record breaks
          type: string
        partition:
          format: int32
          type: integer
        state:
          enum:
            - published
            - rejected
            - withheld
            - failed
          type: string
        violations:
          description: In observe mode, a published record may have violations too. After 100 records with violations, only the first violation of each record is listed
          items:
            $ref: "#/components/schemas/Violation"
          type: array
      required:
        - line
        - state
      type: object
    Replay:
      properties:
        actor:
          type: string
        cause:
          description: Why the replay stopped or failed
          type: string
        earlier:
          description: Letters whose id had been replayed already
          format: int64
          type: integer
        held:
          description: Dead letters that were left because publishing is not safe, although they meet their contract
          format: int64
          type: integer
        id:
          format: int64
          type: integer
        identical:
          description: Letters with the key, value and headers of one that was published under another id. They are among the published, unless skip_identical is set
          format: int64
          type: integer
        left:
          description: Letters that were not published, and wait for a later replay
          format: int64
          type: integer
        obstacles:
          description: "Why letters are left: each reason for holding them, and the first 20 kinds of violation"
          items:
            $ref: "#/components/schemas/Obstacle"
          type: array
        published:
          format: int64
          type: integer
        read:
          description: How many offsets of the dead-letter topics the replay has read
          format: int64
          type: integer
        rejected:
          description: Letters that were skipped because their producer was told of the failure
          format: int64
          type: integer
        request:
          $ref: "#/components/schemas/NewReplay"
        started:
          format: date-time
          type: string
        state:
          enum:
            - running
            - done
            - stopped
            - failed
          type: string
        superseded:
          description: Letters that were skipped because their key has had a later record
          format: int64
          type: integer
        topic:
          description: A topic's name or a glob
          type: string
        topic_of_state:
          description: Why the topic was taken for one of state, so that overtaken letters were skipped by default
          enum:
            - compacted
            - tombstones
            - change_events
          type: string
        topics:
          description: The progress on each topic of a glob that has dead letters or a failure, with its first five obstacles
          items:
            $ref: "#/components/schemas/TopicReplay"
          type: array
        topics_done:
          description: How many of them the replay has finished without a failure
          format: int64
          type: integer
        topics_matched:
          description: How many topics match the glob
          format: int64
          type: integer
        total:
          description: How many offsets the replay must read in total
          format: int64
          type: integer
        unsearched:
          description: Topics that may hold earlier letters, but that the gateway may not describe
          items:
            type: string
          type: array
        updated:
          format: date-time
          type: string
      required:
        - id
        - topic
        - actor
        - request
        - state
        - started
        - updated
        - read
        - total
        - published
        - identical
        - earlier
        - rejected
        - superseded
        - left
        - held
      type: object
    ReplayList:
      properties:
        replays:
          description: These leave out the progress on each topic of a glob
          items:
            $ref: "#/components/schemas/Replay"
          type: array
      required:
        - replays
      type: object
    Retirement:
      properties:
        action:
          type: string
        changes:
          items:
            $ref: "#/components/schemas/ContractChange"
          type: array
        dry_run:
          type: boolean
        family:
          description: The glob of the family whose contracts the topic has afterwards
          type: string
        kept:
          items:
            type: string
          type: array
        ok:
          description: False if a dry run finds that retiring the version needs force
          type: boolean
        restores:
          description: The revision that a rollback restores
          format: int64
          type: integer
        revision:
          format: int64
          type: integer
        still_live:
          description: The topic's other live versions
          items:
            type: string
          type: array
        sunset:
          format: date-time
          type: string
        sunset_passed:
          description: True if the sunset is over, so that the version is retired afterwards
          type: boolean
        topic:
          type: string
        trials:
          items:
            $ref: "#/components/schemas/Trial"
          type: array
        use_version:
          type: string
        version:
          type: string
      required:
        - ok
        - dry_run
        - still_live
        - topic
        - version
        - revision
        - action
      type: object
    Revision:
      properties:
        actor:
          type: string
        at:
          format: date-time
          type: string
        restores:
          description: The revision that a rollback restored as this one
          format: int64
          type: integer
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
        unreadable:
          description: Why the responding replica cannot parse the source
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
      properties:
        revisions:
          items:
            $ref: "#/components/schemas/Revision"
          type: array
      required:
        - revisions
      type: object
    RolledBack:
      properties:
        action:
          type: string
        changes:
          items:
            $ref: "#/components/schemas/ContractChange"
          type: array
        dry_run:
          type: boolean
        folder:
          description: The contracts folder that this gateway serves. A file in it replaces the restored revision when the folder is next published
          type: string
        kept:
          items:
            type: string
          type: array
        ok:
          description: False if a dry run finds that the rollback needs force
          type: boolean
        restores:
          description: The revision that a rollback restores
          format: int64
          type: integer
        revision:
          format: int64
          type: integer
        sunset:
          format: date-time
          type: string
        sunset_passed:
          description: True if the sunset is over, so that the version is retired afterwards
          type: boolean
        topic:
          type: string
        trials:
          description: The result of testing the restored revision on recent records
          items:
            $ref: "#/components/schemas/Trial"
          type: array
        use_version:
          type: string
        version:
          type: string
      required:
        - ok
        - dry_run
        - topic
        - version
        - revision
        - action
      type: object
    RolloutCancelled:
      properties:
        cancelled:
          description: False if there was no rollout
          type: boolean
        enforced:
          description: The topics that were waiting for the rollout's date, and are now enforced by their own policy
          items:
            type: string
          type: array
      required:
        - cancelled
        - enforced
      type: object
    RolloutExtension:
      additionalProperties: false
      properties:
        by:
          description: How much later the window ends, such as 2w. If the window has already ended, the time counts from now
          type: string
      required:
        - by
      type: object
    RolloutStatus:
      properties:
        at:
          format: date-time
          type: string
        rollout:
          $ref: "#/components/schemas/RolloutWindow"
          description: Absent if there is no rollout
        topics:
          description: Sorted by name
          items:
            $ref: "#/components/schemas/RolloutTopic"
          type: array
        warnings:
          items:
            type: string
          type: array
      required:
        - at
        - topics
      type: object
    RolloutTopic:
      properties:
        enforce_from:
          description: When a waiting topic will be enforced
          format: date-time
          type: string
        exemption:
          description: Why the topic is exempt
          type: string
        has_contract:
          type: boolean
        last_day:
          $ref: "#/components/schemas/RecordCounts"
        outlook:
          description: The worst outlook among the topic's producers. Absent if the topic is exempt
          enum:
            - all_blocked
            - some_blocked
            - untested
            - ready
          type: string
        owner:
          type: string
        producers:
          items:
            $ref: "#/components/schemas/Forecast"
          type: array
        stage:
          description: Overrides do not affect the stage
          enum:
            - waiting
            - enforced
            - exempt
          type: string
        topic:
          type: string
      required:
        - topic
        - owner
        - stage
        - has_contract
        - last_day
      type: object
    RolloutWindow:
      properties:
        actor:
          type: string
        ends:
          format: date-time
          type: string
        started:
          format: date-time
          type: string
      required:
        - started
        - ends
        - actor
      type: object
    RouteTest:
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
    RuleOutline:
      properties:
        event:
          description: The event type that has the rule. Absent if the rule is common to all
          type: string
        max_failing:
          description: The share of records that may fail, from 0 to 1. Absent if each failure is a violation
          format: double
          type: number
        name:
          type: string
        require:
          type: string
      required:
        - name
        - require
      type: object
    RuleStatus:
      properties:
        breached:
          description: When the current breach began
          format: date-time
          type: string
        enforced:
          description: Whether records that fail the rule are being blocked
          type: boolean
        evaluated:
          description: False until the window holds null_min_records
          type: boolean
        event:
          type: string
        failed:
          format: int64
          type: integer
        limit:
          description: The rule's max_failing, from 0 to 1
          format: double
          type: number
        rule:
          type: string
        total:
          description: The records that the rule applied to
          format: int64
          type: integer
        version:
          type: string
      required:
        - version
        - rule
        - limit
        - failed
        - total
        - evaluated
        - enforced
      type: object
    Sender:
      properties:
        first_seen:
          format: date-time
          type: string
        last_seen:
          format: date-time
          type: string
        pause_seconds:
          format: int64
          type: integer
        producer:
          type: string
        records:
          format: int64
          type: integer
        stopped:
          type: boolean
        version:
          type: string
      required:
        - version
        - producer
        - records
        - first_seen
        - last_seen
      type: object
    Status:
      properties:
        at:
          format: date-time
          type: string
        families:
          description: Sorted by glob. Their topics are in topics too
          items:
            $ref: "#/components/schemas/FamilySummary"
          type: array
        family:
          $ref: "#/components/schemas/TopicStatus"
          description: The details of a family, if the topics were selected by its glob
        registry_down:
          description: The error, if the registry could not be read. The status then shows the last known rules, without counts or incidents
          type: string
        topics:
          description: Topics that need attention come first, by urgency. The rest are sorted by name
          items:
            $ref: "#/components/schemas/TopicSummary"
          type: array
        unchecked:
          description: The checks that could not be made, each with the reason
          items:
            type: string
          type: array
        unwatched:
          description: The reason, if the registry can be read but topics are not being monitored
          type: string
        warnings:
          description: Problems of this replica, such as reasons why its rules may differ from the configured rules
          items:
            type: string
          type: array
      required:
        - topics
        - at
      type: object
    Sunset:
      properties:
        at:
          format: date-time
          type: string
        still_sent_by:
          description: The producers that still send the version
          items:
            type: string
          type: array
        version:
          type: string
      required:
        - version
        - at
      type: object
    TopicDrafts:
      properties:
        drafts:
          description: Empty if the topic has had only tombstones
          items:
            $ref: "#/components/schemas/LiveDraft"
          type: array
        family:
          description: The glob of the contracts that the topic has as a member of a family
          type: string
      required:
        - drafts
      type: object
    TopicFailure:
      properties:
        cause:
          type: string
        topic:
          type: string
      required:
        - topic
        - cause
      type: object
    TopicProfiles:
      properties:
        profiles:
          items:
            $ref: "#/components/schemas/ProfileSummary"
          type: array
        topic:
          type: string
      required:
        - topic
        - profiles
      type: object
    TopicReplay:
      properties:
        cause:
          description: Why the topic's replay stopped or failed
          type: string
        earlier:
          description: Letters whose id had been replayed already
          format: int64
          type: integer
        held:
          description: Dead letters that were left because publishing is not safe, although they meet their contract
          format: int64
          type: integer
        identical:
          description: Letters with the key, value and headers of one that was published under another id. They are among the published, unless skip_identical is set
          format: int64
          type: integer
        left:
          description: Letters that were not published, and wait for a later replay
          format: int64
          type: integer
        obstacles:
          description: "Why letters are left: each reason for holding them, and the first 20 kinds of violation"
          items:
            $ref: "#/components/schemas/Obstacle"
          type: array
        published:
          format: int64
          type: integer
        read:
          description: How many offsets of the dead-letter topics the replay has read
          format: int64
          type: integer
        rejected:
          description: Letters that were skipped because their producer was told of the failure
          format: int64
          type: integer
        state:
          enum:
            - running
            - done
            - stopped
            - failed
          type: string
        superseded:
          description: Letters that were skipped because their key has had a later record
          format: int64
          type: integer
        topic:
          type: string
        topic_of_state:
          description: Why the topic was taken for one of state, so that overtaken letters were skipped by default
          enum:
            - compacted
            - tombstones
            - change_events
          type: string
        total:
          description: How many offsets the replay must read in total
          format: int64
          type: integer
        unsearched:
          description: Topics that may hold earlier letters, but that the gateway may not describe
          items:
            type: string
          type: array
      required:
        - topic
        - state
        - read
        - total
        - published
        - identical
        - earlier
        - rejected
        - superseded
        - left
        - held
      type: object
    TopicStatus:
      properties:
        at:
          format: date-time
          type: string
        bypassed:
          description: When the topic last received more records than had passed through the gateway
          format: date-time
          type: string
        condition:
          enum:
            - ok
            - attention
            - unknown
          type: string
        contract:
          $ref: "#/components/schemas/ContractOutline"
          description: What the highest contract version demands beyond the fields of the value
        dead_letter_problems:
          items:
            $ref: "#/components/schemas/DeadLetterProblem"
          type: array
        events:
          description: Each declared event type
          items:
            $ref: "#/components/schemas/EventStatus"
          type: array
        family:
          description: The glob of the topic's contracts, if they cover a family
          type: string
        flow:
          type: string
        freshness:
          $ref: "#/components/schemas/FreshnessPromise"
          description: The freshness settings of the highest contract version
        incident:
          $ref: "#/components/schemas/Incident"
          description: The open incident, which makes the topic need attention
        last_hour:
          $ref: "#/components/schemas/RecordCounts"
        last_landed:
          format: date-time
          type: string
        last_seen:
          format: date-time
          type: string
        mode:
          type: string
        not_evaluated:
          description: The checks that cannot be made yet, each with the reason
          items:
            type: string
          type: array
        nulls:
          description: Each field that has a null SLA, once for each of its event types. Empty for a family, whose topics each have their own rates
          items:
            $ref: "#/components/schemas/NullStatus"
          type: array
        opaque:
          description: True if a version in force has the format opaque, whose payloads are not validated
          type: boolean
        override:
          $ref: "#/components/schemas/Override"
          description: The override that sets the mode
        owner:
          type: string
        policy:
          items:
            $ref: "#/components/schemas/PolicyValue"
          type: array
        producers:
          description: The declared producers, and the other producers that were seen most recently
          items:
            $ref: "#/components/schemas/Producer"
          type: array
        registry_down:
          description: The error, if the registry could not be read. The status then shows the last known rules, without counts or incidents
          type: string
        rule_rates:
          description: Each rule that has a max_failing
          items:
            $ref: "#/components/schemas/RuleStatus"
          type: array
        senders:
          description: Which producer sends which version. Those that still do come first, from the lowest version up
          items:
            $ref: "#/components/schemas/Sender"
          type: array
        sunsets:
          items:
            $ref: "#/components/schemas/Sunset"
          type: array
        topic:
          type: string
        unwatched:
          description: The reason, if the registry can be read but topics are not being monitored
          type: string
        versions:
          description: The contract versions in force, lowest first
          items:
            type: string
          type: array
        warnings:
          description: Problems of this replica, such as reasons why its rules may differ from the configured rules
          items:
            type: string
          type: array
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
      properties:
        condition:
          enum:
            - ok
            - attention
            - unknown
          type: string
        dead_letter_problems:
          items:
            $ref: "#/components/schemas/DeadLetterProblem"
          type: array
        family:
          description: The glob of the topic's contracts, if they cover a family
          type: string
        flow:
          type: string
        incident:
          $ref: "#/components/schemas/Incident"
          description: The open incident, which makes the topic need attention
        last_hour:
          $ref: "#/components/schemas/RecordCounts"
        last_landed:
          format: date-time
          type: string
        last_seen:
          format: date-time
          type: string
        mode:
          type: string
        opaque:
          description: True if a version in force has the format opaque, whose payloads are not validated
          type: boolean
        override:
          $ref: "#/components/schemas/Override"
          description: The override that sets the mode
        owner:
          type: string
        topic:
          type: string
        versions:
          description: The contract versions in force, lowest first
          items:
            type: string
          type: array
      required:
        - topic
        - owner
        - mode
        - versions
        - condition
        - last_hour
      type: object
    Trial:
      properties:
        causes:
          description: The first five kinds of violation
          items:
            $ref: "#/components/schemas/TrialCause"
          type: array
        diverted:
          description: How many of the tested records pass now, but would be diverted or rejected after the change
          format: int64
          type: integer
        family:
          description: The glob of the contracts that the topic has afterwards
          type: string
        inconclusive:
          description: True if fields were stripped or renamed before the records were written, so that the change may block more than the trial shows
          type: boolean
        over_limit:
          description: True if diverted is over 1% of the tested records, so that the change needs force
          type: boolean
        records:
          description: How many records were tested
          format: int64
          type: integer
        topic:
          type: string
        untested:
          description: What could not be evaluated, and why
          type: string
      required:
        - topic
        - records
        - diverted
        - over_limit
      type: object
    TrialCause:
      properties:
        code:
          type: string
        expected:
          type: string
        field:
          type: string
        found:
          type: string
        location:
          type: string
        message:
          type: string
        records:
          format: int64
          type: integer
      required:
        - records
        - code
        - field
        - expected
        - found
        - message
      type: object
    Violation:
      properties:
        code:
          type: string
        expected:
          type: string
        field:
          type: string
        found:
          type: string
        location:
          type: string
        message:
          type: string
      required:
        - code
        - field
        - expected
        - found
        - message
      type: object
  securitySchemes:
    token:
      description: A token from http.tokens in gateway.yaml. Each operation names the role that it needs, and admin includes the other roles. If no tokens are configured, only callers on the gateway's own machine are served, and they need no token.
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
        - description: Only the versions of this topic's or this glob's contract. For a member of a family, they are the family's
          explode: false
          in: query
          name: topic
          schema:
            description: Only the versions of this topic's or this glob's contract. For a member of a family, they are the family's
            type: string
        - description: Include retired versions
          explode: false
          in: query
          name: retired
          schema:
            description: Include retired versions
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
      summary: List the newest revision of each contract version
    post:
      description: Without force, the response is 409 if the change breaks a published version, weakens a policy, or would newly block over 1% of a topic's recent records. Versions that are not in the request are unchanged.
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
      summary: Publish contracts in one transaction
  /api/v1/contracts/{topic}/rollback:
    post:
      description: The response is 409 if there is no earlier revision. Without force, it is also 409 if the rollback would weaken the topic's policy, or newly block any of its recent records.
      operationId: rollBackContract
      parameters:
        - description: A topic's name, or a family's glob in percent-encoding
          in: path
          name: topic
          required: true
          schema:
            description: A topic's name, or a family's glob in percent-encoding
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewRollback"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RolledBack"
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
      summary: Restore an earlier revision of a contract, as a new revision
  /api/v1/contracts/{topic}/{version}/retire:
    post:
      description: Without force, the response is 409 if retiring the version would weaken the topic's policy, or newly block over 1% of its recent records.
      operationId: retireVersion
      parameters:
        - description: A topic's name, or a family's glob in percent-encoding
          in: path
          name: topic
          required: true
          schema:
            description: A topic's name, or a family's glob in percent-encoding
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
        - description: Retire the version even if that weakens the topic's policy, or would newly block over 1% of its recent records
          explode: false
          in: query
          name: force
          schema:
            description: Retire the version even if that weakens the topic's policy, or would newly block over 1% of its recent records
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
      summary: Retire a contract version
  /api/v1/contracts/{topic}/{version}/revisions:
    get:
      operationId: listRevisions
      parameters:
        - description: A topic's name, or a family's glob in percent-encoding
          in: path
          name: topic
          required: true
          schema:
            description: A topic's name, or a family's glob in percent-encoding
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
      summary: List the revisions of a contract version, newest first
  /api/v1/drift:
    get:
      operationId: listDrift
      parameters:
        - description: Only this topic
          explode: false
          in: query
          name: topic
          schema:
            description: Only this topic
            type: string
        - description: Include events that were accepted or ignored, or whose change is gone
          explode: false
          in: query
          name: all
          schema:
            description: Include events that were accepted or ignored, or whose change is gone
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
                $ref: "#/components/schemas/DriftEvents"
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
      summary: List drift events and the consumers that they affect
  /api/v1/drift/check:
    get:
      operationId: checkDrift
      parameters:
        - description: Only this topic
          explode: false
          in: query
          name: topic
          schema:
            description: Only this topic
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/DriftCheck"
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
      summary: Compare each producer's latest records with the baseline
  /api/v1/drift/{id}/accept:
    post:
      description: Producers that the event paused can send again. If the change breaks a contract, the response holds the contract's next version. On a member of a family, the same change is accepted on the other members too.
      operationId: acceptDrift
      parameters:
        - description: The drift event's number
          in: path
          name: id
          required: true
          schema:
            description: The drift event's number
            format: int64
            type: integer
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/DriftAcceptance"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/AcceptedDrift"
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
      summary: Accept a drift event
  /api/v1/drift/{id}/ignore:
    post:
      operationId: ignoreDrift
      parameters:
        - description: The drift event's number
          in: path
          name: id
          required: true
          schema:
            description: The drift event's number
            format: int64
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ChangedDrift"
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
      summary: Close a drift event without changing the baseline
  /api/v1/drift/{id}/promote:
    post:
      operationId: promoteDrift
      parameters:
        - description: The drift event's number
          in: path
          name: id
          required: true
          schema:
            description: The drift event's number
            format: int64
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ChangedDrift"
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
      summary: Add a drift event to its topic's incident
  /api/v1/drift/{id}/resume:
    post:
      operationId: resumeDrift
      parameters:
        - description: The drift event's number
          in: path
          name: id
          required: true
          schema:
            description: The drift event's number
            format: int64
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ChangedDrift"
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
      summary: Resume the producers that a drift event has paused
  /api/v1/incidents:
    get:
      operationId: listIncidents
      parameters:
        - description: Only this topic, or the topics that this glob matches
          explode: false
          in: query
          name: topic
          schema:
            description: Only this topic, or the topics that this glob matches
            type: string
        - description: Only this owner
          explode: false
          in: query
          name: owner
          schema:
            description: Only this owner
            type: string
        - description: Include resolved incidents
          explode: false
          in: query
          name: all
          schema:
            description: Include resolved incidents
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
      summary: List incidents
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
      description: The acknowledgement lasts until the incident is next updated.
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
      summary: Acknowledge an incident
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
      description: The response lists the overrides that remain.
      operationId: clearOverride
      parameters:
        - description: The topic's name or the glob, as it was set. Set either topic or all
          explode: false
          in: query
          name: topic
          schema:
            description: The topic's name or the glob, as it was set. Set either topic or all
            type: string
        - description: Remove the override that covers all topics. Overrides of single topics remain
          explode: false
          in: query
          name: all
          schema:
            description: Remove the override that covers all topics. Overrides of single topics remain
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
      description: The response lists all overrides, including the new one.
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
      summary: Override the mode of one topic, of a glob or of all topics, for a limited time
  /api/v1/owners/{owner}/test-page:
    post:
      description: If the owner has no routes, the routes of default_owner are used. Test alerts are resolved immediately. If a route fails, the response reports the failure and still has status 200.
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
  /api/v1/profiles:
    get:
      operationId: listProfiledTopics
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ProfiledTopics"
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
      summary: List the topics whose traffic has been profiled
  /api/v1/replays/{id}:
    get:
      operationId: getReplay
      parameters:
        - in: path
          name: id
          required: true
          schema:
            format: int64
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Replay"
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
      summary: Show a replay's progress
  /api/v1/replays/{id}/stop:
    post:
      operationId: stopReplay
      parameters:
        - in: path
          name: id
          required: true
          schema:
            format: int64
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Replay"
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
      summary: Stop a replay after its current transaction
  /api/v1/rollout:
    delete:
      operationId: cancelRollout
      parameters:
        - description: Cancel even if a topic would then be enforced and have records blocked
          explode: false
          in: query
          name: force
          schema:
            description: Cancel even if a topic would then be enforced and have records blocked
            type: boolean
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RolloutCancelled"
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
      summary: Remove the rollout, and leave each topic to its own policy
    get:
      operationId: getRollout
      parameters:
        - description: Only this topic, or the topics that this glob matches
          explode: false
          in: query
          name: topic
          schema:
            description: Only this topic, or the topics that this glob matches
            maxLength: 249
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RolloutStatus"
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
      summary: Show, by topic and producer, what would be blocked if the window ended now
    patch:
      operationId: extendRollout
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/RolloutExtension"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RolloutStatus"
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
      summary: Move the rollout's date later
    post:
      description: A topic that is created later is enforced from its first record.
      operationId: startRollout
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewRollout"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/RolloutStatus"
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
      summary: Give the existing topics a date from which they are enforced
  /api/v1/status:
    get:
      description: This also works while the registry is down. The response then has registry_down set.
      operationId: getStatus
      parameters:
        - description: Only this owner's topics
          explode: false
          in: query
          name: owner
          schema:
            description: Only this owner's topics
            type: string
        - description: Only the topics that this glob matches
          explode: false
          in: query
          name: topic
          schema:
            description: Only the topics that this glob matches
            maxLength: 249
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
  /api/v1/topics/{topic}/baseline:
    delete:
      operationId: resetBaseline
      parameters:
        - description: The topic's name
          in: path
          name: topic
          required: true
          schema:
            description: The topic's name
            type: string
        - description: Only this contract version
          explode: false
          in: query
          name: version
          schema:
            description: Only this contract version
            type: string
        - description: Only this event type
          explode: false
          in: query
          name: event
          schema:
            description: Only this event type
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Baselines"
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
      summary: Discard a topic's baseline, so that it is learnt again
    put:
      operationId: setBaseline
      parameters:
        - description: The topic's name
          in: path
          name: topic
          required: true
          schema:
            description: The topic's name
            type: string
        - description: Only this contract version
          explode: false
          in: query
          name: version
          schema:
            description: Only this contract version
            type: string
        - description: Only this event type
          explode: false
          in: query
          name: event
          schema:
            description: Only this event type
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Baselines"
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
      summary: Make a topic's current traffic its baseline
  /api/v1/topics/{topic}/baseline/history:
    get:
      operationId: getBaselineHistory
      parameters:
        - description: The topic's name
          in: path
          name: topic
          required: true
          schema:
            description: The topic's name
            type: string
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
                $ref: "#/components/schemas/Baselines"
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
      summary: List each time that a topic's baseline settled or changed
  /api/v1/topics/{topic}/dead-letters:
    get:
      operationId: listDeadLetters
      parameters:
        - description: The topic that the records were sent to, or a glob in percent-encoding
          in: path
          name: topic
          required: true
          schema:
            description: The topic that the records were sent to, or a glob in percent-encoding
            type: string
        - description: Only dead letters that have a violation with this code
          explode: false
          in: query
          name: code
          schema:
            description: Only dead letters that have a violation with this code
            type: string
        - description: Only dead letters from this producer
          explode: false
          in: query
          name: producer
          schema:
            description: Only dead letters from this producer
            maxLength: 512
            type: string
        - description: Only dead letters written at or after this time
          explode: false
          in: query
          name: since
          schema:
            description: Only dead letters written at or after this time
            format: date-time
            type: string
        - description: Only dead letters written before this time
          explode: false
          in: query
          name: until
          schema:
            description: Only dead letters written before this time
            format: date-time
            type: string
        - description: Only dead letters in this state
          explode: false
          in: query
          name: state
          schema:
            description: Only dead letters in this state
            enum:
              - waiting
              - replayed
              - skipped
              - rejected
            type: string
        - description: Only dead letters whose record has this key. Only admins may search by key
          explode: false
          in: query
          name: key
          schema:
            description: Only dead letters whose record has this key. Only admins may search by key
            maxLength: 4096
            type: string
        - description: The value of next in the previous page
          explode: false
          in: query
          name: cursor
          schema:
            description: The value of next in the previous page
            type: string
        - explode: false
          in: query
          name: limit
          schema:
            default: 50
            format: int64
            maximum: 500
            minimum: 1
            type: integer
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/LetterPage"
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
      summary: List a topic's dead letters, newest first, without their content
  /api/v1/topics/{topic}/dead-letters/{letter}:
    get:
      description: Only an admin gets the record's key, value and headers.
      operationId: getDeadLetter
      parameters:
        - description: The topic that the record was sent to, or a glob of which only one topic has such a letter
          in: path
          name: topic
          required: true
          schema:
            description: The topic that the record was sent to, or a glob of which only one topic has such a letter
            type: string
        - description: The dead letter's place, as the list gives it, or its gateway.id. An id is slower, because it needs a search
          in: path
          name: letter
          required: true
          schema:
            description: The dead letter's place, as the list gives it, or its gateway.id. An id is slower, because it needs a search
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/LetterDetail"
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
      summary: Show one dead letter
  /api/v1/topics/{topic}/drafts:
    get:
      description: Only admins may call this, because with_values quotes values from records.
      operationId: getDrafts
      parameters:
        - description: The topic's name
          in: path
          name: topic
          required: true
          schema:
            description: The topic's name
            type: string
        - description: The owner to name in the drafts. The default is the topic's current owner
          explode: false
          in: query
          name: owner
          schema:
            description: The owner to name in the drafts. The default is the topic's current owner
            type: string
        - description: Quote enums and ranges from records in comments, and declare rare keys that do not look like fields' names
          explode: false
          in: query
          name: with_values
          schema:
            description: Quote enums and ranges from records in comments, and declare rare keys that do not look like fields' names
            type: boolean
        - description: "What tells the event types apart: a field's path, header:NAME, schema_name, or none for one type. By default the gateway finds it"
          explode: false
          in: query
          name: event_type
          schema:
            description: "What tells the event types apart: a field's path, header:NAME, schema_name, or none for one type. By default the gateway finds it"
            type: string
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/TopicDrafts"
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
      summary: Draft a contract for each version in a topic's traffic
  /api/v1/topics/{topic}/profiles:
    get:
      description: Only admins may call this, because profiles include values from records.
      operationId: getProfiles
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
                $ref: "#/components/schemas/TopicProfiles"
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
      summary: Describe a topic's traffic by version and producer
  /api/v1/topics/{topic}/records:
    post:
      description: "The body is one JSON record, JSON Lines or a JSON array, whatever its Content-Type: at most 4 MiB and 10,000 records. For an Avro, Protobuf or opaque contract, or if it starts with a schema id, the body is exactly one record. So is the body of a CloudEvent in binary mode, unless its contract names no ce_ header. Its ce- headers become the record's ce_ headers. The response is sent after Kafka has acknowledged the records. Its status is 422 if any record is rejected, and 503 if Kafka fails to write any record. In both cases other records may have been published, so the records member gives the result for each."
      operationId: publishRecords
      parameters:
        - in: path
          name: topic
          required: true
          schema:
            type: string
        - description: The contract's version. It may be left out if the topic has a default_version
          in: header
          name: contract-version
          schema:
            description: The contract's version. It may be left out if the topic has a default_version
            maxLength: 128
            type: string
        - description: The producer's name. The default is the token's name
          in: header
          name: contract-producer
          schema:
            description: The producer's name. The default is the token's name
            maxLength: 128
            type: string
        - description: gzip, if the body is compressed
          in: header
          name: Content-Encoding
          schema:
            description: gzip, if the body is compressed
            type: string
        - description: The key of every record
          explode: false
          in: query
          name: key
          schema:
            description: The key of every record
            maxLength: 4096
            type: string
        - description: The top-level field that holds each record's key
          explode: false
          in: query
          name: key_field
          schema:
            description: The top-level field that holds each record's key
            type: string
        - description: A header of every record, as NAME:VALUE. It may be repeated
          explode: true
          in: query
          name: header
          schema:
            description: A header of every record, as NAME:VALUE. It may be repeated
            items:
              type: string
            type: array
      requestBody:
        content:
          "*/*":
            schema:
              contentMediaType: application/octet-stream
              format: binary
              type: string
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Receipt"
          description: OK
        default:
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
          description: Error
      security:
        - token:
            - publish
      summary: Publish records through the topic's contract
  /api/v1/topics/{topic}/replays:
    get:
      operationId: listReplays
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
                $ref: "#/components/schemas/ReplayList"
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
      summary: List the last 100 replays of a topic or a glob, newest first
    post:
      description: The response is sent immediately. Use getReplay to follow the progress. The status is 409 if another replay of one of the topics is running.
      operationId: startReplay
      parameters:
        - description: The topic that the records were sent to, or a glob in percent-encoding
          in: path
          name: topic
          required: true
          schema:
            description: The topic that the records were sent to, or a glob in percent-encoding
            type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/NewReplay"
        required: true
      responses:
        "200":
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Replay"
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
      summary: Start to replay a topic's diverted records
  /api/v1/topics/{topic}/status:
    get:
      description: The glob of a family gives the family as a whole. This also works while the registry is down. The response then has registry_down set.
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
