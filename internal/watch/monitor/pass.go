package monitor

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/logonce"
	"contractgateway/internal/base/panics"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/store"
)

const (
	// maxEntries limits the count entries that one pass takes while it catches up. A pass gains ground only if it takes
	// several intervals' entries, and each replica has one for each topic, producer and event type.
	maxEntries = 100_000
	// maxWatches limits the topics watched. Topics with a contract of their own are watched even beyond the limit.
	maxWatches = 20_000
	// maxMembers limits the watched topics of each family, whose names clients choose. maxWatches does not apply to them.
	maxMembers = 5000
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

	terms map[string]incident.TopicRules
	// members counts the watches of each family. It is nil until a family has a new topic.
	members  map[string]int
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
		terms = incident.TopicRules{Policy: rules.Policy, Family: rules.Family, Contracts: rules.Contracts(), Revisions: rules.Revisions(), LoadedAt: p.now}
		for _, v := range rules.Versions {
			if rules.Family == topic {
				break // A family has no rates of its own.
			}
			for _, field := range v.Validator.NullFields() {
				if field.MaxNull != nil && len(terms.Limits) < contract.MaxNullSLAs {
					terms.Limits = append(terms.Limits, incident.NullLimit{Version: v.Name, Event: field.Event, Field: field.Path, Limit: *field.MaxNull})
				}
			}
		}
		p.terms[topic] = terms
	}
	return terms
}

// watch returns a topic's watch, and creates it if necessary. It returns nil if there is no room for it.
func (p *pass) watch(topic string) *watch {
	if p.watches[topic] == nil && topic != tally.Other && p.admit(topic) {
		p.watches[topic] = &watch{Evaluator: incident.Evaluator{Health: incident.Health{Topic: topic}}}
	}
	return p.watches[topic]
}

// admit reports whether there is room for one more watch, and counts the topic among its family's if there is.
func (p *pass) admit(topic string) bool {
	family := p.familyOf(topic)
	if family == "" {
		return len(p.watches) < maxWatches || len(p.termsOf(topic).Contracts) > 0
	}
	if p.members == nil {
		p.members = map[string]int{}
		for watched := range p.watches {
			p.members[p.familyOf(watched)]++
		}
	}
	p.members[family]++
	return p.members[family] <= maxMembers
}

// familyOf returns the glob of the family that a topic belongs to, or "".
func (p *pass) familyOf(topic string) string { return p.termsOf(topic).FamilyOf(topic) }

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
		for _, e := range flush.Entries {
			e.LastSeen, e.LastLanded = e.LastSeen.UTC(), e.LastLanded.UTC()
			if policyfile.IsGlob(e.Topic) {
				e.Topic = tally.Other // A client can name any topic, but only a family's own topics count for it.
			}
			entries = append(entries, e)
			w := p.watch(e.Topic)
			if w != nil {
				p.catchPanic(e.Topic, func() { w.Add(p.termsOf(e.Topic), e, flush.Counted) })
				touched[e.Topic] = w
			}
			entries = append(entries, p.addToFamily(e, flush.Counted)...)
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

// addToFamily adds an entry to the watch of its topic's family. It returns the entry for the family's series, if there is one.
func (p *pass) addToFamily(e tally.Entry, counted time.Time) []tally.Entry {
	glob := p.familyOf(e.Topic)
	if glob == "" || p.watch(glob) == nil {
		return nil
	}
	family := p.watches[glob]
	if p.watches[e.Topic] == nil {
		family.NoteUnwatchedMember(counted)
	}
	e.Topic, e.Nulls = glob, nil // Rates are judged for each topic by itself.
	p.catchPanic(glob, func() { family.Add(p.termsOf(glob), e, counted) })
	return []tally.Entry{e}
}

// evaluate finds each topic's problems as of the time that all replicas have flushed, and stores the changed watches.
func (p *pass) evaluate(ctx context.Context) error {
	for _, topic := range slices.Concat(p.rules.WithContracts(), p.rules.Families()) {
		p.watch(topic.Topic)
	}
	for topic, w := range p.watches {
		family := p.watches[p.familyOf(topic)]
		if family != nil && family.IsFamily() {
			family.AddMember(w.Health)
			w.NoteExistence(p.latest.ends[topic], p.latest.at)
		}
	}
	var changed []*incident.Evaluator
	for topic, w := range p.watches {
		terms := p.termsOf(topic)
		p.catchPanic(topic, func() { p.addFindings(topic, w.Evaluate(terms, p.coverage.Horizon, p.coverage.Outages)) })
		if w.expired(terms, p.now) {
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

func (p *pass) runSources(ctx context.Context) error {
	for _, source := range p.sources {
		byTopic, err := source(ctx, p.q, p.now, p.fail)
		if err != nil {
			return err
		}
		for topic, findings := range byTopic {
			// A deleted topic's drift events and dead letters outlive it, but nobody can act on them.
			w := p.watches[topic]
			if p.familyOf(topic) == "" || w != nil && w.Deleted.IsZero() {
				p.addFindings(topic, findings)
			}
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
