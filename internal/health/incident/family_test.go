package incident

import (
	"strings"
	"testing"
	"time"

	"contractgateway/freshness"
	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

func newFamily(t *testing.T) *fleet {
	return &fleet{T: t, now: monday, family: "?", findings: map[string][]Finding{}, cases: map[string]Tracked{}}
}

func wrongType(topic, field string, others ...string) Finding {
	f := Finding{
		Kind: Violations, Severity: Critical, Version: "1", Producer: "shop-" + topic, Code: validate.CodeWrongType, Field: field,
		Summary: "bad " + field, Action: "gateway dlq replay " + topic, Records: 2,
	}
	for _, other := range others {
		f.OtherCauses = append(f.OtherCauses, Blocker{validate.CodeWrongType, other})
	}
	return f
}

func TestOneBugOnAFamilyIsOnePageAndOneResolve(t *testing.T) {
	f := newFamily(t)
	f.set("a", wrongType("a", "total", "tax"))
	f.wantWithinAnHour("opened critical ?[a]")
	f.groups[0].Acknowledge("ada", f.now)
	f.set("b", wrongType("b", "tax", "total"))
	f.wantWithinAnHour()
	drift, rejected := Finding{Kind: Drift, Severity: Critical, Field: "tax", Drift: 7}, Finding{Kind: AllRejected, Severity: Critical}
	f.set("c", wrongType("c", "total"), drift, rejected)
	f.set("a")
	f.wantWithinAnHour()
	got := f.groups[0].Findings[0]
	if got.Action != "gateway dlq replay '?'" || got.Summary != "on c, bad total; the same fault has reached 2 more topics (a, b)" || f.cases["c"].PagedWith != f.groups[0].ID {
		t.Errorf("the group's finding is %+v", got)
	}
	f.set("bc")
	f.wantWithinAnHour("resolved critical ?[a b c]")
}

func TestTwoBugsOnAFamilyAreTwoPages(t *testing.T) {
	f := newFamily(t)
	f.set("a", wrongType("a", "total"))
	f.set("b", wrongType("b", "email"))
	f.wantWithinAnHour("opened critical ?[a]", "opened critical ?[b]")
	second := wrongType("a", "email")
	second.Producer = "billing"
	f.set("a", wrongType("a", "total"), second)
	f.set("c", wrongType("c", "email"))
	f.wantWithinAnHour()
	f.set("a", second)
	f.wantWithinAnHour("resolved critical ?[a]")
	f.set("abc", second, Finding{Kind: NullBreach, Severity: Critical, Field: "phone"})
	f.wantWithinAnHour("updated critical ?[a b c]")
}

func TestATenantThatFallsSilentMuchLaterIsTold(t *testing.T) {
	f := newFamily(t)
	stop := func(topic string) {
		f.set(topic, Finding{Kind: Silence, Severity: Critical, Producer: "shop-" + topic, Since: f.now, Overdue: f.now.Add(tick)})
	}
	stop("a")
	f.pass(20 * tick)
	stop("b")
	f.wantWithinAnHour("opened critical ?[a]")
	f.wantWithinAnHour()
	stop("c")
	f.wantWithinAnHour("updated critical ?[a b c]")
}

func TestATopicThatJoinsOrLeavesItsFamilyKeepsItsPagesInOrder(t *testing.T) {
	f := newFamily(t)
	f.set("a", wrongType("a", "total"))
	f.wantWithinAnHour("opened critical ?[a]")
	f.family = ""
	f.wantWithinAnHour("continued", "opened critical a[]")
	f.family = "?"
	f.wantWithinAnHour()
	f.set("a")
	f.wantWithinAnHour("resolved critical a[]")
}

func TestATenantsTopicStopsPagingWhenItIsDeletedOrAbandoned(t *testing.T) {
	for because, leave := range map[string]func(*timeline){
		"has been deleted": func(l *timeline) { l.evaluator.NoteExistence(EndOffsets{Partitions: 1, Missing: true}, l.now) },
		"over 35 days":     func(l *timeline) { l.now = l.now.Add(35 * day) },
	} {
		l := newTimeline(t, "freshness: {every: 1h}")
		l.rules.Family = "orders*"
		l.pass(tick, good("web", 1))
		l.pass(2 * time.Hour)
		l.want("Mon 01:32 opened payments critical silence")
		leave(l)
		l.pass(2 * time.Hour)
		if i := l.want("Mon 02:02 resolved payments critical silence"); !strings.Contains(i.Findings[0].Because, because) {
			t.Errorf("the silence ended as %+v, want %q", i.Findings[0].Ending, because)
		}
		l.evaluator.NoteExistence(EndOffsets{Partitions: 1}, l.now)
		l.pass(tick, good("web", 1))
		l.pass(2 * time.Hour)
		l.want("Mon 05:33 opened payments critical silence")
	}
}

func TestAFamilyWarnsUntilOneOfItsTopicsIsSeen(t *testing.T) {
	l := newTimeline(t, "freshness: {every: 1h}")
	l.evaluator.Topic, l.rules.Family = "orders.*", "orders.*"
	l.pass(2 * time.Hour)
	if i := l.want("Mon 01:31 opened payments warning never_seen"); i.Findings[0].Action != "gateway status 'orders.*'" {
		t.Errorf("the next step is %q", i.Findings[0].Action)
	}
	l.pass(tick, bad("web", 1))
	l.pass(2 * time.Hour)
	if l.want("Mon 02:01 resolved payments warning never_seen").Unchecked() {
		t.Error("the first record did not count as a recovery")
	}
}

func TestRecordsCountedBeforeANewTenantsFirstReadingAreNoBypass(t *testing.T) {
	l := newTimeline(t, "")
	l.pass(tick, good("web", 2))
	for _, end := range []EndOffsets{{}, {Partitions: 1}, {Offset: 2, Partitions: 1}, {Offset: 2, Partitions: 1}} {
		l.now = l.now.Add(2 * time.Second)
		l.evaluator.CompareOffsets(end, freshness.Span{From: l.now.Add(-2 * time.Second), To: l.now}, true)
	}
	l.pass(2 * tick)
	l.want()
}

func TestAMutedFamilyStillPagesForANewFault(t *testing.T) {
	f := newFamily(t)
	f.set("a", bypass)
	f.wantWithinAnHour("opened warning ?[a]")
	f.groups[0].Mute(f.now.AddDate(0, 0, 30), "ada", f.now)
	f.set("a", bypass, wrongType("a", "total"))
	f.set("bc", wrongType("b", "total"))
	f.wantWithinAnHour("updated critical ?[a b c]")
	if !f.groups[0].MutedUntil.IsZero() {
		t.Error("the mute of one topic's bypass holds back the page about bad records on three topics")
	}
}

func TestAFaultThatSpreadsLongAfterItWasAcknowledgedOrMutedIsTold(t *testing.T) {
	for _, quiet := range []func(*Tracked, time.Time){
		func(group *Tracked, now time.Time) { group.Acknowledge("ada", now) },
		func(group *Tracked, now time.Time) { group.Mute(now.AddDate(0, 0, 30), "ada", now) },
	} {
		f := newFamily(t)
		begin := func(topics string) {
			finding := wrongType("a", "total")
			finding.Since = f.now
			f.set(topics, finding)
		}
		begin("a")
		f.wantWithinAnHour("opened critical ?[a]")
		f.wantWithinAnHour()
		begin("b")
		f.pass(tick)
		quiet(&f.groups[0], f.now)
		begin("c")
		f.pass(2 * time.Hour)
		begin("a")
		f.pass(2 * time.Hour)
		f.wantWithinAnHour()
		begin("de")
		f.wantWithinAnHour("updated critical ?[a b c d e]")
		if !f.groups[0].MutedUntil.IsZero() {
			t.Error("the mute holds back the update")
		}
	}
}

func TestAFamilysReplayCommandTakesTheRecordsThatItsPageIsAbout(t *testing.T) {
	rejected := bad("web", 1)
	rejected.Diverted, rejected.Rejected = 0, 1
	for _, c := range []struct {
		policy string
		entry  tally.Entry
		want   string
	}{
		{"", bad("web", 1), "gateway dlq replay 'orders*'"},
		{"", rejected, "gateway dlq replay 'orders*' --include-rejected"},
		{"policy: {on_violation: reject}", rejected, "gateway dlq list 'orders*'"},
	} {
		l := newTimeline(t, c.policy)
		l.rules.Family, l.open.Topic = "orders*", "orders"
		l.pass(tick, c.entry)
		got := Group([]*Reviewed{{Tracked: l.open, Rules: l.rules}}, nil, l.now, 0)[0].Findings[0].Action
		if got != c.want {
			t.Errorf("the next step is %q, want %q", got, c.want)
		}
	}
}
