package contract

import (
	"time"

	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/base/yamlfile/policyfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// Policy holds the keys under `policy`. The gateway resolves a topic's policy from a cascade of levels: built-in
// defaults, gateway.yaml and the contract. A zero field inherits from the level below.
//
// To add a key, add its field here and its row to Keys. Then add a field of the same name to config.Sources.
type Policy struct {
	Mode Mode
	// EnforceFrom is the time at which enforcement starts. Until then the topic is only observed.
	EnforceFrom time.Time
	OnViolation OnViolation
	// DefaultVersion is the version assumed for a record without a version header.
	DefaultVersion *Version
	UnknownFields  UnknownFields
	Tombstones     Tombstones
	// NullWindow is the period over which null rates are measured. It is extended until it holds NullMinRecords
	// records.
	NullWindow     time.Duration
	NullMinRecords int
	OnNullBreach   Reaction
	OnStale        Reaction
	// DeadLetterTopic may hold {topic}, which stands for the source topic.
	DeadLetterTopic     string
	DeadLetterRetention time.Duration
	OnOvertaken         OnOvertaken
	// LogEveryBatch records every batch in the ledger topic, not only the batches from which records were dropped.
	LogEveryBatch *bool
	// DriftRules are tried in order. An empty slice that is not nil cancels the inherited rules.
	DriftRules []DriftRule
}

// Keys is the table of policy keys, with one row for each field of p, in the fields' order.
// Reading, printing, comparing and the gateway's policy cascade all use it.
// It is exported for the gateway's own packages, and is not part of the stable API.
func (p *Policy) Keys() []policyfile.Key {
	return []policyfile.Key{
		policyfile.Bind("mode", &p.Mode, policyfile.Mode, out.Text),
		policyfile.Bind("enforce_from", &p.EnforceFrom, (*yamlfile.Node).Time, out.Time),
		policyfile.BindChoice("on_violation", &p.OnViolation, OnViolationDeadLetter, OnViolationReject),
		policyfile.Bind("default_version", &p.DefaultVersion, readVersion, printVersion),
		policyfile.BindChoice("unknown_fields", &p.UnknownFields, UnknownAllow, UnknownAdopt, UnknownStrip, UnknownForbid),
		policyfile.BindChoice("tombstones", &p.Tombstones, TombstonesAllow, TombstonesForbid),
		policyfile.Bind("null_window", &p.NullWindow, (*yamlfile.Node).Duration, out.Duration),
		policyfile.Bind("null_min_records", &p.NullMinRecords, (*yamlfile.Node).Count, out.Count),
		policyfile.BindChoice("on_null_breach", &p.OnNullBreach, ReactionPage, ReactionEnforce),
		policyfile.BindChoice("on_stale", &p.OnStale, ReactionPage, ReactionEnforce),
		policyfile.Bind("dead_letter_topic", &p.DeadLetterTopic, policyfile.ReadDeadLetterTopic, out.Text),
		policyfile.Bind("dead_letter_retention", &p.DeadLetterRetention, (*yamlfile.Node).Duration, out.Duration),
		policyfile.BindChoice("on_overtaken", &p.OnOvertaken, OvertakenPublish, OvertakenSkip, OvertakenHold),
		policyfile.Bind("log_every_batch", &p.LogEveryBatch, readFlag, out.Optional),
		policyfile.Bind("drift_rules", &p.DriftRules, readDriftRules, printDriftRules),
	}
}

func readVersion(n *yamlfile.Node) *Version { return new(yamlfile.As(n, "a version", ParseVersion)) }

func readFlag(n *yamlfile.Node) *bool { return new(n.Bool()) }

// Mode says whether the gateway enforces a topic's contract, only observes violations, or ignores the topic.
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

// OnOvertaken is what replay does with a dead letter when the topic has since received a record with the same key.
type OnOvertaken string

// The values of on_overtaken.
const (
	// OvertakenPublish publishes the dead letter, after the newer record.
	OvertakenPublish OnOvertaken = "publish"
	// OvertakenSkip skips the dead letter, so that the newer record remains the latest for its key.
	OvertakenSkip OnOvertaken = "skip"
	// OvertakenHold reports the dead letter, and leaves it for a later replay.
	OvertakenHold OnOvertaken = "hold"
)
