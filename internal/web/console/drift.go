package console

import (
	"fmt"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/health/drift"
	"contractgateway/internal/ops"
	"contractgateway/internal/state/store"
)

// These limit how many drift events and baselines a page loads.
const (
	maxEvents    = 5000
	maxBaselines = 50
)

type driftView struct {
	Events        listing[ops.DriftEvent]
	All, More     bool
	GroupsUnknown string
	// The remaining exported fields are set only on a single topic's page.
	Baselines   []drift.Baseline
	HasContract bool
	// IsFamily is set on the page of a family, which lists the events of all its members.
	IsFamily bool
	// Rewrites is set if the topic's records are being rewritten to follow aliases.
	Rewrites bool
	// additions holds the events for added fields that still appear in records.
	additions []ops.DriftEvent
}

// RenameCandidates lists the added fields that have the same parent as a removed field, and so may be its new name.
func (view driftView) RenameCandidates(gone ops.DriftEvent) (paths []string) {
	parent, _, _ := fieldpath.CutKey(gone.Field)
	for _, e := range view.additions {
		beside, _, _ := fieldpath.CutKey(e.Field)
		if gone.Kind == contract.ChangeRemoved && gone.Pairable() && e.Topic == gone.Topic && e.Version == gone.Version && beside == parent &&
			e.SharesEventType(gone.Event) && !slices.Contains(paths, e.Field) {
			paths = append(paths, e.Field)
		}
	}
	return paths
}

// readDrift loads drift events for a page. Open events come first, sorted by severity.
func readDrift(req *request, filter store.DriftFilter) (driftView, error) {
	filter.Limit = maxEvents
	found, err := req.ops.Drift().List(req.ctx, filter)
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
	events := paginate(req, found.Events, func(e ops.DriftEvent) (string, string) {
		return req.ops.Contracts().InForce(e.Topic).Policy.Owner, fmt.Sprint(e.Topic, " ", e.Kind, " ", e.Field, " ", e.To, " ", e.Severity, " ", e.State, " ", e.Producers, " ", e.EventTypes)
	})
	return driftView{Events: events, All: filter.IncludeClosed, More: found.More, GroupsUnknown: found.GroupsUnknown, additions: additions}, err
}

func driftPage(req *request) error {
	view, err := readDrift(req, store.DriftFilter{IncludeClosed: req.r.FormValue("all") != ""})
	if err != nil {
		return err
	}
	return req.render("drift", frame{Title: "Drift", Section: "Drift"}, view)
}

func topicDriftPage(req *request) error {
	view, err := readDrift(req, store.DriftFilter{Topic: req.topic(), IncludeClosed: true})
	if err != nil {
		return err
	}
	var history ops.Baselines
	view.IsFamily = policyfile.IsGlob(req.topic())
	if !view.IsFamily {
		history, err = req.ops.Drift().BaselineHistory(req.ctx, req.topic(), maxBaselines)
	}
	if err != nil {
		return err
	}
	rules := req.ops.Contracts().InForce(req.topic())
	view.Baselines, view.HasContract, view.Rewrites = history.Baselines, len(rules.Versions) > 0, rules.Rewrites()
	return req.render("topic-drift", req.topicFrame("Drift"), view)
}

type checkView struct {
	Standings listing[standingView]
	// Compared counts the baselines that records were compared with. Drifted counts the baselines with open changes.
	Compared, Drifted int64
}

type standingView struct {
	drift.Standing
	// Open counts the changes that are neither accepted nor ignored.
	Open int
}

func checkPage(req *request) error {
	topic := req.r.FormValue("topic")
	check, err := req.ops.Drift().Check(req.ctx, topic)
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
	view.Standings = paginate(req, rows, func(s standingView) (string, string) {
		return req.ops.Contracts().InForce(s.Topic).Policy.Owner, s.Topic + " " + s.EventType
	})
	return req.render("drift-check", frame{Title: "Drift check", Section: "Drift", Topic: topic, Tab: "Drift"}, view)
}

// acceptDrift shows the contract's next version if the change needs one. That version is not
// stored, so the download button accepts the event again to regenerate it.
func acceptDrift(req *request) error {
	remap := req.r.PostFormValue("remap") != ""
	accepted, err := req.ops.Drift().Accept(req.ctx, req.id, ops.DriftAcceptance{Remap: remap, To: req.r.PostFormValue("to")})
	switch {
	case err != nil:
		return err
	case accepted.Next != nil && req.r.PostFormValue("download") != "":
		return req.download(accepted.NextFile(), accepted.Next.Source)
	case remap && accepted.Dormant:
		req.finishAction("dormant")
	case remap:
		req.finishAction("remapped")
	case accepted.Next != nil || accepted.NoNext != "":
		return req.render("next-version", frame{Title: "The next version", Topic: accepted.Topic, Tab: "Drift"}, accepted)
	default:
		req.finishAction("accepted")
	}
	return nil
}

func ignoreDrift(req *request) error { return actOnID(req, "ignored", req.ops.Drift().Ignore) }

func resumeDrift(req *request) error { return actOnID(req, "resumed", req.ops.Drift().Resume) }

func promoteDrift(req *request) error { return actOnID(req, "promoted", req.ops.Drift().Promote) }
