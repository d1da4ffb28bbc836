package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"contractgateway/internal/format/schema"
	"contractgateway/internal/health/profile"
)

const (
	// maxProfiledSchemas limits the schemas that are kept for one topic's profiles. The longest unused one makes room.
	maxProfiledSchemas = 128
	// schemaUseEvery is how often the use of a schema is noted, which saves rewriting its row at every flush.
	schemaUseEvery = time.Hour
)

// storeSources stores the text of a window's writer schemas, and returns its profile without that text. It does not change w.
func (q Queries) storeSources(ctx context.Context, w profile.Window, now time.Time) (bare *profile.Profile, err error) {
	var writers []profile.Writer
	w.Profile.EachWriter(func(writer *profile.Writer) {
		if writer.Source != nil && !slices.ContainsFunc(writers, func(known profile.Writer) bool { return known.Fingerprint == writer.Fingerprint }) {
			writers = append(writers, *writer)
		}
	})
	if len(writers) == 0 {
		return w.Profile, nil
	}
	for _, writer := range writers {
		if err := q.storeSource(ctx, w.Topic, writer, now); err != nil {
			return nil, err
		}
	}
	bare = &profile.Profile{}
	bare.Merge(w.Profile)
	bare.EachWriter(func(writer *profile.Writer) { writer.Source = nil })
	return bare, nil
}

func (q Queries) storeSource(ctx context.Context, topic string, w profile.Writer, now time.Time) error {
	fresh, err := one(ctx, q, scalar[int], `SELECT COUNT(*) FROM profiled_schemas WHERE topic = $1 AND fingerprint = $2 AND used > $3`,
		topic, w.Fingerprint, now.Add(-schemaUseEvery))
	if err != nil || fresh > 0 {
		return err
	}
	err = q.exec(ctx, `
		INSERT INTO profiled_schemas (topic, fingerprint, used, source) VALUES ($1, $2, $3, $4)
		ON CONFLICT (topic, fingerprint) DO UPDATE SET used = $3`, topic, w.Fingerprint, now, asJSON(w.Source))
	if err != nil {
		return err
	}
	return q.exec(ctx, `
		DELETE FROM profiled_schemas WHERE topic = $1 AND fingerprint NOT IN (
			SELECT fingerprint FROM profiled_schemas WHERE topic = $1 ORDER BY used DESC, fingerprint LIMIT $2)`, topic, maxProfiledSchemas)
}

// ProfiledSchema returns the text of a writer schema that one of a topic's profiles names, or nil if it is not kept.
func (q Queries) ProfiledSchema(ctx context.Context, topic, fingerprint string) (*schema.Source, error) {
	source, err := one(ctx, q, jsonColumn[schema.Source], `SELECT source FROM profiled_schemas WHERE topic = $1 AND fingerprint = $2`, topic, fingerprint)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return &source, err
}

// loadSources gives the writer schemas of one topic's profiles their text.
func (q Queries) loadSources(ctx context.Context, windows []profile.Window) (err error) {
	sources := map[string]*schema.Source{}
	for _, w := range windows {
		w.Profile.EachWriter(func(writer *profile.Writer) {
			if err == nil && sources[writer.Fingerprint] == nil {
				sources[writer.Fingerprint], err = q.ProfiledSchema(ctx, w.Topic, writer.Fingerprint)
			}
			writer.Source = sources[writer.Fingerprint]
		})
	}
	return err
}
