package incident

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

// The topics of a family share a contract, so a fault on one is likely to reach the others. A group therefore pages
// for them from the first topic on, and under the family's glob. Each problem belongs to one group, which any
// topic that shows the problem joins without a notice, whatever its producer is called.

// fault is what stays the same in a finding, from one topic of a family to the next.
type fault struct {
	Kind  Kind          `json:"Kind"`
	Code  validate.Code `json:"Code,omitempty"`
	Field string        `json:"Field,omitempty"`
}

// faults returns the finding's main fault, followed by one for each further cause of its violations.
func (f Finding) faults() []fault {
	faults := []fault{{f.Kind, f.Code, f.Field}}
	for _, c := range f.OtherCauses {
		faults = append(faults, fault{f.Kind, c.Code, c.Field})
	}
	return faults
}

// problem is one finding of a family's group.
type problem struct {
	// Faults holds those of the first topic that showed the problem. On another topic, any of them may be the main one.
	Faults []fault `json:"Faults"`
	// Topics lists the topics that the problem has reached, including those that have recovered.
	Topics []string `json:"Topics,omitempty"`
	// Latest is when the problem last began, or became overdue, on a topic.
	Latest time.Time `json:"Latest,omitzero"`

	// current holds the findings that show the problem now.
	current []memberFinding
}

type memberFinding struct {
	Finding
	member *Reviewed
}

// problemWith returns the group's problem that has a fault, or nil. The pointer is valid until a problem is added.
func (r *Reviewed) problemWith(f fault) *problem {
	for i := range r.Notified.Problems {
		if slices.Contains(r.Notified.Problems[i].Faults, f) {
			return &r.Notified.Problems[i]
		}
	}
	return nil
}

func groupWith(groups []*Reviewed, f fault) *Reviewed {
	for _, group := range groups {
		if group.problemWith(f) != nil {
			return group
		}
	}
	return nil
}

// followsFamily reports whether a family's group is to page for the incident. An incident that was paged on its own
// must be resolved on its own too, and one whose topic has left its family is paged anew.
func (r *Reviewed) followsFamily() bool {
	family := r.Rules.FamilyOf(r.Topic)
	switch {
	case family != "" && (r.Family != "" || r.Notified.Owner == "" || r.Change.Notify == Opened):
		r.Family, r.Change.Notify = family, ""
		return true
	case r.Family == "":
	case !r.Resolved.IsZero():
		r.Notified.Cause, r.Change.Notify = "", ""
	default:
		r.Family, r.Notified.Cause, r.PagedWith = "", "", 0
		if r.Notified.Owner != "" {
			r.Change.Notify = Opened
		}
	}
	return false
}

// joinFamilyGroups gives each finding of the members to a problem, and returns the groups with any new ones.
func joinFamilyGroups(members, groups []*Reviewed, now time.Time) []*Reviewed {
	// Start with the topics that show the most, so that the faults of one cause end up in one group.
	members = slices.Clone(members)
	slices.SortStableFunc(members, func(a, b *Reviewed) int { return len(b.Findings) - len(a.Findings) })
	for _, m := range members {
		findings := slices.DeleteFunc(slices.Clone(m.Findings), func(f Finding) bool { return !f.active() })
		if len(findings) == 0 {
			continue
		}
		slices.SortStableFunc(findings, func(a, b Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
		candidates := slices.DeleteFunc(slices.Clone(groups), func(g *Reviewed) bool { return g.Family != m.Family || g.Owner != m.Owner })
		home := m.homeAmong(candidates, findings)
		if home == nil {
			// The glob comes first in the key, so that the registry finds the group among the family's incidents.
			cause := fmt.Sprintf("%s (%.12x)", m.Family, sha256.Sum256(fmt.Append(nil, m.Owner, m.Topic, now.UnixMilli())))
			home = &Reviewed{Tracked: Tracked{Incident{Topic: m.Family, Family: m.Family, Owner: m.Owner}, Notified{Cause: cause}}}
			groups = append(groups, home)
		}
		m.Notified.Cause = home.Notified.Cause
		for _, f := range findings {
			faults, group := f.faults(), home
			if !f.Kind.followsFromOthers() {
				group = cmp.Or(groupWith(candidates, faults[0]), home)
			}
			if group.problemWith(faults[0]) == nil {
				group.Notified.Problems = append(group.Notified.Problems, problem{Faults: faults})
			}
			p := group.problemWith(faults[0])
			p.current = append(p.current, memberFinding{f, m})
		}
	}
	return groups
}

// homeAmong returns the group that pages for a member, and that takes the member's new problems. It may return nil.
func (r *Reviewed) homeAmong(groups []*Reviewed, findings []Finding) *Reviewed {
	var ofEffect *Reviewed
	for _, f := range findings {
		for _, one := range f.faults() {
			group := groupWith(groups, one)
			if group != nil && !f.Kind.followsFromOthers() {
				return group
			}
			ofEffect = cmp.Or(ofEffect, group)
		}
	}
	at := slices.IndexFunc(groups, func(g *Reviewed) bool { return g.Notified.Cause == r.Notified.Cause })
	if at >= 0 {
		return groups[at]
	}
	if slices.ContainsFunc(findings, func(f Finding) bool { return !f.Kind.followsFromOthers() }) {
		return nil
	}
	return ofEffect
}

// followsFromOthers reports whether a finding of this kind is an effect that any cause of bad records can have.
func (k Kind) followsFromOthers() bool { return k == AllRejected || k == LettersExpiring }

// needsSameTime reports whether findings of this kind say so little that only their times can show a common cause.
func (k Kind) needsSameTime() bool {
	return k == Silence || k == NeverSeen || k == Bypass || k == Stale
}

// reviewFamilyGroup reviews a group from its problems. cases holds the incidents of all topics.
func (r *Reviewed) reviewFamilyGroup(cases []*Reviewed, now time.Time, gather time.Duration) {
	var findings []Finding
	for i := range r.Notified.Problems {
		p := &r.Notified.Problems[i]
		if len(p.current) == 0 {
			continue
		}
		var earlier Finding
		at := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.active() && f.faults()[0] == p.Faults[0] })
		if at >= 0 {
			earlier = r.Findings[at]
		} else {
			p.Topics, p.Latest = nil, time.Time{}
		}
		if p.addCurrent(!r.Acknowledged.IsZero() || r.MutedUntil.After(now)) {
			r.Notified.Joined = cmp.Or(r.Notified.Joined, now)
		}
		findings, r.Topics = append(findings, p.finding(earlier)), addNames(r.Topics, p.Topics...)
	}
	r.reviewShared(findings, r.Owner, now, gather, func(f Finding) Ending { return r.endingOfProblem(f, cases, now) })
	r.Notified.Problems = slices.DeleteFunc(r.Notified.Problems, func(p problem) bool {
		return !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.recent(now) && f.faults()[0] == p.Faults[0] })
	})
}

