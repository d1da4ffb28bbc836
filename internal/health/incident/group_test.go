package incident

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"contractgateway/internal/config"
)

// fleet reviews many topics of one owner, a minute at a time.
type fleet struct {
	*testing.T
	now      time.Time
	findings map[string][]Finding
	cases    map[string]Tracked
	groups   []Tracked
	ids      int64
	// family is the glob that covers all the topics, or empty.
	family string
	news   []string
}

var (
	silence = Finding{Kind: Silence, Severity: Critical}
	bypass  = Finding{Kind: Bypass, Severity: Warning}
)

// newFleet returns four topics with the same findings, after their shared page has been sent.
func newFleet(t *testing.T, findings ...Finding) *fleet {
	f := &fleet{T: t, now: monday, findings: map[string][]Finding{}, cases: map[string]Tracked{}}
	f.set("abcd", findings...)
	f.pass(tick)
	if len(f.news) != 1 || len(f.groups) != 1 {
		t.Fatalf("four topics with one fault gave %q", f.news)
	}
	f.news = nil
	return f
}

// set sets the findings of some topics. Each letter of topics names one topic.
func (f *fleet) set(topics string, findings ...Finding) {
	for _, topic := range topics {
		f.findings[string(topic)] = findings
	}
}

func (f *fleet) pass(d time.Duration) {
	for range d / tick {
		f.now = f.now.Add(tick)
		var cases []*Reviewed
		for _, topic := range slices.Sorted(maps.Keys(f.findings)) {
			if c, open := f.cases[topic]; open || len(f.findings[topic]) > 0 {
				c.Topic = topic
				rules := TopicRules{Policy: config.Effective{Owner: "payments"}, Family: f.family}
				change := c.Review(f.findings[topic], rules, nil, f.now, 0)
				cases = append(cases, &Reviewed{c, rules, change})
			}
		}
		groups := Group(cases, f.groups, f.now, 0)
		for _, group := range groups {
			if group.ID == 0 {
				f.ids++
				group.ID = f.ids
			}
		}
		Link(cases, groups, f.now)
		f.groups, f.cases = nil, map[string]Tracked{}
		for _, c := range slices.Concat(groups, cases) {
			f.keep(c)
		}
	}
}

func (f *fleet) keep(c *Reviewed) {
	if news := c.Change.Notify; news == Resolved && c.Continued() {
		f.news = append(f.news, "continued")
	} else if news != "" {
		f.news = append(f.news, fmt.Sprint(news, " ", c.Severity, " ", c.Topic, c.Topics))
	}
	roundTrip(f.T, &c.Tracked)
	switch {
	case !c.Resolved.IsZero():
	case c.IsGroup():
		f.groups = append(f.groups, c.Tracked)
	default:
		f.cases[c.Topic] = c.Tracked
	}
}

func (f *fleet) wantWithinAnHour(news ...string) {
	f.Helper()
	f.pass(time.Hour)
	if !slices.Equal(f.news, news) {
		f.Fatalf("the news is %q, want %q", f.news, news)
	}
	f.news = nil
}

func TestAGroupIsAsSevereAsItsWorstTopic(t *testing.T) {
	f := newFleet(t, silence, bypass)
	f.set("a", bypass)
	f.wantWithinAnHour()
	f.set("bcd", bypass)
	f.wantWithinAnHour("eased warning several topics[a b c d]")
	f.set("abcd")
	f.wantWithinAnHour("resolved critical several topics[a b c d]")
}

func TestTopicsThatJoinAMutedGroupAreToldOnce(t *testing.T) {
	f := newFleet(t, silence)
	f.groups[0].Acknowledge("ada", f.now)
	f.groups[0].Mute(f.now.AddDate(0, 0, 30), "ada", f.now)
	f.wantWithinAnHour()
	f.set("e", silence)
	f.pass(tick)
	f.set("f", silence)
	f.wantWithinAnHour("updated critical several topics[a b c d e f]")
	if group := f.groups[0]; !group.MutedUntil.IsZero() || !group.Acknowledged.IsZero() {
		t.Errorf("the page is held back by what was said of other topics: %+v", group)
	}
}

func TestAGroupGivesEachWarningOfTheDate(t *testing.T) {
	f := newFleet(t, bypass, Finding{Kind: EnforcedIn14Days, Severity: Warning})
	for _, kind := range []Kind{EnforcedIn7Days, EnforcedIn1Day} {
		f.set("abcd", bypass, Finding{Kind: kind, Severity: Warning})
		f.wantWithinAnHour("updated warning several topics[a b c d]")
	}
}

func TestAGroupWhoseFaultGetsWorseHasNotRecovered(t *testing.T) {
	f := newFleet(t, bypass)
	f.set("a", bypass, Finding{Kind: Stale, Severity: Critical})
	f.wantWithinAnHour("opened critical a[]")
	f.set("bcde", bypass, silence)
	f.wantWithinAnHour("continued", "opened critical several topics[b c d e]")
}
