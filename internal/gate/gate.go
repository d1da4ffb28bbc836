// Package gate decides what happens to each record. Given a topic's rules, a record and the current time, it returns
// a verdict and counts the record. It does no I/O, and it takes no lock and allocates nothing for a good record.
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

// Action is what a transport must do with a record.
type Action uint8

const (
	// Pass forwards the record unchanged. On a topic in observe mode, the record may have violations.
	Pass Action = iota
	// Rewrite forwards the record with the verdict's Value in place of its own.
	Rewrite
	// Divert writes the record to its dead-letter topic, and tells the producer that it succeeded.
	Divert
	// Reject writes the record to its dead-letter topic, and tells the producer that it failed.
	Reject
	// Retry means that the record's schema has not been looked up, so its producer must send it again. The record is
	// not counted, and is no dead letter. Transports use Lookups to learn of this before they judge a batch.
	Retry
)

// Blocks reports whether the record is kept out of its topic.
func (a Action) Blocks() bool { return a >= Divert }

// Verdict is the gate's decision about one record. The next call of Judge overwrites it.
type Verdict struct {
	Action Action
	// Violations is empty for a good record.
	Violations []validate.Violation
	// Unchecked says that the record passes without being validated, because its schema has not been looked up.
	Unchecked bool
	// Value is the record's value after `strip` and aliases. It is nil unless Action is Rewrite.
	Value []byte
	// Version is empty if the record has no readable version header and no default version applies.
	Owner, Version, Producer string
	// Event is the record's declared event type, or empty.
	Event string
	// Policy is the policy of the record's contract version, or the topic's policy if the record has no contract.
	Policy *config.Effective
}

// Gate judges one batch at a time. The zero Gate is ready for Begin.
type Gate struct {
	// Profiles is the collector for which records are sampled. If it is nil, no samples are taken.
	Profiles *profile.Collector
	// AlreadyPassed says that the batch passed under earlier rules, so all its records are written to
	// the topic whatever the verdicts are now. `strip` and aliases then apply to its bad records too.
	AlreadyPassed bool
	// Lookups, unless it is nil, holds the batch's writer schemas.
	Lookups *Lookups
	// CannotRetry says that the producer would never learn of a Retry. Such a record is blocked instead, so that it is kept.
	CannotRetry bool
	// StoresChoices says that the rules are in force and the records are live, so a version chosen for a schema is stored.
	StoresChoices bool

	rules  *Rules
	sender string
	now    time.Time
	tally  *tally.Batch

	// Consecutive records nearly always have the same headers, so the gate caches what it resolved from the last
	// headers: the contract version (or the violation for having none), and the tally line that counts the records.
	versionText, producerText []byte
	version                   *Version
	unresolved                []validate.Violation
	resolved                  bool
	// event and line belong to the current record. eventLines is empty unless the version has event types. It then
	// holds the position of each type's line in the tally, plus one, or zero for a type that has not occurred.
	event      *eventRules
	line       *tally.KeyCounts
	eventLines []int32
	// ignoresAge skips max_age.
	ignoresAge bool

	// named is the version that the last headers select. chosen and hadWriter are from the record that they came with.
	named, chosen *Version
	hadWriter     bool

	readsFraming bool
	// readsKeyIDs says that some version needs the writer schemas of keys.
	readsKeyIDs bool
	written     written
	memo        writerMemo
	keyMemo     keyMemo
	indexes     [confluent.MaxIndexes]int

	result  validate.Result
	verdict Verdict
	nulls   []validate.NullCount
	pause   pauseState

	profiling profiling
}

// Begin starts a batch, whose records Judge will add to counts. sender is the producer name
// for records that have no contract-producer header.
func (g *Gate) Begin(rules *Rules, sender string, now time.Time, counts *tally.Batch) {
	g.rules, g.sender, g.now, g.tally, g.resolved = rules, sender, now, counts, false
	g.readsFraming, g.readsKeyIDs = rules.readsFraming(), anyVersion(rules.Versions, hasWrittenKey)
	g.End()
}

// End drops the gate's references to the batch's records and schemas, so that an idle gate does not keep them in memory.
func (g *Gate) End() {
	g.written, g.keyMemo = written{}, keyMemo{}
	g.memo.reset()
}

// mayBlock reports whether a bad record is kept out of its topic.
func (g *Gate) mayBlock() bool { return g.rules.Enforced() && !g.AlreadyPassed }

