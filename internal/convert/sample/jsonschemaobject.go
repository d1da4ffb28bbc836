package sample

import (
	"cmp"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/format/jsonschema"
)

// guidesOfKey returns the schemas that apply to the value under one key of an object.
func (d *drawer) guidesOfKey(c conjunction, name string) (guides []*jsonschema.Value) {
	for _, part := range c {
		before := len(guides)
		if part.Get("properties").Get(name) != nil {
			guides = append(guides, part.Get("properties").Get(name))
		}
		for source, schema := range part.Get("patternProperties").Members {
			if d.pattern(source).matches(name) {
				guides = append(guides, schema)
			}
		}
		if len(guides) == before && part.Get("additionalProperties") != nil {
			guides = append(guides, part.Get("additionalProperties"))
		}
	}
	return guides
}

// keys returns the keys that the schemas name, and those of them that are required.
func (c conjunction) keys(f *contract.Field) (names []string, required map[string]bool) {
	required = map[string]bool{}
	add := func(name string, isRequired bool) {
		was, known := required[name]
		if !known {
			names = append(names, name)
		}
		required[name] = was || isRequired
	}
	for _, part := range c {
		for name := range part.Get("properties").Members {
			add(name, false)
		}
		for _, name := range part.Get("required").List() {
			add(name.Text(), true)
		}
	}
	for _, member := range f.Fields {
		if !member.Optional || member.Discovered || member.MaxNull != nil {
			add(member.Name, !member.Optional)
		}
	}
	return names, required
}

func (d *drawer) addGuidedMember(n *node, parts conjunction, name string, required bool) *node {
	f := *cmp.Or(n.rules.Values, anyValue)
	at := slices.IndexFunc(n.rules.Fields, func(member *contract.Field) bool { return member.Name == name })
	if at >= 0 {
		f = *n.rules.Fields[at]
	}
	guides := d.guidesOfKey(parts, name)
	// Whether null will do depends on the branches, so an optional value is left out instead.
	f.Optional, f.Nullable = !required, f.Nullable && required && f.Types != contract.TypeAny
	return n.addMember(name, shape{field: &f, guides: guides})
}

func (d *drawer) fillGuidedObject(n *node, parts conjunction) {
	names, required := parts.keys(n.rules)
	least, most := parts.span("minProperties", "maxProperties", 0, nil)
	if names == nil && (parts.has("patternProperties", "propertyNames") || parts.has("additionalProperties") && !n.rules.Closed) {
		least = d.length(n, least, most)
	}
	present := 0
	for _, name := range names {
		member := d.addGuidedMember(n, parts, name, required[name])
		switch {
		case slices.ContainsFunc(member.guides, allowsNothing):
		case least > len(names)/2:
			d.fill(member)
		default:
			d.draw(member)
		}
		if member.kind != absent {
			present++
		}
	}
	for _, i := range d.rand.Perm(len(names)) {
		if most != nil && present > *most && n.children[i].kind != absent && n.children[i].field.Optional {
			n.children[i].clear()
			present--
		}
	}
	for try := 0; present < least && try < 2*least+10 && d.room > 0; try++ {
		d.spend(len(n.children) / 8)
		name := d.guidedKey(n, parts)
		if n.member(name) == nil && !slices.ContainsFunc(d.guidesOfKey(parts, name), allowsNothing) {
			d.fill(d.addGuidedMember(n, parts, name, true))
			present++
		}
	}
	d.addDependents(n, parts)
}

// guidedKey draws a key that no schema names.
func (d *drawer) guidedKey(n *node, parts conjunction) string {
	f := &contract.Field{Types: contract.TypeString}
	for _, patterns := range parts.all("patternProperties") {
		if len(patterns.Keys) > 0 {
			f.Pattern = pick(d, patterns.Keys)
		}
	}
	if f.Pattern == "" && !parts.has("propertyNames") {
		return d.freeKey(n)
	}
	key := &node{shape: shape{field: f, guides: parts.all("propertyNames")}}
	d.fill(key)
	return key.text
}

// addDependents adds the keys that the present ones require.
func (d *drawer) addDependents(n *node, parts conjunction) {
	for _, dependents := range slices.Concat(parts.all("dependentRequired"), parts.all("dependencies")) {
		for name, others := range dependents.Members {
			if !others.Is(jsonschema.Array) || n.member(name) == nil || n.member(name).kind == absent {
				continue
			}
			for _, other := range others.List() {
				member := n.member(other.Text())
				if member == nil {
					member = d.addGuidedMember(n, parts, other.Text(), true)
				}
				if member.kind == absent {
					d.fill(member)
				}
			}
		}
	}
}
