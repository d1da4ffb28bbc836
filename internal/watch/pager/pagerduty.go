package pager

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"contractgateway/internal/health/incident"
)

// pagerDutyEvent is an event of Events API v2.
type pagerDutyEvent struct {
	RoutingKey string            `json:"routing_key"`
	Action     string            `json:"event_action"`
	DedupKey   string            `json:"dedup_key"`
	Payload    *pagerDutyPayload `json:"payload,omitempty"`
	Client     string            `json:"client,omitempty"`
	ClientURL  string            `json:"client_url,omitempty"`
	Links      []pagerDutyLink   `json:"links,omitempty"`
}

type pagerDutyPayload struct {
	Summary   string            `json:"summary"`
	Source    string            `json:"source"`
	Severity  incident.Severity `json:"severity"`
	Timestamp time.Time         `json:"timestamp"`
	Component string            `json:"component,omitempty"`
	Group     string            `json:"group,omitempty"`
	Class     incident.Kind     `json:"class,omitempty"`
	Details   pagerDutyDetails  `json:"custom_details"`
}

type pagerDutyDetails struct {
	Page     string             `json:"page"`
	Findings []incident.Finding `json:"findings"`
}

type pagerDutyLink struct {
	Href string `json:"href"`
	Text string `json:"text"`
}

func pagerDutyBody(r route, m message) []byte {
	const maxSummary = 1024
	event := pagerDutyEvent{RoutingKey: string(r.Secret), DedupKey: m.key()}
	i := m.Incident
	switch m.Event {
	case incident.Acknowledged:
		event.Action = "acknowledge"
	case incident.Resolved:
		event.Action = "resolve"
	default:
		event.Action, event.Client, event.ClientURL = "trigger", "Contract Gateway", m.link
		event.Payload = &pagerDutyPayload{
			Summary: printable(m.title(), maxSummary), Source: cmp.Or(i.Topic, source), Severity: i.Severity, Timestamp: i.Opened,
			Group: i.Owner, Details: pagerDutyDetails{m.text(), i.Findings},
		}
		if len(i.Findings) > 0 {
			event.Payload.Component, event.Payload.Class = i.Findings[0].Producer, i.Findings[0].Kind
		}
		if m.link != "" {
			event.Links = []pagerDutyLink{{m.link, linkText}}
		}
	}
	return encode(event)
}

func pagerDutyError(responseBody []byte) string {
	var refusal struct {
		Errors []string `json:"errors"`
	}
	if json.Unmarshal(responseBody, &refusal) != nil {
		return ""
	}
	return strings.Join(refusal.Errors, "; ")
}
