package drift

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/profile"
)

// followEnvelope makes a version's state describe the same level of its records as a window does: their rows, or the
// records as they are. It returns false if the window must be left out, because it was profiled under earlier rules.
func (t *Topic) followEnvelope(c *contract.Contract, w profile.Window, now time.Time) bool {
	s, envelope := t.stateOf(w.Version, now), w.Profile.Envelope
	switch {
	case c != nil && c.Envelope != envelope:
		return false
	case envelope == s.Envelope:
	case s.Records == 0 && len(s.Producers)+len(s.Types) == 0:
		s.Envelope = envelope
	case c != nil, s.Envelope == "" && s.describesEnvelopes():
		for _, open := range t.Events {
			if open.Version == w.Version && open.Source == Traffic && len(open.Paused) == 0 && open.PromotedBy == "" {
				open.forget(incident.Gateway, now)
			}
		}
		t.States[w.Version] = newVersionState(now)
		t.States[w.Version].Envelope = envelope
		t.recordBaselineChange(w.Version, "", incident.Gateway, "began again, with "+describeEnvelope(envelope), now)
	case envelope == "" && isEnvelope(&w.Profile.Root):
		return false
	case !s.hasSettled():
		s.AnyEnvelope = true
	}
	return true
}

// envelopeChange returns the change that a window shows if its records have gained or lost their envelope.
func (s *versionState) envelopeChange(p *profile.Profile) []evidence {
	if p.Envelope == s.Envelope || s.AnyEnvelope {
		return nil
	}
	detail := "was " + describeEnvelope(s.Envelope) + ", now " + describeEnvelope(p.Envelope)
	return []evidence{{Change: Change{Kind: contract.ChangeType, Detail: detail}, From: contract.TypeObject, Envelope: new(p.Envelope)}}
}

func describeEnvelope(envelope contract.Envelope) string {
	switch envelope {
	case contract.EnvelopeDebezium:
		return "rows in Debezium's envelope"
	case contract.EnvelopeConnect:
		return "records in Connect's wrapper"
	}
	return "plain records"
}

// describesEnvelopes reports whether the version's windows hold envelopes that were not taken off.
func (s *versionState) describesEnvelopes() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.Producers)), func(p *producer) bool { return isEnvelope(&p.Window.Root) })
}

func isEnvelope(root *profile.Node) bool {
	has := func(name string) bool { return root.Field(name) != nil }
	return has("schema") && has("payload") || has("op") && (has("before") || has("after"))
}

// isColumn reports whether a field is a column of a table. A row has every column of its table, even a null one, so a
// single row proves that a column has been dropped or renamed.
func (d *detector) isColumn(p location) bool { return d.rows && p.Key && p.Parent == "" }

// renamedInRows maps the name of each column that the latest rows lack to the new column in its place.
func (d *detector) renamedInRows() map[string]string {
	before := d.expected[""].rule.Fields
	if !d.declared {
		before = d.baselines.tree("").Fields
	}
	now := slices.DeleteFunc(baselinesOf(d.latest, "").tree("").Fields, func(f *contract.Field) bool {
		path := fieldpath.Key("", f.Name)
		_, known := d.expected[path]
		return known && d.latest[path].count < d.latest.at("").forms[formObject]
	})
	return renamedColumns(before, now, func(f *contract.Field) bool {
		path := fieldpath.Key("", f.Name)
		return d.declared && f.Optional && d.window[path] == nil && d.baselines[path] == nil && d.history.Presence[path].Sent == 0
	})
}

// renamedColumns maps the name of each column that has gone to the name of a new column of a like type in the same
// place, because ALTER TABLE keeps a renamed column's position. An added column comes last, so one there replaces no
// column that is doubtful, which means that the table may never have had it.
func renamedColumns(before, now []*contract.Field, doubtful func(*contract.Field) bool) map[string]string {
	renamed, added := map[string]string{}, unmatchedColumns(now, before)
	for between, gone := range unmatchedColumns(before, now) {
		if len(gone) != len(added[between]) {
			continue
		}
		for i, old := range gone {
			next := added[between][i]
			if jsonKinds(old.Types)&jsonKinds(cmp.Or(next.Types, contract.TypeAny)) != 0 && (between[1] != "" || !doubtful(old)) {
				renamed[old.Name] = next.Name
			}
		}
	}
	return renamed
}

// unmatchedColumns groups the columns that others lacks, by the names of the shared columns before and after them.
func unmatchedColumns(columns, others []*contract.Field) map[[2]string][]*contract.Field {
	shared := map[string]bool{}
	for _, f := range others {
		shared[f.Name] = true
	}
	groups, previous, start := map[[2]string][]*contract.Field{}, "", 0
	for i, f := range columns {
		if shared[f.Name] {
			groups[[2]string{previous, f.Name}], previous, start = columns[start:i], f.Name, i+1
		}
	}
	groups[[2]string{previous, ""}] = columns[start:]
	return groups
}

// followColumns gives each column of a row's schema the name of the column that was in its place as an alias.
func (o outline) followColumns(before *contract.Field, doubtful func(*contract.Field) bool) {
	if !o.rows {
		return
	}
	for old, name := range renamedColumns(before.Fields, o.root.Fields, doubtful) {
		f := o.root.Lookup(fieldpath.Key("", name))
		f.Aliases = appendNew(f.Aliases, old)
	}
}
