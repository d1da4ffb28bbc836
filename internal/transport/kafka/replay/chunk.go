package replay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/contract"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/internal/transport/kafka/publish"
	"contractgateway/validate"
)

// maxAttempts bounds the transactions for one chunk that producers' records may spoil.
const maxAttempts = 20

var errInterleaved = errors.New("producers keep writing the letters' keys while they are being published")

// transaction is what is decided for a chunk of letters. None of it counts until it is committed.
type transaction struct {
	// rules are those by which the letters are validated, and overtaken is the topic's on_overtaken.
	rules     *gate.Rules
	overtaken contract.OnOvertaken
	report    Report

	records []*kgo.Record
	// places is parallel to records.
	places []Place
	// guarded holds the records that must not land on top of a newer one.
	guarded   []*kgo.Record
	decisions []decision
	// decided and published hold the decisions' ids, and the contents of the records.
	decided   map[deadletter.ID]bool
	published map[digest]bool
	// counts is by partition, since each gets a marker of Kafka's own.
	counts map[int32]*tally.Batch
}

// replayChunk decides on letters of one window, and commits that.
func (r *run) replayChunk(ctx context.Context, w *window, chunk []*deadletter.Letter) error {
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
func (r *run) begin(ctx context.Context, w *window, chunk []*deadletter.Letter) (*transaction, error) {
	rules, _, err := r.Rules(ctx)
	if err != nil {
		return nil, err
	}
	r.lagging = r.lagging || r.following && slices.ContainsFunc(chunk, func(l *deadletter.Letter) bool { return r.wouldLand(rules, l) })
	t := &transaction{
		rules: rules, overtaken: cmp.Or(r.Overtaken, rules.Policy.OnOvertaken),
		decided: map[deadletter.ID]bool{}, published: map[digest]bool{}, counts: map[int32]*tally.Batch{},
	}
	// A record that was once refused is not waved through because the topic is only observed now.
	if len(t.rules.Versions) > 0 {
		t.rules.Policy.Mode = contract.ModeEnforce
	}
	keyed := slices.DeleteFunc(slices.Clone(chunk), func(l *deadletter.Letter) bool {
		return l.Original.Key == nil || r.rejected(w, l) || w.letters[l.ID].fate != Waiting
	})
	if t.overtaken == "" && len(keyed) > 0 {
		err = r.findState(ctx, w)
	}
	t.report = r.report.clone()
	if err == nil && slices.ContainsFunc(keyed, func(l *deadletter.Letter) bool { return t.onOvertaken(l) != contract.OvertakenPublish }) {
		err = w.keys.catchUp(ctx, r.office.Reader, r.target)
	}
	return t, err
}

// wouldLand reports whether a letter was diverted although the rules let its record through.
func (r *run) wouldLand(rules *gate.Rules, l *deadletter.Letter) bool {
	r.judge.Tally.Reset()
	return l.Outcome == deadletter.Diverted &&
		(!rules.Enforced() || len(r.judge.Verdict(rules, l.Producer, l.Written, &l.Original).Violations) == 0)
}

// rejected reports whether a letter is skipped because its producer was told.
func (r *run) rejected(w *window, l *deadletter.Letter) bool {
	return !r.IncludeRejected && (l.Outcome == deadletter.Rejected || w.letters[l.ID].refused)
}

// onOvertaken is what becomes of a letter if its key has had a later record.
func (t *transaction) onOvertaken(l *deadletter.Letter) contract.OnOvertaken {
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

func (r *run) decide(t *transaction, w *window, l *deadletter.Letter) {
	if r.rejected(w, l) {
		t.report.Rejected++
		return
	}
	if w.letters[l.ID].fate != Waiting || t.decided[l.ID] {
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
		t.add(decisionOn(l, content, Superseded))
		return
	case identical && r.SkipIdentical:
		t.report.Identical++
		t.add(decisionOn(l, content, Identical))
		return
	}
	record, violation := r.restore(t.rules, l)
	if violation == nil {
		violation = cmp.Or(r.target.checkFit(record), disorder, r.target.checkTimestamp(record.Timestamp))
	}
	if violation != nil {
		t.report.leave(r.formatPlace(placeOf(l)), violation)
		return
	}
	t.report.Published++
	if identical {
		t.report.Identical++
	}
	t.records, t.places = append(t.records, record), append(t.places, placeOf(l))
	if onOvertaken != contract.OvertakenPublish {
		t.guarded = append(t.guarded, record)
	}
	t.count(record.Partition, &r.judge.Tally.Lines[0])
	t.add(decisionOn(l, content, Published))
}

func (t *transaction) add(d decision) {
	t.decisions, t.decided[d.id] = append(t.decisions, d), true
	if d.fate == Published {
		t.published[d.content] = true
	}
}

// restore returns the record to publish for a letter, or how it breaks its contract.
func (r *run) restore(rules *gate.Rules, l *deadletter.Letter) (*kgo.Record, *validate.Violation) {
	record := l.Original
	record.Headers = slices.Clone(record.Headers)
	if r.AsVersion != "" {
		record.Headers = append(slices.DeleteFunc(record.Headers, func(h kgo.RecordHeader) bool { return strings.EqualFold(h.Key, gate.VersionHeader) }),
			kgo.RecordHeader{Key: gate.VersionHeader, Value: []byte(r.AsVersion)})
	}
	r.judge.Tally.Reset()
	verdict := r.judge.Verdict(rules, l.Producer, l.Written, &record)
	if len(verdict.Violations) > 0 {
		return nil, &verdict.Violations[0]
	}
	if verdict.Value != nil {
		record.Value = bytes.Clone(verdict.Value)
	}
	record.Headers = append(record.Headers,
		kgo.RecordHeader{Key: deadletter.HeaderTimestamp, Value: []byte(deadletter.FormatTimestamp(record.Timestamp))},
		kgo.RecordHeader{Key: deadletter.HeaderID, Value: []byte(l.ID.String())})
	if r.FreshTimestamps && r.target.checkTimestamp(record.Timestamp) != nil {
		record.Timestamp = time.Now()
	}
	return &record, nil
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
		return fmt.Errorf("the letter at %s, or one in its batch: %w", r.formatPlace(t.places[slices.Index(t.records, failure.Record)]), err)
	}
	if err != nil {
		return err
	}
	for _, d := range t.decisions {
		w.keys.noteDecision(d, marker)
	}
	return nil
}
