package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/contract"
	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/publish"
	"contractgateway/validate"
)

// maxAttempts bounds how often a chunk's transaction is tried, if producers keep writing the same keys during it.
const maxAttempts = 20

// lookupTimeout bounds the wait for the writer schemas of one chunk.
const lookupTimeout = 10 * time.Second

var errInterleaved = errors.New("producers keep writing the letters' keys while they are being published")

// transaction holds the decisions about one chunk of dead letters. They take effect only when it is committed.
type transaction struct {
	restorer dlq.Restorer
	// overtaken is the request's Overtaken option if that is set, and otherwise the policy's on_overtaken.
	overtaken contract.OnOvertaken
	report    dlq.Report

	records []*kgo.Record
	// places holds the place of each record's dead letter, at the same index as the record.
	places []dlq.Place
	// orderSensitive holds the records that must not be written after a newer record with the same key.
	orderSensitive []*kgo.Record
	decisions      []decision
	// decided holds the IDs in decisions. published holds the content digests of the records.
	decided   map[dlq.ID]bool
	published map[digest]bool
	// counts is kept for each partition, because Kafka's transaction marker takes one offset in each partition.
	counts map[int32]*tally.Batch
}

// replayChunk decides what to do with some of a window's dead letters, and commits the result in one transaction.
func (r *run) replayChunk(ctx context.Context, w *window, chunk []*dlq.Letter) error {
	for attempt := 1; ; attempt++ {
		t, err := r.begin(ctx, w, chunk)
		if err != nil {
			return err
		}
		lookups, cancel := context.WithTimeout(ctx, lookupTimeout)
		for _, l := range chunk {
			r.decide(lookups, t, w, l)
		}
		cancel()
		err = ctx.Err()
		if err == nil && !r.DryRun && len(t.decisions) > 0 {
			err = r.commit(t, w)
		}
		if errors.Is(err, errInterleaved) && attempt < maxAttempts {
			continue
		}
		if err != nil {
			return err
		}
		for _, d := range t.decisions {
			w.apply(d)
		}
		r.report = t.report
		return nil
	}
}

// begin loads the current rules, and reads as much of the target topic as the decisions about the chunk need.
func (r *run) begin(ctx context.Context, w *window, chunk []*dlq.Letter) (*transaction, error) {
	rules, _, err := r.Rules(ctx)
	if err != nil {
		return nil, err
	}
	r.lagging = r.lagging || r.following && anyWouldPass(rules, chunk)
	t := &transaction{
		restorer: dlq.NewRestorer(*rules, r.AsVersion), overtaken: cmp.Or(r.Overtaken, rules.Policy.OnOvertaken),
		decided: map[dlq.ID]bool{}, published: map[digest]bool{}, counts: map[int32]*tally.Batch{},
	}
	keyed := slices.DeleteFunc(slices.Clone(chunk), func(l *dlq.Letter) bool {
		return l.Original.Key == nil || r.rejected(w, l) || w.letters[l.ID].action != dlq.Waiting
	})
	if t.overtaken == "" && len(keyed) > 0 {
		err = r.findState(ctx, w)
	}
	t.report = r.report.Clone()
	if err == nil && slices.ContainsFunc(keyed, func(l *dlq.Letter) bool { return t.onOvertaken(l) != contract.OvertakenPublish }) {
		err = w.keys.catchUp(ctx, r.service.Reader, r.target)
	}
	return t, err
}

// anyWouldPass reports whether any of the records was diverted although the given rules would have accepted it.
func anyWouldPass(rules *gate.Rules, letters []*dlq.Letter) bool {
	checker := gate.NewChecker(rules)
	return slices.ContainsFunc(letters, func(l *dlq.Letter) bool {
		original := l.Original
		original.Arrived = l.Written
		return l.Outcome == dlq.Diverted && !checker.Check(l.Producer, &original).Action.Blocks()
	})
}

// rejected reports whether a dead letter is skipped because its producer was told of the failure.
func (r *run) rejected(w *window, l *dlq.Letter) bool {
	return !r.IncludeRejected && (l.Outcome == dlq.Rejected || w.letters[l.ID].rejected)
}

