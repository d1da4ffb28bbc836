package replay

import (
	"context"
	"strconv"
	"time"

	"contractgateway/internal/kafka/deadletter"
)

// mostNotice is how long before their expiry letters are reported, unless that
// is over a quarter of their retention.
const mostNotice = 3 * 24 * time.Hour

// Expiring counts the diverted letters that no replay has dealt with and that
// are near the end of their topic's retention, or past it. first is when Kafka may delete the oldest.
func (o Office) Expiring(ctx context.Context, from, topic string, now time.Time) (count int64, first time.Time, err error) {
	s := Selection{From: from, Filter: deadletter.Filter{Topic: topic}}
	letters, err := o.open(ctx, s)
	if err != nil || letters.Size() == 0 {
		return 0, first, err
	}
	setting, err := letters.Config(ctx, "retention.ms")
	// What does not fit 42 bits is over 130 years, and -1 is for ever.
	millis, unlimited := strconv.ParseUint(setting, 10, 42)
	if err != nil || unlimited != nil {
		return 0, first, err
	}
	retention := time.Duration(millis) * time.Millisecond
	s.Until = now.Add(min(mostNotice, retention/4) - retention)
	recent, err := o.Reader.Open(ctx, from, s.Until)
	if err != nil {
		return 0, first, err
	}
	for i := range min(len(letters.Spans), len(recent.Spans)) {
		letters.Spans[i].To = recent.Spans[i].From
	}
	// A replay's last commit may not be readable yet. Without markers there has been none.
	_, noMarkers := o.Reader.Open(ctx, deadletter.MarkerTopic, now)
	written := map[deadletter.ID]time.Time{}
	err = o.windows(ctx, s, letters, noMarkers == nil, func(l *deadletter.Letter) { written[l.ID] = l.Written }, func(w *window) error {
		for id, fate := range w.fates {
			if fate != Waiting || w.refused[id] {
				continue
			}
			if count++; count == 1 || written[id].Add(retention).Before(first) {
				first = written[id].Add(retention)
			}
		}
		clear(written)
		return nil
	})
	return count, first, err
}
