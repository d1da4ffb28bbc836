package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/ops"
)

// maxUrgent limits the incidents, and the dead-letter warnings, that are shown above the list of topics.
const maxUrgent = 5

type overviewView struct {
	ops.Replica
	Urgent []incidentView
	// Attention counts the topics that need attention, of Total. Open counts the open incidents, with one for a family's.
	Attention, Open, Enforced, Total int64
	// DeadLetterFailures holds the first few topics whose dead-letter topic has an urgent problem.
	DeadLetterFailures []ops.TopicSummary
	Unchecked          []string
	LastHour           tally.Sum
	Countdown          *countdown
	Topics             listing[ops.FamilySummary]
	// Filtered hides everything except the list of topics, so that search results are visible on a phone without scrolling.
	Filtered bool
	Sort     string
}

func overviewPage(req *request) error {
	status := req.ops.Status().All(req.ctx, "")
	view := overviewView{Replica: status.Replica, Sort: req.r.FormValue("sort"), Unchecked: status.Unchecked, Total: int64(len(status.Topics))}
	for _, t := range status.Topics {
		view.LastHour = view.LastHour.Plus(t.LastHour)
		if t.Mode == contract.ModeEnforce {
			view.Enforced++
		}
		if t.Condition == ops.ConditionAttention {
			view.Attention++
		}
		if t.HasUrgentDeadLetterProblem() && len(view.DeadLetterFailures) < maxUrgent {
			view.DeadLetterFailures = append(view.DeadLetterFailures, t)
		}
	}
	rows := status.Overview()
	view.addIncidents(rows, status.Topics, req.now)
	if req.r.FormValue("q") != "" { // A search also finds the topics of families.
		for _, t := range status.Topics {
			if t.Family != "" {
				rows = append(rows, ops.FamilySummary{TopicSummary: t})
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b ops.FamilySummary) int {
		switch view.Sort {
		case "accepted":
			return cmp.Compare(b.LastHour.Accepted, a.LastHour.Accepted)
		case "bad":
			return cmp.Compare(b.LastHour.Bad(), a.LastHour.Bad())
		}
		return 0
	})
	view.Topics = paginate(req, rows, describeTopicRow)
	view.Filtered = view.Topics.Search != "" || view.Topics.Owner != "" || view.Topics.Previous != "" || view.Sort != ""
	if status.RegistryDown == "" && !view.Filtered {
		rollout, err := req.ops.Rollout().ActiveStatus(req.ctx)
		if err != nil {
			view.Warnings = append(view.Warnings, "the rollout cannot be shown: "+req.explain(err).Title)
		}
		c := newCountdown(rollout)
		if c != nil && !c.Ended {
			view.Countdown = c
		}
	}
	return req.render("overview", frame{Title: "Overview", Section: "Overview"}, view)
}

func describeTopicRow(t ops.FamilySummary) (owner, text string) {
	return t.Owner, fmt.Sprint(t.Topic, " ", t.Mode, " ", t.Flow)
}

// addIncidents counts the open incidents and keeps the most urgent. A family's incident stands for those of its topics.
func (view *overviewView) addIncidents(rows []ops.FamilySummary, topics []ops.TopicSummary, now time.Time) {
	var open []incident.Incident
	for _, row := range rows {
		open = append(open, row.Incidents...)
		if row.Incident != nil {
			open = append(open, *row.Incident)
		}
		if row.IsFamily() && row.Incident != nil && row.NeedAttention == 0 {
			view.Attention++
		}
	}
	for _, t := range topics {
		if t.Family != "" && t.Incident != nil && t.Incident.Family == "" { // It opened before the topic joined its family.
			open = append(open, *t.Incident)
		}
	}
	slices.SortStableFunc(open, func(a, b incident.Incident) int { return b.Severity.Rank() - a.Severity.Rank() })
	view.Open = int64(len(open))
	for _, i := range open[:min(len(open), maxUrgent)] {
		view.Urgent = append(view.Urgent, viewIncident(i, now))
	}
}
