package monitor

import (
	"context"
	"time"

	"contractgateway/freshness"
	"contractgateway/internal/state/store"
)

// patience is how long the holder waits, with the store up, for a replica's next flush.
func (p *pass) patience() time.Duration { return 10*time.Second + 2*p.pace }

// findHorizon returns the time up to which every replica has flushed, and when
// each was up. It gives up on those that have stopped flushing.
func (p *pass) findHorizon(ctx context.Context) (horizon time.Time, up []freshness.Span, err error) {
	replicas, err := p.q.Replicas(ctx, p.coverage.Horizon)
	if err != nil {
		return horizon, nil, err
	}
	heard := map[string]progress{}
	for _, r := range replicas {
		if !p.latest.unreachable {
			up = append(up, freshness.Span{From: r.Started, To: r.Counted})
		}
		if r.Ended {
			continue
		}
		last, known := p.heard[r.ID]
		if !known || !last.counted.Equal(r.Counted) {
			last = progress{r.Counted, time.Now()}
		}
		if time.Since(last.at) > p.patience() {
			if err := p.giveUpOn(ctx, r); err != nil {
				return horizon, nil, err
			}
			continue
		}
		heard[r.ID] = last
		if horizon.IsZero() || r.Counted.Before(horizon) {
			horizon = r.Counted
		}
	}
	p.heard = heard
	// A replica that started while the store was down needs time to make itself known.
	if time.Since(p.recovered) < p.patience()/2 || horizon.Before(p.coverage.Horizon) {
		horizon = p.coverage.Horizon
	}
	return horizon, up, nil
}

func (p *pass) giveUpOn(ctx context.Context, r store.Replica) error {
	p.lost, p.coverage.Lost = append(p.lost, r), p.now
	for topic, w := range p.watches {
		w.Excuse(freshness.Span{From: r.Counted, To: p.now}, p.latest.ends[topic])
	}
	return p.q.EndReplica(ctx, r)
}

// compareEnds shows the watches a reading of the end offsets, once the counts of
// the records that it covers are in: they are made when the broker has answered.
func (p *pass) compareEnds() {
	if r := p.pending; r != nil && p.coverage.Horizon.Sub(r.at) >= max(p.pace, 2*time.Second) {
		between := freshness.Span{From: p.coverage.Sampled, To: r.at}
		for topic, w := range p.watches {
			w.Grow(r.ends[topic], between, p.coverage.Lost.Before(between.From))
		}
		p.coverage.Sampled, p.pending = r.at, nil
	}
	if latest := p.latest; p.pending == nil && latest.at.After(p.coverage.Sampled) {
		p.pending = &latest
	}
}
