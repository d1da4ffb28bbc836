package incident

import (
	"testing"
	"time"
)

func TestFindingsShareAPageAndANewKindNotifiesAgain(t *testing.T) {
	l := newTimeline(t, "freshness: {max_age: 15m}")
	l.pass(tick, bad("web", 1))
	l.pass(5*tick, nulls("web", 50, 100))
	l.want("Mon 00:02 opened payments critical violations+null_breach")

	if first, again := l.open.Acknowledge("ana", l.now), l.open.Acknowledge("bo", l.now); first.News != Acknowledged || len(again.Steps) > 0 {
		t.Errorf("acknowledging gave %+v, then %+v", first, again)
	}
	l.pass(5*tick, nulls("web", 50, 100), bad("app", 1))
	if l.want(); l.open.AcknowledgedBy != "ana" {
		t.Errorf("another producer's violations undid the acknowledgement: %+v", l.open)
	}

	stale := nulls("web", 50, 100)
	stale.Stale = 1
	l.pass(5*tick, stale)
	if i := l.want("Mon 00:13 updated payments critical violations+null_breach+violations+stale"); !i.Acknowledged.IsZero() {
		t.Error("news counts as acknowledged")
	}
}

func TestTheVersionsOwnerIsPagedAndANewOwnerToo(t *testing.T) {
	l := newTimeline(t, "")
	l.agree("version: 1\nowner: legacy", "version: 2\nowner: payments")
	l.pass(5*tick, bad("web", 1))
	l.agree("version: 1\nowner: finance", "version: 2\nowner: payments")
	l.pass(5*tick, bad("web", 1))
	l.want("Mon 00:02 opened legacy critical violations", "Mon 00:07 updated finance critical violations")
}

func TestAFindingThatComesAndGoesKeepsTheIncidentSmall(t *testing.T) {
	var c Case
	lasting, flapping := Finding{Kind: Silence, Severity: Critical}, Finding{Kind: Stale, Severity: Warning}
	news := 0
	for i := range 1000 {
		if c.Review([]Finding{lasting, flapping}[:2-i%2], Terms{}.Owner, monday.Add(time.Duration(i)*tick), 0).News == Updated {
			news++
		}
	}
	if len(c.Findings) != 1+maxCleared || !c.Findings[0].holds() || news > 0 {
		t.Errorf("%d findings and %d updates", len(c.Findings), news)
	}
}
