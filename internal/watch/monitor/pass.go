package monitor

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/logonce"
	"contractgateway/internal/base/panics"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
)

const (
	// maxEntries limits the count entries that one pass takes while it catches up.
	maxEntries = 20_000
	// maxWatches limits the topics watched. Topics with a contract are watched even beyond the limit.
	maxWatches = 20_000
)

// pass is one transaction of the lease holder.
type pass struct {
	*leaseState
	q        store.Queries
	sources  []Source
	rules    *catalog.Snapshot
	interval time.Duration
	// lastFailure is Monitor.lastFailure.
	now, lastFailure time.Time

	terms    map[string]incident.TopicRules
	findings map[string][]incident.Finding
	// failures holds the topics whose work failed in this pass. They keep their earlier findings.
	failures map[string]error
	open     map[incident.Severity]int64
	// lost and notices are logged after the pass commits.
	lost    []store.Replica
	notices []incident.Notice
}

func (p *pass) run(ctx context.Context) error {
	p.terms, p.findings, p.open = map[string]incident.TopicRules{}, map[string][]incident.Finding{}, map[incident.Severity]int64{}
	p.failures = map[string]error{}
	if err := p.load(ctx, p.q); err != nil {
		return err
	}
	until, up, err := p.flushedUntil(ctx)
	if err != nil || until.IsZero() {
		return err
	}
	flushes, reached, err := p.q.TakeFlushes(ctx, until, maxEntries)
	if err != nil {
		return err
	}
	if err := p.q.AddCounts(ctx, p.addFlushes(flushes)); err != nil {
		return err
	}
	p.coverage.Advance(reached, up)
	if reached.Equal(until) {
		p.compareEnds()
	}
	for _, step := range []func(context.Context) error{p.evaluate, p.saveBreaches, p.runSources, p.review} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return p.q.SaveCoverage(ctx, p.coverage)
}

func (p *pass) termsOf(topic string) incident.TopicRules {
	terms, known := p.terms[topic]
	if !known {
		rules := p.rules.Topic(topic)
		terms = incident.TopicRules{Policy: rules.Policy, Contracts: rules.Contracts(), Revisions: rules.Revisions(), LoadedAt: p.now}
		for _, v := range rules.Versions {
			for _, field := range v.Validator.NullFields() {
				if field.MaxNull != nil && len(terms.Limits) < contract.MaxNullSLAs {
					terms.Limits = append(terms.Limits, incident.NullLimit{Version: v.Name, Field: field.Path, Limit: *field.MaxNull})
				}
			}
		}
		p.terms[topic] = terms
	}
	return terms
}

// watch returns a topic's watch, and creates it if necessary. It returns nil if maxWatches leaves no room.
func (p *pass) watch(topic string) *watch {
	if p.watches[topic] == nil && topic != tally.Other && (len(p.watches) < maxWatches || len(p.termsOf(topic).Contracts) > 0) {
		p.watches[topic] = &watch{Evaluator: incident.Evaluator{Health: incident.Health{Topic: topic}}}
	}
	return p.watches[topic]
}

// addFindings adds a topic's findings, and keeps only the latest finding about each problem.
func (p *pass) addFindings(topic string, findings []incident.Finding) {
	if len(findings) > 0 {
		p.findings[topic] = incident.Latest(append(p.findings[topic], findings...))
	}
}

func (p *pass) fail(topic string, cause error) {
	if cause != nil {
		p.failures[topic] = cause
	}
}

// catchPanic runs one topic's in-memory work, so that a panic fails only that topic.
func (p *pass) catchPanic(topic string, work func()) { p.fail(topic, panics.Run(work)) }

// withSavepoint runs one topic's writes, and rolls back only those if they fail. An error
// that it returns ends the pass.
func (p *pass) withSavepoint(ctx context.Context, topic string, work func() error) error {
	failure, err := p.q.Savepoint(ctx, work)
	p.fail(topic, failure)
	return err
}

// addFlushes adds the flushes to the watches in time order, and returns their entries. It evaluates the topics after
// each flush time except the last, so that a problem which began and ended while the store was down is still reported.
func (p *pass) addFlushes(flushes []tally.Flush) (entries []tally.Entry) {
	slices.SortFunc(flushes, func(a, b tally.Flush) int { return a.Counted.Compare(b.Counted) })
	touched := map[string]*watch{}
	for i, flush := range flushes {
		entries = append(entries, flush.Entries...)
		for _, e := range flush.Entries {
			e.LastSeen, e.LastLanded = e.LastSeen.UTC(), e.LastLanded.UTC()
			if w := p.watch(e.Topic); w != nil {
				p.catchPanic(e.Topic, func() { w.Add(p.termsOf(e.Topic), e, flush.Counted) })
				touched[e.Topic] = w
			}
		}
		if i+1 < len(flushes) && flushes[i+1].Counted.After(flush.Counted) {
			for topic, w := range touched {
				p.catchPanic(topic, func() {
					p.addFindings(topic, w.EvaluateRecords(p.termsOf(topic), tally.Later(flush.Counted, p.coverage.Horizon)))
				})
			}
			clear(touched)
		}
	}
	return entries
}

// evaluate finds each topic's problems as of the time that all replicas have flushed, and stores the changed watches.
func (p *pass) evaluate(ctx context.Context) error {
	for _, topic := range p.rules.WithContracts() {
		p.watch(topic.Topic)
	}
	var changed []*incident.Evaluator
	for topic, w := range p.watches {
		terms := p.termsOf(topic)
		p.catchPanic(topic, func() { p.addFindings(topic, w.Evaluate(terms, p.coverage.Horizon, p.coverage.Outages)) })
		if len(terms.Contracts) == 0 && w.LastSeen.Before(p.now.Add(-store.Hours.Retention())) {
			delete(p.watches, topic)
			if err := p.q.DeleteWatch(ctx, topic); err != nil {
				return err
			}
		} else if w.changed() {
			changed = append(changed, &w.Evaluator)
		}
	}
	return p.saveWatches(ctx, changed)
}

// saveWatches stores the watches in bulk. If that fails it stores them one by one, to find
// the topics that cause the failure.
func (p *pass) saveWatches(ctx context.Context, watches []*incident.Evaluator) error {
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
		return failure // Every watch failed, so the cause is the database and not one topic.
	}
	return nil
}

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
				b := store.Breach{Topic: topic, Version: rate.Version, Field: rate.Field}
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

func (p *pass) runSources(ctx context.Context) error {
	for _, source := range p.sources {
		byTopic, err := source(ctx, p.q, p.now, p.fail)
		if err != nil {
			return err
		}
		for topic, findings := range byTopic {
			p.addFindings(topic, findings)
		}
	}
	return nil
}

func (p *pass) report(log *slog.Logger) {
	for _, r := range p.lost {
		log.Warn("a replica has stopped flushing its counts; watching goes on without it", "replica", r.ID, "counted_until", r.Counted)
	}
	var entries []logonce.Entry
	for topic, cause := range p.failures {
		entries = append(entries, logonce.Entry{Level: slog.LevelError, Message: "cannot watch a topic; the others are still watched", Topic: topic, Err: cause})
	}
	p.topicFailures.Report(entries...)
	for _, n := range p.notices {
		i := n.Incident
		log.Info("incident "+string(n.Event), "incident", i.ID, "topic", i.Topic, "owner", i.Owner, "severity", string(i.Severity))
	}
}
