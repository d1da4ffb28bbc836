package validate

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/format/jsonschema"
	recordrule "contractgateway/internal/format/rule"
)

const (
	// maxDepth is how many objects and arrays may be open at once.
	maxDepth = 128
	// maxNodes limits the number of field paths in a contract. A definition that is reused
	// counts once for each use, so a short contract can have exponentially many paths.
	maxNodes = 100_000
)

// kinds is a set of the six JSON value types.
type kinds uint8

const (
	kindNull kinds = 1 << iota
	kindBoolean
	kindString
	kindNumber
	kindObject
	kindArray
	allKinds = 1<<iota - 1
)

// node is one field path of a compiled contract, with the rule for the value there.
type node struct {
	// prefix matches the field's key and colon, written without escapes or white space.
	prefix keyPrefix
	// sibling is the next field of the same object, or nil. bit is the field's in openObject.seen, or zero beyond 64 fields.
	sibling *node
	bit     uint64
	// unchecked holds the kinds for which every value is valid.
	unchecked kinds
	// uncheckedDigits is the length up to which every integer literal is valid.
	uncheckedDigits int
	// pathHash is the hash of path that Result.Shape is computed from.
	pathHash uint64
	// isTime is true for the field that freshness.time_field names.
	isTime bool
	// onlyEnum is true if the enum is the only check on a string.
	onlyEnum bool
	// tracksElements is true if the node's values, as array items or map values, are counted or read by a record rule.
	tracksElements bool
	// These three are indexes into Result.counts, for null rates. presentCounter
	// counts the node's non-null values, and objectCounter the objects read at the
	// node. Index zero is a dummy counter, for a count that is not needed.
	presentCounter, objectCounter int32
	// elementCounter counts all values, null or not, of a node for array items or map values.
	elementCounter int32
	*rule
	// watch is nil unless the field has null values, or a record rule reads it.
	watch  *watch
	fields []node
	// items and values are nil if the array's items or the map's values have no rule.
	items, values *node

	parent *node
	path   string
	// depth is the number of objects and arrays that enclose the value.
	depth int
	// position is a field's index among the fields of its object.
	position int
}

// anyValue is the node for a value about which the contract says nothing.
var anyValue = &node{unchecked: allKinds, pathHash: mix, rule: &rule{allowed: allKinds, maxLength: math.MaxInt}}

// compilePlain builds the validator for a contract that has neither event types nor an envelope.
func compilePlain(c *contract.Contract, opts Options) (*Validator, error) {
	if c.Root == nil && c.Format != contract.FormatOpaque {
		return nil, errors.New("the contract has no fields; give it fields, a schema or format: opaque")
	}
	rules, err := compileRecordRules(c)
	if err != nil {
		return nil, err
	}
	v := &Validator{rules: rules, counters: 1, fromSchema: c.Schema != nil}
	if c.Format == contract.FormatOpaque {
		v.countFailures()
		return v, nil
	}
	v.root = &node{}
	b := builder{validator: v, rules: map[*contract.Field]*rule{}}
	b.policy = cmp.Or(opts.UnknownFields, c.Policy.UnknownFields)
	switch b.policy {
	case "", contract.UnknownAllow, contract.UnknownAdopt, contract.UnknownStrip, contract.UnknownForbid:
	default:
		return nil, fmt.Errorf("unknown_fields is %q; use allow, adopt, strip or forbid", b.policy)
	}
	if c.Freshness != nil {
		b.timeField = c.Freshness.TimeField
	}
	if err := b.build(v.root, c.Root, rules.valuePlace()); err != nil {
		return nil, err
	}
	v.countFailures()
	if b.timeField != "" && v.timeZone == nil {
		return nil, fmt.Errorf("time_field %s is not a timestamp field; name one that is", b.timeField)
	}
	v.binary = c.Format == contract.FormatAvro || c.Format == contract.FormatProtobuf
	if v.binary && c.Schema != nil && c.Schema.Writer != nil {
		v.ownPlan = v.Plan(c.Schema.Writer, false)
	}
	if !v.binary && c.Schema != nil && !c.Schema.Lowered {
		formats := jsonschema.Formats{Relaxed: c.Schema.RelaxedFormats, Ignored: c.Schema.IgnoredFormats}
		if v.schema, err = jsonschema.LoadWithFormats(c.Schema.Document, nil, formats); err != nil {
			return nil, fmt.Errorf("schema: %w", err)
		}
		v.exemptNullValues(c.Root)
	}
	return v, nil
}

