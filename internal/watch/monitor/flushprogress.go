package monitor

import (
	"context"
	"slices"
	"time"

	"contractgateway/freshness"
	"contractgateway/internal/state/store"
)

// replicaTimeout is how long the lease holder waits for a replica's next flush while the store is up.
func (p *pass) replicaTimeout() time.Duration { return 10*time.Second + 2*p.interval }

// flushedUntil returns the time up to which every replica has flushed, and the periods during
// which each replica was up. It marks the replicas that have stopped flushing as ended.
func (p *pass) flushedUntil(ctx context.Context) (until time.Time, up []freshness.Span, err error) {
	replicas, err := p.q.Replicas(ctx, p.coverage.Horizon)
	if err != nil {
		return until, nil, err
	}
	progress := map[string]flushProgress{}
	for _, r := range replicas {
		if !p.latest.unreachable {
			up = append(up, freshness.Span{From: r.Started, To: r.Counted})
		}
		if r.Ended {
			continue
		}
		last, known := p.progress[r.ID]
		if !known || !last.counted.Equal(r.Counted) {
			last = flushProgress{r.Counted, time.Now()}
		}
		if time.Since(last.at) > p.replicaTimeout() {
			if err := p.endReplica(ctx, r); err != nil {
				return until, nil, err
			}
			continue
		}
		progress[r.ID] = last
		if until.IsZero() || r.Counted.Before(until) {
			until = r.Counted
		}
	}
	p.progress = progress
	// After an outage of the store, wait: a replica that started during the outage needs time to register.
	if time.Since(p.lastFailure) < p.replicaTimeout()/2 || until.Before(p.coverage.Horizon) {
		until = p.coverage.Horizon
	}
	return until, up, nil
}

func (p *pass) endReplica(ctx context.Context, r store.Replica) error {
	p.lost, p.coverage.Lost = append(p.lost, r), p.now
	for topic, w := range p.watches {
		w.NoteLostCounts(freshness.Span{From: r.Counted, To: p.now}, p.latest.ends[topic])
	}
	return p.q.EndReplica(ctx, r)
}

// compareEnds gives each watch a reading of the end offsets. It waits until the counts of the records in that
// reading have been flushed, which takes a while because a record is counted only after the broker's response.
func (p *pass) compareEnds() {
	r := p.pending
	if r != nil && p.coverage.Horizon.Sub(r.at) >= max(p.interval, 2*time.Second) {
		between := freshness.Span{From: p.coverage.Sampled, To: r.at}
		for topic, w := range p.watches {
			w.CompareOffsets(r.ends[topic], between, p.coverage.Lost.Before(between.From))
			_, asked := slices.BinarySearch(r.asked, topic)
			w.GrowthUnknown = w.GrowthUnknown && asked // A family's new topic may be younger than the reading.
		}
		p.coverage.Sampled, p.pending = r.at, nil
	}
	if p.pending == nil && p.latest.at.After(p.coverage.Sampled) {
		p.pending = new(p.latest)
	}
}
