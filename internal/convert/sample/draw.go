package sample

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/format/schema"
)

// The limits on one record.
const (
	// recordRoom is the most values. Eight characters of a string count as one value.
	recordRoom = 100_000
	// Below leanDepth, a value has only what it must have, so that a recursive schema comes to an end.
	leanDepth = 6
	maxDepth  = 64
)

// drawer draws values at random.
type drawer struct {
	rand *rand.Rand
	// Timestamps lie in the window before now.
	now    time.Time
	window time.Duration
	// room is how many more values the record may have, and work is how many have been drawn for it in all.
	room, work int
	// varied is set once the likeliest values have been refused. Unusual ones are then drawn more often.
	varied   bool
	patterns map[string]*textPattern
	// scalars holds the field for each Avro or Protobuf scalar.
	scalars map[*schema.Type]*contract.Field
}

func newDrawer(r *rand.Rand) drawer {
	return drawer{rand: r, patterns: map[string]*textPattern{}, scalars: map[*schema.Type]*contract.Field{}}
}

func (d *drawer) chance(p float64) bool { return d.rand.Float64() < p }

func pick[T any](d *drawer, choices []T) T { return choices[d.rand.IntN(len(choices))] }

// between returns a number from least to most. It is least if most is smaller.
func (d *drawer) between(least, most int) int { return least + d.rand.IntN(max(most-least, 0)+1) }

func (d *drawer) spend(values int) { d.room, d.work = d.room-values, d.work+values }

func (d *drawer) isLean(n *node) bool { return n.depth > leanDepth || d.room < recordRoom-5000 }

// draw gives n a value, or at times none if it may be null or absent.
func (d *drawer) draw(n *node) {
	missing := 0.1
	switch {
	case n.field.MaxNull != nil && n.depth < maxDepth/2:
		missing = min(missing, *n.field.MaxNull/2)
	case d.isLean(n):
		missing = 1
	case d.varied:
		missing = 0.3
	}
	if n.field == anyValue && len(n.guides) == 0 || !d.chance(missing) || !n.clear() {
		d.fill(n)
	}
}

// fill gives n a value other than null, if there is one.
func (d *drawer) fill(n *node) { d.fillSized(n, nil) }

// fillSized is fill for a value whose length must also lie within size, unless that is nil.
func (d *drawer) fillSized(n *node, size *interval) {
	d.spend(1)
	*n = node{shape: n.shape, kind: null}
	rules := *n.field
	n.rules = &rules
	var parts conjunction
	switch {
	case d.room < 0 || n.depth > maxDepth:
		return
	case n.typ != nil:
		d.chooseBranch(n)
	case len(n.guides) > 0:
		parts = d.chooseParts(n)
	}
	if size != nil {
		size.limitLength(n.rules)
	}
	if len(n.rules.Enum) > 0 {
		n.setJSON(pick(d, n.rules.Enum))
		return
	}
	n.rules.Types = d.chooseType(n.rules, parts)
	switch n.rules.Types {
	case 0:
	case contract.TypeBoolean:
		n.kind, n.truth = boolean, d.chance(0.5)
	case contract.TypeString, contract.TypeUUID:
		n.kind, n.text = characters, d.text(n.name, n.rules)
	case contract.TypeBytes:
		n.kind, n.text = octets, d.fitted(d.words(2), n.rules)
	case contract.TypeArray:
		d.fillArray(n, parts)
	case contract.TypeObject, contract.TypeMap:
		d.fillObject(n, parts)
	default:
		n.kind, n.number = numberKinds[n.rules.Types], whole(0)
		d.setNumber(n, interval{})
	}
}

const (
	wholeTypes  = contract.TypeInteger | contract.TypeInt32 | contract.TypeInt64
	numberTypes = wholeTypes | contract.TypeNumber | contract.TypeDecimal
	textTypes   = contract.TypeString | contract.TypeUUID | contract.TypeDate | contract.TypeTimestamp | contract.TypeBytes
	objectTypes = contract.TypeObject | contract.TypeMap
	// jsonTypes are the types that TypeAny stands for.
	jsonTypes = contract.TypeString | contract.TypeNumber | contract.TypeBoolean | contract.TypeObject | contract.TypeArray
)

