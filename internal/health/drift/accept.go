package drift

import (
	"cmp"
	"maps"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
)

// accept updates the baseline to include a change. If keepOld is set, the old form remains part of the baseline too.
func (n fieldBaselines) accept(e evidence, keepOld bool) {
	known, now := n[e.Field], e.Now[cmp.Or(e.To, e.Field)]
	switch {
	case e.Kind == contract.ChangeAdded && now != nil && len(n)+len(e.Now) <= maxPaths:
		maps.Copy(n, e.Now)
		now.Optional, now.MinShares = true, nil // One window does not show how often the field is sent.
	case known == nil:
	case e.Kind == contract.ChangeRemoved && keepOld:
		known.Optional, known.MinShares = true, nil
	case e.Kind == contract.ChangeRemoved:
		n.drop(e.Field)
	case now == nil:
	case e.Kind == contract.ChangeRenamed && keepOld:
		known.Aliases = appendNew(known.Aliases, now.Name)
	case e.Kind == contract.ChangeRenamed:
		n.rename(e.Field, e.To, now.Name)
	case e.Kind == contract.ChangeNowNullable:
		known.Nullable, known.Optional = known.Nullable || now.Nullable, known.Optional || now.Optional
		delete(known.MinShares, present)
	case e.Kind == contract.ChangeNowRequired:
		known.Nullable, known.Optional = known.Nullable && keepOld, known.Optional && keepOld
		delete(known.MinShares, missing)
	case e.Kind == contract.ChangeNewValue:
		known.Values = appendNew(known.Values, now.Values...)
		known.Unbounded = now.Unbounded || len(known.Values) > maxValues
	case e.Kind == contract.ChangeReordered:
		known.Reorders++
		if keepOld {
			known.Reorders = maxReorders
		}
		for path, child := range e.Now {
			if n[path] != nil && child.Parent == e.Field {
				n[path].Position = child.Position
			}
		}
	default:
		n.retype(e, keepOld)
	}
}

func (n fieldBaselines) rename(from, to, name string) {
	moved := fieldBaselines{}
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

// retype updates the baseline for a change of type, time zone or scale.
func (n fieldBaselines) retype(e evidence, keepOld bool) {
	known, now := n[e.Field], e.Now[e.Field]
	if !keepOld && e.Kind != contract.ChangeWidened {
		known.Sizes, known.Lags, known.Offsets = nil, nil, nil
		if e.Kind == contract.ChangeType || e.Kind == contract.ChangeNarrowed || slices.Contains(e.Forms, formLocal) || slices.Contains(known.Forms, formLocal) {
			known.Forms = nil
		}
	}
	known.Forms = appendNew(known.Forms, e.Forms...)
	known.Offsets = appendNew(known.Offsets, e.Offsets...)
	if e.Kind == contract.ChangeScaleShift || e.Kind == contract.ChangeTimezoneShift {
		known.Sizes, known.Lags = append(known.Sizes, now.Sizes...), append(known.Lags, now.Lags...)
		known.Sizes = known.Sizes[max(0, len(known.Sizes)-maxSizes):]
		known.Unit = cmp.Or(e.Unit, known.Unit)
		if keepOld && e.Unit != "" {
			known.Unit = ""
		}
	}
	maps.DeleteFunc(known.MinShares, func(f feature, _ float64) bool { return f != present && f != missing })
	for path, below := range e.Now {
		if n[path] == nil && len(n) < maxPaths {
			n[path], below.Optional, below.MinShares = below, true, nil
		}
	}
}
