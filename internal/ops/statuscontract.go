package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	"contractgateway/internal/gate"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/store"
)

// ContractOutline holds what a contract demands beyond the fields of a record's value.
type ContractOutline struct {
	Envelope  contract.Envelope  `json:"envelope,omitempty" enum:"debezium,connect"`
	EventType contract.EventType `json:"event_type,omitzero" doc:"What tells the event types apart"`
	Key       string             `json:"key,omitempty" doc:"The type of the key, or its fields with their types"`
	Headers   []string           `json:"headers,omitempty" doc:"Each declared header, with its type"`
	Rules     []RuleOutline      `json:"rules,omitempty"`
}

// RuleOutline is one of a contract's rules.
type RuleOutline struct {
	Name       string   `json:"name"`
	Event      string   `json:"event,omitempty" doc:"The event type that has the rule. Absent if the rule is common to all"`
	Require    string   `json:"require"`
	MaxFailing *float64 `json:"max_failing,omitempty" doc:"The share of records that may fail, from 0 to 1. Absent if each failure is a violation"`
}

func outlineOf(c *contract.Contract) ContractOutline {
	outline := ContractOutline{Envelope: c.Envelope, EventType: c.EventType}
	if c.Key != nil {
		outline.Key = outlineField(c.Key)
	}
	for _, header := range c.Headers {
		outline.Headers = append(outline.Headers, header.Name+": "+outlineField(header))
	}
	addRules := func(event string, rules []contract.Rule) {
		for _, rule := range rules {
			outline.Rules = append(outline.Rules, RuleOutline{rule.Name, event, rule.Require, rule.MaxFailing})
		}
	}
	addRules("", c.Rules)
	for _, e := range c.Events {
		addRules(e.Name, e.Rules)
	}
	return outline
}

func outlineField(f *contract.Field) string {
	outline := f.Types.String()
	if len(f.Fields) > 0 {
		var fields []string
		for _, child := range f.Fields {
			fields = append(fields, child.Name+": "+outlineField(child))
		}
		outline = "{" + text.Some(fields, 2*maxNames) + "}"
	}
	if f.MayBeNull() {
		outline += " (optional)"
	}
	return outline
}

// Sunset is the date on which a version is retired.
type Sunset struct {
	Version     string    `json:"version"`
	At          time.Time `json:"at"`
	StillSentBy []string  `json:"still_sent_by,omitempty" doc:"The producers that still send the version"`
}

func sunsetsOf(rules *gate.Rules, health incident.Health) (sunsets []Sunset) {
	for _, v := range rules.Versions {
		if !v.Contract.Sunset.IsZero() {
			sunsets = append(sunsets, Sunset{v.Name, v.Contract.Sunset, health.StillSending(v.Name)})
		}
	}
	return sunsets
}

// EventStatus holds the traffic of one declared event type. Its rates are in the topic's nulls and rule_rates.
type EventStatus struct {
	Name      string            `json:"name"`
	Freshness *FreshnessPromise `json:"freshness,omitempty" doc:"The type's own cadence, and the max_age that applies to it"`
	Good      int64             `json:"good" doc:"Accepted records in the last hour"`
	Bad       int64             `json:"bad" doc:"Bad records in the last hour"`
	incident.Arrivals
}

// eventStatuses lists the event types of the highest version in the contract's order, and then those of the others.
func eventStatuses(rules *gate.Rules, health incident.Health) (statuses []EventStatus) {
	listed := map[string]bool{}
	for i, v := range slices.Backward(rules.Versions) {
		for _, e := range v.Contract.Events {
			if listed[e.Name] {
				continue
			}
			listed[e.Name] = true
			promise := promiseOf(v.Contract.ForEvent(e).Freshness)
			if promise != nil && i < len(rules.Versions)-1 {
				promise.Every, promise.Grace = "", "" // Only the highest version sets cadences.
			}
			statuses = append(statuses, EventStatus{Name: e.Name, Freshness: promise, Arrivals: health.ArrivalsOfEvent(e.Name)})
		}
	}
	return statuses
}

