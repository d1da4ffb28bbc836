package incident

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/freshness"
)

const hourly = "freshness: {every: 1h}\n"

func TestAnHourlyProducerSilentForNinetyMinutesPagesItsOwner(t *testing.T) {
	l := newTimeline(t, hourly+"consumers: [{name: billing, fields: [id]}]")
	for range 3 {
		l.pass(59 * tick)
		l.pass(tick, good("export", 10))
	}
	l.pass(89 * tick)
	if l.evaluator.Flow != FlowFresh {
		t.Errorf("after 89 minutes the flow is %s", l.evaluator.Flow)
	}
	l.pass(10 * time.Hour)
	f := l.want("Mon 04:31 opened payments critical silence").Findings[0]
	l.wantSummary(f, "records have stopped; the contract promises one every 1h")
	if f.Producer != "export" || !f.Since.Equal(monday.Add(3*time.Hour)) || !slices.Equal(f.Consumers, []string{"billing"}) || f.Action != "gateway status orders" {
		t.Errorf("got %+v", f)
	}
	l.pass(tick, good("export", 10))
	l.want("Mon 14:30 resolved payments critical silence")
}

func TestEachDeclaredProducerKeepsTheCadence(t *testing.T) {
	l := newTimeline(t, hourly+"producers: [web, app, till]")
	l.pass(tick, good("app", 1), good("guest", 1))
	l.pass(3*time.Hour, good("web", 1))
	found := l.want("Mon 01:31 opened payments critical never_seen+silence").Findings
	l.wantSummary(found[0], "no record from till has ever been seen; the contract promises one every 1h")
	l.wantSummary(found[1], "records from app have stopped; the contract promises one every 1h")
	if len(found) != 2 || l.evaluator.Flow != FlowFresh {
		t.Errorf("the topic is %s, with %+v", l.evaluator.Flow, found)
	}
	l.setContracts("version: 1\nowner: payments\n" + hourly + "producers: [web, new]")
	l.pass(time.Hour, good("web", 1))
	l.want("Mon 03:02 resolved payments critical never_seen+silence")
}

func TestAWeekdayFeedRestsAtTheWeekend(t *testing.T) {
	l := newTimeline(t, "freshness: {every: 1h, active: {days: mon-fri, hours: 9-17}}")
	l.now = monday.Add(4*24*time.Hour + 17*time.Hour - tick)
	l.pass(tick, good("export", 1))
	l.pass(4 * 24 * time.Hour)
	l.want("Mon 09:31 opened payments critical silence") // The inactive hours do not resolve the incident.
}

func TestAllRejectedIsNotSilence(t *testing.T) {
	l := newTimeline(t, hourly)
	l.pass(tick, good("web", 1))
	l.pass(3*time.Hour, bad("web", 1))
	l.want("Mon 00:03 opened payments critical violations", "Mon 01:32 updated payments critical violations+all_rejected")
}

func TestNeverSeenOnlyWarns(t *testing.T) {
	l := newTimeline(t, hourly)
	l.pass(2 * time.Hour)
	l.want("Mon 01:31 opened payments warning never_seen")
	l.rules.Policy.Mode = contract.ModeOff
	l.pass(5 * time.Hour)
	l.want("Mon 02:01 resolved payments warning never_seen")
	l.rules.Policy.Mode = contract.ModeEnforce
	l.pass(2 * time.Hour)
	l.want("Mon 08:32 opened payments warning never_seen")
}

func TestAPromiseCountsFromWhenItWasMade(t *testing.T) {
	l := newTimeline(t, "")
	l.setContracts("version: 1\nowner: payments\n" + hourly)
	l.rules.LoadedAt = monday.Add(5 * time.Hour) // The counts are five hours behind the rules.
	l.pass(7 * time.Hour)
	l.want("Mon 06:31 opened payments warning never_seen")
}

func TestTimeWithoutAGatewayIsNotSilence(t *testing.T) {
	l := newTimeline(t, hourly)
	l.pass(tick, good("web", 1))
	c := Coverage{Horizon: l.now}
	at := func(hours int) time.Time { return monday.Add(time.Duration(hours) * time.Hour) }
	c.Advance(at(3), []freshness.Span{{From: at(0), To: at(1)}, {From: at(9), To: at(10)}})
	c.Advance(at(7), []freshness.Span{{From: at(6), To: at(8)}, {From: at(6), To: at(7)}})
	l.outages, l.now = c.Outages, at(6)
	if !slices.Equal(c.Outages, []freshness.Span{{From: at(1), To: at(6)}}) {
		t.Fatalf("the outages are %v", c.Outages)
	}
	l.pass(time.Hour)
	l.want("Mon 06:32 opened payments critical silence")
}

