package registry

import (
	"context"
	"fmt"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/store"
	"contractgateway/internal/yamlfile"
)

// Retire takes a version out of force, and keeps its revisions. The outcome is
// Unchanged for one that was retired already.
func (r *Registry) Retire(ctx context.Context, topic string, version contract.Version, options Options) (Outcome, error) {
	outcomes, err := r.change(ctx, options, func(p *plan) error {
		at, found := p.find(&contract.Contract{Topic: topic, Version: version})
		if !found {
			return fmt.Errorf("version %s of %s %w", version, yamlfile.Quote(topic), ErrNotFound)
		}
		v := &p.versions[at]
		p.outcomes = []Outcome{{Topic: topic, Version: version, Revision: v.Number, Action: Unchanged}}
		if !v.RetiredAt.IsZero() {
			return nil
		}
		v.RetiredAt, p.outcomes[0].Action = time.Now(), Retired
		p.writes = append(p.writes, func(ctx context.Context, q store.Queries, actor string, now time.Time) error {
			if err := q.RetireVersion(ctx, topic, version.String(), now); err != nil {
				return err
			}
			return q.Audit(ctx, store.AuditEntry{At: now, Actor: actor, Action: "retire", Topic: topic, Detail: "retired version " + version.String()})
		})
		return nil
	})
	if err != nil {
		return Outcome{}, err
	}
	return outcomes[0], nil
}
