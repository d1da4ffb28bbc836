package contract

import "time"

// Policy is one level of the policy cascade. A zero field leaves the choice to
// the level below.
type Policy struct {
	Mode                Mode
	EnforceFrom         time.Time
	OnViolation         OnViolation
	DefaultVersion      *Version
	UnknownFields       UnknownFields
	Tombstones          Tombstones
	NullWindow          time.Duration
	NullMinRecords      int
	OnNullBreach        Reaction
	OnStale             Reaction
	DeadLetterTopic     string
	DeadLetterRetention time.Duration
	LogEveryBatch       *bool
	DriftRules          []DriftRule
}

// DriftRule overrides how one kind of drift is treated. Change, Field (an RE2
// expression), FromTypes and To select; an empty one selects everything.
type DriftRule struct {
	Change    string
	Field     string
	FromTypes []string
	To        string
	Severity  string
	Action    string
	Remap     bool
	Channels  []string
}

// Mode is how much the gateway does for a topic.
type Mode string

// The modes.
const (
	ModeEnforce Mode = "enforce"
	ModeObserve Mode = "observe"
	ModeOff     Mode = "off"
)

// OnViolation is what happens to a batch that holds a bad record.
type OnViolation string

// The values of on_violation.
const (
	OnViolationDeadLetter OnViolation = "dead_letter"
	OnViolationReject     OnViolation = "reject"
)

// UnknownFields is what happens to a key that the contract does not declare.
type UnknownFields string

// The values of unknown_fields.
const (
	UnknownAllow  UnknownFields = "allow"
	UnknownAdopt  UnknownFields = "adopt"
	UnknownStrip  UnknownFields = "strip"
	UnknownForbid UnknownFields = "forbid"
)

// Tombstones says whether a record may have a null value.
type Tombstones string

// The values of tombstones.
const (
	TombstonesAllow  Tombstones = "allow"
	TombstonesForbid Tombstones = "forbid"
)

// Reaction is what follows a broken SLA.
type Reaction string

// The values of on_null_breach and on_stale.
const (
	ReactionPage    Reaction = "page"
	ReactionEnforce Reaction = "enforce"
)
