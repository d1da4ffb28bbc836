package monitor

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"contractgateway/internal/base/panics"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
)

const (
	// maxEntries bounds the work of a pass that catches up.
	maxEntries = 20_000
	// maxWatches bounds the topics watched, apart from those with a contract.
	maxWatches = 20_000
)

// pass is one transaction of the lease holder.
type pass struct {
	*holding
	q       store.Queries
	sources []Source
	rules   *catalog.Snapshot
	pace    time.Duration
	// recovered is when the store last came back.
	now, recovered time.Time

	terms    map[string]incident.Terms
	findings map[string][]incident.Finding
	// failures holds the topics whose own work has failed. They keep the findings that they had.
	failures map[string]error
	open     map[incident.Severity]int64
	// lost and notices are to be logged once they are committed.
	lost    []store.Replica
	notices []incident.Notice
}

func (p *pass) run(ctx context.Context) error {
	p.terms, p.findings, p.open = map[string]incident.Terms{}, map[string][]incident.Finding{}, map[incident.Severity]int64{}
	p.failures = map[string]error{}
	if err := p.load(ctx, p.q); err != nil {
		return err
	}
	horizon, up, err := p.findHorizon(ctx)
	if err != nil || horizon.IsZero() {
		return err
	}
	flushes, reached, err := p.q.TakeFlushes(ctx, horizon, maxEntries)
	if err != nil {
		return err
	}
	if err := p.q.AddCounts(ctx, p.replay(flushes)); err != nil {
		return err
	}
	p.coverage.Advance(reached, up)
	if reached.Equal(horizon) {
		p.compareEnds()
	}
	for _, step := range []func(context.Context) error{p.judge, p.saveBreaches, p.askSources, p.review} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return p.q.SaveCoverage(ctx, p.coverage)
}

func (p *pass) termsOf(topic string) incident.Terms {
	terms, known := p.terms[topic]
	if !known {
		rules := p.rules.Topic(topic)
		terms = incident.Terms{Policy: rules.Policy, Contracts: rules.Contracts(), Revisions: rules.Revisions(), Read: p.now}
		for _, v := range rules.Versions {
			for _, field := range v.Validator.NullFields() {
				if field.MaxNull != nil && len(terms.Limits) < incident.MaxNullLimits {
					terms.Limits = append(terms.Limits, incident.NullLimit{Version: v.Name, Field: field.Path, Limit: *field.MaxNull})
				}
			}
		}
		p.terms[topic] = terms
	}
	return terms
}

// watch returns nil past the bound.
func (p *pass) watch(topic string) *watch {
	if p.watches[topic] == nil && topic != tally.Other && (len(p.watches) < maxWatches || len(p.termsOf(topic).Contracts) > 0) {
		p.watches[topic] = &watch{Watch: incident.Watch{Health: incident.Health{Topic: topic}}}
	}
	return p.watches[topic]
}

// found keeps the latest word on each thing that is wrong.
func (p *pass) found(topic string, findings []incident.Finding) {
	if len(findings) > 0 {
		p.findings[topic] = incident.Latest(append(p.findings[topic], findings...))
	}
}

func (p *pass) fail(topic string, cause error) {
	if cause != nil {
		p.failures[topic] = cause
	}
}

// confine runs one topic's work in memory, so that a panic in it fails only that topic.
func (p *pass) confine(topic string, work func()) { p.fail(topic, panics.Run(work)) }

// attempt is confine for one topic's writes, which a failure undoes. An error ends the pass.
func (p *pass) attempt(ctx context.Context, topic string, work func() error) error {
	failure, err := p.q.Savepoint(ctx, work)
	p.fail(topic, failure)
	return err
}