// exemptNullValues makes v's JSON Schema pass over the null values of root's fields, and over no others.
func (v *Validator) exemptNullValues(root *contract.Field) {
	v.schema.Exempt = nil
	root.Walk(func(_ string, f *contract.Field) {
		if f.NullValues != nil {
			v.schema.Exempt = v.root.isNullValueAt
		}
	})
}

// builder compiles a contract into a node for each path and a rule for each
// contract.Field. Paths that lead to the same Field share its rule.
type builder struct {
	validator *Validator
	policy    contract.UnknownFields
	timeField string
	rules     map[*contract.Field]*rule
	nodes     int
	// uncounted says that no null rates are wanted.
	uncounted bool
}

// build compiles f into n. The caller has set n's parent, path and depth. place is what the record rules read there.
func (b *builder) build(n *node, f *contract.Field, place *recordrule.Place) error {
	b.nodes++
	if b.nodes > maxNodes {
		return fmt.Errorf("the contract has more than %d paths; give its deepest parts the type any", maxNodes)
	}
	if n.depth > maxDepth {
		return fmt.Errorf("the contract nests more than %d levels deep; give its deepest parts the type any", maxDepth)
	}
	if b.rules[f] == nil {
		compiled, err := compileRule(f, b.policy)
		if err != nil {
			return fmt.Errorf("%s: %w", subject(n.path), err)
		}
		b.rules[f] = compiled
		b.validator.hasAliases = b.validator.hasAliases || compiled.aliases != nil
	}
	n.rule, n.pathHash = b.rules[f], hashPath(n.path)
	n.unchecked, n.uncheckedDigits = n.unconstrained(), n.unconstrainedDigits()
	if b.timeField != "" && n.path == b.timeField && f.Types&contract.TypeTimestamp != 0 {
		n.isTime, b.validator.timeZone = true, n.location
		n.unchecked, n.uncheckedDigits = n.unchecked&^(kindString|kindNumber), 0
	}
	n.onlyEnum = n.enum != nil && n.takesAnyText() && !n.isTime
	if err := b.buildChildren(n, f, place); err != nil {
		return err
	}
	return n.addWatch(place)
}

func (b *builder) buildChildren(n *node, f *contract.Field, place *recordrule.Place) (err error) {
	n.fields = make([]node, len(f.Fields))
	for i, field := range f.Fields {
		child := &n.fields[i]
		*child = node{prefix: newKeyPrefix(field.Name), parent: n, path: fieldpath.Key(n.path, field.Name), depth: n.depth + 1}
		child.position, child.bit = i, 1<<i
		if i > 0 {
			n.fields[i-1].sibling = child
		}
		if field.MayBeNull() {
			b.countNulls(child, field, &n.objectCounter)
		}
		if err := b.build(child, field, place.Field(field.Name)); err != nil {
			return err
		}
	}
	n.items, err = b.element(n, f.Items, fieldpath.Items(n.path), place.Element(recordrule.List))
	if err != nil || f.Closed {
		return err
	}
	n.values, err = b.element(n, f.Values, fieldpath.Values(n.path), place.Element(recordrule.Map))
	return err
}

// element builds the node for an array's items or a map's values. It returns nil if f and place are nil.
func (b *builder) element(parent *node, f *contract.Field, path string, place *recordrule.Place) (*node, error) {
	n := &node{parent: parent, path: path, depth: parent.depth + 1}
	switch {
	case f == nil && place == nil:
		return nil, nil
	case f == nil:
		f = &contract.Field{Types: contract.TypeAny, Nullable: true}
	case f.Nullable || f.NullValues != nil && f.MayBeNull():
		n.tracksElements = true
		b.countNulls(n, f, &n.elementCounter)
	}
	return n, b.build(n, f, place)
}

// countNulls assigns the two counters that give n's null rate: one for non-null
// values, and one for the total. The fields of one object share their total.
func (b *builder) countNulls(n *node, f *contract.Field, total *int32) {
	if b.uncounted {
		return
	}
	v := b.validator
	if *total == 0 {
		*total = int32(v.counters)
		v.counters++
	}
	n.presentCounter = int32(v.counters)
	v.counters++
	v.nullFields = append(v.nullFields, NullField{Path: n.path, MaxNull: f.MaxNull})
	v.nullCounters = append(v.nullCounters, nullCounter{total: *total, present: n.presentCounter})
}
