package contract

import (
	"cmp"
	"encoding/json"
	"regexp"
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
	// maxEventFields limits the fields of all the events of one contract. A larger schema is left as one type.
	maxEventFields = 10 * maxLoweredFields
	// maxConjuncts limits the schemas that the root includes by $ref and allOf, and maxUnionSteps the work on all
	// their unions together. A schema that needs more is left as one type.
	maxConjuncts  = 1000
	maxUnionSteps = 10 * maxEventFields
)

// schemaUnion is what a contract keeps of the oneOf or anyOf whose branches are its events.
type schemaUnion struct {
	branches int
	// exclusive is true for a oneOf.
	exclusive bool
	// chosen says that `event_type` names another discriminator than the one that would be found without it.
	chosen bool
}

// loweredUnion is a oneOf or anyOf whose branches describe event types.
type loweredUnion struct {
	schemaUnion
	list *jsonschema.Value
	// path is the discriminator's. events and their branches have the same length and order.
	path     string
	events   []*Event
	branchOf []*jsonschema.Value
}

// eventsOfSchema gives the contract the events that its JSON Schema describes, if there are any. If the contract has
// an `event_type`, no other discriminator is considered.
func (r *reader) eventsOfSchema(root *jsonschema.Value, eventType *yamlfile.Node) {
	wanted := eventType.Get("field").Name()
	if eventType != nil && wanted == "" {
		return
	}
	parts := conjuncts(root, nil)
	u := findUnion(parts, wanted)
	if u == nil {
		return
	}
	if wanted != "" {
		usual := findUnion(parts, "")
		u.chosen = usual == nil || usual.path != wanted
	}
	documents, size := map[*jsonschema.Value]json.RawMessage{}, 0
	for i, e := range u.events {
		own, branch := *r.c.Schema, u.branchOf[i]
		own.Lowered = e.Schema.Lowered
		if !own.Lowered && documents[branch] == nil && size < maxBranchesBytes {
			documents[branch] = branchDocument(parts, u.list, branch)
			size += cmp.Or(len(documents[branch]), maxBranchBytes)
		}
		if documents[branch] != nil {
			own.Document = documents[branch]
		}
		e.Schema = &own
	}
	eventType.Only("field")
	r.c.EventType, r.c.Events, r.c.EventsFromSchema, r.c.union = EventType{Field: u.path}, u.events, true, u.schemaUnion
}

// findUnion returns the first union in parts whose branches a field tells apart, or nil.
func findUnion(parts []*jsonschema.Value, wanted string) *loweredUnion {
	if len(parts) > maxConjuncts {
		return nil
	}
	steps := 0
	for _, part := range parts {
		for _, word := range []string{"oneOf", "anyOf"} {
			u := lowerEvents(parts, part.Get(word), wanted, part.Get("discriminator").Get("propertyName").Text(), &steps)
			if u != nil {
				u.exclusive = word == "oneOf"
				return u
			}
		}
	}
	return nil
}

// conjuncts appends schema, and each schema that it includes by $ref or allOf. A value must meet all of them.
func conjuncts(schema *jsonschema.Value, found []*jsonschema.Value) []*jsonschema.Value {
	if schema == nil || len(found) > maxConjuncts || slices.Contains(found, schema) {
		return found
	}
	found = conjuncts(schema.Target, append(found, schema))
	for _, part := range schema.Get("allOf").List() {
		found = conjuncts(part, found)
	}
	return found
}

