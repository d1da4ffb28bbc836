package console

import (
	"cmp"
	"slices"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/ops"
)

const (
	// maxNullPlots keeps the page small for a contract with hundreds of null SLAs.
	maxNullPlots = 12
	// maxEventRates is how many rates the row of an event type shows. Selecting the type shows them all.
	maxEventRates = 3
)

// rateView is a field's null rate, or a rule's rate of failure.
type rateView struct {
	ops.NullStatus
	// Name is the field's path or the rule's name.
	Name   string
	IsRule bool
	Plot   *plot
}

// eventView is one event type, with its counts over the page's period.
type eventView struct {
	ops.EventStatus
	Rates     []rateView
	MoreRates int64
}

// ratesOf lists a topic's rates, starting with those that are breached and ending with those that have no records.
func ratesOf(status ops.TopicStatus) (rates []rateView) {
	for _, n := range status.Nulls {
		rates = append(rates, rateView{NullStatus: n, Name: n.Field})
	}
	for _, rule := range status.RuleRates {
		rates = append(rates, rateView{NullStatus: rule.AsRate(), Name: rule.Rule, IsRule: true})
	}
	slices.SortStableFunc(rates, func(a, b rateView) int {
		return cmp.Or(b.Breached.Compare(a.Breached), cmp.Compare(min(b.Total, 1), min(a.Total, 1)))
	})
	return rates
}

// addRates plots the rates of the selected event type. Without a selection, the other types show only their breaches.
func (view *topicView) addRates(rates []rateView, buckets []tally.Point, minRecords int64) {
	plots := 0
	for _, rate := range rates {
		if rate.Event != view.Event && (view.Event != "" || rate.Breached.IsZero()) {
			continue
		}
		if plots < maxNullPlots {
			plots++
			rate.Plot = new(view.Period.plot(buckets, nullsOf(rate.NullRate, len(view.Versions) == 1, minRecords)))
		}
		if rate.IsRule {
			view.FailureRates = append(view.FailureRates, rate)
		} else {
			view.NullRates = append(view.NullRates, rate)
		}
	}
}

func eventViews(events []ops.EventStatus, rates []rateView, total tally.Point) (views []eventView) {
	byEvent := map[string][]rateView{}
	for _, rate := range rates {
		byEvent[rate.Event] = append(byEvent[rate.Event], rate)
	}
	for _, e := range events {
		e.Good, e.Bad = total.Events[e.Name].Good, total.Events[e.Name].Bad
		own := byEvent[e.Name]
		shown := min(len(own), maxEventRates)
		views = append(views, eventView{e, own[:shown], int64(len(own) - shown)})
	}
	return views
}

// describeRate returns the name of a rate and of its limit, for a plot.
func describeRate(path string) (name, limit string) {
	if _, isRule := fieldpath.RuleName(path); isRule {
		return "Failure rate of " + fieldpath.Describe(path), "Limit"
	}
	return "Null rate of " + path, "SLA"
}
