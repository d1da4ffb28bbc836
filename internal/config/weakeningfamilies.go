package config

import (
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile/policyfile"
)

// WeakeningsOf is Weakenings for one topic or family among the contracts of all topics, whose versions must be in
// ascending order. So it also sees what a topic loses when it leaves a family for its own contract, or returns to one,
// and what a family's topics lose when it starts or is replaced.
func (r Rules) WeakeningsOf(topic string, allBefore, allAfter []*contract.Contract, now time.Time) Losses {
	before, after := versionsOf(topic, allBefore), versionsOf(topic, allAfter)
	lost := r.Weakenings(before, after, now)
	switch {
	case (len(before) == 0) == (len(after) == 0):
		return lost
	case policyfile.IsGlob(topic) && len(before) == 0:
		r.addLostToNewFamily(lost, after, allBefore, now)
		return lost
	case policyfile.IsGlob(topic):
		// What the topics lose to a family that covers them all is listed under that family. A wider glob may leave out internal topics.
		covered := slices.ContainsFunc(FamiliesOf(allAfter), func(glob string) bool { return policyfile.Covers(glob, topic) })
		if covered && !internalTopic.MatchString(topic) {
			return Losses{}
		}
		return lost
	}
	var own *contract.Contract
	var cause string
	if len(before) == 0 {
		glob := FamiliesOf(allBefore).Of(topic)
		before, own, cause = versionsOf(glob, allBefore), after[len(after)-1], "on leaving the family "+glob+", "
	} else {
		glob := FamiliesOf(allAfter).Of(topic)
		after, own, cause = versionsOf(glob, allAfter), before[len(before)-1], "on joining the family "+glob+", "
		if len(after) > 0 {
			lost = Losses{} // The topic is not left without a contract after all.
		}
	}
	if len(before) > 0 && len(after) > 0 {
		lost.addAll(own.Version, cause, r.lostNow(topic, before, after, now))
	}
	return lost
}

// addLostToNewFamily adds what a new family takes from the families that it replaces, and from the rules under `topics`
// in gateway.yaml. Its author may not know that such a rule singles out one of its many topics.
func (r Rules) addLostToNewFamily(lost Losses, versions, allBefore []*contract.Contract, now time.Time) {
	highest := versions[len(versions)-1]
	glob := highest.Topic
	for _, old := range FamiliesOf(allBefore) {
		if policyfile.Overlap(old, glob) != "" {
			lost.addAll(highest.Version, "on replacing the family "+old+", ", r.lostInGroups(glob, func(group Rules) Losses {
				return group.lostNow(glob, versionsOf(old, allBefore), versions, now)
			}))
		}
	}
	withoutPolicy := []*contract.Contract{{Topic: glob, Version: highest.Version}}
	lost.addAll(highest.Version, "compared with gateway.yaml, ", r.lostInGroups(glob, func(group Rules) Losses {
		set := contract.ComparePolicies(glob, contract.Policy{}, group.topicRule(glob).Policy)
		overruled := group.lostNow(glob, withoutPolicy, versions, now)
		for version, changes := range overruled {
			overruled[version] = slices.DeleteFunc(changes, func(c contract.Change) bool {
				return !slices.ContainsFunc(set, func(setting contract.Change) bool { return setting.Key == c.Key })
			})
		}
		return overruled
	}))
}

func versionsOf(topic string, all []*contract.Contract) (versions []*contract.Contract) {
	for _, c := range all {
		if c.Topic == topic {
			versions = append(versions, c)
		}
	}
	return versions
}

// lostInGroups joins the losses of each group of a family's members, since each may inherit another policy.
func (r Rules) lostInGroups(glob string, lostIn func(group Rules) Losses) Losses {
	var matches []string
	var groups []Losses
	for match, group := range r.ForMembers(glob) {
		matches, groups = append(matches, match), append(groups, lostIn(group))
	}
	general := len(groups) - 1
	lost := groups[general]
	for i, group := range groups[:general] {
		for version, changes := range group {
			lost.add(version, "for the topics that match "+matches[i]+", ", changes...)
		}
	}
	return lost
}

// lostAtSunsets lists what each coming sunset takes away, under the version that it retires.
func (r Rules) lostAtSunsets(topic string, live []*contract.Contract, now time.Time) Losses {
	lost := Losses{}
	for _, date := range contract.Sunsets(live) {
		remaining := contract.AfterSunsets(live, date)
		for version, changes := range r.lostNow(topic, live, remaining, now) {
			lost.add(version, "at the sunset of version "+version.String()+", ", changes...)
		}
		// A contract's own default_version cannot have a sunset, but one from gateway.yaml can.
		wanted := r.Resolve(topic, remaining[len(remaining)-1], now).DefaultVersion
		retired, _ := splitChanged(live, remaining)
		if wanted != nil && slices.Contains(retired, *wanted) {
			lost.add(*wanted, "at the sunset of version "+wanted.String()+", ", contract.Change{
				Kind: contract.ChangePolicy, Key: "default_version", Weakens: true,
				Detail: "default_version names no live version, so records without a version header are violations",
			})
		}
		live = remaining
	}
	return lost
}

// lostNowOrLater adds to lostNow what the sunsets will take away, unless they would have done so without the change.
func (r Rules) lostNowOrLater(topic string, before, after []*contract.Contract, now time.Time) Losses {
	lost := r.lostNow(topic, before, after, now)
	changed, _ := splitChanged(before, after)
	if len(changed) == 0 {
		return lost
	}
	accepted := r.lostAtSunsets(topic, before, now)
	for version, changes := range r.lostAtSunsets(topic, after, now) {
		changes = slices.DeleteFunc(changes, func(c contract.Change) bool {
			return slices.ContainsFunc(accepted[version], func(old contract.Change) bool { return old.Detail == c.Detail })
		})
		if !slices.Contains(changed, version) {
			version = changed[len(changed)-1]
		}
		lost.add(version, "", changes...)
	}
	return lost
}
