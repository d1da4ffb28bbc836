package replay

import (
	"context"
	"time"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/client"
)

// maxCountScan bounds the offsets that Waiting searches in each dead-letter topic.
const maxCountScan = 100_000

func (l *letterState) state() dlq.State {
	switch {
	case l.action == dlq.Published:
		return dlq.StateReplayed
	case l.action != dlq.Waiting:
		return dlq.StateSkipped
	case l.rejected:
		return dlq.StateRejected
	}
	return dlq.StateWaiting
}

// inState returns the IDs of the selected dead letters that are in the given state.
func (svc Service) inState(ctx context.Context, s dlq.Selection, letters client.TopicReader, state dlq.State) (map[dlq.ID]bool, error) {
	ids := map[dlq.ID]bool{}
	return ids, svc.windows(ctx, letters, windowOptions{Selection: s, includeRejected: true}, func(w *window) error {
		for id, l := range w.letters {
			if l.state() == state {
				ids[id] = true
			}
		}
		return nil
	})
}

// Waiting counts the selected dead letters that a replay would take. more says that older ones were not searched.
func (svc Service) Waiting(ctx context.Context, s dlq.Selection) (count int64, more bool, _ error) {
	topics, _, err := svc.open(ctx, s)
	for _, letters := range topics {
		newest := letters.Newest(maxCountScan)
		ids, err := svc.inState(ctx, s, newest, dlq.StateWaiting)
		if err != nil {
			return 0, false, err
		}
		count, more = count+int64(len(ids)), more || newest.Size() < letters.Size()
	}
	return count, more, err
}

// maxExpiryNotice is how long before their expiry dead letters are reported. The notice is
// at most a quarter of the retention.
const maxExpiryNotice = 3 * 24 * time.Hour

// Expiring counts the diverted dead letters that no replay has published or skipped, and that are
// near or past the end of their retention. first is the time from which Kafka may delete the oldest.
func (svc Service) Expiring(ctx context.Context, s dlq.Selection, now time.Time) (count int64, first time.Time, _ error) {
	topics, _, err := svc.open(ctx, s)
	for i := 0; i < len(topics) && err == nil; i++ {
		err = svc.eachExpiring(ctx, s, topics[i], now, func(expires time.Time) {
			count++
			if count == 1 || expires.Before(first) {
				first = expires
			}
		})
	}
	return count, first, err
}

func (svc Service) eachExpiring(ctx context.Context, s dlq.Selection, letters client.TopicReader, now time.Time, each func(expires time.Time)) error {
	if letters.Size() == 0 {
		return nil
	}
	configs, err := client.TopicConfigs(ctx, svc.Reader.Client, letters.Name)
	retention := duration(configs["retention.ms"])
	if err != nil || retention == unlimited {
		return err
	}
	s.Until = now.Add(min(maxExpiryNotice, retention/4) - retention)
	recent, err := svc.Reader.Open(ctx, letters.Name, s.Until)
	if err != nil {
		return err
	}
	for i := range min(len(letters.Spans), len(recent.Spans)) {
		letters.Spans[i].To = recent.Spans[i].From
	}
	// Wait for open transactions, because a replay's last commit may not be readable yet.
	return svc.windows(ctx, letters, windowOptions{Selection: s, waitForCommits: true}, func(w *window) error {
		for _, l := range w.letters {
			if l.action == dlq.Waiting && !l.rejected {
				each(l.written.Add(retention))
			}
		}
		return nil
	})
}
