package revisions

import (
	"errors"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/config"
)

// checkTogether finds what is wrong between the applied contracts and the other live versions: families that overlap,
// and sunsets that leave a topic without what it needs. applied has the contract of each outcome but the Replaced. It ignores
// the versions that the plan does not change, so that an existing problem does not block other changes.
func (p *plan) checkTogether(applied []*contract.Contract) error {
	live := p.live()
	var changed []*contract.Contract
	for i, o := range p.outcomes {
		if o.Action == Created || o.Action == Revised || o.Action == Restored {
			changed = append(changed, applied[i])
		}
	}
	var failures []error
	byTopic, reported := ByTopic(live), map[string]bool{}
	others := slices.DeleteFunc(slices.Clone(live), func(c *contract.Contract) bool { return !c.IsFamily() })
	changedByTopic := ByTopic(changed)
	for _, c := range changed {
		if reported[c.Topic] {
			continue
		}
		// The applied contracts stand in for their stored forms, so that an error has the position in the user's file.
		versions := slices.Concat(changedByTopic[c.Topic], byTopic[c.Topic])
		slices.SortStableFunc(versions, CompareIdentity)
		versions = slices.CompactFunc(versions, func(a, b *contract.Contract) bool { return a.Version == b.Version })
		if err := errors.Join(c.CheckFamily(others), contract.CheckSunsets(versions)); err != nil {
			failures = append(failures, invalid(c, err))
		}
		reported[c.Topic] = true
	}
	return errors.Join(failures...)
}

// FamilyOf returns the glob of the live family among the versions that covers a topic. It returns "" if there is none,
// or if the topic has a live version of its own.
func FamilyOf(versions []Revision, topic string) string {
	var live []*contract.Contract
	for _, v := range versions {
		switch {
		case !v.RetiredAt.IsZero():
		case v.Topic == topic:
			return ""
		default:
			live = append(live, v.Contract)
		}
	}
	return config.FamiliesOf(live).Of(topic)
}
