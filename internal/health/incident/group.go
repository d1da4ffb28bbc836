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
	// leastGrouped is how many of an owner's topics must have the same fault to share their pages.
	leastGrouped = 4
	// maxListed bounds the topics that a group names.
	maxListed = 1000
	// joinGather is how long a group gathers the topics that join it after its page, before it tells of them.
	joinGather = 5 * time.Minute
	// SeveralTopics is the Topic of a group.
	SeveralTopics = "several topics"
)

// Reviewed is a case with what a review has left to do.
type Reviewed struct {
	Case
	Change Change
}

// IsGroup reports whether the incident stands for several topics' incidents, which it pages for.
func (i Incident) IsGroup() bool { return i.Topic == SeveralTopics }

// cause is the same for the cases of one owner whose findings differ in nothing but
// their topic. It is empty for a case that must be paged by itself.
func (c *Case) cause() string {
	var parts []string
	for _, f := range c.Findings {
		switch {
		case !f.holds():
		case len(f.Channels) > 0:
			return ""
		case f.Kind == EnforcedIn14Days, f.Kind == EnforcedIn7Days, f.Kind == EnforcedIn1Day:
			parts = append(parts, "date")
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
	// No topic's name has a bracket, so the store can keep a group under this key.
	return fmt.Sprintf("(%.12x)", sha256.Sum256(fmt.Appendf(nil, "%q %s %q", c.Owner, c.Severity, slices.Compact(parts))))
}

// Group takes the news out of the cases that have one cause and one owner, and
// gives it to one case that stands for them. It takes every open case of a topic,
// each just reviewed, and the open groups. It returns the groups, old and new.
// Once those have been numbered, call Link.
func Group(cases []*Reviewed, open []Case, now time.Time) (groups []*Reviewed) {
	byCause, causes, alike := map[string]*Reviewed{}, make([]string, len(cases)), map[string]int{}
	for _, group := range open {
		byCause[group.Told.Cause] = &Reviewed{Case: group}
		groups = append(groups, byCause[group.Told.Cause])
	}
	for i, c := range cases {
		causes[i] = c.cause()
		alike[causes[i]]++
	}
	members, left := map[string][]*Reviewed{}, map[string]bool{}
	for i, c := range cases {
		earlier := c.Told.Cause
		cause, unpaged := causes[i], c.Change.News == Opened || c.Change.News == Updated && c.PagedWith != 0
		switch {
		case unpaged && cause != "" && !c.MutedUntil.After(now) && (byCause[cause] != nil || alike[cause] >= leastGrouped):
			if byCause[cause] == nil {
				byCause[cause] = &Reviewed{Case: Case{Incident{Topic: SeveralTopics}, Told{Cause: cause}}}
				groups = append(groups, byCause[cause])
			}
			c.Told.Cause = cause
			if cause != earlier {
				byCause[cause].Told.Joined = cmp.Or(byCause[cause].Told.Joined, now)
			}
		case unpaged:
			c.Told.Cause, c.PagedWith, c.Change.News = "", 0, Opened
		}
		left[earlier] = left[earlier] || earlier != c.Told.Cause
		if c.Told.Cause != "" {
			c.Change.News = ""
			members[c.Told.Cause] = append(members[c.Told.Cause], c)
		}
	}
	for _, group := range groups {
		group.standFor(members[group.Told.Cause], left[group.Told.Cause], now)
	}
	return groups
}

// standFor reviews a group against its members. left says that a topic whose
// fault goes on has just left it.
func (r *Reviewed) standFor(members []*Reviewed, left bool, now time.Time) {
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
	var unmuted Change
	if len(members) > 0 {
		r.Topics = nil
		for _, m := range members[:min(len(members), maxListed)] {
			r.Topics = append(r.Topics, m.Topic)
		}
		owner = cmp.Or(owner, members[0].Owner)
		findings = sumUp(members, cmp.Or(r.Opened, now), "gateway incidents list --owner "+owner)
		// Whoever muted or acknowledged the group did so for the topics that it had then.
		if joined := r.Told.Joined; !joined.IsZero() && now.Sub(joined) >= joinGather {
			r.Told.Due, unmuted = now, r.Unmute(Gateway, now)
		}
	}
	r.Change = r.Review(findings, Terms{Policy: config.Effective{Owner: owner}}, nil, now, 0)
	r.Change.Steps = append(unmuted.Steps, r.Change.Steps...)
	if (r.Change.News == Opened || r.Change.News == Updated) && !r.MutedUntil.After(now) {
		r.Told.Joined = time.Time{}
	}
	if !r.Resolved.IsZero() {
		for i := range r.Findings {
			if r.Findings[i].Cleared.Equal(now) {
				r.Findings[i].Ending = ending
			}
		}
		r.Change.Steps[len(r.Change.Steps)-1].Detail = r.closing()
	}
}

// sumUp gives one finding for each kind that the members have, with the worst of them as its example.
func sumUp(members []*Reviewed, since time.Time, action string) (findings []Finding) {
	type sum struct {
		topics       []string
		records      int64
		example      Finding
		exampleTopic string
	}
	sums := map[Kind]*sum{}
	for _, m := range members {
		// A member whose findings have just cleared may still be gathering news.
		gathering := !slices.ContainsFunc(m.Findings, Finding.holds)
		for _, f := range m.Findings {
			if !f.holds() && (!gathering || !f.Cleared.Equal(m.Findings[len(m.Findings)-1].Cleared)) {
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

// Link tells each member of a group the group's number.
func Link(cases, groups []*Reviewed, now time.Time) {
	numbers := map[string]int64{}
	for _, group := range groups {
		numbers[group.Told.Cause] = group.ID
	}
	for _, c := range cases {
		if number := numbers[c.Told.Cause]; number != 0 && number != c.PagedWith {
			c.PagedWith = number
			c.Change.Steps = append(c.Change.Steps, Step{now, Grouped, Gateway, fmt.Sprint("its pages are those of incident ", number)})
		}
	}
}