// addNames adds names to a sorted list, up to maxListed.
func addNames(list []string, names ...string) []string {
	for _, name := range names {
		at, known := slices.BinarySearch(list, name)
		if !known && name != "" && len(list) < maxListed {
			list = slices.Insert(list, at, name)
		}
	}
	return list
}

// addCurrent records the current findings. It reports whether one began so long after the others that it may have
// another cause. If the group is acknowledged or muted, as quieted says, that goes for any fault on a further topic.
func (p *problem) addCurrent(quieted bool) (late bool) {
	latest := p.Latest
	for _, f := range p.current {
		_, known := slices.BinarySearch(p.Topics, f.member.Topic)
		inDoubt := f.Kind.needsSameTime() || quieted && !known && !f.Kind.followsFromOthers()
		late = late || inDoubt && !latest.IsZero() && f.Since.Sub(latest) > renotifyAfter
		p.Topics, p.Latest = addNames(p.Topics, f.member.Topic), tally.Later(p.Latest, tally.Later(f.Since, f.Overdue))
	}
	return late
}

// finding sums up the current findings, with the most severe as its example. earlier is the previous result, or zero.
func (p *problem) finding(earlier Finding) Finding {
	const named = 3
	example := slices.MaxFunc(p.current, func(a, b memberFinding) int { return a.Severity.Rank() - b.Severity.Rank() })
	sum := Finding{
		Kind: p.Faults[0].Kind, Code: p.Faults[0].Code, Field: p.Faults[0].Field, Severity: example.Severity, Topics: max(len(p.Topics), 1),
		Since: cmp.Or(earlier.Since, example.Since), Channels: example.Channels, Action: example.familyAction(),
		Summary: "on " + example.member.Topic + ", " + example.Summary,
	}
	for _, other := range p.Faults[1:] {
		sum.OtherCauses = append(sum.OtherCauses, Blocker{other.Code, other.Field})
	}
	for _, f := range p.current {
		sum.Records += f.Records
		sum.Producers = addNames(addNames(sum.Producers, f.Producer), f.Producers...)
		sum.Events, sum.Consumers = addNames(sum.Events, f.Events...), addNames(sum.Consumers, f.Consumers...)
		if f.Since.Before(sum.Since) {
			sum.Since = f.Since
		}
		if !slices.Equal(f.Channels, sum.Channels) {
			sum.Channels = nil
		}
	}
	sum.Records = max(sum.Records, earlier.Records)
	if len(sum.Producers) > 0 {
		sum.Producer = sum.Producers[0]
	}
	others := slices.DeleteFunc(slices.Clone(p.Topics), func(topic string) bool { return topic == example.member.Topic })
	if len(others) > 0 {
		sum.Summary += fmt.Sprintf("; the same fault has reached %s (%s)", text.Count(int64(len(others)), "more topic"), text.Some(others, named))
	}
	return sum
}

// familyAction returns the finding's command, for all the topics of its family.
func (f memberFinding) familyAction() string {
	glob := policyfile.ShellWord(f.member.Family)
	if f.Kind == Drift || f.Kind == Paused {
		return f.Action // Acting on one topic's drift event acts on the same event of the others.
	}
	at := strings.LastIndex(f.Action+" ", " "+f.member.Topic+" ")
	if at < 0 {
		return f.Action
	}
	return f.Action[:at+1] + glob + f.Action[at+1+len(f.member.Topic):]
}

// endingOfProblem says why a group's finding has cleared, which is why its last topics' findings did.
func (r *Reviewed) endingOfProblem(cleared Finding, cases []*Reviewed, now time.Time) (ending Ending) {
	p := r.problemWith(cleared.faults()[0])
	for _, c := range cases {
		if p == nil || !slices.Contains(p.Topics, c.Topic) {
			continue
		}
		for _, f := range c.Findings {
			switch {
			case !slices.Contains(p.Faults, f.faults()[0]):
			case f.active():
				return Ending{Because: "another incident now pages for it", Continued: true}
			case f.Cleared.Equal(now) && !ending.Unchecked:
				ending = f.Ending
			}
		}
	}
	return ending
}
