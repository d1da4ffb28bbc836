package store

import (
	"context"
	"fmt"
	"time"

	"contractgateway/internal/base/text"
	"contractgateway/internal/format/schema"
)

// MaxSchemaVersions limits the version choices of one topic.
const MaxSchemaVersions = 1000

// ErrTooManySchemaVersions is returned by ChooseSchemaVersion at the limit. The transaction is still usable afterwards.
var ErrTooManySchemaVersions = fmt.Errorf("the topic has versions for %s already; retire a version that is no longer used", text.Count(MaxSchemaVersions, "schema"))

// SchemaVersion is the contract version under which a topic's records with one writer schema are judged.
type SchemaVersion struct {
	Topic       string `json:"topic"`
	Fingerprint string `json:"fingerprint"`
	Version     string `json:"version"`
}

// versionIsLive is needed because a replica of an earlier release retires a version without deleting its choices.
const versionIsLive = `EXISTS (SELECT 1 FROM contract_versions v
	WHERE v.topic = schema_versions.topic AND v.version = schema_versions.version AND v.retired_at = 0)`

// SchemaVersions lists the version choices of all topics. It returns nil if there are none.
func (q Queries) SchemaVersions(ctx context.Context) ([]SchemaVersion, error) {
	choices, err := list(ctx, q, func(s *SchemaVersion) []any { return []any{&s.Topic, &s.Fingerprint, &s.Version} },
		`SELECT topic, fingerprint, version FROM schema_versions WHERE `+versionIsLive+` ORDER BY topic, fingerprint`)
	if len(choices) == 0 {
		return nil, err
	}
	return choices, err
}

// ChooseSchemaVersion stores a choice and makes the replicas reload, unless the schema has a
// version already or the chosen version is not live. Call it in a transaction under LockRules.
func (q Queries) ChooseSchemaVersion(ctx context.Context, s SchemaVersion) (chosen bool, err error) {
	err = q.exec(ctx, `DELETE FROM schema_versions WHERE topic = $1 AND NOT `+versionIsLive, s.Topic)
	if err != nil {
		return false, err
	}
	others, err := one(ctx, q, scalar[int64], `SELECT COUNT(*) FROM schema_versions WHERE topic = $1 AND fingerprint <> $2`, s.Topic, s.Fingerprint)
	if err != nil {
		return false, err
	}
	if others >= MaxSchemaVersions {
		return false, ErrTooManySchemaVersions
	}
	added, err := q.execCounted(ctx, `
		INSERT INTO schema_versions (topic, fingerprint, version)
		SELECT topic, CAST($2 AS TEXT), version FROM contract_versions WHERE topic = $1 AND version = $3 AND retired_at = 0
		ON CONFLICT DO NOTHING`, s.Topic, s.Fingerprint, s.Version)
	if err != nil || added == 0 {
		return false, err
	}
	return true, q.RulesChanged(ctx)
}

// WriterSchema is a copy of one of the Schema Registry's schemas.
type WriterSchema struct {
	// Name identifies the Schema Registry and the schema in it.
	Name, Topic string
	// Weight is how many bytes the schema counts for.
	Weight int64
	Source schema.Source
}

// WriterSchema returns a stored schema, or ErrNotFound.
func (q Queries) WriterSchema(ctx context.Context, name string) (schema.Source, error) {
	return one(ctx, q, jsonColumn[schema.Source], `SELECT source FROM writer_schemas WHERE name = $1`, name)
}

// AddWriterSchema stores a schema unless it is there already. While all schemas together
// weigh more than limit, it deletes the oldest schema of the topic that holds the most.
func (s *Store) AddWriterSchema(ctx context.Context, w WriterSchema, limit int64, now time.Time) error {
	return s.Tx(ctx, lockWriterSchemas, func(q Queries) error {
		changed, err := q.execCounted(ctx, `INSERT INTO writer_schemas (name, topic, stored, weight, source) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
			w.Name, w.Topic, now, w.Weight, asJSON(&w.Source))
		for err == nil && changed > 0 {
			changed, err = q.execCounted(ctx, `
				DELETE FROM writer_schemas WHERE (SELECT CAST(SUM(weight) AS BIGINT) FROM writer_schemas) > $1 AND name = (
					SELECT name FROM writer_schemas
					WHERE topic = (SELECT topic FROM writer_schemas GROUP BY topic ORDER BY SUM(weight) DESC LIMIT 1)
					ORDER BY stored LIMIT 1)`, limit)
		}
		return err
	})
}
