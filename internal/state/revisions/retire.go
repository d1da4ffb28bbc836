package revisions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile/policyfile"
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
		if !v.RetiredAt.IsZero() {
			p.outcomes = []Outcome{{Topic: topic, Version: version, Revision: v.Number, Action: Unchanged}}
			return nil
		}
		before := p.live()
		p.retire(v, Retired)
		remaining := slices.DeleteFunc(p.live(), func(c *contract.Contract) bool { return c.Topic != topic })
		if err := contract.CheckSunsets(remaining); err != nil {
			return fmt.Errorf("%s version %s %w: %w", topic, version, ErrCannotRetire, err)
		}
		p.addWeakenings(before, options)
		return p.refusals()
	})
	if len(outcomes) == 0 {
		return Outcome{}, err
	}
	return outcomes[0], err
}

// retire plans the retirement of a live version, which is one of p.versions.
func (p *plan) retire(v *Revision, action Action) {
	topic, version := v.Topic, v.Version.String()
	v.RetiredAt = time.Now()
	index := len(p.outcomes) // addWeakenings may still add to the outcome before it is written.
	p.outcomes = append(p.outcomes, Outcome{Topic: topic, Version: v.Version, Revision: v.Number, Action: action})
	p.writes = append(p.writes, func(ctx context.Context, q store.Queries, actor string, now time.Time) error {
		if err := q.RetireVersion(ctx, topic, version, now); err != nil {
			return err
		}
		detail := string(action) + " version " + version
		if p.outcomes[index].Weakens() {
			detail += ", forced"
		}
		return q.Audit(ctx, store.AuditEntry{At: now, Actor: actor, Action: "retire", Topic: topic, Detail: detail})
	})
}

// replace plans the retirement of each live version of a family, whose place the applied contracts take.
// A family that is retired already is no error, so that a pipeline can run twice.
func (p *plan) replace(glob string, applied []*contract.Contract) error {
	takesOver := func(c *contract.Contract) bool {
		at, found := p.find(c)
		return found && p.versions[at].RetiredAt.IsZero() && c.IsFamily() && policyfile.Overlap(c.Topic, glob) != ""
	}
	cause := ""
	switch {
	case !slices.ContainsFunc(p.versions, func(v Revision) bool { return v.Topic == glob && v.Contract.IsFamily() }):
		cause = "the registry has no family with that glob; write it as its contract's `topic` has it"
	case slices.ContainsFunc(applied, func(c *contract.Contract) bool { return c.Topic == glob }):
		cause = "it is among the contracts; leave its files out"
	case !slices.ContainsFunc(applied, takesOver):
		cause = "no live family among the contracts overlaps it; use `gateway retire`"
	}
	if cause != "" {
		return fmt.Errorf("the replacement of %s %w: %s", text.Quote(glob), ErrInvalid, cause)
	}
	for i, v := range p.versions {
		if v.Topic == glob && v.RetiredAt.IsZero() {
			p.retire(&p.versions[i], Replaced)
		}
	}
	return nil
}
