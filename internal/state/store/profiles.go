package store

import (
	"context"
	"errors"
	"time"

	"contractgateway/internal/health/profile"
	"contractgateway/internal/health/tally"
)

const (
	// windowRetention is how long a profile window is kept for the drift check to read.
	windowRetention = 15 * time.Minute
	week            = 7 * 24 * time.Hour
	// profileRetention is measured from the start of a week, so four whole weeks are kept.
	profileRetention = 5 * week
	// maxTopicProfiles limits a topic's profiles in one week, which are kept by version and producer. Beyond
	// the limit, new producers share one profile. Beyond twice the limit, new versions share one too.
	maxTopicProfiles = 64
)

// ProfileWindow is a stored profile of a short period of traffic. IDs rise in the order of storing.
type ProfileWindow struct {
	ID int64
	profile.Window
}

// FlushProfiles stores a replica's profile windows, and merges them into their topics' weekly profiles.
// The replica gives each flush a higher number, so a flush that is sent twice is stored once.
func (s *Store) FlushProfiles(ctx context.Context, replica string, flush int64, windows []profile.Window, now time.Time) error {
	return s.Tx(ctx, LockCounts, func(q Queries) error {
		advanced, err := q.execCounted(ctx, `
			INSERT INTO profile_flushes (replica, flush, stored) VALUES ($1, $2, $3)
			ON CONFLICT (replica) DO UPDATE SET flush = $2, stored = $3 WHERE profile_flushes.flush < $2`, replica, flush, now)
		if err != nil || advanced == 0 {
			return err
		}
		for _, w := range windows {
			w.Profile, err = q.storeSources(ctx, w, now)
			if err != nil {
				return err
			}
			_, err := q.insertNumbered(ctx, "profile_windows", "stored, topic, version, producer, profile", now, w.Topic, w.Version, w.Producer, asJSON(w.Profile))
			if err != nil {
				return err
			}
			if err := q.addProfile(ctx, w.Key, w.Profile); err != nil {
				return err
			}
		}
		return nil
	})
}

func (q Queries) addProfile(ctx context.Context, key profile.Key, p *profile.Profile) error {
	start := p.Arrivals.Last().Truncate(week)
	total, err := one(ctx, q, jsonColumn[profile.Profile],
		`SELECT profile FROM profiles WHERE topic = $1 AND version = $2 AND producer = $3 AND week = $4`, key.Topic, key.Version, key.Producer, start)
	if errors.Is(err, ErrNotFound) {
		var known int
		known, err = one(ctx, q, scalar[int], `SELECT COUNT(*) FROM profiles WHERE topic = $1 AND week = $2`, key.Topic, start)
		shared := key
		if known >= maxTopicProfiles {
			shared.Producer = tally.Other
		}
		if known >= 2*maxTopicProfiles {
			shared.Version = ""
		}
		if shared != key {
			return q.addProfile(ctx, shared, p)
		}
	}
	if err != nil {
		return err
	}
	total.Merge(p)
	return q.upsert(ctx, "profiles", "topic, version, producer, week, profile", 4, [][]any{{key.Topic, key.Version, key.Producer, start, asJSON(&total)}})
}

// ProfileWindows returns up to limit profile windows whose IDs are above after, oldest first.
func (q Queries) ProfileWindows(ctx context.Context, after int64, limit int) ([]ProfileWindow, error) {
	return list(ctx, q, func(w *ProfileWindow) []any {
		return []any{&w.ID, &w.Topic, &w.Version, &w.Producer, asJSON(&w.Profile)}
	},
		`SELECT id, topic, version, producer, profile FROM profile_windows WHERE id > $1 ORDER BY id LIMIT $2`, after, limit)
}

// Profiles returns a topic's profiles by version and producer, each merged over all stored weeks.
func (q Queries) Profiles(ctx context.Context, topic string) ([]profile.Window, error) {
	weeks, err := list(ctx, q, func(w *profile.Window) []any { return []any{&w.Topic, &w.Version, &w.Producer, asJSON(&w.Profile)} },
		`SELECT topic, version, producer, profile FROM profiles WHERE topic = $1 ORDER BY version, producer, week`, topic)
	if err != nil {
		return nil, err
	}
	merged := weeks[:0]
	for _, w := range weeks {
		last := len(merged) - 1
		if last >= 0 && merged[last].Key == w.Key {
			merged[last].Profile.Merge(w.Profile)
		} else {
			merged = append(merged, w)
		}
	}
	return merged, q.loadSources(ctx, merged)
}

// ProfiledTopics lists the topics that have a profile.
func (q Queries) ProfiledTopics(ctx context.Context) ([]string, error) {
	return list(ctx, q, scalar[string], `SELECT DISTINCT topic FROM profiles ORDER BY topic`)
}

// PruneProfiles deletes the windows and profiles that are past their retention.
func (q Queries) PruneProfiles(ctx context.Context, now time.Time) error {
	return q.deleteOlder(ctx, now, map[string]time.Duration{
		`DELETE FROM profile_windows WHERE stored < $1`: windowRetention,
		`DELETE FROM profile_flushes WHERE stored < $1`: profileRetention,
		`DELETE FROM profiled_schemas WHERE used < $1`:  profileRetention,
		`DELETE FROM profiles WHERE week < $1`:          profileRetention,
	})
}
