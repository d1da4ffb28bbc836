package pager

import (
	"strconv"
	"strings"
	"time"

	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/tally"
)

// alertLife is how long an alert keeps firing if it is not sent again. It is long, so that
// an outage of the gateway or its registry does not look like a recovery.
const alertLife = time.Hour

type alert struct {
	Labels       alertLabels      `json:"labels"`
	Annotations  alertAnnotations `json:"annotations"`
	StartsAt     time.Time        `json:"startsAt"`
	EndsAt       time.Time        `json:"endsAt"`
	GeneratorURL string           `json:"generatorURL,omitempty"`
}

// alertLabels identify an alert: Alertmanager treats different labels as a different alert.
type alertLabels struct {
	Name     string            `json:"alertname"`
	Incident string            `json:"incident,omitempty"`
	Topic    string            `json:"topic,omitempty"`
	Owner    string            `json:"owner,omitempty"`
	Severity incident.Severity `json:"severity"`
}

type alertAnnotations struct {
	Summary     string `json:"summary"`
	Description string `json:"description"`
}

func (m message) labels(i incident.Incident) alertLabels {
	labels := alertLabels{Name: "ContractGatewayTest", Topic: printable(i.Topic, maxName), Owner: printable(i.Owner, maxName), Severity: i.Severity}
	if !m.test {
		labels.Name, labels.Incident = "DataContractIncident", strconv.FormatInt(i.ID, 10)
	}
	return labels
}

// alertmanagerBody also ends the route's previous alert if a new severity or owner has changed the labels.
func alertmanagerBody(_ route, m message) []byte {
	// Alertmanager's own templates pass annotations to Slack unescaped.
	breakMarkup := strings.NewReplacer("<", "<"+zeroWidthSpace).Replace
	firing := alert{
		Labels: m.labels(m.Incident), Annotations: alertAnnotations{breakMarkup(m.title()), breakMarkup(m.text())},
		StartsAt: m.Incident.Opened, EndsAt: m.now.Add(alertLife), GeneratorURL: m.link,
	}
	if firing.StartsAt.After(m.now) { // Another replica's clock is ahead.
		firing.StartsAt = m.now
	}
	ended := firing
	// Every repeat sends the same end time. If it sent the current time, an Alertmanager whose
	// clock is behind would never reach the end.
	ended.EndsAt = tally.Later(m.At, ended.StartsAt)
	if m.previous != nil {
		ended.Labels = m.labels(*m.previous)
	}
	switch {
	case m.Event == incident.Resolved:
		return encode([]alert{ended})
	case ended.Labels != firing.Labels:
		return encode([]alert{ended, firing})
	default:
		return encode([]alert{firing})
	}
}