func TestLostCountsExcuseOnlyWhatTheyCouldHide(t *testing.T) {
	for name, c := range map[string]struct {
		after time.Duration
		end   EndOffsets
		want  string
	}{
		"the topic grew":      {time.Hour, EndOffsets{Offset: 8, Partitions: 1}, "Mon 02:32 opened payments critical silence"},
		"its end is unknown":  {time.Hour, EndOffsets{}, "Mon 02:32 opened payments critical silence"},
		"it stood still":      {time.Hour, EndOffsets{Offset: 7, Partitions: 1}, "Mon 01:32 opened payments critical silence"},
		"it was silent first": {2 * time.Hour, EndOffsets{Offset: 8, Partitions: 1}, "Mon 01:32 opened payments critical silence"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newTimeline(t, hourly)
			l.pass(tick, good("web", 7))
			l.grow(7)
			l.pass(c.after)
			l.evaluator.NoteLostCounts(freshness.Span{From: l.now.Add(-tick), To: l.now}, c.end)
			l.pass(3 * time.Hour)
			l.want(c.want)
		})
	}
}

// grow reports that the topic reached an offset in the last half minute.
func (l *timeline) grow(offset int64) {
	l.evaluator.CompareOffsets(EndOffsets{Offset: offset, Partitions: 1}, freshness.Span{From: l.now.Add(-tick / 2), To: l.now}, true)
}

func TestATopicThatGrowsUnseenIsBypassedAndNotSilent(t *testing.T) {
	l := newTimeline(t, hourly+"producers: [web]")
	l.grow(0)
	l.pass(tick, good("web", 10))
	l.grow(10)
	for hour := range int64(4) {
		l.pass(time.Hour)
		l.grow(11 + hour)
	}
	l.pass(tick)
	l.want("Mon 01:03 opened payments warning bypass")
	f := l.open.Findings[0]
	l.wantSummary(f, "the topic grows by more records than the gateway passes, so a producer bypasses it and goes unchecked; not heard from: web")
	if f.Records != 4 || l.evaluator.Flow != FlowBypassed {
		t.Errorf("the flow is %s, with %+v", l.evaluator.Flow, f)
	}
	l.pass(2 * time.Hour)
	l.want("Mon 05:32 updated payments critical bypass+silence")
}

func TestGrowthThatIsNoBypass(t *testing.T) {
	l := newTimeline(t, "")
	l.grow(500) // The first reading.
	transactions := good("web", 10)
	transactions.Markers = 2
	l.pass(tick, transactions)
	l.grow(510)
	l.pass(10 * tick)
	l.grow(512) // The transactions commit.
	l.pass(tick)
	l.evaluator.CompareOffsets(EndOffsets{Offset: 520, Partitions: 1}, freshness.Span{From: l.now, To: l.now}, false) // A replica's counts were lost.
	l.grow(0)                                                                                                         // The topic is deleted and created again.
	l.pass(2 * tick)
	l.want()
	l.grow(1) // No transaction is left to explain the growth.
	l.pass(2 * tick)
	l.want("Mon 00:16 opened payments warning bypass")
}

func TestProducersAndStreaksAreBounded(t *testing.T) {
	l := newTimeline(t, hourly+"producers: [web]")
	for i := range 1000 {
		e := bad("client-"+strconv.Itoa(i), 1)
		e.LastSeen = l.now
		l.evaluator.Add(l.rules, e, l.now)
	}
	l.pass(2 * tick)
	var records int64
	for _, f := range l.want("Mon 00:02 opened payments critical violations").Findings {
		records += f.Records
	}
	if producers := l.evaluator.Producers; len(producers) != maxProducers+1 || producers[maxProducers].Name != "web" || len(l.open.Findings) != maxStreaks+1 || records != 1000 {
		t.Errorf("%d producers, and %d findings of %d records", len(producers), len(l.open.Findings), records)
	}
}
