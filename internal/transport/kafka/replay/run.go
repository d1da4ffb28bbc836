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
	// Producer is who replayed records are counted for, so that they hide no producer's silence.
	Producer = "(replay)"

	// A transaction ends with either of these.
	chunkLetters = 1000
	chunkBytes   = 4 << 20
	// markerBatchSize holds the marks of a chunk.
	markerBatchSize = 512 << 10

	// quietPeriod outlasts another replica's delay in applying a change, and the writing of its last letters.
	quietPeriod = 2 * time.Second
	// maxFollowing bounds how long a replay waits for every replica to stop diverting under earlier rules.
	maxFollowing = 30 * time.Second
)

// run is one replay.
type run struct {
	dlq.Request
	office Office
	report dlq.Report

	// These are set once there are letters. The transactor stays nil in a dry run.
	target      *target
	transactor  *publish.Transactor
	firstMarker int64
	// sampled says that the topic's records have been searched for signs of state.
	sampled bool

	// taken holds the stretch of each dead-letter topic that the last pass took.
	taken map[string]client.TopicReader
	// following is set after the first pass. lagging says that the present pass
	// has met a letter which the newest rules would not have diverted.
	following, lagging bool
}

// Replay replays the letters that exist when it starts, and those that come until
// every replica seems to judge by the newest rules. The report holds what was
// committed, also after an error, when running it again does the rest.
func (o Office) Replay(ctx context.Context, request dlq.Request) (dlq.Report, error) {
	r := &run{Request: request, office: o, taken: map[string]client.TopicReader{}}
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

// follow makes passes until the newest rules have been in force here for a quiet
// period, in which no letter came that they would have let through. Replicas do
// not talk to each other, so their letters are all that shows which rules they apply.
func (r *run) follow(ctx context.Context) error {
	quiet := cmp.Or(r.office.quiet, quietPeriod)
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
			r.following, deadline = true, time.Now().Add(cmp.Or(r.office.following, maxFollowing))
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

// pass replays the letters that no earlier pass has taken.
func (r *run) pass(ctx context.Context) error {
	topics, denied, err := r.office.open(ctx, r.Selection)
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
	how := windowing{Selection: r.Selection, includeRejected: r.IncludeRejected, settled: !r.DryRun, firstMarker: r.firstMarker, followKeys: true}
	for i := 0; i < len(topics) && err == nil; i++ {
		err = r.office.windows(ctx, topics[i], how, func(w *window) error { return r.replay(ctx, topics[i], w) })
	}
	return err
}

// start looks the topic up, and takes its transactional id.
func (r *run) start(ctx context.Context) (err error) {
	r.target, err = describeTarget(ctx, r.office.Reader, r.Topic)
	if r.Again {
		r.firstMarker = math.MaxInt64
	}
	if err != nil || r.DryRun {
		return err
	}
	markers, err := r.office.ensureMarkers(ctx)
	if err != nil {
		return err
	}
	r.transactor, err = publish.NewTransactor(ctx, r.office.Options, TransactionPrefix+r.Topic, func(topic string) int32 {
		if topic == deadletter.MarkerTopic {
			return markerBatchSize
		}
		return r.target.BatchSize
	})
	if err != nil || !r.Again {
		return err
	}
	// Its own markers still count, so that it publishes a repeated letter once.
	markers, err = markers.Settled(ctx)
	if err != nil {
		return fmt.Errorf("find the end of the earlier markers: %w", err)
	}
	r.firstMarker = markers.Spans[0].To
	return nil
}

// replay works through a window, a transaction at a time.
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
