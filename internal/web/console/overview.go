package console

import (
	"cmp"
	"fmt"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/ops"
)

// maxUrgent is how many incidents stand above the list of topics.
const maxUrgent = 5

type overviewView struct {
	ops.Replica
	Urgent []incidentView
	// Attention counts the topics that need it, and Open those with an incident.
	Attention, Open, Enforced int64
	// Unkept holds the first topics that cannot keep their dead letters.
	Unkept    []ops.TopicSummary
	Unchecked []string
	LastHour  tally.Sum
	Countdown *countdown
	Topics    listing[ops.TopicSummary]
	// Narrowed hides all but the list, so that a phone shows the results at once.
	Narrowed bool
	Sort     string
}

func overviewPage(v *visit) error {
	status := v.ops.Status().Status(v.ctx, "")
	view := overviewView{Replica: status.Replica, Sort: v.r.FormValue("sort"), Unchecked: status.Unchecked}
	for _, t := range status.Topics {
		view.LastHour = view.LastHour.Plus(t.LastHour)
		if t.Mode == contract.ModeEnforce {
			view.Enforced++
		}
		if t.Condition == ops.ConditionAttention {
			view.Attention++
		}
		if t.CannotKeepLetters() && len(view.Unkept) < maxUrgent {
			view.Unkept = append(view.Unkept, t)
		}
		if t.Incident == nil {
			continue
		}
		view.Open++
		if view.Open <= maxUrgent {
			view.Urgent = append(view.Urgent, viewIncident(*t.Incident, v.now))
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
	view.Topics = list(v, status.Topics, func(t ops.TopicSummary) (string, string) {
		return t.Owner, fmt.Sprint(t.Topic, " ", t.Mode, " ", t.Flow)
	})
	view.Narrowed = view.Topics.Search != "" || view.Topics.Owner != "" || view.Topics.Previous != "" || view.Sort != ""
	if status.RegistryDown == "" && !view.Narrowed {
		rollout, err := v.ops.Rollout().RolloutUnderWay(v.ctx)
		if err != nil {
			view.Warnings = append(view.Warnings, "the rollout cannot be shown: "+v.troubleOf(err).Title)
		} else if c := countDown(rollout); c != nil && !c.Ended {
			view.Countdown = c
		}
	}
	return v.render("overview", frame{Title: "Overview", Section: "Overview"}, view)
}
