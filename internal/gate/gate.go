// Package gate judges records: rules, a record and the time go in, and a
// verdict and a tally come out. It knows no transport or database, and a good
// record costs it no lock or allocation.
package gate

import (
	"bytes"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/format/confluent"
	"contractgateway/internal/health/profile"
	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

// The record headers that producers set. Their names ignore case.
const (
	VersionHeader  = "contract-version"
	ProducerHeader = "contract-producer"
)

// maxName bounds a producer's name, and the header text worth remembering.
const maxName = 128

// Record is what the gate needs to know of a record.
type Record struct {
	// Value is nil for a tombstone.
	Value []byte
	// Version and Producer are the values of their headers, or empty.
	Version, Producer []byte
	// Timestamp is Kafka's, in Unix milliseconds, or negative without one.
	Timestamp int64
	// SchemaHeader says that a header names the value's schema in a registry.
	SchemaHeader bool
}

// SetHeader takes note of a header if it matters to the gate. As in Kafka's
// own clients, the last of a name counts.
func (r *Record) SetHeader(name, value []byte) {
	switch {
	case isHeader(name, VersionHeader):
		r.Version = value
	case isHeader(name, ProducerHeader):
		r.Producer = value
	case confluent.IsSchemaHeader(name):
		r.SchemaHeader = true
	}
}

func isHeader(name []byte, want string) bool {
	return len(name) == len(want) && (string(name) == want || bytes.EqualFold(name, []byte(want)))
}

// Action is what a transport must do with a record.
type Action uint8

const (
	// Pass forwards the record as it came. On a topic that is only observed, it may have violations.
	Pass Action = iota
	// Rewrite forwards the record with the verdict's Value in place of its own.
	Rewrite
	// Divert writes the record to its dead-letter topic, and tells the producer that it succeeded.
	Divert
	// Reject writes the record to its dead-letter topic, and tells the producer that it failed.
	Reject
)

// Blocks reports whether the record is kept out of its topic.
func (a Action) Blocks() bool { return a >= Divert }

// Verdict is the gate's decision about one record. The next call overwrites it.
type Verdict struct {
	Action Action
	// Violations is empty for a good record.
	Violations []validate.Violation
	// Value is the record's value after `strip` and aliases. It is nil unless Action is Rewrite.
	Value []byte
	// Version is empty if the record named none that could be read.
	Owner, Version, Producer string
	// Policy says what becomes of the record. It is that of the record's own
	// version, or the topic's if the record has no contract.
	Policy *config.Effective
}

// Gate judges one batch at a time. The zero Gate is ready for Begin.
type Gate struct {
	// Profiles is what the batches' samples are meant for, or nil to take none.
	Profiles *profile.Collector
	// BadRecordsLand says that the batch was passed under earlier rules, and lands
	// whatever the verdicts are. Its bad records are then stripped too.
	BadRecordsLand bool

	rules  *Rules
	sender string
	now    time.Time
	tally  *tally.Batch

	// Neighbouring records nearly always have the same headers, so what they
	// led to is kept: the contract or why there is none, and the tally's line.
	versionText, producerText []byte
	version                   *Version
	unresolved                []validate.Violation
	line                      *tally.Line

	result  validate.Result
	verdict Verdict
	nulls   []validate.NullCount
	pause   pauseState

	profiling profiling
}

// Begin starts a batch from sender, which names the producer of the records
// without a header for it. Judge counts into counts.
func (g *Gate) Begin(rules *Rules, sender string, now time.Time, counts *tally.Batch) {
	g.rules, g.sender, g.now, g.tally, g.line = rules, sender, now, counts, nil
}

// Judge decides what becomes of a record, and counts it. A transport does not call
// it for a topic whose mode is off, so that such records need not be decoded.
func (g *Gate) Judge(rec *Record) *Verdict {
	if g.line == nil || !bytes.Equal(rec.Version, g.versionText) || !bytes.Equal(rec.Producer, g.producerText) {
		g.resolve(rec)
	}
	v := &g.verdict
	v.Value = nil
	if len(g.pause.violations) == 0 {
		v.Violations = g.judge(rec)
	} else {
		v.Violations = g.judgePaused(rec)
	}
	if len(v.Violations) > 0 {
		g.line.AddViolations(v.Violations)
		v.Value = g.rewriteBad(rec)
	} else {
		g.line.Good++
	}
	if g.Profiles != nil {
		g.profile(rec)
	}
	blocked := len(v.Violations) > 0 && g.rules.Enforced() && !g.BadRecordsLand
	switch {
	case blocked && v.Policy.OnViolation == contract.OnViolationReject:
		v.Action, v.Value = Reject, nil
	case blocked:
		v.Action, v.Value = Divert, nil
	case v.Value != nil && g.rules.Rewrites():
		v.Action = Rewrite
	default:
		v.Action, v.Value = Pass, nil
	}
	return v
}

func (g *Gate) judge(rec *Record) []validate.Violation {
	switch {
	case rec.Value == nil:
		return g.judgeTombstone()
	case g.version != nil:
		return g.judgeValue(rec)
	case g.unresolved == nil:
		g.unresolved = g.rules.explain(rec.Version, g.verdict.Version)
	}
	return g.unresolved
}

// resolve finds the contract, owner and producer that a record's headers name.
func (g *Gate) resolve(rec *Record) {
	// One byte more, so that a header over the limit never equals one within it.
	g.versionText = append(g.versionText[:0], rec.Version[:min(len(rec.Version), maxName+1)]...)
	g.producerText = append(g.producerText[:0], rec.Producer[:min(len(rec.Producer), maxName)]...)
	v := &g.verdict
	if name := bytes.TrimSpace(g.producerText); len(name) == 0 {
		v.Producer = g.sender
	} else if string(name) != v.Producer {
		v.Producer = g.producerName(name)
	}

	g.version, v.Version = g.rules.pick(rec.Version)
	g.unresolved = nil
	g.pause.resolve(g.rules, v.Producer)
	key := tally.Key{Topic: g.rules.Topic, Producer: v.Producer}
	v.Owner, v.Policy = g.rules.Policy.Owner, g.rules.PolicyOf(g.version)
	var nullFields []validate.NullField
	if g.version != nil {
		key.Version, v.Owner, nullFields = g.version.Name, g.version.Contract.Owner, g.version.nullFields
	}
	g.line = g.tally.Line(key, v.Owner, nullFields)
	g.line.Revision = g.rules.revision(g.version)
	if g.Profiles != nil {
		g.beginProfile(rec.Version)
	}
}

// producerName spares a batch whose producers take turns an allocation for each record.
func (g *Gate) producerName(raw []byte) string {
	for i := range g.tally.Lines {
		if known := g.tally.Lines[i].Producer; known == string(raw) {
			return known
		}
	}
	return Name(raw)
}

// Name makes a producer's name of bytes from the wire: bounded, and valid text.
func Name(raw []byte) string {
	return strings.ReplaceAll(strings.ToValidUTF8(string(raw[:min(len(raw), maxName)]), "\uFFFD"), "\x00", "\uFFFD")
}

func violation(code validate.Code, expected, found, message string) []validate.Violation {
	return []validate.Violation{{Code: code, Expected: expected, Found: found, Message: message}}
}

var forbiddenTombstone = violation(validate.CodeRequired, "a value", "tombstone", "the record is a tombstone, which this topic's policy forbids")

func (g *Gate) judgeTombstone() []validate.Violation {
	if g.rules.Policy.Tombstones == contract.TombstonesForbid {
		return forbiddenTombstone
	}
	g.line.Tombstones++
	return nil
}

func (g *Gate) judgeValue(rec *Record) []validate.Violation {
	c := g.version.Contract
	good := g.version.format.Validate(rec.Value, rec.SchemaHeader, &g.result)
	age := g.age(c, rec)
	stale := age == tooOld || age == inFuture
	if stale && g.rules.Policy.OnStale == contract.ReactionEnforce {
		if len(g.result.Violations) < validate.MaxViolations {
			g.result.Violations = append(g.result.Violations, staleViolation(c.Freshness, age))
		}
		good = false
	}
	if !good {
		return g.result.Violations
	}

	// A null that is refused still counts, or refusing would itself end the breach.
	g.result.AddNulls(g.line.Nulls)
	if len(g.version.breaches) > 0 && len(g.judgeNulls()) > 0 {
		return g.result.Violations
	}
	g.line.Stale += count(stale)
	g.line.Future += count(age == inFuture)
	g.line.Untimed += count(age == untimed)
	g.line.Unknown += count(g.result.Unknown > 0)
	g.verdict.Value = g.result.Rewritten
	return nil
}

func count(happened bool) int64 {
	if happened {
		return 1
	}
	return 0
}
