package console

import (
	"cmp"
	"fmt"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/ops"
)

// maxUrgent limits the incidents, and the dead-letter warnings, that are shown above the list of topics.
const maxUrgent = 5

type overviewView struct {
	ops.Replica
	Urgent []incidentView
	// Attention counts the topics that need attention. Open counts the topics that have an open incident.
	Attention, Open, Enforced int64
	// DeadLetterFailures holds the first few topics whose dead-letter topic has an urgent problem.
	DeadLetterFailures []ops.TopicSummary
	Unchecked          []string
	LastHour           tally.Sum
	Countdown          *countdown
	Topics             listing[ops.TopicSummary]
	// Filtered hides everything except the list of topics, so that search results are visible on a phone without scrolling.
	Filtered bool
	Sort     string
}

func overviewPage(req *request) error {
	status := req.ops.Status().All(req.ctx, "")
	view := overviewView{Replica: status.Replica, Sort: req.r.FormValue("sort"), Unchecked: status.Unchecked}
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
		if t.Incident == nil {
			continue
		}
		view.Open++
		if view.Open <= maxUrgent {
			view.Urgent = append(view.Urgent, viewIncident(*t.Incident, req.now))
		}
	}
	slices.SortStableFunc(status.Topics, func(a, b ops.TopicSummary) int {
		switch view.Sort {
		case "accepted":
			return cmp.Compare(b.LastHour.Accepted, a.LastHour.Accepted)
		case "bad":
			return cmp.Compare(b.LastHour.Bad(), a.LastHour.Bad())
		}
		return 0
	})
	view.Topics = paginate(req, status.Topics, func(t ops.TopicSummary) (string, string) {
		return t.Owner, fmt.Sprint(t.Topic, " ", t.Mode, " ", t.Flow)
	})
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
