package replay

import (
	"context"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/client"
)

// countReach bounds the offsets that are searched to count a dead-letter topic's waiting letters.
const countReach = 100_000

func (l *letterState) state() dlq.State {
	switch {
	case l.fate == dlq.Published:
		return dlq.StateReplayed
	case l.fate != dlq.Waiting:
		return dlq.StateSkipped
	case l.refused:
		return dlq.StateRejected
	}
	return dlq.StateWaiting
}

// inState returns the ids of the selected letters that have a state.
func (o Office) inState(ctx context.Context, s dlq.Selection, letters client.TopicReader, state dlq.State) (map[dlq.ID]bool, error) {
	ids := map[dlq.ID]bool{}
	return ids, o.windows(ctx, letters, windowing{Selection: s, includeRejected: true}, func(w *window) error {
		for id, l := range w.letters {
			if l.state() == state {
				ids[id] = true
			}
		}
		return nil
	})
}

// Waiting counts the selected letters that a replay would take. If more is set, it has searched only the newest.
func (o Office) Waiting(ctx context.Context, s dlq.Selection) (count int64, more bool, _ error) {
	topics, _, err := o.open(ctx, s)
	for _, letters := range topics {
		newest := letters.Newest(countReach)
		ids, err := o.inState(ctx, s, newest, dlq.StateWaiting)
		if err != nil {
			return 0, false, err
		}
		count, more = count+int64(len(ids)), more || newest.Size() < letters.Size()
	}
	return count, more, err
}
