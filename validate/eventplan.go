package validate

import (
	"slices"
	"sync/atomic"

	"contractgateway/contract"
	"contractgateway/internal/format"
	"contractgateway/internal/format/avro"
	"contractgateway/internal/format/schema"
)

// eventPlan checks the Avro or Protobuf records of one writer schema against a contract with event types.
type eventPlan struct {
	layer  *eventLayer
	writer *schema.Schema
	framed bool
	// plans holds a plan for each event type, and common one for the records without a type. Each is compiled on first use.
	plans  []atomic.Pointer[Plan]
	common atomic.Pointer[Plan]
	// byName holds the index of the event type that the writer's name gives, or -1. For a union it has one for each branch.
	byName []int
	// route is nil unless a field tells the event types apart, and it can be read without rendering the record.
	route route
}

// route leads through a payload to its discriminator.
type route interface {
	// guess returns the index of the event type that the payload probably has, or -1.
	guess(d *discriminator, payload []byte, r *Result) int
}

func (l *eventLayer) plan(writer *schema.Schema, framed bool) layerPlan {
	p := &eventPlan{layer: l, writer: writer, framed: framed, plans: make([]atomic.Pointer[Plan], len(l.validators))}
	switch {
	case writer.Root == nil:
	case l.contract.EventType.SchemaName:
		for _, t := range contract.NamedBranches(writer) {
			p.byName = append(p.byName, l.namedBy(t))
		}
	case l.field != nil && writer.Format == schema.Avro:
		p.route = newAvroRoute(writer.Root, l.field.steps, true, new(maxRouteSize))
	case l.field != nil:
		p.route = newProtoRoute(writer.Root, l.field.steps)
	}
	return p
}

func (p *eventPlan) Validate(payload []byte, r *Result) bool {
	l := p.layer
	index, guess, miss := -1, -1, unknownEvent
	switch {
	case l.field != nil:
		if p.route != nil {
			guess = p.route.guess(l.field, slices.Clip(payload), r)
		}
		if guess >= 0 && p.of(guess).Validate(payload, r) {
			return true
		}
		// A payload that cannot be rendered has no event type, and the walk says what is wrong with it.
		rendered, _ := format.AppendJSON(nil, p.writer, payload, p.framed)
		index, miss = l.field.find(rendered, r)
		r.guessFromEnd = r.guessFromEnd && index == guess
	case len(p.byName) == 1:
		index = p.byName[0]
	case p.byName != nil:
		branch, _ := avro.Long(payload, 0)
		if uint64(branch) < uint64(len(p.byName)) {
			index = p.byName[branch]
		}
	default:
		index, miss = l.named(r)
	}
	if index >= 0 {
		return index != guess && p.of(index).Validate(payload, r)
	}
	if p.common.Load() == nil {
		p.common.Store(l.common.Plan(p.writer, p.framed))
	}
	p.common.Load().Validate(payload, r)
	return l.refuse(miss, r)
}

// of returns the plan for an event type. Goroutines that meet a new type together may each compile it.
func (p *eventPlan) of(index int) *Plan {
	plan := p.plans[index].Load()
	if plan == nil {
		plan = p.layer.validators[index].Plan(p.writerOf(index), p.framed)
		p.plans[index].Store(plan)
	}
	return plan
}

// writerOf returns the writer schema without the branches of other event types, which an event's plan never reads.
func (p *eventPlan) writerOf(index int) *schema.Schema {
	if len(p.byName) < 2 {
		return p.writer
	}
	union, unread := *p.writer.Root, &schema.Type{Kind: schema.Null}
	union.Branches = slices.Clone(union.Branches)
	for branch, event := range p.byName {
		if event != index {
			union.Branches[branch] = unread
		}
	}
	return &schema.Schema{Format: p.writer.Format, Root: &union, File: p.writer.File}
}

// ownSchemasPlan checks bare payloads that were written with the own schema of the event type that a header names.
type ownSchemasPlan struct{ layer *eventLayer }

func (p ownSchemasPlan) Validate(payload []byte, r *Result) bool {
	l := p.layer
	index, miss := l.named(r)
	switch {
	case index >= 0:
		return l.validators[index].Validate(payload, r)
	case !r.hasParts:
		r.Fail(Violation{
			Code: CodeUnknownSchema, Expected: "a writer schema", Found: "none",
			Message: "the value cannot be read without " + l.contract.EventType.String() + ", which says whose schema wrote it",
		})
		return false
	}
	r.reset(l.common, len(payload))
	return l.refuse(miss, r)
}
