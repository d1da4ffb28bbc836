package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/incident"
	"contractgateway/internal/ops"
	"contractgateway/internal/tally"
)

// maxUrgent is how many incidents stand above the list of topics.
const maxUrgent = 5

type overviewView struct {
	ops.Replica
	Urgent         []incidentView
	Open, Enforced int64
	LastHour       tally.Sum
	Countdown      *countdown
	Topics         listing[ops.TopicSummary]
	// Narrowed hides all but the list, so that a phone shows the results at once.
	Narrowed bool
	Sort     string
}

func overviewPage(v *visit) error {
	status := v.ops.Status(v.ctx, "")
	view := overviewView{Replica: status.Replica, Sort: v.r.FormValue("sort")}
	for _, t := range status.Topics {
		view.LastHour = view.LastHour.Plus(t.LastHour)
		if t.Mode == contract.ModeEnforce {
			view.Enforced++
		}
		if t.Incident == nil {
			continue
		}
		if view.Open++; view.Open <= maxUrgent {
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
	view.Topics = list(v, status.Topics, func(t ops.TopicSummary) string { return fmt.Sprint(t.Topic, " ", t.Owner, " ", t.Mode, " ", t.Flow) })
	view.Narrowed = view.Topics.Search != "" || view.Topics.Previous != "" || view.Sort != ""
	if status.RegistryDown == "" && !view.Narrowed {
		rollout, err := v.ops.RolloutUnderWay(v.ctx)
		if err != nil {
			view.Warnings = append(view.Warnings, "the rollout cannot be shown: "+v.troubleOf(err).Title)
		} else if c := countDown(rollout); c != nil && !c.Ended {
			view.Countdown = c
		}
	}
	return v.render("overview", frame{Title: "Overview", Section: "Overview"}, view)
}

// countdown is how far a rollout has come, and how the topics that wait for it stand.
type countdown struct {
	ops.RolloutWindow
	Ended bool
	// Elapsed is in percent.
	Elapsed                  int
	Blocked, Untested, Ready int64
}

// countDown returns nil without a rollout.
func countDown(status ops.RolloutStatus) *countdown {
	if status.Rollout == nil {
		return nil
	}
	c := &countdown{RolloutWindow: *status.Rollout, Ended: !status.At.Before(status.Rollout.Ends)}
	c.Elapsed = int(min(100, 100*status.At.Sub(c.Started).Seconds()/max(c.Ends.Sub(c.Started), time.Second).Seconds()))
	for _, t := range status.Topics {
		switch {
		case t.Stage != ops.StageWaiting:
		case t.Outlook == incident.Ready:
			c.Ready++
		case t.Outlook == incident.Untested:
			c.Untested++
		default:
			c.Blocked++
		}
	}
	return c
}

type rolloutView struct {
	Warnings  []string
	Countdown *countdown
	Topics    listing[ops.RolloutTopic]
}

func rolloutPage(v *visit) error {
	status, err := v.ops.RolloutStatus(v.ctx, "")
	if err != nil {
		return err
	}
	view := rolloutView{Warnings: status.Warnings, Countdown: countDown(status)}
	waiting := slices.DeleteFunc(status.Topics, func(t ops.RolloutTopic) bool { return t.Stage != ops.StageWaiting })
	worstFirst := []incident.Outlook{incident.AllBlocked, incident.SomeBlocked, incident.Untested, incident.Ready}
	slices.SortStableFunc(waiting, func(a, b ops.RolloutTopic) int {
		return cmp.Or(slices.Index(worstFirst, a.Outlook)-slices.Index(worstFirst, b.Outlook), cmp.Compare(b.LastDay.Accepted, a.LastDay.Accepted))
	})
	view.Topics = list(v, waiting, func(t ops.RolloutTopic) string { return fmt.Sprint(t.Topic, " ", t.Owner, " ", t.Outlook) })
	return v.render("rollout", frame{Title: "Rollout", Section: "Rollout"}, view)
}
