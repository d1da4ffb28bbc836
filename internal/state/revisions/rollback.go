package revisions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile/policyfile"
)

// gatewayActor is the actor of the changes that the gateway makes by itself.
const gatewayActor = "gateway"

// ErrCannotRollBack means that there is no earlier revision that could be put in force, or that the version is unclear.
var ErrCannotRollBack = errors.New("cannot be rolled back")

// RollbackTarget says what to roll back.
type RollbackTarget struct {
	Topic string
	// Version is nil for the live version that was changed last.
	Version *contract.Version
	// Revision is the revision to restore. Zero means the previous one.
	Revision int
}

// Rollback publishes an earlier revision of a live version again, as a new revision. A further rollback goes further
// back. The revisions in which the gateway only added discovered fields or aliases are passed over, and those
// additions are kept, unless they are all that differs.
//
// Undoing an edit is often a breaking edit itself, so only a weaker policy needs Force. The outcome is also returned with ErrBreaking.
func (r *Registry) Rollback(ctx context.Context, target RollbackTarget, options Options) (Outcome, error) {
	outcomes, err := r.change(ctx, options, func(p *plan) error {
		h, err := r.historyToRollBack(ctx, p.versions, target)
		if err != nil {
			return err
		}
		restored, err := h.choose(target.Revision)
		if err != nil {
			return fmt.Errorf("%s version %s %w: %w", target.Topic, h[0].Version, ErrCannotRollBack, err)
		}
		before := p.live()
		if err := p.restore(restored, h[0]); err != nil {
			return invalid(restored.Contract, err)
		}
		if err := p.checkTogether([]*contract.Contract{restored.Contract}); err != nil {
			return err
		}
		p.addWeakenings(before, options)
		if p.outcomes[0].Action == Refused {
			return weakeningError{p.outcomes[0]}
		}
		return nil
	})
	if len(outcomes) == 0 {
		return Outcome{}, err
	}
	return outcomes[0], err
}

// restore plans a new revision with the text of an earlier one.
func (p *plan) restore(earlier, current Revision) error {
	outcome := Outcome{Topic: current.Topic, Version: current.Version, Revision: current.Number, Action: Revised, Restores: earlier.Number}
	c, kept := withAdditions(earlier.Contract, current.Contract)
	if len(kept) == 0 || samePrinted(c, current.Contract) {
		c, kept = earlier.Contract, nil
	}
	outcome.Kept, outcome.Sunset = kept, c.Sunset
	source := c.YAML()
	if source == current.Source {
		outcome.Action = Unchanged
		p.outcomes = append(p.outcomes, outcome)
		return nil
	}
	stored, err := readBack(c, source)
	if err != nil {
		return err
	}
	outcome.Changes = contract.Compare(current.Contract, stored)
	p.addRevision(stored, source, outcome, false)
	return nil
}

func samePrinted(a, b *contract.Contract) bool {
	return contract.Print(a, nil) == contract.Print(b, nil)
}

// history is the revisions of one version, newest first. It is never empty.
type history []Revision

// historyToRollBack returns the history of the version that the target names, or else of the one that was changed last.
func (r *Registry) historyToRollBack(ctx context.Context, versions []Revision, target RollbackTarget) (history, error) {
	var latest []history
	for _, v := range versions {
		if v.Topic != target.Topic || !v.RetiredAt.IsZero() || target.Version != nil && v.Version != *target.Version {
			continue
		}
		revisions, err := r.Revisions(ctx, v.Topic, v.Version)
		h := history(revisions)
		switch {
		case err != nil:
			return nil, err
		case len(h) == 0: // The database was replaced since the versions were read.
		case latest == nil || h.changedAt().After(latest[0].changedAt()):
			latest = []history{h}
		case h.changedAt().Equal(latest[0].changedAt()):
			latest = append(latest, h)
		}
	}
	if latest == nil {
		return nil, fmt.Errorf("a live version of %s %w", text.Quote(target.Topic), ErrNotFound)
	}
	chosen := latest[len(latest)-1]
	var names []string
	for _, h := range latest {
		if h.previous() >= 0 {
			chosen, names = h, append(names, h[0].Version.String())
		}
	}
	if len(names) > 1 {
		return nil, fmt.Errorf("%s %w: versions %s were changed together; name one with --version", target.Topic, ErrCannotRollBack, strings.Join(names, " and "))
	}
	return chosen, nil
}

// isAutomatic reports whether the revision at an index only has the gateway's additions, or nothing, on top of the one before.
func (h history) isAutomatic(at int) bool {
	if at+1 == len(h) || h[at].Restores != 0 || h[at].Unreadable != "" || h[at+1].Unreadable != "" {
		return false
	}
	merged, added := withAdditions(h[at+1].Contract, h[at].Contract)
	return h[at].Source == h[at+1].Source || h[at].Actor == gatewayActor && len(added) > 0 && samePrinted(merged, h[at].Contract)
}

// changedAt is when someone last edited or rolled back the version.
func (h history) changedAt() time.Time {
	at := 0
	for h.isAutomatic(at) {
		at++
	}
	return h[at].At
}

// previous returns the index of the revision from before the last edit that is still in force, or -1.
func (h history) previous() int {
	for at := 0; at+1 < len(h); {
		restored := h.index(h[at].Restores)
		switch {
		case restored > at:
			at = restored
		case h.isAutomatic(at):
			at++
		default:
			return at + 1
		}
	}
	return -1
}

func (h history) index(number int) int {
	return slices.IndexFunc(h, func(r Revision) bool { return r.Number == number })
}

// choose returns the revision with this number, or the previous revision for zero.
func (h history) choose(number int) (Revision, error) {
	at := h.previous()
	if number != 0 {
		at = h.index(number)
	}
	switch {
	case at < 0 && number != 0:
		return Revision{}, fmt.Errorf("it has no revision %d; its newest is revision %d", number, h[0].Number)
	case len(h) == 1 && at < 0:
		return Revision{}, fmt.Errorf("it has only one revision; to withdraw the version, use `gateway retire %s %s`", policyfile.ShellWord(h[0].Topic), h[0].Version)
	case at < 0:
		return Revision{}, errors.New("it is as it was first published, apart from what the gateway has added; name a revision with --to")
	case h[at].Unreadable != "":
		return Revision{}, errors.New(h[at].Unreadable)
	case h[at].Contract.SunsetPassed(time.Now()):
		return Revision{}, fmt.Errorf("revision %d has a sunset that has passed; name another revision with --to, or retire the version", h[at].Number)
	}
	return h[at], nil
}
