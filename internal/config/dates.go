package config

import (
	"slices"
	"time"

	"contractgateway/contract"
)

// Rollout gives every topic a default enforce_from. It comes from the registry, not from the file.
type Rollout struct {
	Started, Ends time.Time
	// Topics is sorted, and holds those that get until Ends. Any other gets no time.
	Topics []string
	// Reopened says that Ends was moved after it had come, so that Topics have been enforced.
	Reopened bool
}

// policy is what a rollout, which may be nil, says of a topic.
func (r *Rollout) policy(topic string) contract.Policy {
	if r == nil {
		return contract.Policy{}
	}
	if _, existed := slices.BinarySearch(r.Topics, topic); existed {
		return contract.Policy{EnforceFrom: r.Ends}
	}
	return contract.Policy{EnforceFrom: r.Started}
}

// applyDate lets EnforceFrom choose between observe and enforce, unless the
// topic is off or its mode is set at a later level than its date.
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

// Dates lists, in no order, the times at which Resolve may change its answer.
// Some may be zero, and a contract may have its own besides.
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
