package drift

import (
	"cmp"
	"maps"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
)

// move makes a change usual. If shared is set the old form stays usual too.
func (n norms) move(e evidence, shared bool) {
	known, now := n[e.Field], e.Now[cmp.Or(e.To, e.Field)]
	switch {
	case e.Kind == contract.ChangeAdded && now != nil && len(n)+len(e.Now) <= maxNorms:
		maps.Copy(n, e.Now)
		now.Optional, now.Least = true, nil // One window does not show how often it is sent.
	case known == nil:
	case e.Kind == contract.ChangeRemoved && shared:
		known.Optional, known.Least = true, nil
	case e.Kind == contract.ChangeRemoved:
		n.drop(e.Field)
	case now == nil:
	case e.Kind == contract.ChangeRenamed && shared:
		known.Aliases = appendNew(known.Aliases, now.Name)
	case e.Kind == contract.ChangeRenamed:
		n.rename(e.Field, e.To, now.Name)
	case e.Kind == contract.ChangeNowNullable:
		known.Nullable, known.Optional = known.Nullable || now.Nullable, known.Optional || now.Optional
		delete(known.Least, present)
	case e.Kind == contract.ChangeNowRequired:
		known.Nullable, known.Optional = known.Nullable && shared, known.Optional && shared
		delete(known.Least, missing)
	case e.Kind == contract.ChangeNewValue:
		for _, value := range now.Values {
			known.Values = appendNew(known.Values, value)
		}
		known.Unbounded = now.Unbounded || len(known.Values) > maxValues
	case e.Kind == contract.ChangeReordered:
		known.Reorders++
		if shared {
			known.Reorders = maxReorders
		}
		for path, child := range e.Now {
			if n[path] != nil && child.Parent == e.Field {
				n[path].Position = child.Position
			}
		}
	default:
		n.retype(e, shared)
	}
}

func (n norms) rename(from, to, name string) {
	moved := norms{}
	for path, known := range n {
		if path == from {
			known.Name, moved[to] = name, known
		} else if fieldpath.Within(path, from) {
			known.Parent, moved[to+path[len(from):]] = to+known.Parent[len(from):], known
		}
	}
	n.drop(from)
	maps.Copy(n, moved)
}

// retype follows a change of type, zone or scale.
func (n norms) retype(e evidence, shared bool) {
	known, now := n[e.Field], e.Now[e.Field]
	if !shared && e.Kind != contract.ChangeWidened {
		known.Sizes, known.Lags, known.Offsets = nil, nil, nil
		if e.Kind == contract.ChangeType || e.Kind == contract.ChangeNarrowed || slices.Contains(e.Forms, formLocal) || slices.Contains(known.Forms, formLocal) {
			known.Forms = nil
		}
	}
	for _, form := range e.Forms {
		known.Forms = appendNew(known.Forms, form)
	}
	for _, offset := range e.Offsets {
		known.Offsets = appendNew(known.Offsets, offset)
	}
	if e.Kind == contract.ChangeScaleShift || e.Kind == contract.ChangeTimezoneShift {
		known.Sizes, known.Lags = append(known.Sizes, now.Sizes...), append(known.Lags, now.Lags...)
		known.Sizes = known.Sizes[max(0, len(known.Sizes)-maxSizes):]
		known.Unit = cmp.Or(e.Unit, known.Unit)
		if shared && e.Unit != "" {
			known.Unit = ""
		}
	}
	maps.DeleteFunc(known.Least, func(f facet, _ float64) bool { return f != present && f != missing })
	for path, below := range e.Now {
		if n[path] == nil && len(n) < maxNorms {
			n[path], below.Optional, below.Least = below, true, nil
		}
	}
}
