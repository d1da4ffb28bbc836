package console

import (
	"fmt"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/health/drift"
	"contractgateway/internal/ops"
	"contractgateway/internal/state/store"
)

// These bound the lists that are searched and paged.
const (
	maxEvents    = 5000
	maxBaselines = 50
)

type driftView struct {
	Events        listing[ops.DriftEvent]
	All, More     bool
	GroupsUnknown string
	// These are for one topic only.
	Baselines  []drift.Baseline
	Contracted bool
	// Rewrites says that aliases take effect.
	Rewrites bool
	// additions holds the events of the new fields that records still have.
	additions []ops.DriftEvent
}

// Successors lists the new fields beside one that is gone.
func (view driftView) Successors(gone ops.DriftEvent) (paths []string) {
	parent, _, _ := fieldpath.CutKey(gone.Field)
	for _, e := range view.additions {
		if beside, _, _ := fieldpath.CutKey(e.Field); gone.Kind == contract.ChangeRemoved && gone.Pairable() && e.Version == gone.Version && beside == parent {
			paths = append(paths, e.Field)
		}
	}
	return paths
}

// readDrift lists open events first, the most severe at the top.
func readDrift(v *visit, filter store.DriftFilter) (driftView, error) {
	filter.Limit = maxEvents
	found, err := v.ops.Drift().DriftEvents(v.ctx, filter)
	rank := func(e ops.DriftEvent) int {
		if e.State != drift.Open {
			return -1
		}
		return e.Severity.Rank()
	}
	slices.SortStableFunc(found.Events, func(a, b ops.DriftEvent) int { return rank(b) - rank(a) })
	additions := slices.DeleteFunc(slices.Clone(found.Events), func(e ops.DriftEvent) bool {
		return e.Kind != contract.ChangeAdded || e.Source != drift.Traffic || e.State == drift.Gone
	})
	return driftView{additions: additions, All: filter.Settled, More: found.More, GroupsUnknown: found.GroupsUnknown, Events: list(v, found.Events, func(e ops.DriftEvent) (string, string) {
		return v.ops.Contracts().PolicyInForce(e.Topic).Owner, fmt.Sprint(e.Topic, " ", e.Kind, " ", e.Field, " ", e.To, " ", e.Severity, " ", e.State, " ", e.Producers)
	})}, err
}

func driftPage(v *visit) error {
	view, err := readDrift(v, store.DriftFilter{Settled: v.r.FormValue("all") != ""})
	if err != nil {
		return err
	}
	return v.render("drift", frame{Title: "Drift", Section: "Drift"}, view)
}

func topicDriftPage(v *visit) error {
	view, err := readDrift(v, store.DriftFilter{Topic: v.topic(), Settled: true})
	if err != nil {
		return err
	}
	history, err := v.ops.Drift().BaselineHistory(v.ctx, v.topic(), maxBaselines)
	if err != nil {
		return err
	}
	view.Baselines, view.Contracted = history.Baselines, len(v.ops.Contracts().ContractsInForce(v.topic())) > 0
	policy := v.ops.Contracts().PolicyInForce(v.topic())
	view.Rewrites = policy.Mode == contract.ModeEnforce || policy.Suspended
	return v.render("topic-drift", v.topicFrame("Drift"), view)
}

type checkView struct {
	Standings listing[standingView]
	// Compared counts the baselines that are ready for use, and Drifted those that records have left.
	Compared, Drifted int64
}

type standingView struct {
	drift.Standing
	// Open counts the changes that are neither accepted nor ignored.
	Open int
}

func checkPage(v *visit) error {
	topic := v.r.FormValue("topic")
	check, err := v.ops.Drift().CheckDrift(v.ctx, topic)
	if err != nil && !notFound(err) {
		return err
	}
	var view checkView
	var rows []standingView
	for _, s := range check.Standings {
		row := standingView{Standing: s}
		for _, p := range s.Producers {
			for _, c := range p.Changes {
				if c.State == drift.Open {
					row.Open++
				}
			}
		}
		if s.Contract || !s.Settled.IsZero() {
			view.Compared++
		}
		rows = append(rows, row)
		if row.Open > 0 {
			view.Drifted++
		}
	}
	slices.SortStableFunc(rows, func(a, b standingView) int { return b.Open - a.Open })
	view.Standings = list(v, rows, func(s standingView) (string, string) { return v.ops.Contracts().PolicyInForce(s.Topic).Owner, s.Topic })
	return v.render("drift-check", frame{Title: "Drift check", Section: "Drift", Topic: topic, Tab: "Drift"}, view)
}

// acceptDrift answers with the next version if the change needs one. That is
// stored nowhere, so its download accepts the event again.
func acceptDrift(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	remap := v.r.PostFormValue("remap") != ""
	accepted, err := v.ops.Drift().AcceptDrift(v.ctx, id, ops.DriftAcceptance{Remap: remap, To: v.r.PostFormValue("to")})
	switch {
	case err != nil:
		return err
	case accepted.Next != nil && v.r.PostFormValue("download") != "":
		return v.download(fmt.Sprint(accepted.Topic, ".v", accepted.Next.Version, ".yaml"), accepted.Next.Source)
	case remap && accepted.Dormant:
		v.done("dormant")
	case remap:
		v.done("remapped")
	case accepted.Next != nil || accepted.NoNext != "":
		return v.render("next-version", frame{Title: "The next version", Topic: accepted.Topic, Tab: "Drift"}, accepted)
	default:
		v.done("accepted")
	}
	return nil
}

func ignoreDrift(v *visit) error { return act(v, "ignored", v.ops.Drift().IgnoreDrift) }

func resumeDrift(v *visit) error { return act(v, "resumed", v.ops.Drift().ResumeDrift) }

func promoteDrift(v *visit) error { return act(v, "promoted", v.ops.Drift().PromoteDrift) }
