// Package incident finds what is wrong with a topic, and decides when to notify its owner. It does no I/O. Its types
// hold names and numbers, never a record's values.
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

// Kind is the kind of problem that a finding reports.
type Kind string

// The kinds of finding.
const (
	Violations Kind = "violations"
	NullBreach Kind = "null_breach"
	// RuleBreach means that a rule fails for more records than its max_failing allows.
	RuleBreach  Kind = "rule_breach"
	Stale       Kind = "stale"
	Silence     Kind = "silence"
	NeverSeen   Kind = "never_seen"
	AllRejected Kind = "all_rejected"
	Bypass      Kind = "bypass"
	// AgeUnknown means that records have no time to compare with max_age.
	AgeUnknown Kind = "age_unknown"
	// SchemaUnavailable means that records became dead letters because their schema could not be looked up.
	SchemaUnavailable Kind = "schema_unavailable"
	// LettersExpiring means that Kafka will soon delete dead letters that have not been replayed.
	LettersExpiring Kind = "letters_expiring"
	// Drift is an open drift event, and Paused is a drift event that has paused a producer.
	Drift  Kind = "drift"
	Paused Kind = "paused"
	// Unwatched means that the gateway failed to evaluate the topic.
	Unwatched Kind = "unwatched"
)

// Finding is one problem with a topic.
type Finding struct {
	Kind Kind `json:"kind"`
	// Version, Producer and Field are each empty if the finding is not specific to one.
	Version  string `json:"version,omitempty"`
	Producer string `json:"producer,omitempty"`
	Field    string `json:"field,omitempty"`
	// Events names the event types that have the problem. It is empty if the problem is not specific to any.
	Events []string `json:"events,omitempty"`
	// Producers lists the producers whose own rate is over the limit, worst first, or those that still send a version,
	// or those on the topics of a family. Producer repeats the first.
	Producers []string `json:"producers,omitempty"`
	// Code is the most frequent violation code.
	Code validate.Code `json:"code,omitempty"`
	// OtherCauses lists the most frequent violations after the one in Code and Field.
	OtherCauses []Blocker `json:"other_causes,omitempty"`
	// Topics counts the topics that the problem has reached. It is zero unless the finding is about a family's topics.
	Topics   int      `json:"topics,omitempty"`
	Severity Severity `json:"severity"`
	// Drift is the ID of the drift event that the finding reports, if any.
	Drift int64 `json:"drift,omitempty"`
	// Summary is one sentence that says what broke.
	Summary string    `json:"summary"`
	Since   time.Time `json:"since"`
	// Overdue is when the records missed their cadence. It is zero in a finding that is not about a cadence.
	Overdue time.Time `json:"overdue,omitzero"`
	// Cleared is zero while the finding is active.
	Cleared time.Time `json:"cleared,omitzero"`
	Ending
	// Records counts the affected records.
	Records int64 `json:"records,omitempty"`
	// Consumers names the declared consumers that depend on what broke.
	Consumers []string `json:"consumers,omitempty"`
	// Action is the command to run next.
	Action string `json:"action,omitempty"`
	// Channels limits which of the owner's routes are notified. Empty means all routes.
	Channels []string `json:"channels,omitempty"`
}

// Incident collects a topic's findings, from when the first one opens until all have cleared.
type Incident struct {
	ID    int64  `json:"id"`
	Topic string `json:"topic"`
	// Family is the glob of a group that pages for a family's topics, and of each incident that such a group pages for.
	Family string `json:"family,omitempty"`
	// Topics lists the members of a group. PagedWith is the ID of the group that pages for this incident, if any.
	Topics    []string `json:"topics,omitempty"`
	PagedWith int64    `json:"paged_with,omitempty"`
	Owner     string   `json:"owner"`
	// Severity is that of the worst active finding. Once all have cleared, it is the highest that the incident reached.
	Severity Severity  `json:"severity"`
	Opened   time.Time `json:"opened"`
	// Each of the following times is zero until its event happens.
	Acknowledged   time.Time `json:"acknowledged,omitzero"`
	AcknowledgedBy string    `json:"acknowledged_by,omitempty"`
	MutedUntil     time.Time `json:"muted_until,omitzero"`
	MutedBy        string    `json:"muted_by,omitempty"`
	Resolved       time.Time `json:"resolved,omitzero"`
	Findings       []Finding `json:"findings"`
}

// Event is something that happens to an incident.
type Event string

// The events that send a notice to the owner.
const (
	Opened Event = "opened"
	// Updated means that there is a new finding, or that the severity has risen.
	Updated      Event = "updated"
	Acknowledged Event = "acknowledged"
	// Eased means that only milder findings remain. It resolves the incident on routes that do not take that severity.
	Eased    Event = "eased"
	Resolved Event = "resolved"
)

// Notice is a message for an owner, with a copy of the incident at that time.
type Notice struct {
	Event    Event     `json:"event"`
	At       time.Time `json:"at"`
	Incident Incident  `json:"incident"`
	// Alert counts the extra alerts that had to be opened in a route's paging service to make it notify again.
	Alert int `json:"alert,omitempty"`
}
