package contract

import (
	"slices"

	"contractgateway/internal/base/fieldpath"
)

// otherValues returns the rule for the values of an object's undeclared keys, or nil if it has no such rule. An open
// object that declares no fields accepts any value under any key.
func otherValues(object *Field) *Field {
	if object.Values == nil && !object.Closed && len(object.Fields) == 0 {
		return anyValue()
	}
	return object.Values
}

// rejectsMore reports whether b may reject a value that a accepts.
func (d *differ) rejectsMore(a, b *Field) bool {
	was, now := *a, *b
	was.Name, was.Aliases, now.Name, now.Aliases = "", nil, "", nil
	trial := differ{before: d.before, after: d.after}
	trial.field("", "", &was, &now)
	// A schema with rules that fields cannot express may reject any value.
	return d.after.Schema != nil && !d.after.Schema.Lowered ||
		slices.ContainsFunc(trial.changes, func(c Change) bool { return c.BreaksProducers || c.Unless != "" })
}

// checkNewNames updates a change in which the field f gets a name or an alias that the old object did not declare.
// Producers may already send that key with values that f rejects.
func (d *differ) checkNewNames(change *Change, object, f *Field) {
	if change.BreaksProducers || !slices.ContainsFunc(append([]string{f.Name}, f.Aliases...), func(name string) bool { return !object.hasName(name) }) {
		return
	}
	rest, policy := otherValues(object), d.before.Policy.UnknownFields
	switch {
	case rest != nil && (len(f.Aliases) > 0 || d.rejectsMore(rest, f)):
		change.BreaksProducers, change.Detail = true, change.Detail+"; until now that key could be "+typeName(rest)
	case rest == nil && policy != UnknownForbid && (!object.Closed || policy == UnknownStrip):
		change.Unless = unlessSent
	}
}

// needsStrippedKeys reports whether the new schema may reject a record because strip removed keys from it, as
// minProperties could.
func (d *differ) needsStrippedKeys() bool {
	return d.after.Policy.UnknownFields == UnknownStrip && d.after.Schema != nil && !d.after.Schema.Lowered
}

func (d *differ) otherKeys(path, newPath string, a, b *Field) {
	switch {
	case !a.Closed && b.Closed:
		d.add(ChangeNarrowed, path, producers, "undeclared keys are now forbidden")
	case a.Closed && !b.Closed:
		opened := d.add(ChangeWidened, path, consumers, "undeclared keys are no longer forbidden")
		if d.before.Policy.UnknownFields == UnknownStrip {
			opened.Unless = unlessUndeclared // Undeclared keys used to be stripped, and rules may now apply to them.
		}
	case otherValues(a) != nil && otherValues(b) == nil && !b.Closed && d.after.Policy.UnknownFields == UnknownForbid:
		d.add(ChangeNarrowed, path, producers, "its keys were free, and now unknown_fields forbids the undeclared ones")
	case otherValues(a) != nil && otherValues(b) == nil && !b.Closed && d.after.Policy.UnknownFields == UnknownStrip:
		d.add(ChangeRemoved, path, consumers, "its keys were free, and now unknown_fields strips the undeclared ones").BreaksProducers = d.needsStrippedKeys()
	case otherValues(a) == nil && b.Values != nil && !a.Closed && d.before.Policy.UnknownFields == UnknownForbid:
		d.add(ChangeWidened, path, consumers, "unknown_fields forbade its undeclared keys, and now they may be "+typeName(b.Values))
	default:
		d.element(fieldpath.Values(path), fieldpath.Values(newPath), a.Values, b.Values)
	}
}

func (d *differ) keys(path, newPath string, a, b *Field) {
	successors := d.pair(a, b)
	var kept []*Field
	inherited := map[*Field]bool{}
	for _, old := range a.Fields {
		at, next := fieldpath.Key(path, old.Name), successors[old]
		if next == nil && old.Discovered && b.hasName(old.Name) {
			d.add(ChangeMetadata, at, nobody, "was discovered, and is now an alias").Unless = unlessSent
			continue
		}
		if next == nil {
			breaks := consumers
			if b.Closed || b.hasName(old.Name) || b.Values != nil && d.rejectsMore(old, b.Values) || d.after.Policy.UnknownFields == UnknownForbid || d.needsStrippedKeys() {
				breaks = everyone
			}
			d.add(ChangeRemoved, at, breaks, "was "+typeName(old))
			continue
		}
		to := fieldpath.Key(newPath, next.Name)
		if slices.Contains(next.Aliases, old.Name) {
			renamed := d.add(ChangeRenamed, at, consumers, "now "+to+", to which the old name is rewritten")
			renamed.To = to
			d.checkNewNames(renamed, a, next)
		} else if old.Name != next.Name {
			d.add(ChangeRenamed, at, everyone, "now "+to+renameProof(d.members[old], d.members[next])).To = to
		}
		d.field(at, to, old, next)
		if last := len(d.changes) - 1; old.Name == next.Name && !slices.Equal(old.Aliases, next.Aliases) && last >= 0 {
			d.checkNewNames(&d.changes[last], a, next)
		}
		kept = append(kept, next)
		inherited[next] = true
	}
	var order []*Field
	for _, f := range b.Fields {
		at := fieldpath.Key(newPath, f.Name)
		switch {
		case inherited[f]:
			order = append(order, f)
		case f.Optional:
			d.checkNewNames(d.add(ChangeAdded, at, nobody, typeName(f)+", may be absent"), a, f)
		default:
			d.add(ChangeAdded, at, producers, typeName(f)+", required")
		}
	}
	if !slices.Equal(kept, order) {
		d.add(ChangeReordered, path, nobody, "the fields are in another order")
	}
}
