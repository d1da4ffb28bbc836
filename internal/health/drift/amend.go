package drift

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
)

// loosen widens root's types to the plain JSON types, because a few records do not justify narrower ones.
func loosen(root *contract.Field) *contract.Field {
	withoutAmbiguousKeys(root).Walk(func(_ string, f *contract.Field) {
		if f.Types&numbers != 0 {
			f.Types |= contract.TypeNumber
		}
		if f.Types&texts != 0 {
			f.Types |= contract.TypeString
		}
		simplifyTypes(f)
	})
	return root
}

// Amend edits c to include every change that has been accepted on its version. Pass a copy of the contract. others may
// hold events of the other members of its family.
func (t *Topic) Amend(c *contract.Contract, others ...TrackedEvent) {
	if isBinary(c) { // The next version has `fields`, in which a field that may be absent may also be null.
		c.EditEvents(func(_ string, root *contract.Field) {
			root.Walk(func(_ string, f *contract.Field) {
				f.Nullable = f.Nullable || f.Optional
				f.Optional = f.Nullable
			})
		})
	}
	cases := slices.Clone(t.Events)
	for i := range others {
		if others[i].Topic != t.Name {
			cases = append(cases, &others[i])
		}
	}
	// Apply renames last, and deepest first, because every event's path refers to the old contract.
	slices.SortStableFunc(cases, func(a, b *TrackedEvent) int {
		return cmp.Or(cmp.Compare(min(len(a.To), 1), min(len(b.To), 1)), len(b.Field)-len(a.Field))
	})
	for _, accepted := range cases {
		switch {
		case accepted.Version != c.Version.String() || accepted.State != Accepted || !accepted.Tracking.Live || !accepted.Tracking.Evidence.Declared:
		case hasEvents(c):
			amendEvents(c, accepted)
		default:
			amend(c, accepted.Tracking.Evidence)
		}
	}
}

// amendEvents edits the event types that show a change. A common field changes in all types, unless some type has
// been seen to keep it as it was. In that case each type gets a field of its own.
func amendEvents(c *contract.Contract, accepted *TrackedEvent) {
	e := accepted.Tracking.Evidence
	all := len(accepted.EventTypes) == 0 || accepted.Common && !accepted.Tracking.Partial && e.Kind != contract.ChangeAdded
	c.EditEvents(func(name string, root *contract.Field) {
		if all || slices.Contains(accepted.EventTypes, name) {
			amend(&contract.Contract{Root: root, Freshness: c.Event(name).Freshness, Rules: c.Event(name).Rules}, e)
		}
	})
	switch {
	case e.Kind != contract.ChangeRemoved && e.Kind != contract.ChangeRenamed:
	case declaringEvents(c, e.Field) == 0:
		updateReferences(c, e.Field, e.To)
	case e.To != "":
		for i, consumer := range c.Consumers {
			for _, path := range consumer.Fields {
				if fieldpath.Within(path, e.Field) {
					c.Consumers[i].Fields = appendNew(c.Consumers[i].Fields, e.To+path[len(e.Field):])
				}
			}
		}
	}
	for _, one := range c.ByEvent() {
		if c.Freshness != nil {
			clearTimeField(c, c.Freshness.TimeField, cmp.Or(one.Root.Lookup(c.Freshness.TimeField), &contract.Field{}))
		}
	}
}

// Breaking reports whether the changed records need a new version of their contract.
func (c *TrackedEvent) Breaking() bool {
	return c.Tracking.Evidence.Declared && c.Kind != contract.ChangeAdded
}

