package drift

import (
	"cmp"
	"encoding/json"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
)

// loosen gives a field JSON's own types, since a few records promise no more.
func loosen(root *contract.Field) *contract.Field {
	withoutDoubtfulKeys(root).Walk(func(_ string, f *contract.Field) {
		if f.Types&numbers != 0 {
			f.Types |= contract.TypeNumber
		}
		if f.Types&texts != 0 {
			f.Types |= contract.TypeString
		}
		tidy(f)
	})
	return root
}

// Amend edits a copy of a contract to take every change that has been accepted on its version.
func (t *Topic) Amend(c *contract.Contract) {
	// Renames come last and deepest first, since every path is the old contract's.
	cases := slices.Clone(t.Cases)
	slices.SortStableFunc(cases, func(a, b *Case) int {
		return cmp.Or(cmp.Compare(min(len(a.To), 1), min(len(b.To), 1)), len(b.Field)-len(a.Field))
	})
	for _, accepted := range cases {
		if accepted.Version == c.Version.String() && accepted.State == Accepted && accepted.Memory.Live && accepted.Memory.Evidence.Declared {
			amend(c, accepted.Memory.Evidence)
		}
	}
}

// Breaking reports whether accepting the event leaves its contract behind.
func (c *Case) Breaking() bool { return c.Memory.Evidence.Declared && c.Kind != contract.ChangeAdded }

func amend(c *contract.Contract, e evidence) {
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
		repoint(c, e.Field, "")
	case e.Kind == contract.ChangeNowNullable:
		f.Nullable, f.Optional = true, true
	case now == nil:
	case e.Kind == contract.ChangeRenamed:
		f.Name, f.Aliases = now.Name, slices.DeleteFunc(f.Aliases, func(alias string) bool { return alias == now.Name })
		if len(f.Aliases) == 0 {
			f.Aliases = nil
		}
		repoint(c, e.Field, e.To)
	case e.Kind == contract.ChangeNewValue:
		for _, value := range e.Now[e.Field].Values {
			if !slices.Contains(enumTexts(f), value) {
				text, _ := json.Marshal(value) // A string always can be.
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
		f.Types |= fieldOf(e.Forms...).Types
		tidy(f)
		untime(c, e.Field, f)
	default:
		latest := fieldOf(e.Forms...)
		now = withoutDoubtfulKeys(now)
		if latest.Types&wholes != 0 {
			latest.Types |= contract.TypeInt64
		}
		*f = *tidy(&contract.Field{
			Name: f.Name, Description: f.Description, Aliases: f.Aliases, Nullable: f.Nullable, Optional: f.Optional, MaxNull: f.MaxNull,
			Types: latest.Types, TimeFormat: latest.TimeFormat, Fields: now.Fields, Items: now.Items,
		})
		untime(c, e.Field, f)
	}
}

// untime takes a field that is no timestamp any more out of the freshness rule.
func untime(c *contract.Contract, path string, f *contract.Field) {
	if c.Freshness != nil && c.Freshness.TimeField == path && f.Types != contract.TypeTimestamp {
		c.Freshness.TimeField = ""
	}
}

// repoint makes what names a field follow it to a new path, or let go of it.
func repoint(c *contract.Contract, from, to string) {
	follow := func(path string) string {
		switch {
		case !fieldpath.Within(path, from):
			return path
		case to == "":
			return ""
		}
		return to + path[len(from):]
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
