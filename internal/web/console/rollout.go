package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/ops"
)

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
	status, err := v.ops.Rollout().RolloutStatus(v.ctx, "")
	if err != nil {
		return err
	}
	view := rolloutView{Warnings: status.Warnings, Countdown: countDown(status)}
	waiting := slices.DeleteFunc(status.Topics, func(t ops.RolloutTopic) bool { return t.Stage != ops.StageWaiting })
	worstFirst := []incident.Outlook{incident.AllBlocked, incident.SomeBlocked, incident.Untested, incident.Ready}
	slices.SortStableFunc(waiting, func(a, b ops.RolloutTopic) int {
		return cmp.Or(slices.Index(worstFirst, a.Outlook)-slices.Index(worstFirst, b.Outlook), cmp.Compare(b.LastDay.Accepted, a.LastDay.Accepted))
	})
	view.Topics = list(v, waiting, func(t ops.RolloutTopic) (string, string) { return t.Owner, fmt.Sprint(t.Topic, " ", t.Outlook) })
	return v.render("rollout", frame{Title: "Rollout", Section: "Rollout"}, view)
}
