// Package incident says what is wrong with a topic, and when its owner should
// hear of it. It holds types and pure decisions: names and numbers, never a
// record's values.
package incident

import (
	"slices"
	"time"

	"contractgateway/validate"
)

// Severity is how urgent a finding is.
type Severity string

// The severities, mildest first.
const (
	Info     Severity = "info"
	Warning  Severity = "warning"
	Critical Severity = "critical"
)

// Rank orders the severities: 0 for Info, 2 for Critical, and -1 for none.
func (s Severity) Rank() int { return slices.Index([]Severity{Info, Warning, Critical}, s) }

// AtLeast reports whether s is as urgent as other, or more.
func (s Severity) AtLeast(other Severity) bool { return s.Rank() >= other.Rank() }

// Kind is what sort of thing is wrong.
type Kind string

// The kinds of finding.
const (
	Violations  Kind = "violations"
	NullBreach  Kind = "null_breach"
	Stale       Kind = "stale"
	Silence     Kind = "silence"
	NeverSeen   Kind = "never_seen"
	AllRejected Kind = "all_rejected"
	Bypass      Kind = "bypass"
	// AgeUnknown is records without a time to hold against max_age.
	AgeUnknown Kind = "age_unknown"
	// LettersExpiring is diverted records that Kafka will soon delete, unreplayed.
	LettersExpiring Kind = "letters_expiring"
	// Drift is an open drift event, and Paused one that has stopped a producer.
	Drift  Kind = "drift"
	Paused Kind = "paused"
	// Unwatched is a topic that the gateway has failed to judge.
	Unwatched Kind = "unwatched"
)

// Finding is one thing wrong with a topic.
type Finding struct {
	Kind Kind `json:"kind"`
	// Version, Producer and Field are empty where the finding is not about one.
	Version  string `json:"version,omitempty"`
	Producer string `json:"producer,omitempty"`
	Field    string `json:"field,omitempty"`
	// Producers lists those whose own null rate is over the limit, worst first. Producer is the first.
	Producers []string `json:"producers,omitempty"`
	// Code is the commonest violation.
	Code     validate.Code `json:"code,omitempty"`
	Severity Severity      `json:"severity"`
	// Drift is the number of the drift event, if the finding is one.
	Drift int64 `json:"drift,omitempty"`
	// Summary is one sentence that says what broke.
	Summary string    `json:"summary"`
	Since   time.Time `json:"since"`
	// Cleared is zero while the finding holds.
	Cleared time.Time `json:"cleared,omitzero"`
	Ending
	// Records is how many it has affected.
	Records int64 `json:"records,omitempty"`
	// Consumers names the declared consumers that depend on what broke.
	Consumers []string `json:"consumers,omitempty"`
	// Action is the command to run next.
	Action string `json:"action,omitempty"`
	// Channels limits which of the owner's routes hear of it. Empty means all.
	Channels []string `json:"channels,omitempty"`
}

// Incident is a topic's findings, from the first until all have cleared.
type Incident struct {
	ID    int64  `json:"id"`
	Topic string `json:"topic"`
	// Topics is set for a group, and PagedWith is the number of the group that pages for this incident.
	Topics    []string `json:"topics,omitempty"`
	PagedWith int64    `json:"paged_with,omitempty"`
	Owner     string   `json:"owner"`
	// Severity is that of the worst finding that holds. Once none does, it is the highest that there was.
	Severity Severity  `json:"severity"`
	Opened   time.Time `json:"opened"`
	// These times are zero until it happens.
	Acknowledged   time.Time `json:"acknowledged,omitzero"`
	AcknowledgedBy string    `json:"acknowledged_by,omitempty"`
	MutedUntil     time.Time `json:"muted_until,omitzero"`
	MutedBy        string    `json:"muted_by,omitempty"`
	Resolved       time.Time `json:"resolved,omitzero"`
	Findings       []Finding `json:"findings"`
}

// Event is something that happens to an incident.
type Event string

// The events that an owner hears of.
const (
	Opened Event = "opened"
	// Updated is a further fault, or a rise in severity.
	Updated      Event = "updated"
	Acknowledged Event = "acknowledged"
	// Eased leaves only milder findings, which ends the incident for the routes that do not take them.
	Eased    Event = "eased"
	Resolved Event = "resolved"
)

// Notice is news for an owner, with the incident as it stood then.
type Notice struct {
	Event    Event     `json:"event"`
	At       time.Time `json:"at"`
	Incident Incident  `json:"incident"`
	// Alert counts the times that a route's service has had to open a further alert, so as to ring again.
	Alert int `json:"alert,omitempty"`
}
