package revisions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/config"
	"contractgateway/internal/state/store"
	"contractgateway/validate"
)

// Options says who makes a change, and how.
type Options struct {
	// Actor is the name for the revision and the audit log.
	Actor string
	// DryRun decides everything and stores nothing.
	DryRun bool
	// Force lets Apply store a breaking edit or restore a retired version. It also lets Apply
	// and Retire weaken a topic's policy.
	Force bool
	// Replace lists the globs of the families that Apply retires, so that families which overlap them can take their place.
	Replace []string
	// Policy is the policy that contracts inherit. It is needed to tell whether a change weakens a topic's policy.
	Policy config.Rules
	// Check may be nil. It gets the contracts that would be live after the change, and its error refuses the change,
	// even under Force. It runs outside any transaction, and runs again if another change is committed first.
	Check func(live []*contract.Contract) error
}

// Action is what a change did to a version.
type Action string

// The actions.
const (
	Created   Action = "created"
	Revised   Action = "revised"
	Unchanged Action = "unchanged"
	// Retired is also Apply's result for a retired version that it leaves retired.
	Retired  Action = "retired"
	Restored Action = "restored"
	// Replaced is a version that Apply retired because of Options.Replace.
	Replaced Action = "replaced"
	// Refused is a breaking edit of a published version, or a change that weakens the policy.
	Refused Action = "refused"
)

// Outcome is what a change did to one version, or would do in a dry run.
type Outcome struct {
	Topic   string           `json:"topic"`
	Version contract.Version `json:"version"`
	// Revision is the number of the version's newest revision afterwards.
	Revision int    `json:"revision"`
	Action   Action `json:"action"`
	// Changes lists the differences from the previous revision or, for a new version, from the next lower live version.
	Changes []contract.Change `json:"changes,omitempty"`
	// Kept lists the paths of the discovered fields and aliases that the applied contract left
	// out, and that the registry keeps.
	Kept []string `json:"kept,omitempty"`
	// UseVersion is the version under which a refused edit can be published. It is nil if the edit needs Force.
	UseVersion *contract.Version `json:"use_version,omitempty"`
	// Sunset is the applied contract's sunset. SunsetPassed says that it is over, so that the version is retired afterwards.
	Sunset       time.Time `json:"sunset,omitzero"`
	SunsetPassed bool      `json:"sunset_passed,omitempty" doc:"True if the sunset is over, so that the version is retired afterwards"`
	// Restores is the number of the revision that a rollback restores.
	Restores int `json:"restores,omitempty" doc:"The revision that a rollback restores"`
}

// The errors with which a change is refused. Each is wrapped with its details.
var (
	ErrBreaking = errors.New("a breaking change needs a new version")
	ErrInvalid  = errors.New("cannot be published")
	ErrNotFound = errors.New("is not in the registry")
)

// Apply publishes either all of the contracts or none, and touches no other versions but those that it replaces. A
// contract whose text is already published gets no new revision, and one whose sunset has passed is stored as retired.
// The outcomes are sorted by topic and version, with the replaced versions last. They are also returned with ErrBreaking.
func (r *Registry) Apply(ctx context.Context, contracts []*contract.Contract, options Options) ([]Outcome, error) {
	contracts = slices.SortedFunc(slices.Values(contracts), CompareIdentity)
	return r.change(ctx, options, func(p *plan) error {
		var failures []error
		before := p.live()
		for i, c := range contracts {
			if i > 0 && CompareIdentity(contracts[i-1], c) == 0 {
				failures = append(failures, invalid(c, errors.New("it is given twice; remove one, or give it a new version")))
			} else if err := p.apply(c, options.Force); err != nil {
				failures = append(failures, invalid(c, err))
			}
		}
		for _, glob := range options.Replace {
			failures = append(failures, p.replace(glob, contracts))
		}
		if err := errors.Join(failures...); err != nil {
			return err
		}
		if err := p.checkTogether(contracts); err != nil {
			return err
		}
		p.addWeakenings(before, options)
		return p.refusals()
	})
}

func invalid(c *contract.Contract, cause error) error {
	return fmt.Errorf("%s version %s %w: %w", c.Topic, c.Version, ErrInvalid, cause)
}

