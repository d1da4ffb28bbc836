package replay

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/kafka/deadletter"
	"contractgateway/internal/kafka/recorded"
	"contractgateway/internal/tally"
)

// newest follows a compacted topic, for the keys of one window.
type newest struct {
	keys map[digest]*latest
	// since is the earliest time that matters.
	since time.Time
	// read is the stretch that was read last, and has no spans before the first.
	read recorded.Topic
}

// latest is the times of a key's newest records.
type latest struct {
	// sent is by the producer's clock, and arrived by the broker's.
	sent, arrived time.Time
	// replayed is the original time of one that was a letter itself.
	replayed time.Time
}

func keyOf(r *kgo.Record) digest {
	return digestOf(binary.AppendVarint(nil, int64(r.Partition)), r.Key)
}

func (n *newest) watch(l *deadletter.Letter) {
	if n.keys == nil {
		n.keys, n.since = map[digest]*latest{}, l.Written
	}
	n.keys[keyOf(&l.Original)] = new(latest)
	for _, at := range []time.Time{l.Original.Timestamp, l.Written} {
		if at.Before(n.since) {
			n.since = at
		}
	}
}

// catchUp reads what the topic has gained since the last call.
func (n *newest) catchUp(ctx context.Context, reader recorded.Reader, topic string) (err error) {
	if n.read.Spans != nil {
		n.read, err = n.read.Following(ctx)
	} else if n.read, err = reader.Open(ctx, topic, n.since); err == nil {
		n.read, err = n.read.Settled(ctx)
	}
	if err != nil {
		return err
	}
	return n.read.Read(ctx, func(r *kgo.Record) error {
		known := n.keys[keyOf(r)]
		if known == nil {
			return nil
		}
		if original, ok := replayedAt(r); ok {
			known.replayed = tally.Later(known.replayed, original)
		} else if at, ok := recorded.Arrival(r); ok {
			known.arrived = tally.Later(known.arrived, at)
		} else {
			known.sent = tally.Later(known.sent, r.Timestamp)
		}
		return nil
	})
}

func replayedAt(r *kgo.Record) (time.Time, bool) {
	if n := len(r.Headers); n >= 2 && r.Headers[n-2].Key == deadletter.HeaderTimestamp && r.Headers[n-1].Key == deadletter.HeaderID {
		return deadletter.ParseTimestamp(r.Headers[n-2].Value)
	}
	return time.Time{}, false
}

// supersedes lets a record of the same millisecond win, since its order is not
// known, unless that was a letter too: those are replayed in order.
func (n *newest) supersedes(l *deadletter.Letter) bool {
	known, sent := n.keys[keyOf(&l.Original)], l.Original.Timestamp
	return known != nil && (!known.sent.Before(sent) || !known.arrived.Before(l.Written) || known.replayed.After(sent))
}
