package config

import (
	"slices"
	"time"

	"contractgateway/contract"
)

// Rollout gives every topic a default enforce_from. It is stored in the registry, not in gateway.yaml.
type Rollout struct {
	Started, Ends time.Time
	// Topics is the sorted list of topics that are enforced from Ends. Every other topic is enforced from Started.
	Topics []string
	// Reopened means that Ends was postponed after it had passed, so the listed topics have been enforced before.
	Reopened bool
}

// policy returns the policy that the rollout sets for a topic. The rollout may be nil.
func (r *Rollout) policy(topic string) contract.Policy {
	if r == nil {
		return contract.Policy{}
	}
	if _, existed := slices.BinarySearch(r.Topics, topic); existed {
		return contract.Policy{EnforceFrom: r.Ends}
	}
	return contract.Policy{EnforceFrom: r.Started}
}

// applyDate sets the mode to observe before EnforceFrom, and to enforce afterwards. It does nothing if the topic is
// off, or if the mode comes from a higher level of the cascade than the date.
func (e *Effective) applyDate(rollout *Rollout, now time.Time) {
	rank := func(level Level) int {
		if level == LevelRollout {
			level = LevelDefaults
		}
		return slices.Index([]Level{LevelBuiltIn, LevelDefaults, LevelTopics, LevelContract}, level)
	}
	if e.EnforceFrom.IsZero() || e.Mode == contract.ModeOff || rank(e.From.Mode) > rank(e.From.EnforceFrom) {
		return
	}
	mode := contract.ModeEnforce
	e.Pending = now.Before(e.EnforceFrom)
	if e.Pending {
		mode = contract.ModeObserve
	}
	e.Suspended = e.Pending && e.From.EnforceFrom == LevelRollout && rollout.Reopened
	if mode != e.Mode {
		e.Mode, e.From.Mode = mode, e.From.EnforceFrom
	}
}

// Dates lists the times at which the result of Resolve may change. The list is unsorted, may contain zero times, and
// does not include the dates that contracts set.
func (r Rules) Dates() []time.Time {
	dates := []time.Time{r.Defaults.EnforceFrom}
	for _, rule := range r.Topics {
		dates = append(dates, rule.Policy.EnforceFrom)
	}
	for _, override := range r.Overrides {
		dates = append(dates, override.Until)
	}
	if r.Rollout != nil {
		dates = append(dates, r.Rollout.Started, r.Rollout.Ends)
	}
	return dates
}
