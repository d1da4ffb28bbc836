package replay

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"contractgateway/internal/base/wait"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/internal/transport/kafka/publish"
)

const (
	// TransactionPrefix and a topic's name make the transactional id of its replays.
	TransactionPrefix = "contract-gateway.replay."
	// Producer is the producer name under which replayed records are counted, so that a replay
	// cannot hide that the real producer has stopped.
	Producer = "(replay)"

	// A transaction covers one chunk of dead letters. A chunk ends when it reaches either of these limits.
	chunkLetters = 1000
	chunkBytes   = 4 << 20
	// markerBatchSize is large enough for the replay marker of a full chunk.
	markerBatchSize = 512 << 10

	// quietPeriod is longer than another replica needs to apply new rules and finish writing its last dead letters.
	quietPeriod = 2 * time.Second
	// maxFollowing bounds how long a replay waits for every replica to stop diverting under earlier rules.
	maxFollowing = 30 * time.Second
)

// run is one replay.
type run struct {
	dlq.Request
	service Service
	report  dlq.Report

	// These fields are set once a pass finds dead letters. transactor stays nil in a dry run.
	target      *target
	transactor  *publish.Transactor
	firstMarker int64
	// sampled says that the target topic's records have already been searched for tombstones and change events.
	sampled bool

	// taken holds, for each dead-letter topic, the offsets that the last pass covered.
	taken map[string]client.TopicReader
	// following is set after the first pass. lagging says that the current pass has found a dead letter that
	// the newest rules would not have diverted, which means that some replica still applies earlier rules.
	following, lagging bool
}

// Replay replays the existing dead letters, and those that arrive until every replica seems to apply the newest
// rules. After an error, the report still says what was committed, and a further replay publishes the rest.
func (svc Service) Replay(ctx context.Context, request dlq.Request) (dlq.Report, error) {
	r := &run{Request: request, service: svc, taken: map[string]client.TopicReader{}}
	var err error
	if r.DryRun || !r.Until.IsZero() && r.Until.Before(time.Now()) {
		err = r.pass(ctx)
	} else {
		err = r.follow(ctx)
	}
	if r.transactor != nil {
		r.transactor.Close()
	}
	return r.report, client.Classify(err)
}

// follow repeats passes until this replica has applied the newest rules for a quiet period,
// during which no dead letter arrived that those rules would have accepted. Replicas do not
// talk to each other, so their dead letters are the only evidence of which rules they apply.
func (r *run) follow(ctx context.Context) error {
	quiet := cmp.Or(r.service.quiet, quietPeriod)
	quietFrom, deadline := time.Now(), time.Time{}
	for {
		began := time.Now()
		_, inForce, err := r.Rules(ctx)
		if err == nil {
			r.lagging = false
			err = r.pass(ctx)
		}
		if err != nil {
			return err
		}
		if !r.following {
			r.following, deadline = true, time.Now().Add(cmp.Or(r.service.following, maxFollowing))
		}
		switch {
		case inForce && !r.lagging && began.Sub(quietFrom) >= quiet:
			return nil
		case inForce && !r.lagging:
		case began.After(deadline):
			return dlq.ErrStillDiverting
		default:
			quietFrom = time.Now()
		}
		if !wait.For(ctx, quiet/4) {
			return ctx.Err()
		}
	}
}

// pass replays the dead letters that no earlier pass has covered.
func (r *run) pass(ctx context.Context) error {
	topics, denied, err := r.service.open(ctx, r.Selection)
	if err != nil {
		return err
	}
	r.report.Unsearched = denied
	for _, letters := range topics {
		if earlier := r.taken[letters.Name]; earlier.ID == letters.ID {
			for i := range min(len(earlier.Spans), len(letters.Spans)) {
				from := max(letters.Spans[i].From, earlier.Spans[i].To)
				letters.Spans[i].From, letters.Spans[i].To = from, max(from, letters.Spans[i].To)
			}
		}
		r.taken[letters.Name] = letters
		r.report.Total += letters.Size()
	}
	if r.report.Total > 0 && r.target == nil {
		err = r.start(ctx)
	}
	options := windowOptions{
		Selection: r.Selection, includeRejected: r.IncludeRejected, followKeys: true,
		waitForCommits: !r.DryRun, requireMarkers: !r.DryRun, firstMarker: r.firstMarker,
	}
	for i := 0; i < len(topics) && err == nil; i++ {
		err = r.service.windows(ctx, topics[i], options, func(w *window) error { return r.replay(ctx, topics[i], w) })
	}
	return err
}

// start looks up the target topic, and takes its transactional ID, which fences any earlier replay.
func (r *run) start(ctx context.Context) (err error) {
	r.target, err = describeTarget(ctx, r.service.Reader, r.Topic)
	if r.Again {
		r.firstMarker = math.MaxInt64
	}
	if err != nil || r.DryRun {
		return err
	}
	markers, err := r.service.ensureMarkers(ctx)
	if err != nil {
		return err
	}
	r.transactor, err = publish.NewTransactor(ctx, r.service.Options, TransactionPrefix+r.Topic, func(topic string) int32 {
		if topic == deadletter.MarkerTopic {
			return markerBatchSize
		}
		return r.target.BatchSize
	})
	if err != nil || !r.Again {
		return err
	}
	// With Again, ignore earlier replays' markers but not this replay's own, so that a repeated ID is published once.
	markers, err = markers.AwaitTransactions(ctx)
	if err != nil {
		return fmt.Errorf("find the end of the earlier markers: %w", err)
	}
	r.firstMarker = markers.Spans[0].To
	return nil
}

// replay works through a window's dead letters, with one transaction for each chunk.
func (r *run) replay(ctx context.Context, letters client.TopicReader, w *window) error {
	var chunk []*dlq.Letter
	size, done := 0, w.span.From
	flush := func(to int64) error {
		if err := r.replayChunk(ctx, w, chunk); err != nil {
			return err
		}
		r.report.Read += to - done
		if r.Progress != nil {
			r.Progress(r.report.Clone())
		}
		chunk, size, done = nil, 0, to
		return nil
	}
	err := readLetters(ctx, letters, w.span, func(l *dlq.Letter) error {
		if r.Matches(l) {
			// Clone the dead letter, so that it does not keep its whole fetched batch in memory.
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
