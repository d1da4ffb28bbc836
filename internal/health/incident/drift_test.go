package incident

import (
	"testing"
	"time"

	"contractgateway/internal/config"
)

func TestLaterDriftPagesOnlyIfItIsAnotherCause(t *testing.T) {
	for name, test := range map[string]struct {
		later Finding
		want  Event
	}{
		"in the field that was paged": {Finding{Kind: Drift, Field: "total"}, ""},
		"in another field":            {Finding{Kind: Drift, Field: "placed_at"}, Updated},
		"that pauses the producer":    {Finding{Kind: Paused, Field: "total"}, Updated},
	} {
		c, now := Tracked{}, time.Now()
		owner := TopicRules{Policy: config.Effective{Owner: "payments"}}
		violations := Finding{Kind: Violations, Field: "total", Severity: Critical}
		test.later.Drift, test.later.Severity = 1, Critical
		first := c.Review([]Finding{violations}, owner, nil, now, 0)
		second := c.Review([]Finding{violations, test.later}, owner, nil, now.Add(time.Minute), 0)
		if first.Notify != Opened || second.Notify != test.want {
			t.Errorf("drift %s: news %q, then %q", name, first.Notify, second.Notify)
		}
	}
}
