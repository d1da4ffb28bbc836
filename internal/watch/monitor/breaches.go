package monitor

import (
	"context"

	"contractgateway/internal/state/store"
)

// saveBreaches stores the rates that are over their limits, so that every replica can enforce them.
func (p *pass) saveBreaches(ctx context.Context) error {
	stored, err := p.q.Breaches(ctx)
	if err != nil {
		return err
	}
	// In the end, differing is true for each breach that is stored but no longer found, or found but not yet stored.
	differing, found := map[store.Breach]bool{}, map[string][]store.Breach{}
	for _, b := range stored {
		differing[b] = true
	}
	for topic, w := range p.watches {
		for _, rate := range w.Nulls {
			if !rate.Breached.IsZero() {
				b := store.Breach{Topic: topic, Version: rate.Version, Event: rate.Event, Field: rate.Field}
				differing[b] = !differing[b]
				found[topic] = append(found[topic], b)
			}
		}
	}
	changed := map[string]bool{}
	for b, differs := range differing {
		if differs {
			changed[b.Topic] = true
		}
	}
	for topic := range changed {
		if err := p.withSavepoint(ctx, topic, func() error { return p.q.SetBreaches(ctx, topic, found[topic]) }); err != nil {
			return err
		}
	}
	return nil
}
