package draft

import (
	"maps"
	"math/bits"
	"reflect"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/health/profile"
)

// Each event type is first drafted alone. The functions in this file then move what all types share to the contract's `fields`.

// member is one event type's rule for some path, and its values there. node is nil if only a schema has the path.
type member struct {
	event *event
	rule  *contract.Field
	node  *profile.Node
}

func objectsOf(events []*event) (objects []member) {
	for _, e := range events {
		objects = append(objects, member{e, e.root, &e.Root})
	}
	return objects
}

// pinDiscriminator gives the field at path the same rule in every event type, and makes it and its parents required. It
// returns false if no rule for a discriminator accepts its values.
func pinDiscriminator(events []*event, path string) bool {
	var nodes []*profile.Node
	for _, e := range events {
		if e.root.Lookup(path) == nil {
			return false
		}
		nodes = append(nodes, e.Root.Lookup(path))
	}
	var types contract.Types
	switch c := profile.Combine("", nodes).Counts; c.Present() {
	case c.Textual():
		types = contract.TypeString
	case c.Int32 + c.Int64:
		types = contract.TypeInt64
	case c.Boolean:
		types = contract.TypeBoolean
	default:
		return false
	}
	for _, e := range events {
		for at := path; at != ""; at, _, _ = fieldpath.CutKey(at) {
			f := e.root.Lookup(at)
			*f = contract.Field{Name: f.Name, Types: contract.TypeObject, Fields: f.Fields, Description: f.Description}
			delete(e.comments, at)
		}
		f := e.root.Lookup(path)
		f.Types, f.Fields = types, nil
	}
	return true
}

// takeCommon returns the fields that the objects at path have in every event type, and removes them from the objects.
func (d *drafter) takeCommon(path string, objects []member, discriminator string) (common []*contract.Field) {
	for _, first := range slices.Clone(objects[0].rule.Fields) {
		path, members := fieldpath.Key(path, first.Name), membersNamed(objects, first.Name)
		var shared *contract.Field
		switch {
		case len(members) < len(objects):
		case path == discriminator:
			shared = first
		case !slices.ContainsFunc(members, func(m member) bool { return !isRequiredObject(m.rule) }):
			if fields := d.takeCommon(path, members, discriminator); len(fields) > 0 {
				common = append(common, &contract.Field{Name: first.Name, Types: contract.TypeObject, Fields: fields, Description: first.Description})
				keepAdditions(objects, members)
			}
		default:
			shared = d.commonRule(path, objects, members)
		}
		if shared == nil {
			continue
		}
		common = append(common, shared)
		for i, m := range members {
			objects[i].remove(m.rule)
		}
	}
	return common
}

func membersNamed(objects []member, name string) (members []member) {
	for _, object := range objects {
		m := member{event: object.event, rule: object.rule.Lookup(fieldpath.Key("", name))}
		if object.node != nil {
			m.node = object.node.Field(name)
		}
		if m.rule != nil {
			members = append(members, m)
		}
	}
	return members
}

func (m member) remove(field *contract.Field) {
	m.rule.Fields = slices.DeleteFunc(m.rule.Fields, func(f *contract.Field) bool { return f == field })
}

func isRequiredObject(f *contract.Field) bool {
	return f.Types == contract.TypeObject && !f.MayBeNull() && len(f.Fields) > 0
}

// keepAdditions leaves in each event type only the keys that it adds to a common object.
func keepAdditions(objects, members []member) {
	for i, m := range members {
		*m.rule = contract.Field{Name: m.rule.Name, Types: contract.TypeObject, Fields: m.rule.Fields}
		if len(m.rule.Fields) == 0 {
			objects[i].remove(m.rule)
		}
	}
}

// commonRule returns one rule for a field that every event type has, or nil if the types need their own. They do if
// their rules differ or have a null SLA. A type with too few records to show a difference follows the others.
func (d *drafter) commonRule(path string, objects, members []member) *contract.Field {
	rule, together := members[0].rule, &drafter{comments: map[string]string{}, sampled: d.sampled, estimated: d.estimated, withValues: d.withValues}
	if !d.binary {
		var nodes []*profile.Node
		parent := &profile.Node{}
		for i, m := range members {
			nodes = append(nodes, m.node)
			parent.Counts.Object += objects[i].node.Counts.Object
			together.estimated = together.estimated || m.event.estimated
		}
		rule = together.rule(path, profile.Combine(rule.Name, nodes), parent)
	}
	hasSLA := false
	rule.Walk(func(_ string, f *contract.Field) { hasSLA = hasSLA || f.MaxNull != nil })
	differs := func(m member) bool {
		follows := !d.binary && m.event.Examined < fewValues && bits.OnesCount16(uint16(rule.Types)) == 1
		return !follows && !reflect.DeepEqual(m.rule, rule)
	}
	if hasSLA || slices.ContainsFunc(members, differs) {
		return nil
	}
	maps.Copy(d.comments, together.comments)
	return rule
}