var numberKinds = map[contract.Types]kind{
	contract.TypeInteger: numeric, contract.TypeInt32: numeric, contract.TypeInt64: numeric, contract.TypeNumber: numeric,
	contract.TypeDecimal: numeric, contract.TypeTimestamp: instant, contract.TypeDate: day,
}

// chooseType picks one of f's types. A JSON Schema often leaves out `type`, so those that have rules are preferred.
func (d *drawer) chooseType(f *contract.Field, parts conjunction) contract.Types {
	allowed := f.Types
	if allowed&contract.TypeAny != 0 {
		allowed = jsonTypes
	}
	var likely contract.Types
	switch {
	case len(f.Fields) > 0 || parts.has("properties", "required", "patternProperties", "minProperties"):
		likely = objectTypes
	case f.Items != nil || parts.has("items", "prefixItems", "contains", "minItems", "uniqueItems"):
		likely = contract.TypeArray
	case f.Min != "" || f.Max != "" || parts.has("multipleOf"):
		likely = numberTypes
	case f.Pattern != "" || f.StringFormat != "" || allowed&(contract.TypeBoolean|contract.TypeArray) == contract.TypeBoolean|contract.TypeArray:
		likely = textTypes
	}
	if allowed&likely != 0 && (!d.varied || d.chance(0.8)) {
		allowed &= likely
	}
	var types []contract.Types
	for t := contract.TypeString; t <= contract.TypeBytes; t <<= 1 {
		if allowed&t != 0 {
			types = append(types, t)
		}
	}
	if types == nil {
		return 0
	}
	return pick(d, types)
}

// length draws the number of items in an array, or of entries in a map.
func (d *drawer) length(n *node, least int, most *int) int {
	count := d.between(max(least, 1), max(least, 1)+2)
	if d.isLean(n) || d.varied && d.chance(0.2) {
		count = least
	}
	return min(count, *cmp.Or(most, &count), max(d.room, 0))
}

func (d *drawer) fillArray(n *node, parts conjunction) {
	const triesAtUnique = 20
	n.kind = array
	least, most := parts.itemCount(n.rules)
	unique, seen := parts.isSet("uniqueItems"), map[string]bool{}
	for i := range d.length(n, least, most) {
		item := n.addItem(shape{field: n.rules.Items, guides: parts.ofItem(i), typ: cmp.Or(n.branch, &schema.Type{}).Elem})
		d.drawElement(item)
		for try := 0; unique && try < triesAtUnique && seen[string(item.appendJSON(nil))]; try++ {
			d.fill(item)
		}
		if unique {
			seen[string(item.appendJSON(nil))] = true
		}
	}
}

// drawElement is draw for an array's item or a map's value, which is seldom null on purpose.
func (d *drawer) drawElement(n *node) {
	if d.varied && n.typ == nil {
		d.draw(n)
	} else {
		d.fill(n)
	}
}

func (d *drawer) fillObject(n *node, parts conjunction) {
	n.kind = object
	switch {
	case n.branch != nil:
		d.fillRecord(n)
	case parts != nil:
		d.fillGuidedObject(n, parts)
	case len(n.rules.Fields) > 0:
		for _, f := range n.rules.Fields {
			d.draw(n.addMember(f.Name, shape{field: f}))
		}
	case n.rules.Values != nil && n.rules.Values.Types != 0:
		for range d.length(n, n.rules.MinLength, n.rules.MaxLength) {
			d.drawElement(n.addEntry(d.freeKey(n), shape{field: n.rules.Values}))
		}
	}
}

// freeKey returns a key that an object does not have yet.
func (d *drawer) freeKey(n *node) string {
	key := pick(d, nouns)
	if len(n.children) > len(nouns) || slices.ContainsFunc(n.children, func(child *node) bool { return child.name == key }) {
		key += strconv.Itoa(len(n.children))
	}
	return key
}
