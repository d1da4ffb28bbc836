package revisions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/state/store"
)

// ErrCannotRetire means that the sunsets of a topic's other versions depend on the version.
var ErrCannotRetire = errors.New("cannot be retired")

// Retire takes a version out of force, and keeps its revisions. The outcome is Unchanged if
// the version was already retired. The outcome is also returned with ErrBreaking.
func (r *Registry) Retire(ctx context.Context, topic string, version contract.Version, options Options) (Outcome, error) {
	outcomes, err := r.change(ctx, options, func(p *plan) error {
		at, found := p.find(&contract.Contract{Topic: topic, Version: version})
		if !found {
			return fmt.Errorf("version %s of %s %w", version, text.Quote(topic), ErrNotFound)
		}
		v := &p.versions[at]
		p.outcomes = []Outcome{{Topic: topic, Version: version, Revision: v.Number, Action: Unchanged}}
		if !v.RetiredAt.IsZero() {
			return nil
		}
		before := p.live()
		v.RetiredAt, p.outcomes[0].Action = time.Now(), Retired
		remaining := slices.DeleteFunc(p.live(), func(c *contract.Contract) bool { return c.Topic != topic })
		if err := contract.CheckSunsets(remaining); err != nil {
			return fmt.Errorf("%s version %s %w: %w", topic, version, ErrCannotRetire, err)
		}
		p.addWeakenings(before, options)
		detail := "retired version " + version.String()
		if p.outcomes[0].Weakens() {
			detail += ", forced"
		}
		p.writes = append(p.writes, func(ctx context.Context, q store.Queries, actor string, now time.Time) error {
			if err := q.RetireVersion(ctx, topic, version.String(), now); err != nil {
				return err
			}
			return q.Audit(ctx, store.AuditEntry{At: now, Actor: actor, Action: "retire", Topic: topic, Detail: detail})
		})
		return p.refusals()
	})
	if len(outcomes) == 0 {
		return Outcome{}, err
	}
	return outcomes[0], err
}
