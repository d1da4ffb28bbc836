package validate

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
)

const (
	// maxDepth is how many objects and arrays may be open at once.
	maxDepth = 128
	// maxNodes bounds a contract's paths. Shared shapes count once for each
	// use, so a short document can have exponentially many.
	maxNodes = 100_000
)

// kinds is a set of JSON's own types.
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

// node is the rule for the value at one path.
type node struct {
	// lead matches the key and colon before the value, in their plainest spelling.
	lead lead
	// free holds the kinds of which every value passes.
	free kinds
	// freeDigits is the length up to which every plain integer passes.
	freeDigits int
	// mark stands for the path in a record's shape.
	mark uint64
	// isTime marks freshness.time_field.
	isTime bool
	// onlyEnum says that a string passes if it is in the enum.
	onlyEnum bool
	// present counts in Result.counts the values other than null, and entered
	// the objects. Where nobody needs a count they are zero, a spare counter.
	present, entered int32
	// chances counts this node's values, null or not, if it is items or values.
	chances int32
	*rule
	fields []node
	// items and values are nil where anything goes.
	items, values *node

	parent *node
	path   string
	// depth is how many objects and arrays are around the value.
	depth int
}

// anything is the rule for a value about which the contract says nothing.
var anything = &node{free: allKinds, mark: mix, rule: &rule{allowed: allKinds, maxLength: math.MaxInt}}

// Compile builds the validator for c, which must not change afterwards.
func Compile(c *contract.Contract, opts Options) (*Validator, error) {
	if c.Format == contract.FormatOpaque {
		return &Validator{}, nil
	}
	if c.Root == nil {
		return nil, errors.New("the contract has no fields; give it fields, a schema or format: opaque")
	}
	v := &Validator{root: &node{}, counters: 1}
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
	if err := b.build(v.root, c.Root); err != nil {
		return nil, err
	}
	if b.timeField != "" && v.timeZone == nil {
		return nil, fmt.Errorf("time_field %s is not a timestamp field; name one that is", b.timeField)
	}
	if c.Schema != nil && !c.Schema.Lowered {
		var err error
		if v.schema, err = compileSchema(c.Schema.Document); err != nil {
			return nil, err
		}
	}
	return v, nil
}

// builder gives each path a node, and each contract.Field one rule, which all
// the paths to that field share.
type builder struct {
	validator *Validator
	policy    contract.UnknownFields
	timeField string
	rules     map[*contract.Field]*rule
	nodes     int
}

// build completes n, which has its place in the tree already.
func (b *builder) build(n *node, f *contract.Field) error {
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
	}
	n.rule, n.mark = b.rules[f], markOf(n.path)
	n.free, n.freeDigits = n.unconstrained(), n.unconstrainedDigits()
	if b.timeField != "" && n.path == b.timeField && f.Types&contract.TypeTimestamp != 0 {
		n.isTime, b.validator.timeZone = true, n.location
		n.free, n.freeDigits = n.free&^(kindString|kindNumber), 0
	}
	n.onlyEnum = n.enum != nil && n.takesAnyText() && !n.isTime
	return b.buildChildren(n, f)
}

func (b *builder) buildChildren(n *node, f *contract.Field) (err error) {
	n.fields = make([]node, len(f.Fields))
	for i, field := range f.Fields {
		child := &n.fields[i]
		*child = node{lead: newLead(field.Name), parent: n, path: fieldpath.Key(n.path, field.Name), depth: n.depth + 1}
		if mayBeNull(field) {
			b.countNulls(child, field, &n.entered)
		}
		if err := b.build(child, field); err != nil {
			return err
		}
	}
	n.items, err = b.element(n, f.Items, fieldpath.Items(n.path))
	if err != nil || f.Closed {
		return err
	}
	n.values, err = b.element(n, f.Values, fieldpath.Values(n.path))
	return err
}

// element builds the node for an array's items or a map's values, if f has one.
func (b *builder) element(parent *node, f *contract.Field, path string) (*node, error) {
	if f == nil {
		return nil, nil
	}
	n := &node{parent: parent, path: path, depth: parent.depth + 1}
	if f.Nullable {
		b.countNulls(n, f, &n.chances)
	}
	return n, b.build(n, f)
}

// countNulls gives n a counter, and total one too unless a sibling has.
func (b *builder) countNulls(n *node, f *contract.Field, total *int32) {
	v := b.validator
	if *total == 0 {
		*total = int32(v.counters)
		v.counters++
	}
	n.present = int32(v.counters)
	v.counters++
	v.nullFields = append(v.nullFields, NullField{Path: n.path, MaxNull: f.MaxNull})
	v.nullCounters = append(v.nullCounters, nullCounter{total: *total, present: n.present})
}
