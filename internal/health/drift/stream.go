package drift

import (
	"cmp"
	"maps"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
)

// stream is a set of records with a baseline of its own: one event type of a version, or all of the version's records.
// Once a version has event types, the stream of all records shows only what no single type can.
type stream struct {
	*versionState
	// version is the state of the whole version, and whole is its contract or nil.
	version *versionState
	whole   *contract.Contract
	// eventType is empty for the stream of all records.
	eventType string
	// contract is what the stream's records are compared with. It has no event types, and may be nil.
	contract *contract.Contract
}

func hasEvents(c *contract.Contract) bool { return c != nil && len(c.Events) > 0 }

// stream returns the stream of an event type that s has, and that c declares if it has event types.
func (s *versionState) stream(eventType string, c *contract.Contract) stream {
	st := stream{cmp.Or(s.Types[eventType], s), s, c, eventType, c}
	switch {
	case !hasEvents(c):
	case eventType == "":
		st.contract = &contract.Contract{Root: discriminatorRoot(c, "")}
	default:
		st.contract = c.ForEvent(c.Event(eventType))
	}
	return st
}

// streams returns the stream of all records, followed by that of each event type.
func (s *versionState) streams(c *contract.Contract) []stream {
	all := []stream{s.stream("", c)}
	for _, name := range slices.Sorted(maps.Keys(s.Types)) {
		if !hasEvents(c) || c.Event(name) != nil {
			all = append(all, s.stream(name, c))
		}
	}
	return all
}

// discriminatorRoot returns the rule for the object at path, which leads to the field that tells c's events apart. It
// keeps only the names of the other keys, so that none of them is taken for that field's new name.
func discriminatorRoot(c *contract.Contract, path string) *contract.Field {
	found := []*contract.Field{}
	for _, e := range c.Events {
		found = append(found, e.Root.Lookup(path))
	}
	found = slices.DeleteFunc(append(found, c.Root.Lookup(path)), func(f *contract.Field) bool { return f == nil })
	if len(found) == 0 {
		return nil
	}
	last := found[len(found)-1]
	rule := &contract.Field{Name: last.Name, Types: last.Types, Nullable: last.Nullable, Optional: last.Optional, Aliases: last.Aliases}
	named := map[string]bool{}
	for _, object := range found {
		for _, key := range object.Fields {
			at := fieldpath.Key(path, key.Name)
			switch {
			case named[key.Name]:
			case fieldpath.Within(c.EventType.Field, at):
				rule.Fields = append(rule.Fields, discriminatorRoot(c, at))
			default:
				rule.Fields = append(rule.Fields, &contract.Field{Name: key.Name, Types: contract.TypeAny, Nullable: true, Optional: true})
			}
			named[key.Name] = true
		}
	}
	return rule
}

// discriminator returns what tells the version's event types apart. It is zero if the version has none.
func (st stream) discriminator() contract.EventType {
	if hasEvents(st.whole) {
		return st.whole.EventType
	}
	return st.version.EventType
}

// isRemainder reports whether st is the stream of all records, in a version that has event types.
func (st stream) isRemainder() bool {
	return st.eventType == "" && st.discriminator() != contract.EventType{}
}

// hasPlainContract reports whether the version has a contract without event types.
func (st stream) hasPlainContract() bool { return st.whole != nil && !hasEvents(st.whole) }

// detector compares a window of one producer with what is expected of the stream.
func (st stream) detector(p *producer, window, latest windowStats, rules []contract.DriftRule) *detector {
	d := newDetector(st.contract, st.settledBaseline(), window, latest)
	d.history, d.rows = &p.History, st.version.Envelope == contract.EnvelopeDebezium
	d.rules = slices.DeleteFunc(slices.Clone(rules), func(r contract.DriftRule) bool { return r.Event != "" && r.Event != st.eventType })
	return d
}

// reportable returns what d has found in p's window, apart from what a change in the mix of event types could cause.
func (st stream) reportable(d *detector, p *producer) (found []evidence) {
	field := st.discriminator().Field
	for _, e := range d.found {
		switch {
		case st.isRemainder():
			lost := field != "" && fieldpath.Within(field, e.Field) && slices.Contains(losses, e.Kind)
			certain := st.hasPlainContract() && p.Untyped && d.holdsForAnyMix(e)
			if !lost && !certain {
				continue
			}
		case st.eventType == "" && st.mixExplains(d, e), field != "" && e.Field == field && e.Kind == contract.ChangeNewValue:
			continue
		}
		e.EventType, e.Wrapped = st.eventType, p.Window.Wrapped
		found = append(found, e)
	}
	return found
}

// losses lists the kinds of change after which a field can no longer be read.
var losses = []contract.ChangeKind{contract.ChangeRemoved, contract.ChangeRenamed, contract.ChangeType}

// holdsForAnyMix reports whether a change is a difference from the contract that no record of any type may have.
func (d *detector) holdsForAnyMix(e evidence) bool {
	absence := e.Writer == nil && (e.Kind == contract.ChangeRemoved || e.Kind == contract.ChangeRenamed)
	return e.Declared && (!absence || !d.expected[e.Field].rule.Optional)
}

// isCommon reports whether every event type has the changed field, or the object to which a field was added.
func (st stream) isCommon(e evidence) bool {
	path := e.Field
	if e.Kind == contract.ChangeAdded {
		path, _, _ = fieldpath.CutKey(path)
	}
	declaring := declaringEvents(st.whole, path)
	switch {
	case st.eventType == "":
		return false
	case declaring > 0:
		return declaring == len(st.whole.Events)
	case st.hasPlainContract() && st.whole.Root.Lookup(path) != nil:
		return true
	}
	for _, other := range st.version.Types {
		if other.Baseline[path] == nil && path != "" && !other.hasSent(path) {
			return false
		}
	}
	return true
}

// hasSent reports whether a baseline that has learned nothing yet has the path in one of its windows.
func (s *versionState) hasSent(path string) bool {
	for _, p := range s.Producers {
		if len(s.Baseline) == 0 && statsOf(p.Window)[path] != nil {
			return true
		}
	}
	return false
}

// declaringEvents counts the event types of c that declare a path. c may be nil.
func declaringEvents(c *contract.Contract, path string) (count int) {
	if !hasEvents(c) {
		return 0
	}
	for _, e := range c.Events {
		if e.Root.Lookup(path) != nil || e.Schema == nil && c.Root.Lookup(path) != nil {
			count++
		}
	}
	return count
}
