// Package sample makes plausible records that meet a contract, for producers' tests.
//
// A record is drawn at random within each field's rules, and is then adjusted until the contract's rules hold. The
// gateway's own validator has the last word: whatever it objects to is drawn again, so no bad record is ever returned.
package sample

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/text"
	"contractgateway/validate"
)

// The limits on the search for one record.
const (
	maxAttempts = 600
	// attemptsPerDraft is how often a record is repaired before it is drawn afresh.
	attemptsPerDraft = 30
	// maxWork is the most values that may be drawn, as drawer.room counts them.
	maxWork = 4 * recordRoom
)

// fixedNow is the time of the records whose age does not matter, so that a seed always gives the same ones.
var fixedNow = time.Date(2026, 1, 15, 12, 0, 0, 0, time.UTC)

// Options chooses which records are made.
type Options struct {
	Seed uint64
	// Event names the only event type to make. If it is empty, the types take turns.
	Event string
	// Now is the latest time in the records. If it is zero, that is a fixed day, or the present if a time_field has a max_age.
	Now time.Time
}

// Record is one valid record.
type Record struct {
	Event string
	// Key is nil if the record has none. A key with fields is JSON.
	Key     []byte
	Headers []validate.Header
	// JSON is the value, or its canonical JSON if the format is Avro or Protobuf.
	JSON []byte
	// Payload is the Avro or Protobuf value, without any framing. It is nil unless the contract has the schema for it.
	Payload []byte
}

// Generator makes the records of one contract. It is not safe for concurrent use.
type Generator struct {
	contract *contract.Contract
	// whole is the contract's validator, except that it leaves out what a binary value cannot be checked against.
	whole *validate.Validator
	types []*eventType
	turn  int
	drawer
}

// New returns a generator for c.
func New(c *contract.Contract, options Options) (*Generator, error) {
	if options.Event != "" {
		_, err := c.FindEvent(options.Event)
		if err != nil {
			return nil, err
		}
	}
	checked := *c
	if c.Format.Binary() && c.Key != nil && len(c.Key.Fields) > 0 {
		checked.Key = &contract.Field{Types: contract.TypeBytes, Nullable: true, Optional: true} // No schema is known for the key.
		checked.Rules, checked.Events = nil, withoutRules(c.Events)
	}
	whole, err := validate.Compile(&checked, validate.Options{})
	if err != nil {
		return nil, err
	}
	g := &Generator{contract: c, whole: whole, drawer: newDrawer(rand.New(rand.NewPCG(options.Seed, 0)))}
	g.now = options.Now
	for name, one := range c.ByEvent() {
		if options.Event != "" && name != options.Event {
			continue
		}
		t := newEventType(c, name, one)
		g.types = append(g.types, t)
		if t.maxAge > 0 && g.now.IsZero() {
			g.now = time.Now()
		}
	}
	g.now = cmp.Or(g.now, fixedNow)
	return g, nil
}

func withoutRules(events []*contract.Event) (copies []*contract.Event) {
	for _, e := range events {
		copied := *e
		copied.Rules = nil
		copies = append(copies, &copied)
	}
	return copies
}

// Types returns how many event types take turns. It is one for a contract without event types.
func (g *Generator) Types() int { return len(g.types) }

// Next returns the next record. The records so far always meet the contract's null SLAs, and none fails a rule, even
// one with max_failing. If no record can be found, the error names the field or the rule that is in the way.
func (g *Generator) Next() (Record, error) {
	t := g.types[g.turn%len(g.types)]
	g.turn++
	err := t.prepare(g.whole)
	if err != nil {
		return Record{}, err
	}
	g.window, g.work = 30*24*time.Hour, 0
	if t.maxAge > 0 {
		g.window = min(g.window, t.maxAge/10)
	}
	var d *draft
	var objections objections
	for attempt := 0; attempt < maxAttempts && g.work < maxWork; attempt++ {
		g.room, g.varied = recordRoom, attempt > 2
		if attempt%attemptsPerDraft == 0 {
			d = t.newDraft(&g.drawer)
		}
		d.solve(t.rules)
		record, violations := t.check(d, g.whole)
		if violations == nil {
			return record, nil
		}
		objections.add(violations)
		d.repair(violations, t.rules)
	}
	subject := "no valid record"
	if t.name != "" {
		subject += " of the event type " + text.Quote(t.name)
	}
	return Record{}, hint.With(errors.New(g.contract.File+": "+subject+" could be made: "+objections.commonest.Message),
		"check that some value can meet this together with the contract's other rules; if one can, try another --seed")
}

// objections finds the violation that the attempts at one record met most often.
type objections struct {
	counts    map[string]int
	commonest validate.Violation
}

func (o *objections) add(violations []validate.Violation) {
	if o.counts == nil {
		o.counts, o.commonest = map[string]int{}, violations[0]
	}
	for _, v := range violations {
		o.counts[v.Field]++
		if o.counts[v.Field] > o.counts[o.commonest.Field] {
			o.commonest = v
		}
	}
}