func (p *plan) apply(c *contract.Contract, force bool) error {
	at, published := p.find(c)
	var old Revision
	outcome := Outcome{Topic: c.Topic, Version: c.Version, Action: Created, Sunset: c.Sunset, SunsetPassed: c.SunsetPassed(time.Now())}
	if published {
		old = p.versions[at]
		outcome.Revision, outcome.Action = old.Number, Revised
		c, outcome.Kept = withAdditions(c, old.Contract)
	}
	source := c.YAML()
	retired := !old.RetiredAt.IsZero()
	switch {
	case retired && (!force || outcome.SunsetPassed):
		outcome.Action, outcome.Kept = Retired, nil
		p.outcomes = append(p.outcomes, outcome)
		return nil
	case retired:
		outcome.Action = Restored
	case source == old.Source && len(contract.Compare(old.Contract, c)) == 0:
		outcome.Action = Unchanged
		p.outcomes = append(p.outcomes, outcome)
		return nil
	}
	stored, err := readBack(c, source)
	if err != nil {
		return err
	}
	if published {
		outcome.Changes = contract.Compare(old.Contract, stored)
	} else if lower := p.liveBelow(at, c.Topic); lower != nil {
		outcome.Changes = contract.Compare(lower, stored)
	}
	breaking := published && slices.ContainsFunc(outcome.Changes, contract.Change.NeedsNewVersion)
	if breaking && !force {
		outcome.Action = Refused
		p.outcomes = append(p.outcomes, outcome)
		return nil
	}
	p.addRevision(stored, source, outcome, breaking)
	return nil
}

// addRevision plans the revision that follows outcome.Revision. c is the contract as it is parsed from source.
func (p *plan) addRevision(c *contract.Contract, source string, outcome Outcome, forced bool) {
	outcome.Revision++
	next := Revision{Topic: c.Topic, Version: c.Version, Number: outcome.Revision, Source: source, Contract: c}
	if outcome.SunsetPassed {
		next.RetiredAt = time.Now()
	}
	at, published := p.find(c)
	if published {
		p.versions[at] = next
	} else {
		p.versions = slices.Insert(p.versions, at, next)
	}
	action := "apply"
	if outcome.Restores != 0 {
		action = "rollback"
	}
	index := len(p.outcomes) // addWeakenings may still add to the outcome before it is written.
	p.outcomes = append(p.outcomes, outcome)
	p.writes = append(p.writes, func(ctx context.Context, q store.Queries, actor string, now time.Time) error {
		err := q.AddRevision(ctx, store.ContractRevision{
			Topic: c.Topic, Version: c.Version.String(), Number: next.Number, At: now, Actor: actor, Format: format, Source: source, Restores: outcome.Restores,
		})
		if err != nil {
			return err
		}
		err = q.Audit(ctx, store.AuditEntry{At: now, Actor: actor, Action: action, Topic: c.Topic, Detail: summary(p.outcomes[index], forced)})
		if err != nil || !outcome.SunsetPassed {
			return err
		}
		return recordSunset(ctx, q, c, now, store.AuditEntry{At: now, Actor: actor})
	})
}

// readBack parses source as a replica will. It fails unless the result equals c and compiles.
func readBack(c *contract.Contract, source string) (*contract.Contract, error) {
	stored, _, err := contract.Parse("its stored form", []byte(source))
	if err != nil {
		return nil, err
	}
	if lost := contract.Compare(c, stored); len(lost) > 0 {
		return nil, fmt.Errorf("a contract file cannot express all of it (%s)", describe(lost[0]))
	}
	_, err = validate.Compile(stored, validate.Options{})
	return stored, err
}

// refusals returns an error for each refused outcome. For a breaking edit, it suggests a
// major version that the topic has never had.
func (p *plan) refusals() error {
	highest := map[string]uint32{}
	for _, v := range p.versions {
		highest[v.Topic] = v.Version.Major
	}
	var refusals []error
	for i, o := range p.outcomes {
		if o.Action != Refused {
			continue
		}
		if o.Weakens() {
			refusals = append(refusals, weakeningError{o})
		}
		// A new version may break compatibility. Its Revision is 0 here, because it was refused before it was stored.
		at := slices.IndexFunc(o.Changes, contract.Change.NeedsNewVersion)
		if at < 0 || o.Revision == 0 {
			continue
		}
		highest[o.Topic]++
		use := contract.Version{Major: highest[o.Topic]}
		p.outcomes[i].UseVersion = &use
		first := o.Changes[at]
		refusals = append(refusals, fmt.Errorf("%s version %s: %w: %s breaks %s; publish the edit as version %s",
			o.Topic, o.Version, ErrBreaking, describe(first), first.Breaks(), use))
	}
	return errors.Join(refusals...)
}

func describe(c contract.Change) string {
	return strings.TrimSpace(string(c.Kind) + " " + cmp.Or(c.Field, c.Key))
}

// summary is the audit log's line for a new revision.
func summary(o Outcome, forced bool) string {
	const maxListed = 5
	line := fmt.Sprintf("%s version %s, revision %d", o.Action, o.Version, o.Revision)
	if o.Restores != 0 {
		line = fmt.Sprintf("rolled back version %s to revision %d, as revision %d", o.Version, o.Restores, o.Revision)
	}
	if forced || o.Weakens() {
		line += ", forced"
	}
	var changes []string
	for _, change := range o.Changes {
		changes = append(changes, describe(change))
	}
	if changes == nil {
		return line
	}
	return line + ": " + text.Some(changes, maxListed)
}
