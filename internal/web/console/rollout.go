package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/ops"
)

// countdown holds a rollout's progress, and counts the waiting topics by their outlook.
type countdown struct {
	ops.RolloutWindow
	Ended bool
	// Elapsed is the percentage of the window that has passed.
	Elapsed                  int
	Blocked, Untested, Ready int64
}

// newCountdown returns nil if there is no rollout.
func newCountdown(status ops.RolloutStatus) *countdown {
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

func rolloutPage(req *request) error {
	status, err := req.ops.Rollout().Status(req.ctx, "")
	if err != nil {
		return err
	}
	view := rolloutView{Warnings: status.Warnings, Countdown: newCountdown(status)}
	waiting := slices.DeleteFunc(status.Topics, func(t ops.RolloutTopic) bool { return t.Stage != ops.StageWaiting })
	worstFirst := []incident.Outlook{incident.AllBlocked, incident.SomeBlocked, incident.Untested, incident.Ready}
	slices.SortStableFunc(waiting, func(a, b ops.RolloutTopic) int {
		return cmp.Or(slices.Index(worstFirst, a.Outlook)-slices.Index(worstFirst, b.Outlook), cmp.Compare(b.LastDay.Accepted, a.LastDay.Accepted))
	})
	view.Topics = paginate(req, waiting, func(t ops.RolloutTopic) (string, string) { return t.Owner, fmt.Sprint(t.Topic, " ", t.Outlook) })
	return req.render("rollout", frame{Title: "Rollout", Section: "Rollout"}, view)
}
