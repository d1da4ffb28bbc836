package revisions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/store"
)

// State is everything in the registry that affects verdicts. Each replica remembers the last State that it read.
// So it can detect that the database was lost or restored from an older backup, and write back what is missing.
type State struct {
	Generation int64     `json:"generation"`
	ReadAt     time.Time `json:"read_at"`
	// Revisions holds the newest revision of each version, retired or not.
	Revisions []store.ContractRevision `json:"revisions"`
	Rules     store.Rules              `json:"-"`
}

// ReadState reads the registry's State. It reads the generation first, so that the next poll
// notices a change made during the read.
func ReadState(ctx context.Context, q store.Queries) (state State, err error) {
	state.ReadAt = time.Now()
	if state.Generation, err = q.RulesGeneration(ctx); err != nil {
		return state, err
	}
	if state.Rules, err = q.Rules(ctx, state.ReadAt); err != nil {
		return state, err
	}
	state.Revisions, err = q.NewestRevisions(ctx, true)
	return state, err
}

// HasLostData reports whether s is missing something that the earlier state known had. That
// cannot happen in normal use, because the generation only rises and no revision is ever deleted.
func (s State) HasLostData(known State) bool {
	return s.Generation < known.Generation || len(s.lostVersions(known)) > 0
}

// lostVersion pairs the revision that a replica knows with the registry's revision, which is
// zero if the version is gone.
type lostVersion struct{ known, stored store.ContractRevision }

func (v lostVersion) sameRevision() bool {
	return v.stored.Number == v.known.Number && v.stored.At.Equal(v.known.At)
}

// lostVersions lists the versions that the registry has lost, except those that were applied
// or retired again since the loss.
func (s State) lostVersions(known State) (lost []lostVersion) {
	stored := map[[2]string]store.ContractRevision{}
	for _, row := range s.Revisions {
		stored[[2]string{row.Topic, row.Version}] = row
	}
	for _, row := range known.Revisions {
		found, exists := stored[[2]string{row.Topic, row.Version}]
		v := lostVersion{row, found}
		switch {
		case !exists:
		case v.sameRevision() && (row.RetiredAt.IsZero() || !found.RetiredAt.IsZero()):
			continue
		case found.Number > row.Number || lastChange(found).After(lastChange(row)):
			continue
		}
		lost = append(lost, v)
	}
	return lost
}

func lastChange(row store.ContractRevision) time.Time { return tally.Later(row.At, row.RetiredAt) }

// Restore writes back the contracts, overrides, rollout and version choices that the registry has lost since
// it held known, and describes each. It keeps changes made after the loss. It does not
// restore pauses or null breaches, because the monitor finds them again in the traffic.
func (r *Registry) Restore(ctx context.Context, known State) (restored []string, err error) {
	err = r.store.Tx(ctx, store.LockRules, func(q store.Queries) error {
		state, err := ReadState(ctx, q)
		if err != nil || !state.HasLostData(known) { // Another replica may have restored the rules already.
			return err
		}
		note := func(topic, what string) error {
			restored = append(restored, what)
			return q.Audit(ctx, store.AuditEntry{
				At: state.ReadAt, Actor: "gateway", Action: "restore", Topic: topic, Detail: "restored " + what + " from a replica's copy",
			})
		}
		for _, v := range state.lostVersions(known) {
			if err := v.restore(ctx, q); err != nil {
				return err
			}
			what := fmt.Sprintf("%s version %s", v.known.Topic, v.known.Version)
			if !v.known.RetiredAt.IsZero() {
				what = "the retirement of " + what
			}
			if err := note(v.known.Topic, what); err != nil {
				return err
			}
		}
		overrides := state.wantedOverrides(known)
		if !slices.EqualFunc(overrides, state.Rules.Overrides, sameOverride) {
			if err := replaceOverrides(ctx, q, state.Rules.Overrides, overrides); err != nil {
				return err
			}
			if err := note("", "the overrides"); err != nil {
				return err
			}
		}
		if state.lostRollout(known) {
			restored = append(restored, "the rollout")
			entry := store.AuditEntry{At: state.ReadAt, Actor: "gateway", Action: "restore", Detail: "restored the rollout from a replica's copy"}
			if err := q.SetRollout(ctx, known.Rules.Rollout, entry); err != nil {
				return err
			}
		}
		choices, err := restoreSchemaVersions(ctx, q, state.Rules.SchemaVersions, known.Rules.SchemaVersions)
		if err == nil && choices {
			err = note("", "the versions of writer schemas")
		}
		if err != nil {
			return err
		}
		return q.RulesChangedAfter(ctx, known.Generation)
	})
	return restored, err
}

// restore keeps the revision's original time, so that a replica which knows a later revision
// can still restore that one.
func (v lostVersion) restore(ctx context.Context, q store.Queries) error {
	row := v.known
	if !v.sameRevision() {
		row.Number = max(row.Number, v.stored.Number+1)
		if err := q.AddRevision(ctx, row); err != nil {
			return err
		}
	}
	if row.RetiredAt.IsZero() {
		return nil
	}
	return q.RetireVersion(ctx, row.Topic, row.Version, row.RetiredAt)
}

// wantedOverrides lists the overrides that were set after the loss, followed by the known
// overrides that have not ended.
func (s State) wantedOverrides(known State) []store.Override {
	wanted := slices.DeleteFunc(slices.Clone(s.Rules.Overrides), func(o store.Override) bool { return !o.Set.After(known.ReadAt) })
	for _, o := range known.Rules.Overrides {
		replaced := slices.ContainsFunc(wanted, func(newer store.Override) bool { return newer.Topic == o.Topic })
		if !replaced && o.Until.After(s.ReadAt) {
			wanted = append(wanted, o)
		}
	}
	return wanted
}

func sameOverride(a, b store.Override) bool { return a.Topic == b.Topic && a.Set.Equal(b.Set) }

func replaceOverrides(ctx context.Context, q store.Queries, stored, wanted []store.Override) error {
	for _, o := range stored {
		if err := q.ClearOverride(ctx, o.Topic); err != nil {
			return err
		}
	}
	for _, o := range slices.Backward(wanted) {
		if err := q.SetOverride(ctx, o); err != nil {
			return err
		}
	}
	return nil
}

func (s State) lostRollout(known State) bool {
	stored, wanted := s.Rules.Rollout, known.Rules.Rollout
	switch {
	case stored == nil:
		return wanted != nil
	case stored.Started.After(known.ReadAt):
		return false
	}
	return wanted == nil || !stored.Started.Equal(wanted.Started) || !stored.Ends.Equal(wanted.Ends)
}

// restoreSchemaVersions writes back the known choices that are missing, and reports whether there were any.
func restoreSchemaVersions(ctx context.Context, q store.Queries, stored, known []store.SchemaVersion) (restored bool, _ error) {
	kept := map[store.SchemaVersion]bool{}
	for _, choice := range stored {
		kept[choice] = true
	}
	for _, choice := range known {
		if kept[choice] {
			continue
		}
		chosen, err := q.ChooseSchemaVersion(ctx, choice)
		if err != nil && !errors.Is(err, store.ErrTooManySchemaVersions) {
			return false, err
		}
		restored = restored || chosen
	}
	return restored, nil
}