// replay adds the flushes in order, and returns their entries. It judges after
// each moment but the last, so that what broke and mended while the store was
// down is still told.
func (p *pass) replay(flushes []tally.Flush) (entries []tally.Entry) {
	slices.SortFunc(flushes, func(a, b tally.Flush) int { return a.Counted.Compare(b.Counted) })
	touched := map[string]*watch{}
	for i, flush := range flushes {
		entries = append(entries, flush.Entries...)
		for _, e := range flush.Entries {
			e.LastSeen, e.LastLanded = e.LastSeen.UTC(), e.LastLanded.UTC()
			if w := p.watch(e.Topic); w != nil {
				p.confine(e.Topic, func() { w.Add(p.termsOf(e.Topic), e, flush.Counted) })
				touched[e.Topic] = w
			}
		}
		if i+1 < len(flushes) && flushes[i+1].Counted.After(flush.Counted) {
			for topic, w := range touched {
				p.confine(topic, func() {
					p.found(topic, w.JudgeRecords(p.termsOf(topic), tally.Later(flush.Counted, p.coverage.Horizon)))
				})
			}
			clear(touched)
		}
	}
	return entries
}

// judge finds what is wrong at the horizon, and stores the watches that have changed.
func (p *pass) judge(ctx context.Context) error {
	for _, topic := range p.rules.Governed() {
		p.watch(topic.Topic)
	}
	var changed []*incident.Watch
	for topic, w := range p.watches {
		terms := p.termsOf(topic)
		p.confine(topic, func() { p.found(topic, w.Judge(terms, p.coverage.Horizon, p.coverage.Outages)) })
		if len(terms.Contracts) == 0 && w.LastSeen.Before(p.now.Add(-store.Hours.Kept())) {
			delete(p.watches, topic)
			if err := p.q.DeleteWatch(ctx, topic); err != nil {
				return err
			}
		} else if w.changed() {
			changed = append(changed, &w.Watch)
		}
	}
	return p.saveWatches(ctx, changed)
}

// saveWatches stores them together or, if the database refuses that, one by one.
func (p *pass) saveWatches(ctx context.Context, watches []*incident.Watch) error {
	if len(watches) == 0 {
		return nil
	}
	failure, err := p.q.Savepoint(ctx, func() error { return p.q.SaveWatches(ctx, watches) })
	if err != nil || failure == nil {
		return err
	}
	refused := 0
	for one := range slices.Chunk(watches, 1) {
		failure, err := p.q.Savepoint(ctx, func() error { return p.q.SaveWatches(ctx, one) })
		p.fail(one[0].Topic, failure)
		if err != nil {
			return err
		}
		if failure != nil {
			refused++
		}
	}
	if refused > 1 && refused == len(watches) {
		return failure // The fault is the registry's.
	}
	return nil
}

func (p *pass) saveBreaches(ctx context.Context) error {
	stored, err := p.q.Breaches(ctx)
	if err != nil {
		return err
	}
	// differing ends as the breaches that are only stored, or only found.
	differing, found := map[store.Breach]bool{}, map[string][]store.Breach{}
	for _, b := range stored {
		differing[b] = true
	}
	for topic, w := range p.watches {
		for _, rate := range w.Nulls {
			if b := (store.Breach{Topic: topic, Version: rate.Version, Field: rate.Field}); !rate.Breached.IsZero() {
				differing[b], found[topic] = !differing[b], append(found[topic], b)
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
		if err := p.attempt(ctx, topic, func() error { return p.q.SetBreaches(ctx, topic, found[topic]) }); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) askSources(ctx context.Context) error {
	for _, source := range p.sources {
		byTopic, err := source(ctx, p.q, p.now, p.fail)
		if err != nil {
			return err
		}
		for topic, findings := range byTopic {
			p.found(topic, findings)
		}
	}
	return nil
}

func (p *pass) report(log *slog.Logger) {
	for _, r := range p.lost {
		log.Warn("a replica has stopped flushing its counts; watching goes on without it", "replica", r.ID, "counted_until", r.Counted)
	}
	for topic, cause := range p.failures {
		if p.failed[topic] == nil {
			log.Error("cannot watch a topic; the others are still watched", "topic", topic, "cause", cause)
		}
	}
	p.failed = p.failures
	for _, n := range p.notices {
		i := n.Incident
		log.Info("incident "+string(n.Event), "incident", i.ID, "topic", i.Topic, "owner", i.Owner, "severity", string(i.Severity))
	}
}
