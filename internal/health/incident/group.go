package incident

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"contractgateway/internal/base/text"
	"contractgateway/internal/config"
	"contractgateway/validate"
)

const (
	// minGrouped is how many of an owner's topics must have the same problem before they share their pages.
	minGrouped = 4
	// maxListed limits the topics that a group lists.
	maxListed = 1000
	// joinGather is how long a group that has paged collects newly joined topics before it sends another notice.
	joinGather = 5 * time.Minute
	// SeveralTopics is the Topic of a group, unless the group is a family's, whose Topic is the glob.
	SeveralTopics = "several topics"
)

// Reviewed is an incident together with the rules that Review was given, and the Change that it returned.
type Reviewed struct {
	Tracked
	Rules  TopicRules
	Change Change
}

// IsGroup reports whether the incident is a group, which pages on behalf of the incidents of several topics.
func (i Incident) IsGroup() bool {
	return i.Topic == SeveralTopics || i.Family != "" && i.Topic == i.Family
}

// cause returns a key that is equal for the incidents of one owner whose findings differ only in their topic. It
// returns "" for an incident that must be paged on its own.
func (c *Tracked) cause() string {
	var parts []string
	for _, f := range c.Findings {
		switch {
		case !f.active():
		case len(f.Channels) > 0:
			return ""
		case f.Kind == EnforcedIn14Days, f.Kind == EnforcedIn7Days, f.Kind == EnforcedIn1Day:
			parts = append(parts, "date")
		case f.Kind.IsSunset():
			parts = append(parts, "sunset")
		case f.Code == validate.CodeNoContract:
			parts = append(parts, string(f.Code))
		default:
			parts = append(parts, fmt.Sprintf("%q", []string{string(f.Kind), string(f.Code), f.Producer, f.Field}))
		}
	}
	if parts == nil {
		return ""
	}
	slices.Sort(parts)
	// A topic name cannot contain parentheses, so the registry can store a group under this key in place of a topic.
	return fmt.Sprintf("(%.12x)", sha256.Sum256(fmt.Appendf(nil, "%q %s %q", c.Owner, c.Severity, slices.Compact(parts))))
}

// Group replaces the notices of incidents that have the same cause and owner with the notice of one group. Pass every
// open incident of a topic, just reviewed, and the open groups. It returns all groups, old and new. Call Link once the
// new groups have IDs. gather is as in Review.
func Group(cases []*Reviewed, open []Tracked, now time.Time, gather time.Duration) []*Reviewed {
	var members, others, ofFamilies []*Reviewed
	var ofOthers []Tracked
	for _, c := range cases {
		if c.followsFamily() {
			members = append(members, c)
		} else {
			others = append(others, c)
		}
	}
	for _, group := range open {
		if group.Family != "" {
			ofFamilies = append(ofFamilies, &Reviewed{Tracked: group})
		} else {
			ofOthers = append(ofOthers, group)
		}
	}
	ofFamilies = joinFamilyGroups(members, ofFamilies, now)
	for _, group := range ofFamilies {
		group.reviewFamilyGroup(cases, now, gather)
	}
	return append(groupAlike(others, ofOthers, now), ofFamilies...)
}

// groupAlike groups the incidents of topics that have no family. They must be many, and have the very same findings.
func groupAlike(cases []*Reviewed, open []Tracked, now time.Time) (groups []*Reviewed) {
	byCause, causes, alike := map[string]*Reviewed{}, make([]string, len(cases)), map[string]int{}
	for _, group := range open {
		byCause[group.Notified.Cause] = &Reviewed{Tracked: group}
		groups = append(groups, byCause[group.Notified.Cause])
	}
	for i, c := range cases {
		causes[i] = c.cause()
		alike[causes[i]]++
	}
	members, left := map[string][]*Reviewed{}, map[string]bool{}
	for i, c := range cases {
		earlier := c.Notified.Cause
		cause, unpaged := causes[i], c.Change.Notify == Opened || c.Change.Notify == Updated && c.PagedWith != 0
		switch {
		case unpaged && cause != "" && !c.MutedUntil.After(now) && (byCause[cause] != nil || alike[cause] >= minGrouped):
			if byCause[cause] == nil {
				byCause[cause] = &Reviewed{Tracked: Tracked{Incident{Topic: SeveralTopics}, Notified{Cause: cause}}}
				groups = append(groups, byCause[cause])
			}
			c.Notified.Cause = cause
			if cause != earlier {
				byCause[cause].Notified.Joined = cmp.Or(byCause[cause].Notified.Joined, now)
			}
		case unpaged:
			c.Notified.Cause, c.PagedWith, c.Change.Notify = "", 0, Opened
		}
		left[earlier] = left[earlier] || earlier != c.Notified.Cause
		if c.Notified.Cause != "" {
			c.Change.Notify = ""
			members[c.Notified.Cause] = append(members[c.Notified.Cause], c)
		}
	}
	for _, group := range groups {
		group.reviewGroup(members[group.Notified.Cause], left[group.Notified.Cause], now)
	}
	return groups
}

