package sample

import (
	"cmp"
	"encoding/json"
	"math/big"
	"slices"
	"strconv"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	"contractgateway/internal/format/schema"
	"contractgateway/validate"
)

// draft is a record that may not be valid yet.
type draft struct {
	*drawer
	// row is what the contract's fields describe. It is value, or lies inside it if there is an envelope.
	value, row, key, headers *node
	// failures counts the violations at each path.
	failures map[string]int
}

// optionalText is the rule for a key or a header that the contract does not declare.
var optionalText = &contract.Field{Types: contract.TypeString, Nullable: true, Optional: true}

// drawParts draws the key and the headers. If header is set, that header names the event type.
func (d *draft) drawParts(c *contract.Contract, header, event string) {
	d.key = &node{shape: shape{field: cmp.Or(c.Key, optionalText), name: "key", path: fieldpath.RecordKey, location: fieldpath.RecordKey}}
	if c.Key != nil {
		d.fill(d.key)
	}
	fields := slices.Clone(c.Headers)
	if header != "" {
		fields = slices.DeleteFunc(fields, func(f *contract.Field) bool { return f.Name == header })
		fields = slices.Insert(fields, 0, &contract.Field{Name: header, Types: contract.TypeString, Enum: []json.RawMessage{text.JSON(event)}})
	}
	d.headers = &node{shape: shape{field: &contract.Field{Types: contract.TypeObject, Fields: fields}, path: fieldpath.Headers, location: fieldpath.Headers}}
	d.headers.kind = object
	for _, f := range fields {
		d.draw(d.headers.addMember(f.Name, shape{field: f}))
	}
}

// wrap puts the row in a JSON envelope. A Debezium change is an insert.
func (d *draft) wrap(envelope contract.Envelope) {
	member := func(name, value string) *node { return &node{shape: shape{name: name}, kind: verbatim, text: value} }
	d.value = &node{kind: object}
	if envelope == contract.EnvelopeConnect {
		d.row.name, d.value.children = "payload", []*node{member("schema", "null"), d.row}
		return
	}
	millis := strconv.FormatInt(d.now.UnixMilli(), 10)
	d.row.name, d.value.children = "after", []*node{
		member("before", "null"), d.row, member("source", `{"connector":"sample","ts_ms":`+millis+"}"), member("op", `"c"`), member("ts_ms", millis),
	}
}

// wrapAsWritten puts the row in an insert that has the type of a whole change event.
func (d *draft) wrapAsWritten(change *schema.Type) {
	d.value = &node{shape: shape{field: anyValue, typ: change}}
	d.fill(d.value)
	for i, member := range d.value.children {
		switch member.name {
		case "after":
			d.row.name, d.row.typ, d.value.children[i] = member.name, member.typ, d.row
		case "before", "transaction":
			member.clear()
		case "op":
			d.fill(member)
			member.text = "c"
		case "ts_ms":
			d.fill(member)
			member.number = big.NewRat(d.now.UnixMilli(), 1)
		}
	}
}

// repair draws the values again that have violations. Where that has not helped, it draws their parents again.
func (d *draft) repair(violations []validate.Violation, rules []namedRule) {
	const triesPerLevel = 6
	for _, v := range violations {
		name, isRule := fieldpath.RuleName(v.Field)
		at := slices.IndexFunc(rules, func(rule namedRule) bool { return rule.name == name })
		if isRule && at >= 0 {
			d.shake(rules[at])
			continue
		}
		root := d.row
		for _, part := range []*node{d.key, d.headers} {
			if fieldpath.Within(v.Field, part.path) {
				root = part
			}
		}
		d.failures[v.Field]++
		d.redraw(root, cmp.Or(v.Location, v.Field), d.failures[v.Field]/triesPerLevel)
	}
}

// redraw draws the values at a path or a location again, or their ancestors that are some levels up. If there
// is no such value, it takes the nearest ancestor. It returns how many levels are still to go up from n, or -1.
func (d *draft) redraw(n *node, place string, levels int) int {
	left, found := levels, false
	for _, child := range n.children {
		if fieldpath.Within(place, child.path) || fieldpath.Within(place, child.location) {
			above := d.redraw(child, place, levels)
			if !found || above > left {
				left = above
			}
			found = true
		}
	}
	isRoot := n == d.row || n == d.key
	switch {
	case left < 0 || n == d.headers:
		return -1
	case isRoot || left == 0 && n.isMissing():
		d.fill(n)
	case left == 0:
		d.draw(n)
	default:
		return left - 1
	}
	return -1
}

// shake draws some of the values again that a rule reads.
func (d *draft) shake(rule namedRule) {
	s := d.newSolver()
	s.evaluate(rule.condition)
	for _, n := range s.read {
		if n != d.row && n != d.headers && n.field != optionalText && d.chance(1/float64(2+3*len(n.children))) {
			d.draw(n)
		}
	}
}

// solve adjusts values until all rules seem to hold. One rule's adjustment can undo another's, so it makes several passes.
func (d *draft) solve(rules []namedRule) {
	const passes = 8
	for range passes {
		s := d.newSolver()
		for _, rule := range rules {
			s.solve(rule.condition, true)
		}
		if !s.changed {
			return
		}
	}
}