// Judge returns the verdict on a record, and counts the record. Transports do not call it
// for a topic whose mode is off, so that they need not decode that topic's records.
func (g *Gate) Judge(rec *Record) *Verdict {
	v := &g.verdict
	v.Value, v.Unchecked = nil, false
	same := g.resolved && bytes.Equal(rec.Version, g.versionText)
	if g.readsFraming {
		named, w := g.named, &g.written
		if !same {
			named, _ = g.rules.pick(rec.Version)
		}
		g.findWriter(rec, named)
		if g.readsKeyIDs && rec.Key != nil {
			g.awaitKey(rec, named)
		}
		if w.pending && g.mayBlock() && !g.CannotRetry {
			g.verdict, g.resolved = Verdict{Action: Retry, Violations: pendingSchema, Policy: &g.rules.Policy}, false
			return v
		}
		same = same && w.chosen == g.chosen && (w.writer != nil) == g.hadWriter
	}
	if !same || !bytes.Equal(rec.Producer, g.producerText) {
		g.resolve(rec)
	}
	event := 0
	if rec.Value != nil && g.version != nil && !g.written.isUnread() {
		g.validate(rec)
		event = g.result.EventNumber()
	}
	if len(g.eventLines) > 0 {
		g.selectEvent(event)
	}
	if len(g.pause.violations) == 0 {
		v.Violations = g.judge(rec)
	} else {
		v.Violations = g.judgePaused(rec)
	}
	switch {
	case len(v.Violations) == 0:
		g.line.Good++
		if g.written.unchecked {
			v.Unchecked = true
			g.line.Unchecked++
		}
	case g.written.pending && len(g.pause.violations) == 0 && g.mayBlock():
		g.line.AddUnresolved()
	default:
		g.line.AddViolations(v.Violations)
		v.Value = g.rewriteBad(rec)
	}
	if g.Profiles != nil {
		g.profile(rec)
	}
	blocked := len(v.Violations) > 0 && g.mayBlock()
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

// judge returns the violations of a record whose value, if it can be read, has just been validated.
func (g *Gate) judge(rec *Record) []validate.Violation {
	switch {
	case rec.Value == nil:
		return g.judgeTombstone(rec)
	case g.written.isUnread() && len(g.rules.Versions) > 0:
		return g.judgeUnread(rec)
	case g.version != nil:
		return g.judgeValue(rec)
	case g.unresolved == nil:
		g.unresolved = g.rules.explain(rec.Version, g.verdict.Version)
	}
	return g.unresolved
}

// resolve finds the contract, owner and producer that a record's headers name.
func (g *Gate) resolve(rec *Record) {
	// Keep one byte more than the limit, so that an overlong header never equals a header within the limit.
	g.versionText = append(g.versionText[:0], rec.Version[:min(len(rec.Version), maxName+1)]...)
	g.producerText = append(g.producerText[:0], rec.Producer[:min(len(rec.Producer), maxName)]...)
	v := &g.verdict
	if name := bytes.TrimSpace(g.producerText); len(name) == 0 {
		v.Producer = g.sender
	} else if string(name) != v.Producer {
		v.Producer = g.producerName(name)
	}

	g.version, v.Version = g.rules.pick(rec.Version)
	g.named, g.chosen, g.hadWriter = g.version, g.written.chosen, g.written.writer != nil
	if g.chosen != nil {
		g.version, v.Version = g.chosen, g.chosen.Name
	}
	g.resolved, g.unresolved = true, nil
	g.pause.resolve(g.rules, v.Producer)
	v.Owner, v.Policy = g.rules.Policy.Owner, g.rules.PolicyOf(g.version)
	if g.version != nil {
		v.Owner = g.version.Contract.Owner
	}
	g.beginEvents()
	if g.Profiles != nil {
		g.beginProfile(rec.Version)
	}
}

// producerName reuses a name that the batch already holds, so that alternating producers cause no allocations.
func (g *Gate) producerName(raw []byte) string {
	for i := range g.tally.PerKey {
		if known := g.tally.PerKey[i].Producer; known == string(raw) {
			return known
		}
	}
	return ProducerName(raw)
}

// ProducerName turns bytes from the wire into a producer name of bounded length, in valid UTF-8 without NUL bytes.
func ProducerName(raw []byte) string {
	return strings.ReplaceAll(strings.ToValidUTF8(string(raw[:min(len(raw), maxName)]), "\uFFFD"), "\x00", "\uFFFD")
}

func violation(code validate.Code, expected, found, message string) []validate.Violation {
	return []validate.Violation{{Code: code, Expected: expected, Found: found, Message: message}}
}

// ForbiddenTombstone returns the violation of a tombstone under `tombstones: forbid`.
func ForbiddenTombstone() validate.Violation { return forbiddenTombstone[0] }

var forbiddenTombstone = violation(validate.CodeRequired, "a value", "tombstone", "the record is a tombstone, which this topic's policy forbids")

func (g *Gate) judgeTombstone(rec *Record) (violations []validate.Violation) {
	switch {
	case g.rules.Policy.Tombstones == contract.TombstonesForbid:
		return forbiddenTombstone
	case g.written.pending:
		violations = g.judgeUnread(rec)
	default:
		violations = g.judgeTombstoneKey(rec)
	}
	g.line.Tombstones += count(len(violations) == 0)
	return violations
}

func (g *Gate) judgeValue(rec *Record) []validate.Violation {
	good := len(g.result.Violations) == 0
	age := g.age(rec)
	stale := age == tooOld || age == inFuture
	if stale && g.rules.Policy.OnStale == contract.ReactionEnforce {
		if len(g.result.Violations) < validate.MaxViolations {
			g.result.Violations = append(g.result.Violations, staleViolation(g.event.freshness, age))
		}
		good = false
	}
	if !good {
		return g.result.Violations
	}

	// Count nulls even if they block the record. Otherwise blocking would lower the null rate and end the SLA breach.
	g.result.AddEventNulls(g.line.Nulls)
	if len(g.event.forbiddenNulls) > 0 && len(g.judgeNulls()) > 0 {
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
