package config

import (
	"maps"
	"slices"
	"time"

	"contractgateway/contract"
)

// Losses holds the safeguards that a change takes away, each under a version that changes.
type Losses map[contract.Version][]contract.Change

// add lists the changes to keys that the version does not have yet, with a prefix on their details.
func (l Losses) add(version contract.Version, prefix string, changes ...contract.Change) {
	for _, change := range changes {
		if !slices.ContainsFunc(l[version], func(c contract.Change) bool { return c.Key == change.Key }) {
			change.Detail = prefix + change.Detail
			l[version] = append(l[version], change)
		}
	}
}

// addAll lists all of the other losses under one version.
func (l Losses) addAll(version contract.Version, prefix string, other Losses) {
	for _, from := range slices.SortedFunc(maps.Keys(other), contract.Version.Compare) {
		l.add(version, prefix, other[from]...)
	}
}

// Weakenings lists the safeguards, such as strip, forbid or reject, that records lose when a topic's live contracts
// change from before to after, at once or at a sunset. Unlike contract.Compare, it includes the policy that a version
// inherits from the highest version and from gateway.yaml.
//
// Both lists must be in ascending order, and an unchanged version must be the same pointer in both.
func (r Rules) Weakenings(before, after []*contract.Contract, now time.Time) Losses {
	all := slices.Concat(before, after)
	switch {
	case len(all) == 0:
		return Losses{}
	case all[0].IsFamily():
		return r.lostInGroups(all[0].Topic, func(group Rules) Losses { return group.lostNowOrLater(all[0].Topic, before, after, now) })
	}
	return r.lostNowOrLater(all[0].Topic, before, after, now)
}

// splitChanged returns the versions that differ between the lists, in ascending order, and those that do not.
func splitChanged(before, after []*contract.Contract) (changed, unchanged []contract.Version) {
	for _, c := range slices.Concat(before, after) {
		if slices.Contains(before, c) && slices.Contains(after, c) {
			unchanged = append(unchanged, c.Version)
		} else {
			changed = append(changed, c.Version)
		}
	}
	slices.SortFunc(changed, contract.Version.Compare)
	return changed, unchanged
}

// lostNow lists what the topic's records lose at the moment of the change. A topic's first contract takes nothing away.
func (r Rules) lostNow(topic string, before, after []*contract.Contract, now time.Time) Losses {
	lost := Losses{}
	changed, unchanged := splitChanged(before, after)
	if len(before) == 0 || len(changed) == 0 {
		return lost
	}
	r.Overrides = nil // Overrides are temporary, so they must not hide a permanent loss.
	for _, version := range slices.Concat(changed, unchanged) {
		// A new version is compared with the next lower version, from which its producers migrate. Records that name a
		// retired version fall back to the topic's policy.
		was := r.resolveVersion(topic, before, atMost(before, version), now)
		own := atMost(after, version)
		if own != nil && own.Version != version {
			own = nil
		}
		cause, whose := version, ""
		if !slices.Contains(changed, version) {
			cause, whose = changed[len(changed)-1], "for version "+version.String()+", "
		}
		for _, change := range safeguardsLost(topic, was, r.resolveVersion(topic, after, own, now)) {
			// A topic that is left without a contract has no use for a default_version.
			if len(after) > 0 || change.Key != "default_version" {
				lost.add(cause, whose, change)
			}
		}
	}
	return lost
}

// WithWeakenings merges a version's results from Weakenings into its results from contract.Compare. A key that is in
// both is listed once, as a weakening.
func WithWeakenings(changes, lost []contract.Change) []contract.Change {
	for _, change := range lost {
		at := slices.IndexFunc(changes, func(c contract.Change) bool { return c.Kind == change.Kind && c.Key == change.Key })
		if at < 0 {
			changes = append(changes, change)
		} else if !changes[at].Weakens {
			changes[at] = change
		}
	}
	return changes
}

// atMost returns the contract with the highest version that is not above the given version, or nil.
func atMost(contracts []*contract.Contract, version contract.Version) *contract.Contract {
	for _, c := range slices.Backward(contracts) {
		if c.Version.Compare(version) <= 0 {
			return c
		}
	}
	return nil
}

// resolveVersion returns the policy for records of the contract own, or the topic's policy if own is nil.
func (r Rules) resolveVersion(topic string, live []*contract.Contract, own *contract.Contract, now time.Time) Effective {
	if len(live) == 0 {
		return r.Resolve(topic, nil, now)
	}
	policy := r.Resolve(topic, live[len(live)-1], now)
	if own == nil {
		return policy
	}
	return policy.OfVersion(own)
}

func safeguardsLost(topic string, before, after Effective) (lost []contract.Change) {
	safeguards := func(e Effective) contract.Policy {
		if e.Suspended {
			e.Mode = contract.ModeEnforce
		}
		return e.Policy
	}
	for _, change := range contract.ComparePolicies(topic, safeguards(before), safeguards(after)) {
		if change.Key == "mode" && after.Pending {
			change.Key, change.Detail = "enforce_from", change.Detail+" until "+after.EnforceFrom.UTC().Format(time.RFC3339)
		}
		if change.Weakens {
			lost = append(lost, change)
		}
	}
	return lost
}
