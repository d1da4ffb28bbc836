package incident

import (
	"fmt"
	"testing"
	"time"

	"contractgateway/internal/health/tally"
)

func onVersion2(producer string) tally.Entry {
	e := good(producer, 1)
	e.Version = "2"
	return e
}

func newSunsetTimeline(t *testing.T) *timeline {
	l := newTimeline(t, "")
	l.setContracts("version: 1\nowner: legacy\nsunset: 2026-03-17", "version: 2\nowner: payments")
	return l
}

// jump skips to a later time, and then lets three minutes go by.
func (l *timeline) jump(d time.Duration, entries ...tally.Entry) {
	l.now = l.now.Add(d - 3*tick)
	l.pass(3*tick, entries...)
}

const day = 24 * time.Hour

func TestASunsetWarnsUntilNoProducerSendsTheVersion(t *testing.T) {
	l := newSunsetTimeline(t)
	old := []tally.Entry{good("batch", 1), good("web", 5), onVersion2("app")}
	l.jump(time.Hour, old...)
	l.want()
	l.jump(day, old...)
	i := l.want("Tue 00:59 opened legacy warning sunset_in_14d")
	l.wantSummary(i.Findings[0], "version 1 will be retired at 2026-03-17T00:00:00Z, but is still sent by web, batch")
	l.jump(7*day, old...)
	l.want("Tue 00:59 updated legacy warning sunset_in_14d+sunset_in_7d")
	l.jump(time.Hour, onVersion2("web"))
	l.want()
	l.jump(time.Hour, onVersion2("batch"))
	i = l.want("Tue 02:58 resolved legacy warning sunset_in_14d+sunset_in_7d")
	if i.Unchecked() || i.Findings[1].Because != "no producer sends the version any more" {
		t.Errorf("the warning ended as %+v", i.Findings[1].Ending)
	}
}

func TestADailyJobOnTheOldVersionDoesNotWarnEachDay(t *testing.T) {
	l := newSunsetTimeline(t)
	for range 6 {
		l.jump(23*time.Hour, good("web", 1), onVersion2("web"))
		l.jump(time.Hour, onVersion2("web"))
	}
	if len(l.notices) != 1 {
		t.Errorf("the notices are %+v, want one", l.notices)
	}
}

func TestAnIdleProducerStopsSendingAndSendersAreBounded(t *testing.T) {
	l := newSunsetTimeline(t)
	l.pass(tick, good("weekly", 1))
	for n := range 3 * maxProducers {
		l.pass(tick, onVersion2(fmt.Sprint("pod-", n)))
	}
	l.jump(7 * day)
	if len(l.evaluator.Senders) != maxProducers+1 || len(l.evaluator.StillSending("1")) != 1 {
		t.Errorf("the senders are %+v", l.evaluator.Senders)
	}
	l.jump(day)
	if got := l.evaluator.StillSending("1"); got != nil || !l.open.Opened.IsZero() {
		t.Errorf("after eight idle days, %v still send, and the incident is %+v", got, l.open)
	}
}
