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

// maxIncidents limits how many incidents a page loads for searching and paging.
const maxIncidents = 5000

type incidentView struct {
	incident.Incident
	Muted bool
	// Ranked holds the findings, with uncleared findings first and then by severity.
	Ranked []incident.Finding
	// Headline is the summary of the first finding. Others counts the other uncleared findings.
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

// findingRank ranks drift above other findings of the same severity, because drift is their likely cause.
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
	// All is set if resolved incidents are included. More is set if older incidents were left out.
	All, More bool
}

func incidentsPage(req *request) error {
	filter := store.IncidentFilter{Topic: req.r.FormValue("topic"), Resolved: req.r.FormValue("all") != "", Limit: maxIncidents}
	found, err := req.ops.Incidents().List(req.ctx, filter)
	if err != nil {
		return err
	}
	var rows []incidentView
	for _, i := range found.Incidents {
		// A family's incident stands for those of its topics, and lists them.
		if i.Family == "" || i.IsGroup() || filter.Topic != "" && filter.Topic != i.Family {
			rows = append(rows, viewIncident(i, req.now))
		}
	}
	if !filter.Resolved {
		slices.SortStableFunc(rows, func(a, b incidentView) int {
			return cmp.Or(b.Severity.Rank()-a.Severity.Rank(), a.Acknowledged.Compare(b.Acknowledged))
		})
	}
	page := frame{Title: "Incidents", Section: "Incidents", Topic: filter.Topic, Tab: "Incidents"}
	return req.render("incidents", page, incidentsView{All: filter.Resolved, More: found.More, Incidents: paginate(req, rows, func(i incidentView) (string, string) {
		text := append([]string{fmt.Sprint("#", i.ID), i.Topic, string(i.Severity)}, i.Topics...)
		for _, f := range i.Findings {
			text = append(append(text, string(f.Kind), f.Producer, f.Field, f.Summary), slices.Concat(f.Producers, f.Events)...)
		}
		return i.Owner, strings.Join(text, " ")
	})})
}

type incidentReportView struct {
	incidentView
	FindingViews []findingView
	History      []incident.Step
	Deliveries   []store.Delivery
}

// findingView is a finding, with a link to the page on which to investigate it.
type findingView struct {
	incident.Finding
	Label, Link string
}

// viewFinding chooses a finding's link. Where the finding's kind is not enough, the link follows the command in its Action.
func viewFinding(i incident.Incident, f incident.Finding) findingView {
	topic := i.Topic
	switch {
	case i.IsGroup() && i.Family == "":
		return findingView{f, "See the incidents", withQuery("incidents", "owner", i.Owner)}
	case i.IsGroup() && (f.Kind == incident.AllRejected || strings.HasPrefix(f.Action, "gateway dlq")):
		return findingView{f, "See the dead letters", topicLink(topic, "dead-letters")}
	case i.IsGroup() && f.Kind != incident.Drift && f.Kind != incident.Paused:
		return findingView{f, "See the topics", topicLink(topic) + "#topics"}
	case f.Kind.IsSunset():
		return findingView{f, "See who sends it", topicLink(topic) + "#senders"}
	case f.Drift != 0:
		return findingView{f, "Review the change", fmt.Sprint(topicLink(topic, "drift"), "#event-", f.Drift)}
	case f.Kind == incident.Drift, f.Kind == incident.Paused: // This finding summarises several drift events.
		return findingView{f, "Review the changes", topicLink(topic, "drift")}
	case f.Kind == incident.AllRejected, strings.HasPrefix(f.Action, "gateway dlq"):
		return findingView{f, "See the dead letters", withQuery(topicLink(topic, "dead-letters"), "producer", f.Producer)}
	case strings.HasPrefix(f.Action, "gateway draft"):
		return findingView{f, "Read the draft", topicLink(topic, "drafts")}
	case strings.HasPrefix(f.Action, "gateway rollout"):
		return findingView{f, "See what would be blocked", withQuery("rollout", "q", topic)}
	case f.Kind == incident.NullBreach:
		return findingView{f, "See the null rate", topicLink(topic) + "#nulls"}
	case f.Kind == incident.RuleBreach:
		return findingView{f, "See the rule's rate", topicLink(topic) + "#failures"}
	case len(f.Events) > 0:
		return findingView{f, "See the event types", topicLink(topic) + "#events"}
	default:
		return findingView{f, "See the producers", topicLink(topic) + "#producers"}
	}
}

func incidentPage(req *request) error {
	report, err := req.ops.Incidents().Get(req.ctx, req.id)
	if err != nil {
		return err
	}
	view := incidentReportView{incidentView: viewIncident(report.Incident, req.now), History: report.History, Deliveries: report.Deliveries}
	slices.Reverse(view.History)
	for _, f := range view.Ranked {
		view.FindingViews = append(view.FindingViews, viewFinding(report.Incident, f))
	}
	return req.render("incident", frame{Title: fmt.Sprintf("Incident %d on %s", req.id, report.Topic), Section: "Incidents"}, view)
}

func acknowledge(req *request) error {
	i, err := req.ops.Incidents().Acknowledge(req.ctx, req.id)
	switch {
	case err != nil:
	case i.AcknowledgedBy == req.caller.Name:
		req.finishAction("acknowledged")
	default:
		req.finishAction("taken")
	}
	return err
}

func mute(req *request) error {
	return actOnID(req, "muted", func(ctx context.Context, id int64) (incident.Incident, error) {
		return req.ops.Incidents().Mute(ctx, id, ops.Mute{For: req.r.PostFormValue("for")})
	})
}

func unmute(req *request) error { return actOnID(req, "unmuted", req.ops.Incidents().Unmute) }
