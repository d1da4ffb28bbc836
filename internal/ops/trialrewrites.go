package ops

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/profile"
	"contractgateway/validate"
)

// allowForRewrites makes up for what strip and aliases have taken out of a topic's
// records. Profiles describe records as they were sent, so they show the types of such keys.
func (o ContractService) allowForRewrites(ctx context.Context, trial *Trial, before, after *gate.Rules) {
	if !before.Rewrites() || !after.Rewrites() {
		return
	}
	profiles := sync.OnceValue(func() []profile.Window {
		windows, _ := o.Store.Profiles(ctx, trial.Topic) // Without them the trial is still inconclusive.
		return windows
	})
	var hidden []string
	for i := range before.Versions {
		old := &before.Versions[i]
		at := slices.IndexFunc(after.Versions, func(v gate.Version) bool { return v.Name == old.Name })
		if at < 0 {
			continue
		}
		next := &after.Versions[at]
		strips := before.PolicyOf(old).UnknownFields == contract.UnknownStrip
		if strips && after.PolicyOf(next).UnknownFields == contract.UnknownForbid {
			hidden = append(hidden, "undeclared keys")
		}
		for _, c := range contract.Compare(old.Contract, next.Contract) {
			newKey := c.Kind == contract.ChangeAdded || c.Kind == contract.ChangeRenamed || c.Key == "aliases"
			lostAlias := c.BreaksProducers && strings.HasPrefix(c.Detail, "aliases")
			if strips && newKey || lostAlias {
				hidden = append(hidden, c.Field)
			}
			if strips && c.Kind == contract.ChangeAdded {
				tryProfiles(trial, profiles(), old.Name, c.Field, next.Contract.Root.Lookup(c.Field))
			}
		}
	}
	if hidden != nil {
		const named = 5
		trial.Inconclusive, trial.Untested = true, "the topic holds records as they were stripped or renamed, so it cannot tell whether producers meet the change to "+
			text.Some(hidden, named)
	}
}

// tryProfiles counts, among as many records as were tested, those in which a new field would have had the wrong type.
func tryProfiles(trial *Trial, windows []profile.Window, version, path string, f *contract.Field) {
	var records, misfits int64
	for _, w := range windows {
		if w.Version != version {
			continue
		}
		records += w.Profile.Records
		w.Profile.Root.Walk(func(at string, n, _ *profile.Node) {
			if at == path {
				misfits += n.Counts.Misfits(f)
			}
		})
	}
	if misfits == 0 || trial.Records == 0 {
		return
	}
	estimate := min(trial.Records, (misfits*trial.Records+records-1)/records)
	trial.Diverted = max(trial.Diverted, estimate)
	trial.OverLimit = 100*trial.Diverted > trialPercent*trial.Records
	if len(trial.Causes) < maxTrialCauses {
		trial.Causes = append(trial.Causes, TrialCause{validate.Violation{
			Code: validate.CodeWrongType, Field: path, Expected: f.Types.String(), Found: "another type",
			Message: fmt.Sprintf("%s must be %s, but the topic's profile shows it with another type before it is stripped", path, f.Types),
		}, estimate})
	}
}