// countEvents adds the last hour's counts to a topic's event types.
func (s StatusService) countEvents(ctx context.Context, status *TopicStatus) error {
	ctx, cancel := context.WithTimeout(ctx, outageTimeout)
	defer cancel()
	points, err := s.Store.Series(ctx, status.Topic, store.Minutes, status.At.Add(time.Minute-statusPeriod))
	var sum tally.Point
	for _, p := range points {
		sum.Add(p)
	}
	for i, e := range status.Events {
		status.Events[i].Good, status.Events[i].Bad = sum.Events[e.Name].Good, sum.Events[e.Name].Bad
	}
	return err
}

// NullStatus is a field's null rate, and whether nulls in the field are being blocked.
type NullStatus struct {
	incident.NullRate
	Enforced bool `json:"enforced" doc:"Whether records with a null in this field are being blocked"`
}

// RuleStatus compares a rule's failures in the current null_window with its max_failing.
type RuleStatus struct {
	Version   string    `json:"version"`
	Event     string    `json:"event,omitempty"`
	Rule      string    `json:"rule"`
	Limit     float64   `json:"limit" doc:"The rule's max_failing, from 0 to 1"`
	Failed    int64     `json:"failed"`
	Total     int64     `json:"total" doc:"The records that the rule applied to"`
	Evaluated bool      `json:"evaluated" doc:"False until the window holds null_min_records"`
	Breached  time.Time `json:"breached,omitzero" doc:"When the current breach began"`
	Enforced  bool      `json:"enforced" doc:"Whether records that fail the rule are being blocked"`
}

// AsRate returns the rule's figures in the form of a null rate whose field is the rule's path, so that both can be shown alike.
func (r RuleStatus) AsRate() NullStatus {
	return NullStatus{incident.NullRate{
		Version: r.Version, Event: r.Event, Field: fieldpath.Rule(r.Rule), Limit: r.Limit,
		Share: tally.Share{Nulls: r.Failed, Total: r.Total}, Evaluated: r.Evaluated, Breached: r.Breached,
	}, r.Enforced}
}

// rateStatuses lists every null SLA and max_failing in the contracts, including those that have no measured rate yet.
func rateStatuses(rules *gate.Rules, health incident.Health) (statuses []NullStatus) {
	rates := map[[3]string]incident.NullRate{}
	for _, rate := range health.Nulls {
		rates[[3]string{rate.Version, rate.Event, rate.Field}] = rate
	}
	for _, v := range rules.Versions {
		for _, field := range v.Validator.NullFields() {
			if field.MaxNull == nil {
				continue
			}
			rate := rates[[3]string{v.Name, field.Event, field.Path}]
			rate.Version, rate.Event, rate.Field, rate.Limit = v.Name, field.Event, field.Path, *field.MaxNull
			statuses = append(statuses, NullStatus{rate, rules.Enforced() && v.ForbidsNullIn(field.Event, field.Path)})
		}
	}
	return statuses
}

func (s *TopicStatus) addRates(rates []NullStatus) {
	for _, n := range rates {
		rule, isRule := fieldpath.RuleName(n.Field)
		if isRule {
			s.RuleRates = append(s.RuleRates, RuleStatus{n.Version, n.Event, rule, n.Limit, n.Nulls, n.Total, n.Evaluated, n.Breached, n.Enforced})
		} else {
			s.Nulls = append(s.Nulls, n)
		}
	}
}

// ShowsSenders reports whether it matters who sends which version, which it does not while there is only one.
func (s TopicStatus) ShowsSenders() bool { return len(s.Versions) > 1 || s.IsFamily() }

// sendersOf lists the producers that still send a live version first, from the lowest version up.
func sendersOf(versions []string, health incident.Health) []incident.Sender {
	senders := slices.DeleteFunc(slices.Clone(health.Senders), func(s incident.Sender) bool { return !slices.Contains(versions, s.Version) })
	rank := func(s incident.Sender) int {
		if s.Stopped {
			return len(versions) + slices.Index(versions, s.Version)
		}
		return slices.Index(versions, s.Version)
	}
	slices.SortStableFunc(senders, func(a, b incident.Sender) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(b.Records, a.Records)) })
	return senders
}
