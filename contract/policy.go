package contract

import (
	"time"

	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/base/yamlfile/policyfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// Policy is one level of the policy cascade, with a field for each key under
// `policy`. A zero field leaves the choice to the level below.
type Policy struct {
	Mode Mode
	// EnforceFrom is the moment until which the topic is only observed.
	EnforceFrom time.Time
	OnViolation OnViolation
	// DefaultVersion is that of a record without a version header.
	DefaultVersion *Version
	UnknownFields  UnknownFields
	Tombstones     Tombstones
	// NullWindow is the time over which null rates are measured. It stretches
	// until it holds NullMinRecords.
	NullWindow     time.Duration
	NullMinRecords int
	OnNullBreach   Reaction
	OnStale        Reaction
	// DeadLetterTopic may hold {topic}, which stands for the source topic.
	DeadLetterTopic     string
	DeadLetterRetention time.Duration
	OnOvertaken         OnOvertaken
	// LogEveryBatch also writes the batches that lose no record to the ledger.
	LogEveryBatch *bool
	// DriftRules are tried in order. Empty but not nil, it cancels the level below.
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
		policyfile.Bind("log_every_batch", &p.LogEveryBatch, readFlag, printFlag),
		policyfile.Bind("drift_rules", &p.DriftRules, readDriftRules, printDriftRules),
	}
}

func readVersion(n *yamlfile.Node) *Version { return new(yamlfile.As(n, "a version", ParseVersion)) }

func readFlag(n *yamlfile.Node) *bool { return new(n.Bool()) }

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

// OnOvertaken is what replay does with a dead letter whose key has had a later record.
type OnOvertaken string

// The values of on_overtaken.
const (
	// OvertakenPublish publishes the letter, after the later record.
	OvertakenPublish OnOvertaken = "publish"
	// OvertakenSkip leaves the letter out, so that the later record stays the key's last.
	OvertakenSkip OnOvertaken = "skip"
	// OvertakenHold reports the letter, and leaves it for a later replay.
	OvertakenHold OnOvertaken = "hold"
)
