// Package dlq defines dead letters for every transport: the envelope of headers that is stored with a bad
// record, the ways to select dead letters, and the decision about what a replay may publish. It does no I/O.
package dlq

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"strings"
	"time"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/gate"
	"contractgateway/validate"
)

// Outcome is what the producer of a dead letter was told.
type Outcome string

const (
	// Diverted means that the producer was told that the record was written.
	Diverted Outcome = "diverted"
	// Rejected means that the producer was told that the record's whole batch failed.
	Rejected Outcome = "rejected"
)

// ID identifies a dead letter. It is stored in the gateway.id header.
type ID [16]byte

// ParseID reads 32 hexadecimal digits.
func ParseID(text string) (id ID, ok bool) {
	if len(text) != hex.EncodedLen(len(id)) {
		return id, false
	}
	_, err := hex.Decode(id[:], []byte(text))
	return id, err == nil
}

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// Letter is a dead letter: a blocked record, and why it was blocked.
type Letter struct {
	ID                       ID
	Owner, Version, Producer string
	// Event is the record's declared event type, or empty.
	Event string
	// Code is the code of the record's first violation.
	Code    validate.Code
	Outcome Outcome
	// Original is the record as it was sent, with the topic and partition that it was going to.
	Original gate.Message
	// Position is nil if the record has no key, or if its position in its partition was not recorded.
	Position *Position
	// Place and Written say where and when the dead letter was stored. Parse sets them.
	Place
	Written time.Time

	// violations is JSON, which is decoded only when it is needed.
	violations string
}

// New returns the dead letter for a record that the gate has blocked.
func New(id ID, original gate.Message, verdict *gate.Verdict, outcome Outcome) *Letter {
	violations, _ := json.Marshal(verdict.Violations) // A violation is plain data, which always encodes.
	return &Letter{
		ID: id, Owner: verdict.Owner, Version: verdict.Version, Producer: verdict.Producer, Event: verdict.Event,
		Code: verdict.Violations[0].Code, Outcome: outcome, Original: original, violations: string(violations),
	}
}

// Violations returns what was wrong with the record when it arrived.
func (l *Letter) Violations() []validate.Violation {
	var violations []validate.Violation
	if json.Unmarshal([]byte(l.violations), &violations) != nil || len(violations) == 0 {
		return []validate.Violation{{Code: l.Code, Message: "the letter's " + HeaderViolations + " header cannot be read"}}
	}
	for i := range violations {
		hideKey(&violations[i])
	}
	return violations
}

// hideKey removes an object key from a violation if the key may itself be data, such as an
// email address. Release 1 wrote every undeclared key into its dead letters.
func hideKey(v *validate.Violation) {
	parent, key, isKey := fieldpath.CutKey(v.Field)
	// A duplicate key may be a declared field with an unusual name, such as `Unit Price`, which need not be hidden.
	doubtful := v.Code == validate.CodeUnknownField && !fieldpath.IsName(key) || v.Code == validate.CodeDuplicateKey && fieldpath.IsData(key)
	if isKey && doubtful {
		hidden := fieldpath.Values(parent)
		// The message has array indexes where the field has none, so only the key itself is the same in both.
		v.Field, v.Message = hidden, strings.ReplaceAll(v.Message, v.Field[len(parent):], hidden[len(parent):])
	}
}

// Clone returns a copy of the dead letter that shares no memory with the batch that it was read from.
func (l *Letter) Clone() *Letter {
	c := *l
	c.Original.Key, c.Original.Value = bytes.Clone(l.Original.Key), bytes.Clone(l.Original.Value)
	c.Original.Headers = make([]gate.Header, len(l.Original.Headers))
	for i, h := range l.Original.Headers {
		c.Original.Headers[i] = gate.Header{Key: strings.Clone(h.Key), Value: bytes.Clone(h.Value)}
	}
	return &c
}
