package contract

import (
	"encoding/json"
	"slices"

	"contractgateway/internal/base/fieldpath"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// envelope compares the wrappers around the records. A record in one never fits another.
func (d *differ) envelope() {
	was, now := d.before.Envelope, d.after.Envelope
	if was == now {
		return
	}
	change := d.add(ChangeType, "", everyone, edit("envelope", string(was), string(now)))
	change.Key = "envelope"
	if was == EnvelopeDebezium && d.after.Policy.OnViolation != OnViolationReject {
		change.Weakens, change.Detail = true, change.Detail+", so `on_violation` no longer defaults to `reject`"
	}
}

// keyAndHeaders compares the parts of a record that lie beside its value.
func (d *differ) keyAndHeaders() {
	// The value's schema says nothing about these parts.
	bare := func(c *Contract) *Contract {
		policy := c.Policy
		if policy.UnknownFields == UnknownStrip {
			policy.UnknownFields = UnknownAllow // A key is never rewritten.
		}
		return &Contract{Format: c.Format, Consumers: c.Consumers, Policy: policy}
	}
	parts := differ{before: bare(d.before), after: bare(d.after), besideValue: true}
	was, now := d.before.Key, d.after.Key
	switch {
	case was == nil && now == nil:
	case was == nil:
		parts.add(ChangeAdded, fieldpath.RecordKey, producers, typeName(now)+presence(now))
	case now == nil:
		parts.add(ChangeRemoved, fieldpath.RecordKey, consumers, "was "+typeName(was))
	default:
		parts.plainText = now.Types != TypeObject
		parts.field(fieldpath.RecordKey, fieldpath.RecordKey, was, now)
	}
	parts.plainText = true
	parts.headers(d.before.headersBeside(d.after), d.after.headersBeside(d.before))
	parts.noteRules(slices.Concat(d.after.Rules, d.after.eventRules()))
	d.changes = append(d.changes, parts.changes...)
}

func presence(f *Field) string {
	if f.Optional {
		return ", may be absent"
	}
	return ", required"
}

func (d *differ) headers(before, after []*Field) {
	was, now := membersByName(&Field{Fields: before}), membersByName(&Field{Fields: after})
	for _, old := range before {
		at := fieldpath.Key(fieldpath.Headers, old.Name)
		if now[old.Name] == nil {
			d.add(ChangeRemoved, at, consumers, "was "+typeName(old))
		} else {
			d.field(at, at, old, now[old.Name])
		}
	}
	for _, f := range after {
		at := fieldpath.Key(fieldpath.Headers, f.Name)
		switch {
		case was[f.Name] != nil:
		case f.Optional:
			d.add(ChangeAdded, at, nobody, typeName(f)+presence(f)).Unless = "a producer already sends that header with other values"
		default:
			d.add(ChangeAdded, at, producers, typeName(f)+presence(f))
		}
	}
}

// headersBeside returns c's headers for a comparison with other. The enum of a header that tells the event
// types of both apart loses the events that other lacks, because those are reported as event types.
func (c *Contract) headersBeside(other *Contract) []*Field {
	headers := slices.Clone(c.Headers)
	for i, f := range headers {
		if f.Name != c.EventType.Header || c.EventType != other.EventType || f.Enum == nil {
			continue
		}
		shared := *f
		shared.Enum = slices.DeleteFunc(slices.Clone(f.Enum), func(value json.RawMessage) bool {
			return c.Event(eventName(value)) != nil && other.Event(eventName(value)) == nil
		})
		headers[i] = &shared
	}
	return headers
}

// sunset compares the dates of retirement. A new version does not take over its predecessor's.
func (d *differ) sunset() {
	was, now := d.before.Sunset, d.after.Sunset
	if was.Equal(now) || now.IsZero() && d.before.Version != d.after.Version {
		return
	}
	change := d.add(ChangeMetadata, "", nobody, edit("sunset", out.Line(out.Time(was)), out.Line(out.Time(now))))
	change.Key = "sunset"
	change.unlessIf(!now.IsZero() && (was.IsZero() || now.Before(was)), "a producer still sends this version by then")
}

// freshness compares the promises of two contracts, or of two events.
func (d *differ) freshness(was, now *Freshness) {
	first := len(d.changes)
	d.settings(ChangeSLA, printFreshness(was), printFreshness(now))
	for i := first; i < len(d.changes); i++ {
		c := &d.changes[i]
		c.unlessIf((c.Key == "max_age" || c.Key == "time_field") && d.after.Policy.OnStale == ReactionEnforce && d.after.HasMaxAge(), unlessStale)
	}
}
