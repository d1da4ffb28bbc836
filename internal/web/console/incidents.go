package console

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/ops"
	"contractgateway/internal/state/store"
)

// maxIncidents bounds the list that is searched and paged.
const maxIncidents = 5000

type incidentView struct {
	incident.Incident
	Muted bool
	// Ranked holds the findings that still hold first, the most severe at the top.
	Ranked []incident.Finding
	// Headline is the first one's summary, and Others counts the rest that hold.
	Headline string
	Others   int64
}

func viewIncident(i incident.Incident, now time.Time) incidentView {
	view := incidentView{Incident: i, Muted: i.Resolved.IsZero() && i.MutedUntil.After(now), Ranked: slices.Clone(i.Findings)}
	slices.SortStableFunc(view.Ranked, func(a, b incident.Finding) int { return findingRank(b) - findingRank(a) })
	for n, f := range view.Ranked {
		if n == 0 {
			view.Headline = f.Summary
		} else if f.Cleared.IsZero() {
			view.Others++
		}
	}
	return view
}

// findingRank puts a drift before the violations of the same severity, since it is their likely cause.
func findingRank(f incident.Finding) int {
	rank := 2 * f.Severity.Rank()
	if f.Drift != 0 {
		rank++
	}
	if f.Cleared.IsZero() {
		rank += 10
	}
	return rank
}

type incidentsView struct {
	Incidents listing[incidentView]
	// All includes the resolved ones, and More says that older ones are left out.
	All, More bool
}

func incidentsPage(v *visit) error {
	filter := store.IncidentFilter{Topic: v.r.FormValue("topic"), Resolved: v.r.FormValue("all") != "", Limit: maxIncidents}
	found, err := v.ops.Incidents().Incidents(v.ctx, filter)
	if err != nil {
		return err
	}
	var rows []incidentView
	for _, i := range found.Incidents {
		rows = append(rows, viewIncident(i, v.now))
	}
	if !filter.Resolved {
		slices.SortStableFunc(rows, func(a, b incidentView) int {
			return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), a.Acknowledged.Compare(b.Acknowledged))
		})
	}
	page := frame{Title: "Incidents", Section: "Incidents", Topic: filter.Topic, Tab: "Incidents"}
	return v.render("incidents", page, incidentsView{All: filter.Resolved, More: found.More, Incidents: list(v, rows, func(i incidentView) (string, string) {
		text := append([]string{fmt.Sprint("#", i.ID), i.Topic, string(i.Severity)}, i.Topics...)
		for _, f := range i.Findings {
			text = append(append(text, string(f.Kind), f.Producer, f.Field, f.Summary), f.Producers...)
		}
		return i.Owner, strings.Join(text, " ")
	})})
}

type incidentReportView struct {
	incidentView
	Leads      []lead
	History    []incident.Step
	Deliveries []store.Delivery
}

// lead is a finding, and the page on which to follow it up.
type lead struct {
	incident.Finding
	Label, Link string
}

func leadOf(i incident.Incident, f incident.Finding) lead {
	switch topic := i.Topic; {
	case i.IsGroup():
		return lead{f, "See the incidents", withQuery("incidents", "owner", i.Owner)}
	case strings.HasPrefix(f.Action, "gateway drift list"):
		return lead{f, "Review the changes", topicLink(topic, "drift")}
	case f.Drift != 0:
		return lead{f, "Review the change", fmt.Sprint(topicLink(topic, "drift"), "#event-", f.Drift)}
	case f.Kind == incident.AllRejected, strings.HasPrefix(f.Action, "gateway dlq"):
		return lead{f, "See the dead letters", withQuery(topicLink(topic, "dead-letters"), "producer", f.Producer)}
	case strings.HasPrefix(f.Action, "gateway draft"):
		return lead{f, "Read the draft", topicLink(topic, "drafts")}
	case strings.HasPrefix(f.Action, "gateway rollout"):
		return lead{f, "See what would be blocked", withQuery("rollout", "q", topic)}
	case f.Kind == incident.NullBreach:
		return lead{f, "See the null rate", topicLink(topic) + "#nulls"}
	default:
		return lead{f, "See the producers", topicLink(topic) + "#producers"}
	}
}

func incidentPage(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	report, err := v.ops.Incidents().Incident(v.ctx, id)
	if err != nil {
		return err
	}
	view := incidentReportView{incidentView: viewIncident(report.Incident, v.now), History: report.History, Deliveries: report.Deliveries}
	slices.Reverse(view.History)
	for _, f := range view.Ranked {
		view.Leads = append(view.Leads, leadOf(report.Incident, f))
	}
	return v.render("incident", frame{Title: fmt.Sprintf("Incident %d on %s", id, report.Topic), Section: "Incidents"}, view)
}

func acknowledge(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	i, err := v.ops.Incidents().AcknowledgeIncident(v.ctx, id)
	switch {
	case err != nil:
	case i.AcknowledgedBy == v.caller.Name:
		v.done("acknowledged")
	default:
		v.done("taken")
	}
	return err
}

func mute(v *visit) error {
	return act(v, "muted", func(ctx context.Context, id int64) (incident.Incident, error) {
		return v.ops.Incidents().MuteIncident(ctx, id, ops.Mute{For: v.r.PostFormValue("for")})
	})
}

func unmute(v *visit) error { return act(v, "unmuted", v.ops.Incidents().UnmuteIncident) }
