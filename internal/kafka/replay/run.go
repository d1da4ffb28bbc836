package replay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/contract"
	"contractgateway/internal/gate"
	"contractgateway/internal/kafka/deadletter"
	"contractgateway/internal/kafka/ledger"
	"contractgateway/internal/kafka/publish"
	"contractgateway/internal/kafka/recorded"
	"contractgateway/internal/tally"
	"contractgateway/internal/wait"
	"contractgateway/validate"
)

const (
	// TransactionPrefix and a topic's name make the transactional id of its replays.
	TransactionPrefix = "contract-gateway.replay."
	// Producer is who replayed records are counted for, so that they hide no producer's silence.
	Producer = "(replay)"

	// A transaction ends with either of these.
	chunkLetters = 1000
	chunkBytes   = 4 << 20
	// markerBatchSize holds the marks of a chunk.
	markerBatchSize = 512 << 10
)

// Request is what to replay, and how.
type Request struct {
	Selection
	// AsVersion, unless it is empty, replaces the version that each record names.
	AsVersion             string
	DryRun, SkipIdentical bool
	// Rules returns the topic's rules. It is asked again for each transaction.
	Rules func(context.Context) (*gate.Rules, error)
	// Progress, if set, is told after each transaction.
	Progress func(Report)
}

// run is one replay.
type run struct {
	Request
	office Office
	// transactor is nil in a dry run.
	transactor *publish.Transactor
	judge      publish.Judge
	report     Report

	shape  publish.Shape
	newest newest
}

// Run replays the letters that exist when it starts. The report holds what was
// committed, also after an error, when running it again does the rest.
func (o Office) Run(ctx context.Context, request Request) (Report, error) {
	r := &run{Request: request, office: o}
	letters, err := o.open(ctx, r.Selection)
	if r.report.Total = letters.Size(); err != nil || r.report.Total == 0 {
		return r.report, err
	}
	if r.shape, err = publish.Describe(ctx, o.Reader, r.Topic); err != nil {
		return r.report, err
	}
	if !r.DryRun {
		if err := r.takeOver(ctx); err != nil {
			return r.report, err
		}
		defer r.transactor.Close()
	}
	survey := func(l *deadletter.Letter) {
		if r.shape.Compacted {
			r.newest.watch(l)
		}
	}
	err = o.windows(ctx, r.Selection, letters, !r.DryRun, survey, func(w *window) error {
		defer func() { r.newest = newest{} }()
		return r.replay(ctx, letters, w)
	})
	return r.report, err
}

func (r *run) takeOver(ctx context.Context) (err error) {
	if err := r.office.ensureMarkers(ctx); err != nil {
		return err
	}
	r.transactor, err = publish.NewTransactor(ctx, r.office.Options, TransactionPrefix+r.Topic, func(topic string) int32 {
		if topic == deadletter.MarkerTopic {
			return markerBatchSize
		}
		return r.shape.BatchSize
	})
	return err
}

// ensureMarkers returns once the markers' topic can be read.
func (o Office) ensureMarkers(ctx context.Context) error {
	const attempts = 100
	for attempt := 0; ; attempt++ {
		_, err := o.Reader.Open(ctx, deadletter.MarkerTopic, time.Time{})
		if !errors.Is(err, kerr.UnknownTopicOrPartition) || attempt == attempts {
			return err
		}
		if attempt > 0 {
			wait.For(ctx, 100*time.Millisecond) // Brokers hear of a new topic one by one.
		} else if err := ledger.CreateLog(ctx, o.Reader.Client, deadletter.MarkerTopic); err != nil {
			return err
		}
	}
}

