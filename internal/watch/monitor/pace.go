package monitor

import (
	"context"
	"time"

	"contractgateway/internal/catalog"
)

// The pace is slowest, and perTopic more for each governed topic, up to
// slowestOfAll. Short windows speed it up as far as fastest.
const (
	fastest      = 250 * time.Millisecond
	slowest      = 2 * time.Second
	perTopic     = 10 * time.Millisecond
	slowestOfAll = 15 * time.Second
)

// paceOf is the time between flushes, and between passes. It depends on the
// rules alone, so all replicas flush at the same moments.
func paceOf(rules *catalog.Snapshot) time.Duration {
	governed := rules.Governed()
	pace := min(slowest+time.Duration(len(governed))*perTopic, slowestOfAll).Truncate(time.Second)
	for _, topic := range governed {
		pace = min(pace, topic.Policy.NullWindow/10)
		if f := topic.Versions[len(topic.Versions)-1].Contract.Freshness; f != nil && f.Every > 0 {
			pace = min(pace, (f.Every+f.Grace)/10)
		}
	}
	return max(pace, fastest).Truncate(10 * time.Millisecond)
}

// await waits until the clock is some part of the way from one multiple of the
// pace to the next. It reports whether that came before the context ended.
func await(ctx context.Context, rules *catalog.Catalog, part float64) bool {
	for {
		pace := paceOf(rules.Snapshot())
		offset := time.Duration(part * float64(pace))
		now := time.Now()
		wait := now.Add(-offset).Truncate(pace).Add(pace + offset).Sub(now)
		select {
		case <-ctx.Done():
			return false
		case <-time.After(min(wait, slowest)): // New rules may have set a faster pace.
		}
		if wait <= slowest {
			return true
		}
	}
}
