package replay

import (
	"context"
	"time"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/deadletter"
)

// mostNotice is how long before their expiry letters are reported, unless that
// is over a quarter of their retention.
const mostNotice = 3 * 24 * time.Hour

// Expiring counts the diverted letters that no replay has dealt with and that
// are near the end of their topic's retention, or past it. first is when Kafka may delete the oldest.
func (o Office) Expiring(ctx context.Context, s dlq.Selection, now time.Time) (count int64, first time.Time, _ error) {
	topics, _, err := o.open(ctx, s)
	for i := 0; i < len(topics) && err == nil; i++ {
		err = o.eachExpiring(ctx, s, topics[i], now, func(expires time.Time) {
			count++
			if count == 1 || expires.Before(first) {
				first = expires
			}
		})
	}
	return count, first, err
}

func (o Office) eachExpiring(ctx context.Context, s dlq.Selection, letters client.TopicReader, now time.Time, each func(expires time.Time)) error {
	if letters.Size() == 0 {
		return nil
	}
	configs, err := client.TopicConfigs(ctx, o.Reader.Client, letters.Name)
	retention := duration(configs["retention.ms"])
	if err != nil || retention == unlimited {
		return err
	}
	s.Until = now.Add(min(mostNotice, retention/4) - retention)
	recent, err := o.Reader.Open(ctx, letters.Name, s.Until)
	if err != nil {
		return err
	}
	for i := range min(len(letters.Spans), len(recent.Spans)) {
		letters.Spans[i].To = recent.Spans[i].From
	}
	// A replay's last commit may not be readable yet. Without markers there has been none.
	_, noMarkers := o.Reader.Open(ctx, deadletter.MarkerTopic, now)
	return o.windows(ctx, letters, windowing{Selection: s, settled: noMarkers == nil}, func(w *window) error {
		for _, l := range w.letters {
			if l.fate == dlq.Waiting && !l.refused {
				each(l.written.Add(retention))
			}
		}
		return nil
	})
}
