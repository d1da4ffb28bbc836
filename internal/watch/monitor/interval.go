package monitor

import (
	"context"
	"time"

	"contractgateway/internal/base/wait"
)

// The interval is baseInterval plus perTopic for each topic that has a contract, up to maxInterval.
const (
	baseInterval = 2 * time.Second
	perTopic     = 10 * time.Millisecond
	maxInterval  = 15 * time.Second
)

// interval is the time between flushes, and between passes. It depends only on the number of topics with
// a contract. So all replicas flush at the same moments, and no contract's settings affect another topic.
func (o Options) interval() time.Duration {
	if o.Interval > 0 {
		return o.Interval
	}
	return min(baseInterval+time.Duration(len(o.Catalog.Snapshot().WithContracts()))*perTopic, maxInterval).Truncate(time.Second)
}

// await waits until the clock next reaches a multiple of the interval plus the given
// fraction of an interval. It returns false if the context ends first.
func (o Options) await(ctx context.Context, fraction float64) bool {
	for {
		interval := o.interval()
		offset := time.Duration(fraction * float64(interval))
		now := time.Now()
		remaining := now.Add(-offset).Truncate(interval).Add(interval + offset).Sub(now)
		// Wake up at least once in each baseInterval, because the interval shrinks when contracts are retired.
		if !wait.For(ctx, min(remaining, baseInterval)) {
			return false
		}
		if remaining <= baseInterval {
			return true
		}
	}
}
