package contract

import (
	"cmp"
	"reflect"
	"slices"

	"contractgateway/internal/base/fieldpath"
)

// EditEvents calls edit with a copy of all the fields of each event type, the common ones included, and puts the
// results back. What is then alike in every event is common, unless the events declared it for themselves. A contract
// without event types has one call, with the empty name. No Field or Event that c shared before is changed.
// It is for the gateway's own packages.
func (c *Contract) EditEvents(edit func(event string, root *Field)) {
	if c.Format == FormatOpaque {
		return
	}
	if len(c.Events) == 0 {
		c.Root = c.Root.editable()
		edit("", c.Root)
		return
	}
	var events []*Event
	var declared []*Field
	for _, old := range c.Events {
		e := *old
		if e.Schema == nil {
			e.Root = cmp.Or(withFields(c.Root, e.Root), &Field{Types: TypeObject})
		}
		e.Root = e.Root.editable()
		edit(e.Name, e.Root)
		events, declared = append(events, &e), append(declared, old.Root)
	}
	c.Events = events
	switch {
	case c.Schema != nil:
		c.Root = c.Root.editable()
		c.shareAdditions()
	case !slices.ContainsFunc(c.Events, func(e *Event) bool { return e.Schema != nil }):
		c.Root = takeCommon(c.eventRoots(), c.Root, declared)
	}
}

// InlineSchemas makes c a `fields` contract, which drops whatever its schemas say beyond their fields.
// It is for the gateway's own packages.
func (c *Contract) InlineSchemas() {
	if c.hasSchema() && len(c.Events) > 0 {
		c.EditEvents(func(_ string, root *Field) {
			discriminator := root.Lookup(c.EventType.Field)
			if c.EventsFromSchema && discriminator != nil {
				discriminator.Enum = nil // The event's name says it.
			}
		})
		for _, e := range c.Events {
			e.Schema = nil
		}
		c.Root = takeCommon(c.eventRoots(), nil, nil)
	}
	c.Schema, c.EventsFromSchema = nil, false
}

// editable is clone, except that the copy also has aliases and enums of its own.
func (f *Field) editable() *Field {
	copied := f.clone()
	copied.Walk(func(_ string, f *Field) { f.Aliases, f.Enum = slices.Clone(f.Aliases), slices.Clone(f.Enum) })
	return copied
}

func (c *Contract) eventRoots() (roots []*Field) {
	for _, e := range c.Events {
		roots = append(roots, e.Root)
	}
	return roots
}

// takeCommon removes the keys that are alike in all objects, and returns an object with those keys. was is the
// earlier common object, and declared holds what each event had of its own. Any of those may be nil.
func takeCommon(objects []*Field, was *Field, declared []*Field) *Field {
	common := *objects[0]
	common.Fields = nil
	for _, first := range slices.Clone(objects[0].Fields) {
		keys, own, old := keysNamed(objects, first.Name), keysNamed(declared, first.Name), was.keyNamed(first.Name)
		bare := func(f *Field) Field {
			copied := *f
			copied.Fields = nil
			return copied
		}
		switch {
		case len(keys) < len(objects), old == nil && slices.ContainsFunc(own, func(f *Field) bool { return !f.Discovered }):
			continue
		case old != nil && first.Types == TypeObject && allOf(keys, func(f *Field) bool { return reflect.DeepEqual(bare(f), bare(first)) }):
			common.Fields = append(common.Fields, takeCommon(keys, old, own))
		case allOf(keys, func(f *Field) bool { return reflect.DeepEqual(f, first) }):
			common.Fields, keys = append(common.Fields, first), nil
		default:
			continue
		}
		for i, object := range objects {
			at := slices.IndexFunc(object.Fields, func(f *Field) bool { return f.Name == first.Name })
			if keys != nil && len(keys[i].Fields) > 0 {
				object.Fields[at] = &Field{Name: first.Name, Types: TypeObject, Fields: keys[i].Fields}
			} else {
				object.Fields = slices.Delete(object.Fields, at, at+1)
			}
		}
	}
	return &common
}

// keyNamed returns the key of an object that has this name, or nil. f may be nil.
func (f *Field) keyNamed(name string) *Field {
	if f != nil {
		for _, key := range f.Fields {
			if key.Name == name {
				return key
			}
		}
	}
	return nil
}

// keysNamed returns the key with this name from each object that has one.
func keysNamed(objects []*Field, name string) (keys []*Field) {
	for _, object := range objects {
		key := object.keyNamed(name)
		if key != nil {
			keys = append(keys, key)
		}
	}
	return keys
}

func allOf(fields []*Field, holds func(*Field) bool) bool {
	return !slices.ContainsFunc(fields, func(f *Field) bool { return !holds(f) })
}

// shareAdditions gives the Root of a `schema:` contract the discovered fields and aliases that all its events have,
// and takes away those that an event no longer has. Events inherit them when the contract is read.
func (c *Contract) shareAdditions() {
	var share func(path string, common *Field)
	share = func(path string, common *Field) {
		var objects []*Field
		for _, e := range c.Events {
			object := e.Root.Lookup(path)
			if object != nil {
				objects = append(objects, object)
			}
		}
		common.keepShared(objects)
		if len(objects) == len(c.Events) {
			common.addShared(objects)
		}
		for childPath, child := range common.children(path) {
			if !child.Discovered {
				share(childPath, child)
			}
		}
	}
	if c.Root != nil {
		share("", c.Root)
	}
}

func (f *Field) isOpenObject() bool { return f.Types&TypeObject != 0 && !f.Closed && f.Values == nil }

// keepShared removes from f each discovered key that one of the objects could have inherited, but does not have.
func (f *Field) keepShared(objects []*Field) {
	f.Fields = slices.DeleteFunc(f.Fields, func(key *Field) bool {
		return key.Discovered && !allOf(objects, func(object *Field) bool {
			return !object.isOpenObject() || reflect.DeepEqual(object.keyNamed(key.Name), key)
		})
	})
}

// addShared adds to f the discovered keys and the aliases of keys that all the objects have.
func (f *Field) addShared(objects []*Field) {
	for _, first := range objects[0].Fields {
		keys, common := keysNamed(objects, first.Name), f.keyNamed(first.Name)
		switch {
		case len(keys) < len(objects):
		case first.Discovered:
			if f.isOpenObject() && !f.hasName(first.Name) && allOf(keys, func(key *Field) bool { return reflect.DeepEqual(key, first) }) {
				f.Fields = append(f.Fields, first.clone())
			}
		case common != nil:
			for _, alias := range first.Aliases {
				if !f.hasName(alias) && allOf(keys, func(key *Field) bool { return slices.Contains(key.Aliases, alias) }) {
					common.Aliases = append(common.Aliases, alias)
				}
			}
		}
	}
}

// EventsCanExtend reports whether one event type can have keys of its own in the object at path. Under `fields`, it
// cannot if the object is common, and lies in an array or a map or may have another type.
// It is for the gateway's own packages.
func (c *Contract) EventsCanExtend(path string) bool {
	if c.Schema != nil || c.Root.Lookup(path) == nil {
		return true
	}
	for path != "" {
		parent, _, isKey := fieldpath.CutKey(path)
		if !isKey || c.Root.Lookup(path).Types != TypeObject {
			return false
		}
		path = parent
	}
	return true
}
