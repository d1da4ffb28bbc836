package ledger

// If the ledger is deleted or truncated, nobody knows any more how far each stream was renumbered. A replica
// that notices this writes a lossRecord to the new log. For the next lossWindow, a batch of a stream without
// entries is forwarded only if it cannot have been renumbered. Otherwise the batch fails, and its producer
// starts a new epoch (KIP-360).

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// lossWindow is longer than clients retry a batch by default.
const lossWindow = time.Hour

// lossRecord says that entries for these topics may have been lost.
type lossRecord struct {
	// At is in Unix milliseconds, and Topics is sorted.
	At     int64    `json:"at"`
	Topics []string `json:"topics"`
}

// affects reports whether the topic's entries were lost within lossWindow. r may be nil.
func (r *lossRecord) affects(topic string, now time.Time) bool {
	if r == nil || now.Sub(time.UnixMilli(r.At)) > lossWindow {
		return false
	}
	_, listed := slices.BinarySearch(r.Topics, topic)
	return listed
}

// plus merges the losses that two replicas have reported. r may be nil.
func (r *lossRecord) plus(later *lossRecord) *lossRecord {
	topics := slices.Clone(later.Topics)
	if r != nil {
		topics = append(topics, r.Topics...)
	}
	slices.Sort(topics)
	return &lossRecord{later.At, slices.Compact(topics)}
}

// reportLoss writes a lossRecord for the topics that may have had entries, if there are any. known holds the
// topics that this replica saw in the ledger before it was lost.
func (l *Ledger) reportLoss(ctx context.Context, known map[string]bool) (reported bool, err error) {
	topics := map[string]bool{}
	found, _ := l.findDrops(ctx) // A partial list is better than refusing to load the ledger.
	maps.Copy(topics, found)
	maps.Copy(topics, known)
	if len(topics) == 0 {
		return false, nil
	}
	l.log.Warn("the ledger starts without the entries of topics that may have had records dropped; their running idempotent producers may each fail one batch",
		"topic", Topic, "topics", len(topics), "remedy", "never delete it, and keep retention.ms=-1 and retention.bytes=-1 on it")
	_, err = l.append(ctx, time.Now().Add(callTimeout), &record{Loss: &lossRecord{time.Now().UnixMilli(), slices.Sorted(maps.Keys(topics))}})
	return err == nil, err
}

var errPredatesLedger = &Refusal{kerr.InvalidRecord,
	"the gateway's ledger was lost, so it cannot tell whether this batch was written before; send these records again"}

// predatesLedger reports whether a lost ledger may have renumbered the batch's stream. After a loss every new
// stream logs its first batch, so a stream without entries is older than the loss.
func (c *Cursor) predatesLedger(at comparison, span Span) bool {
	if at.view.lostAt.IsZero() || at.view.Revision != 0 || !at.current {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	inStep := c.started && c.next == span.Sequence && !c.renumbered
	// A batch created after the loss is not a retry. If the broker expects it next, no record was ever dropped.
	return !inStep && (at.relation != expectedNext || !c.timestamp.After(at.view.lostAt))
}