func amend(c *contract.Contract, e evidence) {
	if e.Writer != nil && e.Kind != contract.ChangeRemoved {
		amendWritten(c, e)
		return
	}
	f, now := c.Root.Lookup(e.Field), e.Now.tree(cmp.Or(e.To, e.Field))
	if f == nil {
		if e.Kind == contract.ChangeAdded && now != nil {
			now.Nullable, now.Optional = true, true
			if parent := c.Root.Lookup(e.Now[e.Field].Parent); parent != nil {
				parent.Fields = append(parent.Fields, loosen(now))
			}
		}
		return
	}
	switch {
	case e.Kind == contract.ChangeRemoved:
		c.Root.Walk(func(_ string, parent *contract.Field) {
			parent.Fields = slices.DeleteFunc(parent.Fields, func(key *contract.Field) bool { return key == f })
		})
		updateReferences(c, e.Field, "")
	case e.Kind == contract.ChangeNowNullable:
		f.Nullable, f.Optional = true, true
	case now == nil:
	case e.Kind == contract.ChangeRenamed:
		f.Name, f.Aliases = now.Name, slices.DeleteFunc(f.Aliases, func(alias string) bool { return alias == now.Name })
		if len(f.Aliases) == 0 {
			f.Aliases = nil
		}
		updateReferences(c, e.Field, e.To)
	case e.Kind == contract.ChangeNewValue:
		for _, value := range e.Now[e.Field].Values {
			if !slices.Contains(enumTexts(f), value) {
				text, _ := json.Marshal(value) // A string always encodes.
				f.Enum = append(f.Enum, text)
			}
		}
	case e.Kind == contract.ChangeScaleShift:
		f.TimeFormat = e.Unit
	case e.Kind == contract.ChangeTimezoneShift:
		f.TimeFormat, f.Zone = fieldOf(e.Forms...).TimeFormat, ""
	case e.Kind == contract.ChangeWidened:
		if unixTime(f) {
			f.Types &^= contract.TypeTimestamp
		}
		if slices.Contains(e.Forms, formISO8601) && f.TimeFormat != contract.TimeISO8601 {
			if f.TimeFormat != contract.TimeLocal {
				f.Zone = "" // It was a required offset, which iso8601 does not have.
			}
			f.TimeFormat = contract.TimeISO8601
		}
		f.Types |= fieldOf(e.Forms...).Types
		simplifyTypes(f)
		clearTimeField(c, e.Field, f)
	default:
		latest := fieldOf(e.Forms...)
		now = withoutAmbiguousKeys(now)
		if latest.Types&wholes != 0 {
			latest.Types |= contract.TypeInt64
		}
		*f = *simplifyTypes(&contract.Field{
			Name: f.Name, Description: f.Description, Aliases: f.Aliases, Nullable: f.Nullable, Optional: f.Optional, MaxNull: f.MaxNull, NullValues: f.NullValues,
			Types: latest.Types, TimeFormat: latest.TimeFormat, Fields: now.Fields, Items: now.Items,
		})
		clearTimeField(c, e.Field, f)
	}
}

// clearTimeField removes a field from the freshness rule if the field is no longer a timestamp.
func clearTimeField(c *contract.Contract, path string, f *contract.Field) {
	if c.Freshness != nil && c.Freshness.TimeField == path && f.Types != contract.TypeTimestamp {
		c.Freshness.TimeField = ""
	}
}

// updateReferences rewrites the paths in event_type, rules, freshness and consumers after a field is renamed. If to is
// empty, the field was removed. So are the references to it, except in event_type and rules, which only a person can mend.
func updateReferences(c *contract.Contract, from, to string) {
	follow := func(path string) string {
		switch {
		case !fieldpath.Within(path, from):
			return path
		case to == "":
			return ""
		}
		return to + path[len(from):]
	}
	if to != "" {
		c.EventType.Field = follow(c.EventType.Field)
		read := regexp.MustCompile(`\bvalue\.` + regexp.QuoteMeta(from) + `\b`)
		for i, rule := range c.Rules {
			c.Rules[i].Require = read.ReplaceAllLiteralString(rule.Require, "value."+to)
		}
	}
	if c.Freshness != nil {
		c.Freshness.TimeField = follow(c.Freshness.TimeField)
	}
	for i := range c.Consumers {
		consumer := &c.Consumers[i]
		for j, path := range consumer.Fields {
			consumer.Fields[j] = follow(path)
		}
		consumer.Fields = slices.DeleteFunc(consumer.Fields, func(path string) bool { return path == "" })
		if len(consumer.Fields) == 0 {
			consumer.Fields = nil
		}
	}
}
