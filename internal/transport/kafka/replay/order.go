package replay

import (
	"cmp"
	"time"

	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

// clockTolerance allows for clock skew between machines, and for the delay between writing a
// dead letter and writing the rest of its batch.
const clockTolerance = 30 * time.Second

// These are the reasons why a dead letter may not be its key's latest record. Only overtaken is certain.
var (
	overtaken = &validate.Violation{
		Code: dlq.CodeOvertaken, Field: "(key)",
		Message: "its key has had a later record; --overtaken publish writes over that, and --overtaken skip gives the letter up",
	}
	tooClose     = orderUnknown("its key has a record of about the same time, and their order is not known")
	maybeRemoved = orderUnknown("Kafka has removed later records from its partition, and one may have changed or deleted its key")
	keyMoved     = orderUnknown("its key has had a later record in another partition")
	logReplaced  = orderUnknown("the topic's offsets no longer fit the letter's, as when a topic is created again")
)

func orderUnknown(cause string) *validate.Violation {
	return &validate.Violation{Code: dlq.CodeOrderUnknown, Field: "(key)", Message: cause + "; a further replay with --overtaken publish writes it all the same"}
}

// origin is where and when a dead letter was written, which decides the order of two dead letters.
type origin struct {
	dlq.Place
	written time.Time
}

func originOf(l *dlq.Letter) origin { return origin{l.Place, l.Written} }

// compare orders two dead letters of one partition by offset, unless their times are so far apart
// that the dead-letter topic may have been recreated in between. It orders all others by time.
func (o origin) compare(other origin) int {
	if o.Topic == other.Topic && o.Partition == other.Partition && o.written.Sub(other.written).Abs() < clockTolerance {
		return cmp.Compare(o.Offset, other.Offset)
	}
	return o.written.Compare(other.written)
}

// check returns nil if it can prove that the topic has no later record with the dead
// letter's key. Otherwise it returns overtaken, or the reason why the order is not known.
func (h *history) check(l *dlq.Letter, t *target) *validate.Violation {
	partition := l.Original.Partition
	if int(partition) >= len(h.read.Spans) {
		return logReplaced
	}
	k, p := h.keys[keyOf(l.Original.Partition, l.Original.Key)], h.partitions[partition]
	var byRecords *validate.Violation
	switch {
	case l.Position == nil:
		byRecords = k.checkTimestamps(l)
	case l.Position.LogEnd > h.read.Spans[partition].To:
		byRecords = logReplaced
	default:
		byRecords = k.checkOffsets(l, p)
	}
	byLetters := k.checkReplayed(l)
	switch {
	case byLetters == overtaken || byRecords == nil && byLetters != nil:
		return byLetters
	case byRecords != nil:
		return byRecords
	case k.elsewhere.After(earliestTime(l)):
		return keyMoved
	case k.records > 0: // An earlier record of the key survives, so retention or compaction cannot have removed a later one.
		return nil
	case p.deleted.follows(l), p.compacted.follows(l) && t.tombstonesMayBeGone(l.Written):
		return maybeRemoved
	}
	return nil
}

// checkReplayed checks whether a replay has already published a later dead letter with the same key.
func (k *keyHistory) checkReplayed(l *dlq.Letter) *validate.Violation {
	if k.replayed.Topic == "" || k.replayed.Place == l.Place && k.replayed.written.Equal(l.Written) {
		return nil
	}
	switch k.replayed.compare(originOf(l)) {
	case 1:
		return overtaken
	case 0:
		return tooClose
	}
	return nil
}

// checkOffsets looks for a later record by offset. The dead letter must have a position.
func (k *keyHistory) checkOffsets(l *dlq.Letter, p *partitionHistory) *validate.Violation {
	position := l.Position
	// age is how much newer the key's last record is than the dead letter, according to their timestamps.
	age := k.lastTime.Sub(tally.Later(l.Original.Timestamp, l.Written))
	if k.records == 0 || k.lastOffset < position.LogEnd {
		if k.records > 0 && age > clockTolerance {
			return logReplaced
		}
		return nil
	}
	// At or above LogEnd, only the SameKey records from the dead letter's own batch were sent before it.
	if position.SameKey == 0 || k.recordsFrom(position.LogEnd) > position.SameKey {
		return overtaken
	}
	// The count alone is not proof: compaction may have removed records, or the batch may never have been written.
	newer := age > clockTolerance || age > 0 && !k.lastTime.byBroker
	inBatch := k.lastOffset < position.Offset()
	complete := k.recordsFrom(position.LogEnd) == position.SameKey && max(p.deleted.end, p.compacted.end) <= position.LogEnd
	switch {
	case newer && !inBatch:
		return overtaken
	case !newer && (inBatch || complete):
		return nil
	}
	return tooClose
}

// checkTimestamps looks for a later record by timestamp. It is for dead letters without a position, as from release 1.
func (k *keyHistory) checkTimestamps(l *dlq.Letter) *validate.Violation {
	switch {
	case k.sent.After(l.Original.Timestamp), k.arrived.After(l.Written.Add(clockTolerance)):
		return overtaken
	case k.sent.Equal(l.Original.Timestamp), !k.arrived.Before(l.Written):
		return tooClose
	}
	return nil
}

// follows reports whether the gap may have held records that were sent after the dead letter's record.
func (g gap) follows(l *dlq.Letter) bool {
	if l.Position != nil {
		return g.end > l.Position.Offset()
	}
	return g.end > 0 && (g.next.IsZero() || !g.next.Before(earliestTime(l)))
}
