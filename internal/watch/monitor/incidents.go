package monitor

import (
	"context"
	"maps"
	"slices"
	"time"

	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/health/incident"
)

// review opens, updates and resolves incidents.
func (p *pass) review(ctx context.Context) error {
	open, err := p.q.OpenCases(ctx)
	if err != nil {
		return err
	}
	byTopic, stored := map[string]incident.Tracked{}, map[int64]uint64{}
	for _, topic := range slices.Concat(slices.Collect(maps.Keys(p.findings)), slices.Collect(maps.Keys(p.failures))) {
		byTopic[topic] = incident.Tracked{Incident: incident.Incident{Topic: topic}}
	}
	var openGroups []incident.Tracked
	for _, c := range open {
		stored[c.ID] = fingerprint(&c)
		if c.IsGroup() {
			openGroups = append(openGroups, c)
		} else {
			byTopic[c.Topic] = c
		}
	}
	var cases []*incident.Reviewed
	for _, topic := range slices.Sorted(maps.Keys(byTopic)) {
		p.catchPanic(topic, func() { cases = append(cases, p.reviewTopic(byTopic[topic])) })
	}
	groups := incident.Group(cases, openGroups, p.now, p.gather())
	unchanged := func(c *incident.Reviewed) bool { return fingerprint(&c.Tracked) == stored[c.ID] }
	for _, group := range groups {
		if unchanged(group) {
			continue
		}
		if err := p.save(ctx, group); err != nil {
			return err
		}
	}
	incident.Link(cases, groups, p.now)
	for _, c := range cases {
		if c.Resolved.IsZero() {
			p.open[c.Severity]++
		}
		if unchanged(c) {
			continue
		}
		if err := p.withSavepoint(ctx, c.Topic, func() error { return p.save(ctx, c) }); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) reviewTopic(c incident.Tracked) *incident.Reviewed {
	findings := p.findings[c.Topic]
	if p.failures[c.Topic] != nil {
		// The topic could not be evaluated, so keep its earlier findings instead of treating it as recovered.
		earlier := slices.DeleteFunc(slices.Clone(c.Findings), func(f incident.Finding) bool { return !f.Cleared.IsZero() })
		findings = incident.Latest(slices.Concat([]incident.Finding{{
			Kind: incident.Unwatched, Severity: incident.Warning, Since: p.now, Action: "gateway status " + policyfile.ShellWord(c.Topic),
			Summary: "the gateway fails to judge this topic, so faults may go unreported; its log has the cause",
		}}, earlier, findings))
	}
	var known *incident.Evaluator
	if w := p.watches[c.Topic]; w != nil {
		known = &w.Evaluator
	}
	change := c.Review(findings, p.termsOf(c.Topic), known, p.now, p.gather())
	return &incident.Reviewed{Tracked: c, Rules: p.termsOf(c.Topic), Change: change}
}

// gather makes a notice wait for two passes, because problems that start together may be split across two flushes.
func (p *pass) gather() time.Duration { return p.interval * 3 / 2 }

// save stores an incident, and remembers its notice for the log.
func (p *pass) save(ctx context.Context, c *incident.Reviewed) error {
	err := p.q.SaveCase(ctx, &c.Tracked, c.Change, p.now)
	if err == nil && c.Change.Notify != "" {
		p.notices = append(p.notices, incident.Notice{Event: c.Change.Notify, Incident: c.Incident})
	}
	return err
}