// onOvertaken says what to do with a dead letter if the topic has a later record with the same key.
func (t *transaction) onOvertaken(l *dlq.Letter) contract.OnOvertaken {
	switch {
	case l.Original.Key == nil:
		return contract.OvertakenPublish
	case t.overtaken != "":
		return t.overtaken
	case t.report.TopicOfState != "", l.Original.Value == nil: // A tombstone implies a topic of state.
		return contract.OvertakenSkip
	}
	return contract.OvertakenPublish
}

func (r *run) decide(ctx context.Context, t *transaction, w *window, l *dlq.Letter) {
	if r.rejected(w, l) {
		t.report.Rejected++
		return
	}
	if w.letters[l.ID].action != dlq.Waiting || t.decided[l.ID] {
		t.report.Earlier++
		return
	}
	onOvertaken := t.onOvertaken(l)
	var orderProblem *validate.Violation
	if onOvertaken != contract.OvertakenPublish {
		orderProblem = w.keys.check(l, r.target)
	}
	content := contentOf(&l.Original)
	identical := w.published[content] || t.published[content]
	switch {
	case orderProblem == overtaken && onOvertaken == contract.OvertakenSkip:
		t.report.Superseded++
		t.add(decisionOn(l, content, dlq.Superseded))
		return
	case identical && r.SkipIdentical:
		t.report.Identical++
		t.add(decisionOn(l, content, dlq.Identical))
		return
	}
	restored, violation := t.restorer.Restore(ctx, l)
	if violation == nil {
		if r.FreshTimestamps && r.target.checkTimestamp(restored.Timestamp) != nil {
			restored.Timestamp = time.Now()
		}
		violation = cmp.Or(r.target.checkFit(restored), orderProblem, r.target.checkTimestamp(restored.Timestamp))
	}
	if violation != nil {
		t.report.Leave(r.FormatPlace(l.Place), violation)
		return
	}
	t.report.Published++
	if identical {
		t.report.Identical++
	}
	record := client.Record(restored)
	t.records, t.places = append(t.records, record), append(t.places, l.Place)
	if onOvertaken != contract.OvertakenPublish {
		t.orderSensitive = append(t.orderSensitive, record)
	}
	t.count(record.Partition, t.restorer.Counted())
	t.add(decisionOn(l, content, dlq.Published))
}

func (t *transaction) add(d decision) {
	t.decisions, t.decided[d.id] = append(t.decisions, d), true
	if d.action == dlq.Published {
		t.published[d.content] = true
	}
}

// count adds a replayed record to the statistics. It leaves out the record's nulls, which
// could otherwise reopen the null SLA breach that diverted the record.
func (t *transaction) count(partition int32, judged *tally.KeyCounts) {
	if t.counts[partition] == nil {
		t.counts[partition] = new(tally.Batch)
	}
	key := judged.Key
	key.Producer = Producer
	line := t.counts[partition].For(key, judged.Owner, judged.NullFields)
	line.Good++
	line.Tombstones += judged.Tombstones
}

// commit writes the records and their replay marker in one transaction. It aborts with
// errInterleaved if a producer has meanwhile written the key of an order-sensitive record.
func (r *run) commit(t *transaction, w *window) error {
	marker, err := markerRecord(r.Topic, t.decisions)
	if err != nil {
		return err
	}
	err = r.transactor.Commit(append(t.records, marker), func(ctx context.Context) error {
		interleaved, err := w.keys.interleaved(ctx, t.orderSensitive)
		if interleaved {
			return errInterleaved
		}
		return err
	})
	outcome := tally.Filtered
	if err != nil {
		outcome = tally.Unconfirmed // An aborted transaction's records take offsets too.
	}
	for _, counts := range t.counts {
		r.service.Book.Commit(counts, outcome, time.Now())
	}
	if errors.Is(err, publish.ErrFenced) {
		return fmt.Errorf("another replay of the topic has started: %w", err)
	}
	if failure, ok := errors.AsType[*publish.RecordError](err); ok && failure.Record != marker {
		return fmt.Errorf("the letter at %s, or one in its batch: %w", r.FormatPlace(t.places[slices.Index(t.records, failure.Record)]), err)
	}
	if err != nil {
		return err
	}
	for _, d := range t.decisions {
		w.keys.noteDecision(d, marker)
	}
	return nil
}
