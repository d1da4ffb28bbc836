package contract

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/format/jsonschema"
)

// A JSON Schema whose oneOf or anyOf has branches that differ in a constant describes event types. A record with one of
// those constants can match only that branch, so each event is the rest of the schema together with its branch.

const (
	// maxDiscriminatorDepth is how many objects deep a discriminator is looked for.
	maxDiscriminatorDepth = 3
	// maxEventFields limits the fields of all the events of one schema. A larger schema is left as one type.
	maxEventFields = 10 * maxLoweredFields
)

// eventsOfSchema gives the contract the events that its JSON Schema describes, if there are any. If the contract has
// an `event_type`, no other discriminator is considered.
func (r *reader) eventsOfSchema(root *jsonschema.Value, eventType *yamlfile.Node) {
	wanted := eventType.Get("field").Name()
	if eventType != nil && wanted == "" {
		return
	}
	parts := conjuncts(root, nil)
	for _, part := range parts {
		for _, word := range []string{"oneOf", "anyOf"} {
			path, events := lowerEvents(parts, part.Get(word), wanted)
			if events == nil {
				continue
			}
			for _, e := range events {
				whole := *r.c.Schema
				whole.Lowered = e.Schema.Lowered
				e.Schema = &whole
			}
			eventType.Only("field")
			r.c.EventType, r.c.Events, r.c.EventsFromSchema = EventType{Field: path}, events, true
			return
		}
	}
}

// conjuncts appends schema, and each schema that it includes by $ref or allOf. A value must meet all of them.
func conjuncts(schema *jsonschema.Value, found []*jsonschema.Value) []*jsonschema.Value {
	if schema == nil || slices.Contains(found, schema) {
		return found
	}
	found = conjuncts(schema.Target, append(found, schema))
	for _, part := range schema.Get("allOf").List() {
		found = conjuncts(part, found)
	}
	return found
}

// lowerEvents lowers each branch of union, which belongs to one of parts. It returns nil if no field tells them apart.
func lowerEvents(parts []*jsonschema.Value, union *jsonschema.Value, wanted string) (path string, events []*Event) {
	branches := union.List()
	if len(branches) < 2 || len(branches) > MaxEvents {
		return "", nil
	}
	// Each branch has a lowering of its own, so that only its own rules decide whether it is exact.
	lowerings, sets, fields := make([]*schemaLowering, len(branches)), make([]*valueSet, len(branches)), 0
	for i, branch := range branches {
		l := &schemaLowering{sets: map[*jsonschema.Value]*valueSet{}}
		for _, part := range parts {
			sets[i] = l.both(sets[i], l.setWithout(part, union))
		}
		lowerings[i], sets[i] = l, l.both(sets[i], l.setOf(branch))
		fields += l.steps / 10
		if fields > maxEventFields || sets[i] == nil {
			return "", nil
		}
	}
	path, constants := discriminator("", sets, wanted, 1)
	for i, choices := range constants {
		for _, choice := range choices {
			l := lowerings[i]
			root := l.field(sets[i], 0)
			fields, l.fields = fields+l.fields, 0
			name, value := eventNameOf(choice)
			events = append(events, &Event{Name: name, Value: value, Root: root, Schema: &Schema{Lowered: !l.loose}})
			if fields > maxEventFields || len(events) > MaxEvents || root.Lookup(path) == nil {
				return "", nil
			}
		}
	}
	return path, events
}

// setWithout lowers a schema's own keywords, but not the given union and not the schemas that it includes.
func (l *schemaLowering) setWithout(schema, union *jsonschema.Value) *valueSet {
	if !schema.Is(jsonschema.Object) {
		return l.setOf(schema)
	}
	return l.withUnions(l.withConstants(l.ownSet(schema), schema), schema, union)
}

// discriminator finds the first key, in objects that are described by sets, whose constants differ between all of
// them. It returns the key's path and each set's constants.
func discriminator(parent string, sets []*valueSet, wanted string, depth int) (path string, constants [][]schemaChoice) {
	var nested []func() (string, [][]schemaChoice)
	for _, key := range sets[0].keys {
		path, values := fieldpath.Key(parent, key.name), valuesUnder(sets, key.name)
		if values == nil {
			continue
		}
		constants := distinctConstants(values)
		if constants != nil && (wanted == "" || wanted == path) {
			return path, constants
		}
		if depth < maxDiscriminatorDepth {
			nested = append(nested, func() (string, [][]schemaChoice) { return discriminator(path, values, wanted, depth+1) })
		}
	}
	for _, search := range nested {
		path, constants := search()
		if constants != nil {
			return path, constants
		}
	}
	return "", nil
}

// valuesUnder returns each set's values for a key, or nil if one of them has no rule for it.
func valuesUnder(sets []*valueSet, name string) (values []*valueSet) {
	for _, s := range sets {
		at := slices.IndexFunc(s.keys, func(key schemaKey) bool { return key.name == name })
		if at < 0 || s.keys[at].values == nil {
			return nil
		}
		values = append(values, s.keys[at].values)
	}
	return values
}

// distinctConstants returns the choices of each set, if they all have one type, can name events, and never repeat.
func distinctConstants(values []*valueSet) (constants [][]schemaChoice) {
	seen := map[string]bool{}
	for _, s := range values {
		if len(s.choices) == 0 {
			return nil
		}
		for _, choice := range s.choices {
			name, _ := eventNameOf(choice)
			isName := name != "" && name == strings.TrimSpace(name) && !strings.ContainsFunc(name, unicode.IsControl)
			if !isName || seen[name] || choice.kind != values[0].choices[0].kind || choice.kind == jsonFraction {
				return nil
			}
			seen[name] = true
		}
		constants = append(constants, s.choices)
	}
	return constants
}

func eventNameOf(choice schemaChoice) (name string, value json.RawMessage) {
	if json.Unmarshal(choice.text, &name) == nil {
		return name, choice.text
	}
	return choice.id, json.RawMessage(choice.id)
}