// replay works through a window, a transaction at a time.
func (r *run) replay(ctx context.Context, letters recorded.Topic, w *window) error {
	var chunk []*deadletter.Letter
	size, done := 0, w.span.From
	flush := func(to int64) error {
		err := r.settle(ctx, w, chunk, to-done)
		chunk, size, done = nil, 0, to
		return err
	}
	err := readLetters(ctx, letters, w.span, func(l *deadletter.Letter) error {
		if r.Matches(l) {
			// A copy, or a few chosen letters would keep all their batches in memory.
			chunk = append(chunk, l.Clone())
			size += publish.Size(&l.Original)
		}
		if len(chunk) >= chunkLetters || size >= chunkBytes {
			return flush(l.Offset + 1)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return flush(w.span.To)
}

// transaction is what is decided for a chunk of letters.
type transaction struct {
	report  Report
	records []*kgo.Record
	// places is parallel to records.
	places []Place
	marks  []mark
	// counts is by partition, since each gets a marker of Kafka's own.
	counts map[int32]*tally.Batch
}

func (r *run) settle(ctx context.Context, w *window, chunk []*deadletter.Letter, offsets int64) error {
	rules, err := r.Rules(ctx)
	if err == nil && r.newest.keys != nil {
		err = r.newest.catchUp(ctx, r.office.Reader, r.Topic)
	}
	if err != nil {
		return err
	}
	// A record that was once refused is not waved through because the topic is only observed now.
	if rules = rules.Ageless(); len(rules.Versions) > 0 {
		rules.Policy.Mode = contract.ModeEnforce
	}
	t := &transaction{report: r.report.clone(), counts: map[int32]*tally.Batch{}}
	for _, l := range chunk {
		r.decide(t, w, rules, l)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if !r.DryRun && len(t.marks) > 0 {
		if err := r.commit(t); err != nil {
			return err
		}
	}
	r.report = t.report
	if r.report.Read += offsets; r.Progress != nil {
		r.Progress(r.report.clone())
	}
	return nil
}

func (r *run) decide(t *transaction, w *window, rules *gate.Rules, l *deadletter.Letter) {
	content := contentOf(&l.Original)
	settle := func(fate Fate) {
		w.mark(l.ID, content, fate)
		t.marks = append(t.marks, mark{l.ID.String(), fate, content.String()})
	}
	switch {
	case l.Outcome == deadletter.Rejected || w.refused[l.ID]:
		t.report.Rejected++
	case w.fates[l.ID] != Waiting:
		t.report.Earlier++
	case r.newest.supersedes(l):
		t.report.Superseded++
		settle(Superseded)
	case r.SkipIdentical && w.published[content]:
		t.report.Identical++
		settle(Identical)
	default:
		record, obstacle := r.prepare(rules, l)
		if obstacle != nil {
			t.report.leave(placeOf(l), *obstacle)
			return
		}
		if t.report.Published++; w.published[content] {
			t.report.Identical++
		}
		t.records, t.places = append(t.records, record), append(t.places, placeOf(l))
		t.count(record.Partition, &r.judge.Tally.Lines[0])
		settle(Published)
	}
}

// prepare returns the record to publish for a letter, or why there is none.
func (r *run) prepare(rules *gate.Rules, l *deadletter.Letter) (*kgo.Record, *validate.Violation) {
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
	unfit := func(field, message string) (*kgo.Record, *validate.Violation) {
		return nil, &validate.Violation{Code: validate.CodeLimit, Field: field, Message: message}
	}
	switch {
	case int(record.Partition) >= r.shape.Partitions:
		return unfit("(partition)", "the topic no longer has partition "+strconv.Itoa(int(record.Partition))+"; add partitions to it")
	case r.shape.Compacted && record.Key == nil:
		return unfit("(key)", "the record has no key, which a compacted topic refuses")
	case publish.Size(&record) > int(r.shape.BatchSize):
		return unfit("(size)", "the record is over the topic's max.message.bytes before compression; raise that")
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

func (r *run) commit(t *transaction) error {
	marker, err := markerRecord(r.Topic, t.marks)
	if err == nil {
		err = r.transactor.Commit(append(t.records, marker))
	}
	if errors.Is(err, publish.ErrFenced) {
		return fmt.Errorf("another replay of the topic has started: %w", err)
	}
	if failure, ok := errors.AsType[*publish.RecordError](err); ok && failure.Record != marker {
		return fmt.Errorf("the letter at %s, or one in its batch: %w", t.places[slices.Index(t.records, failure.Record)], err)
	}
	if err != nil {
		return err
	}
	for _, counts := range t.counts {
		r.office.Book.Commit(counts, tally.Filtered, time.Now())
	}
	return nil
}
