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

// maxAttempts bounds the transactions for one chunk that producers' records may spoil.
const maxAttempts = 20

var errInterleaved = errors.New("producers keep writing the letters' keys while they are being published")

// transaction is what is decided for a chunk of letters. None of it counts until it is committed.
type transaction struct {
	restorer dlq.Restorer
	// overtaken is the request's, or else the topic's on_overtaken.
	overtaken contract.OnOvertaken
	report    dlq.Report

	records []*kgo.Record
	// places is parallel to records.
	places []dlq.Place
	// guarded holds the records that must not land on top of a newer one.
	guarded   []*kgo.Record
	decisions []decision
	// decided and published hold the decisions' ids, and the contents of the records.
	decided   map[dlq.ID]bool
	published map[digest]bool
	// counts is by partition, since each gets a marker of Kafka's own.
	counts map[int32]*tally.Batch
}

// replayChunk decides on letters of one window, and commits that.
func (r *run) replayChunk(ctx context.Context, w *window, chunk []*dlq.Letter) error {
	for attempt := 1; ; attempt++ {
		t, err := r.begin(ctx, w, chunk)
		if err != nil {
			return err
		}
		for _, l := range chunk {
			r.decide(t, w, l)
		}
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
			w.mark(d)
		}
		r.report = t.report
		return nil
	}
}

// begin reads the rules, and as much of the topic as the chunk's decisions need.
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
		return l.Original.Key == nil || r.rejected(w, l) || w.letters[l.ID].fate != dlq.Waiting
	})
	if t.overtaken == "" && len(keyed) > 0 {
		err = r.findState(ctx, w)
	}
	t.report = r.report.Clone()
	if err == nil && slices.ContainsFunc(keyed, func(l *dlq.Letter) bool { return t.onOvertaken(l) != contract.OvertakenPublish }) {
		err = w.keys.catchUp(ctx, r.office.Reader, r.target)
	}
	return t, err
}

// anyWouldPass reports whether a dead letter was diverted although the rules let its record through.
func anyWouldPass(rules *gate.Rules, letters []*dlq.Letter) bool {
	checker := gate.NewChecker(rules)
	return slices.ContainsFunc(letters, func(l *dlq.Letter) bool {
		original := l.Original
		original.Arrived = l.Written
		return l.Outcome == dlq.Diverted && !checker.Check(l.Producer, &original).Action.Blocks()
	})
}

// rejected reports whether a letter is skipped because its producer was told.
func (r *run) rejected(w *window, l *dlq.Letter) bool {
	return !r.IncludeRejected && (l.Outcome == dlq.Rejected || w.letters[l.ID].refused)
}

// onOvertaken is what becomes of a letter if its key has had a later record.
func (t *transaction) onOvertaken(l *dlq.Letter) contract.OnOvertaken {
	switch {
	case l.Original.Key == nil:
		return contract.OvertakenPublish
	case t.overtaken != "":
		return t.overtaken
	case t.report.TopicOfState != "", l.Original.Value == nil: // A tombstone makes no sense but as state.
		return contract.OvertakenSkip
	}
	return contract.OvertakenPublish
}

func (r *run) decide(t *transaction, w *window, l *dlq.Letter) {
	if r.rejected(w, l) {
		t.report.Rejected++
		return
	}
	if w.letters[l.ID].fate != dlq.Waiting || t.decided[l.ID] {
		t.report.Earlier++
		return
	}
	onOvertaken := t.onOvertaken(l)
	var disorder *validate.Violation
	if onOvertaken != contract.OvertakenPublish {
		disorder = w.keys.check(l, r.target)
	}
	content := contentOf(&l.Original)
	identical := w.published[content] || t.published[content]
	switch {
	case disorder == overtaken && onOvertaken == contract.OvertakenSkip:
		t.report.Superseded++
		t.add(decisionOn(l, content, dlq.Superseded))
		return
	case identical && r.SkipIdentical:
		t.report.Identical++
		t.add(decisionOn(l, content, dlq.Identical))
		return
	}
	restored, violation := t.restorer.Restore(l)
	if violation == nil {
		if r.FreshTimestamps && r.target.checkTimestamp(restored.Timestamp) != nil {
			restored.Timestamp = time.Now()
		}
		violation = cmp.Or(r.target.checkFit(restored), disorder, r.target.checkTimestamp(restored.Timestamp))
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
		t.guarded = append(t.guarded, record)
	}
	t.count(record.Partition, t.restorer.Counted())
	t.add(decisionOn(l, content, dlq.Published))
}

func (t *transaction) add(d decision) {
	t.decisions, t.decided[d.id] = append(t.decisions, d), true
	if d.fate == dlq.Published {
		t.published[d.content] = true
	}
}

// count leaves out nulls, which would otherwise reopen the breach that diverted the record.
func (t *transaction) count(partition int32, judged *tally.Line) {
	if t.counts[partition] == nil {
		t.counts[partition] = new(tally.Batch)
	}
	line := t.counts[partition].Line(tally.Key{Topic: judged.Topic, Version: judged.Version, Producer: Producer}, judged.Owner, judged.NullFields)
	line.Good++
	line.Tombstones += judged.Tombstones
}

// commit aborts the transaction if a producer has slipped a record in before one that is guarded.
func (r *run) commit(t *transaction, w *window) error {
	marker, err := markerRecord(r.Topic, t.decisions)
	if err != nil {
		return err
	}
	err = r.transactor.Commit(append(t.records, marker), func(ctx context.Context) error {
		interleaved, err := w.keys.interleaved(ctx, t.guarded)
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
		r.office.Book.Commit(counts, outcome, time.Now())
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
