package incident

import (
	"slices"
	"testing"
	"time"

	"contractgateway/internal/config"
)

func TestFindingsShareAPageAndANewKindNotifiesAgain(t *testing.T) {
	l := newTimeline(t, "freshness: {max_age: 15m}")
	l.pass(tick, bad("web", 1))
	l.pass(5*tick, nulls("web", 50, 100))
	l.want("Mon 00:02 opened payments critical violations+null_breach")

	if first, again := l.open.Acknowledge("ana", l.now), l.open.Acknowledge("bo", l.now); first.Notify != Acknowledged || len(again.Steps) > 0 {
		t.Errorf("acknowledging gave %+v, then %+v", first, again)
	}
	l.pass(2*tick, nulls("web", 50, 100), bad("app", 1))
	l.want("Mon 00:08 updated payments critical violations+null_breach+violations")
	l.pass(3*tick, nulls("web", 50, 100), bad("another-instance", 1))
	l.want() // Nobody has acknowledged the incident since the last notice.
	l.open.Acknowledge("ana", l.now)

	stale := nulls("web", 50, 100)
	stale.Stale = 1
	l.pass(5*tick, stale)
	if i := l.want("Mon 00:13 updated payments critical violations+null_breach+violations+stale"); !i.Acknowledged.IsZero() {
		t.Error("news counts as acknowledged")
	}
}

func TestTheVersionsOwnerIsPagedAndANewOwnerToo(t *testing.T) {
	l := newTimeline(t, "")
	l.setContracts("version: 1\nowner: legacy", "version: 2\nowner: payments")
	l.pass(5*tick, bad("web", 1))
	l.setContracts("version: 1\nowner: finance", "version: 2\nowner: payments")
	l.pass(5*tick, bad("web", 1))
	l.want("Mon 00:02 opened legacy critical violations", "Mon 00:07 updated finance critical violations")
}

func TestAFindingThatComesAndGoesKeepsTheIncidentSmall(t *testing.T) {
	var c Tracked
	steady, flapping := Finding{Kind: Silence, Severity: Critical}, Finding{Kind: Stale, Severity: Warning}
	news := 0
	for i := range 1000 {
		if c.Review([]Finding{steady, flapping}[:2-i%2], TopicRules{}, nil, monday.Add(time.Duration(i)*tick), 0).Notify == Updated {
			news++
		}
	}
	if len(c.Findings) != 1+maxCleared || !c.Findings[0].active() || news > 0 {
		t.Errorf("%d findings and %d updates", len(c.Findings), news)
	}
}

// lasting keeps an incident open, as a declared producer that never starts does.
var lasting = Finding{Kind: NeverSeen, Severity: Warning}

// review keeps findings active for the time d, and counts the notices that report an active silence.
func review(c *Tracked, now *time.Time, d time.Duration, findings ...Finding) (silences int) {
	for range d / tick {
		*now = now.Add(tick)
		if c.Review(findings, TopicRules{Policy: config.Effective{Owner: "payments"}}, nil, *now, tick).Notify != "" &&
			slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Kind == Silence && f.active() }) {
			silences++
		}
	}
	return silences
}

func TestALastingWarningDoesNotHideAFaultThatReturns(t *testing.T) {
	silence := Finding{Kind: Silence, Severity: Critical}
	for name, test := range map[string]struct {
		first, pause time.Duration
		want         int
	}{
		"soon":                        {5 * tick, 3 * tick, 0},
		"after the incident eased":    {5 * tick, 30 * tick, 1},
		"the next day":                {5 * tick, 24 * time.Hour, 1},
		"having left before its page": {tick, 5 * tick, 1},
	} {
		c, now := &Tracked{}, monday
		review(c, &now, 5*tick, lasting)
		review(c, &now, test.first, lasting, silence)
		review(c, &now, test.pause, lasting)
		if got := review(c, &now, 3*time.Hour, lasting, silence); got != test.want {
			t.Errorf("a silence that returns %s makes %d notices, want %d", name, got, test.want)
		}
	}
}

func TestAnIncidentEasesOnceWhenOnlyAWarningRemains(t *testing.T) {
	c, now := &Tracked{}, monday
	review(c, &now, 5*tick, lasting, Finding{Kind: Silence, Severity: Critical})
	var news []Event
	for range 100 {
		now = now.Add(tick)
		if event := c.Review([]Finding{lasting}, TopicRules{Policy: config.Effective{Owner: "payments"}}, nil, now, tick).Notify; event != "" {
			news = append(news, event)
		}
	}
	if !slices.Equal(news, []Event{Eased}) || !c.Resolved.IsZero() {
		t.Errorf("the news is %v, and the incident %+v", news, c.Incident)
	}
}