// lowerEvents lowers each branch of union, which belongs to one of parts. It returns nil if no field tells them apart.
// hint is the key that the schema itself calls its discriminator, as OpenAPI does. The work is added to steps.
func lowerEvents(parts []*jsonschema.Value, union *jsonschema.Value, wanted, hint string, steps *int) *loweredUnion {
	branches := union.List()
	if len(branches) < 2 || len(branches) > MaxEvents || *steps > maxUnionSteps {
		return nil
	}
	// Each branch has a lowering of its own, so that only its own rules decide whether it is exact.
	lowerings, sets, fields := make([]*schemaLowering, len(branches)), make([]*valueSet, len(branches)), 0
	for i, branch := range branches {
		l := &schemaLowering{sets: map[*jsonschema.Value]*valueSet{}}
		for _, part := range parts {
			sets[i] = l.both(sets[i], l.setWithout(part, union))
		}
		lowerings[i], sets[i] = l, l.both(sets[i], l.setOf(branch))
		*steps += l.steps + len(l.sets) + len(parts)
		if *steps > maxUnionSteps || sets[i] == nil {
			return nil
		}
	}
	search := discriminatorSearch{wanted: wanted, hint: hint}
	path, constants := search.find("", sets, 1)
	*steps += search.steps
	if constants == nil {
		return nil
	}
	u := &loweredUnion{schemaUnion: schemaUnion{branches: len(branches)}, list: union, path: path}
	for i, choices := range constants {
		for _, choice := range choices {
			l := lowerings[i]
			root := l.field(sets[i], 0)
			fields, l.fields = fields+l.fields, 0
			name, value := eventNameOf(choice)
			u.events = append(u.events, &Event{Name: name, Value: value, Root: root, Schema: &Schema{Lowered: !l.loose}})
			u.branchOf = append(u.branchOf, branches[i])
			if fields > maxEventFields || len(u.events) > MaxEvents || root.Lookup(path) == nil {
				return nil
			}
		}
	}
	return u
}

// setWithout lowers a schema's own keywords, but not the given union and not the schemas that it includes.
func (l *schemaLowering) setWithout(schema, union *jsonschema.Value) *valueSet {
	if !schema.Is(jsonschema.Object) {
		return l.setOf(schema)
	}
	return l.withUnions(l.withConstants(l.ownSet(schema), schema), schema, union)
}

// discriminatorSearch looks for the key that tells branches apart. If wanted is set, only that path will do.
type discriminatorSearch struct {
	wanted, hint string
	// steps bounds the search, since references let a small schema have a vast number of paths.
	steps int
}

// usualDiscriminator matches the names that discriminators tend to have.
var usualDiscriminator = regexp.MustCompile(`(?i)(type|kind|event|action)$`)

// candidates returns the names of the keys that all sets might have, the most likely first. Their order does not
// depend on the order of the branches.
func (s *discriminatorSearch) candidates(sets []*valueSet) (names []string) {
	rank := func(name string) int {
		switch {
		case name == s.hint:
			return 0
		case usualDiscriminator.MatchString(name):
			return 1
		}
		return 2
	}
	ranks := map[string]int{}
	for _, key := range sets[0].keys {
		names, ranks[key.name] = append(names, key.name), rank(key.name)
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(ranks[a]-ranks[b], len(a)-len(b), strings.Compare(a, b)) })
	return names
}

// find returns the path of a key, in objects that are described by sets, whose constants differ between all of
// them, and each set's constants. It prefers an object's own keys to the nested ones.
func (s *discriminatorSearch) find(parent string, sets []*valueSet, depth int) (path string, constants [][]schemaChoice) {
	var nested []string
	for _, name := range s.candidates(sets) {
		s.steps += len(sets) + len(sets[0].keys)/10
		if s.steps > maxSetSteps {
			return "", nil
		}
		path, values := fieldpath.Key(parent, name), valuesUnder(sets, name)
		if values == nil {
			continue
		}
		constants := distinctConstants(values)
		if constants != nil && (s.wanted == "" || s.wanted == path) {
			return path, constants
		}
		if depth < maxDiscriminatorDepth {
			nested = append(nested, name)
		}
	}
	for _, name := range nested {
		if s.steps > maxSetSteps {
			break
		}
		path, constants := s.find(fieldpath.Key(parent, name), valuesUnder(sets, name), depth+1)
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