// reviewGroup reviews a group from its members' findings. left is true if a topic has just left the group while its
// problem continues.
func (r *Reviewed) reviewGroup(members []*Reviewed, left bool, now time.Time) {
	ending := Ending{Because: "each topic's own incident has ended"}
	members = slices.DeleteFunc(members, func(m *Reviewed) bool {
		ending.Unchecked = ending.Unchecked || !m.Resolved.IsZero() && m.Unchecked()
		return !m.Resolved.IsZero()
	})
	if left {
		ending = Ending{Because: "the topics' faults have changed, and are paged anew", Continued: true}
	}
	owner := r.Owner
	var findings []Finding
	if len(members) > 0 {
		r.Topics = nil
		for _, m := range members[:min(len(members), maxListed)] {
			r.Topics = append(r.Topics, m.Topic)
		}
		owner = cmp.Or(owner, members[0].Owner)
		findings = summarize(members, cmp.Or(r.Opened, now), "gateway incidents list --owner "+owner)
	}
	r.reviewShared(findings, owner, now, 0, func(f Finding) Ending {
		if r.Resolved.IsZero() {
			return f.Ending
		}
		return ending
	})
}

// reviewShared reviews a group with the findings that its members share. ending says why one of them has cleared.
func (r *Reviewed) reviewShared(findings []Finding, owner string, now time.Time, gather time.Duration, ending func(Finding) Ending) {
	// A mute or an acknowledgement covered only the topics that the group had at the time, so notify again.
	var unmuted Change
	joined := r.Notified.Joined
	if len(findings) > 0 && !joined.IsZero() && now.Sub(joined) >= joinGather {
		r.Notified.Due, unmuted = now, r.Unmute(Gateway, now)
	}
	r.Change = r.Review(findings, TopicRules{Policy: config.Effective{Owner: owner}}, nil, now, gather)
	if r.Family != "" && r.Change.Notify == Updated {
		// A new fault stays in a family's group and draws the other topics into it, so a mute would hide it on them all.
		unmuted.Steps = append(unmuted.Steps, r.Unmute(Gateway, now).Steps...)
	}
	r.Change.Steps = append(unmuted.Steps, r.Change.Steps...)
	if (r.Change.Notify == Opened || r.Change.Notify == Updated) && !r.MutedUntil.After(now) {
		r.Notified.Joined = time.Time{}
	}
	for i, f := range r.Findings {
		if f.Cleared.Equal(now) {
			r.Findings[i].Ending = ending(f)
		}
	}
	if !r.Resolved.IsZero() {
		r.Change.Steps[len(r.Change.Steps)-1].Detail = r.closing()
	}
}

// summarize returns one finding for each kind that the members have, with the most severe one as its example.
func summarize(members []*Reviewed, since time.Time, action string) (findings []Finding) {
	type sum struct {
		topics       []string
		records      int64
		example      Finding
		exampleTopic string
	}
	sums := map[Kind]*sum{}
	for _, m := range members {
		// A member whose findings have all just cleared may still be waiting to send its notice.
		gathering := !slices.ContainsFunc(m.Findings, Finding.active)
		for _, f := range m.Findings {
			if !f.active() && (!gathering || !f.Cleared.Equal(m.Findings[len(m.Findings)-1].Cleared)) {
				continue
			}
			s := cmp.Or(sums[f.Kind], &sum{})
			if s.topics == nil || !s.example.Severity.AtLeast(f.Severity) {
				s.example, s.exampleTopic = f, m.Topic
			}
			if s.topics == nil || s.topics[len(s.topics)-1] != m.Topic {
				s.topics = append(s.topics, m.Topic)
			}
			s.records, sums[f.Kind] = s.records+f.Records, s
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(sums)) {
		const named = 5
		s := sums[kind]
		findings = append(findings, Finding{
			Kind: kind, Severity: s.example.Severity, Code: s.example.Code, Since: since, Records: s.records, Action: action,
			Summary: fmt.Sprintf("the same fault is on %s (%s); on %s, %s", text.Count(int64(len(s.topics)), "topic"), text.Some(s.topics, named), s.exampleTopic, s.example.Summary),
		})
	}
	return findings
}

// Link sets PagedWith of each grouped incident to the ID of its group.
func Link(cases, groups []*Reviewed, now time.Time) {
	numbers := map[string]int64{}
	for _, group := range groups {
		numbers[group.Notified.Cause] = group.ID
	}
	for _, c := range cases {
		if number := numbers[c.Notified.Cause]; number != 0 && number != c.PagedWith {
			c.PagedWith = number
			c.Change.Steps = append(c.Change.Steps, Step{now, Grouped, Gateway, fmt.Sprint("its pages are those of incident ", number)})
		}
	}
}
