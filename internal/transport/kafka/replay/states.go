package replay

import (
	"context"

	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/deadletter"
)

// countReach bounds the offsets that are searched to count a dead-letter topic's waiting letters.
const countReach = 100_000

// State is where a letter stands.
type State string

// The states.
const (
	// StateWaiting was diverted, and no replay has dealt with it.
	StateWaiting  State = "waiting"
	StateReplayed State = "replayed"
	// StateSkipped was superseded, or identical to one that was replayed.
	StateSkipped State = "skipped"
	// StateRejected has not been replayed, and its producer was told.
	StateRejected State = "rejected"
)

// States lists them all.
func States() []State { return []State{StateWaiting, StateReplayed, StateSkipped, StateRejected} }

func (l *letterState) state() State {
	switch {
	case l.fate == Published:
		return StateReplayed
	case l.fate != Waiting:
		return StateSkipped
	case l.refused:
		return StateRejected
	}
	return StateWaiting
}

// inState returns the ids of the selected letters that have a state.
func (o Office) inState(ctx context.Context, s Selection, letters client.TopicReader, state State) (map[deadletter.ID]bool, error) {
	ids := map[deadletter.ID]bool{}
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
func (o Office) Waiting(ctx context.Context, s Selection) (count int64, more bool, _ error) {
	topics, _, err := o.open(ctx, s)
	for _, letters := range topics {
		newest := letters.Newest(countReach)
		ids, err := o.inState(ctx, s, newest, StateWaiting)
		if err != nil {
			return 0, false, err
		}
		count, more = count+int64(len(ids)), more || newest.Size() < letters.Size()
	}
	return count, more, err
}
