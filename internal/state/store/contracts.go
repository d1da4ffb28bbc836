package store

import (
	"context"
	"time"
)

// ContractRevision is one revision of one version of a topic's contract. Each replica also
// keeps the newest revisions on disk, as JSON.
type ContractRevision struct {
	Topic   string    `json:"topic"`
	Version string    `json:"version"`
	Number  int       `json:"number"`
	At      time.Time `json:"at"`
	Actor   string    `json:"actor"`
	// Format is the version of the contract language that Source is written in.
	Format int    `json:"format"`
	Source string `json:"source"`
	// Restores is the number of the revision that a rollback restored as this one, or zero.
	Restores int `json:"restores,omitempty"`
	// RetiredAt is when the version was retired, or zero while the version is live.
	RetiredAt time.Time `json:"retired_at,omitzero"`
}

func revisionColumns(r *ContractRevision) []any {
	return []any{&r.Topic, &r.Version, &r.Number, &r.At, &r.Actor, &r.Format, &r.Source, &r.Restores, &r.RetiredAt}
}

const selectRevisions = `
	SELECT r.topic, r.version, r.number, r.at, r.actor, r.format, r.source, r.restores, v.retired_at
	FROM contract_versions v JOIN contract_revisions r ON r.topic = v.topic AND r.version = v.version`

// NewestRevisions returns the newest revision of each version, in no order.
func (q Queries) NewestRevisions(ctx context.Context, retiredToo bool) ([]ContractRevision, error) {
	return list(ctx, q, revisionColumns, selectRevisions+` WHERE r.number = v.number AND ($1 OR v.retired_at = 0)`, retiredToo)
}

// LiveRevisions returns the newest revision of each of a topic's live versions, in no order.
func (q Queries) LiveRevisions(ctx context.Context, topic string) ([]ContractRevision, error) {
	return list(ctx, q, revisionColumns, selectRevisions+` WHERE v.topic = $1 AND r.number = v.number AND v.retired_at = 0`, topic)
}

// ContractRevisions returns every revision of one version, newest first.
func (q Queries) ContractRevisions(ctx context.Context, topic, version string) ([]ContractRevision, error) {
	return list(ctx, q, revisionColumns, selectRevisions+` WHERE v.topic = $1 AND v.version = $2 ORDER BY r.number DESC`, topic, version)
}

// AddRevision stores a version's newest revision, and makes the version live.
func (q Queries) AddRevision(ctx context.Context, r ContractRevision) error {
	err := q.exec(ctx, `
		INSERT INTO contract_revisions (topic, version, number, at, actor, format, source, restores) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		r.Topic, r.Version, r.Number, r.At, r.Actor, r.Format, r.Source, r.Restores)
	if err != nil {
		return err
	}
	return q.exec(ctx, `
		INSERT INTO contract_versions (topic, version, number, retired_at) VALUES ($1, $2, $3, 0)
		ON CONFLICT (topic, version) DO UPDATE SET number = excluded.number, retired_at = 0`, r.Topic, r.Version, r.Number)
}

// RetireVersion takes a version out of force, and keeps its revisions. Its writer schemas can then be given another version.
func (q Queries) RetireVersion(ctx context.Context, topic, version string, at time.Time) error {
	err := q.exec(ctx, `DELETE FROM schema_versions WHERE topic = $1 AND version = $2`, topic, version)
	if err != nil {
		return err
	}
	return q.exec(ctx, `UPDATE contract_versions SET retired_at = $3 WHERE topic = $1 AND version = $2`, topic, version, at)
}
