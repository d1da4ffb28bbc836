package contract

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	"contractgateway/internal/format/jsonschema"
	"contractgateway/internal/format/schema"

	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// ChangeKind classifies a change. The kinds that concern fields are also the values of `change` in drift rules.
type ChangeKind string

// The kinds of change to fields.
const (
	ChangeRemoved       ChangeKind = "removed"
	ChangeRenamed       ChangeKind = "renamed"
	ChangeType          ChangeKind = "type_changed"
	ChangeNarrowed      ChangeKind = "narrowed"
	ChangeNowRequired   ChangeKind = "now_required"
	ChangeTimezoneShift ChangeKind = "timezone_shift"
	ChangeWidened       ChangeKind = "widened"
	ChangeNowNullable   ChangeKind = "now_nullable"
	ChangeScaleShift    ChangeKind = "scale_shift"
	ChangeNewValue      ChangeKind = "new_value"
	ChangeAdded         ChangeKind = "added"
	ChangeReordered     ChangeKind = "reordered"
	ChangeDescription   ChangeKind = "description_changed"
)

// The kinds of change to the rest of a contract. They break no producer or consumer, but a policy change may remove a
// safeguard (see Change.Weakens).
const (
	ChangeOwner  ChangeKind = "owner_changed"
	ChangeSLA    ChangeKind = "sla_changed"
	ChangePolicy ChangeKind = "policy_changed"
	// ChangeMetadata covers `producers`, `consumers`, `aliases`, `discovered` and `sunset`.
	ChangeMetadata ChangeKind = "metadata_changed"
)

// Change is one difference between two contracts.
type Change struct {
	Kind ChangeKind `json:"change"`
	// Event names the event type that changed. It is empty for a change that concerns all of the topic's records.
	Event string `json:"event,omitempty"`
	// Field is the field's path in the old contract, or in the new contract for an added field. It is empty for a
	// change to the whole record or the whole contract. The key, a header and a rule have paths such as (key).id,
	// (headers).traceparent and (rules).end_after_start.
	Field string `json:"field,omitempty"`
	// To is a renamed field's new path.
	To string `json:"to,omitempty"`
	// Key is the setting that changed, such as unknown_fields. It is `events` if a whole event type was added or removed.
	Key string `json:"key,omitempty"`
	// Detail says what changed, in a line that is safe to print.
	Detail string `json:"detail"`
	// BreaksProducers means that records which were valid before the change may now be invalid.
	BreaksProducers bool `json:"breaks_producers"`
	// Unless is set when the change is harmless except in one case, which it describes, such as "a producer sends
	// tombstones". Only the topic's traffic can show whether that case occurs.
	Unless string `json:"unless,omitempty"`
	// BreaksConsumers means that consumers of the field can no longer rely on what the old contract promised. Consumers
	// names the declared consumers that read the field.
	BreaksConsumers bool     `json:"breaks_consumers"`
	Consumers       []string `json:"consumers,omitempty"`
	// Weakens means that the change removes a safeguard: it drops strip, forbid or reject, moves dead letters to
	// another topic, or changes default_version. Such a change must be forced, even in a new version.
	Weakens bool `json:"weakens,omitempty"`
	// LostAlias means that the field no longer accepts one of its aliases.
	LostAlias bool `json:"-"`
}

// Breaking reports whether the change needs a new version or weakens the policy.
func (c Change) Breaking() bool { return c.NeedsNewVersion() || c.Weakens }

// NeedsNewVersion reports whether the change breaks producers or consumers.
func (c Change) NeedsNewVersion() bool { return c.BreaksProducers || c.BreaksConsumers }

// Breaks describes who or what the change breaks, such as "producers and consumer billing". It is empty for a harmless
// change.
func (c Change) Breaks() string {
	var whom []string
	if c.BreaksProducers {
		whom = append(whom, "producers")
	}
	switch {
	case len(c.Consumers) == 1:
		whom = append(whom, "consumer "+c.Consumers[0])
	case len(c.Consumers) > 1:
		whom = append(whom, "consumers "+strings.Join(c.Consumers, ", "))
	case c.BreaksConsumers:
		whom = append(whom, "any undeclared consumer")
	}
	if c.Weakens {
		whom = append(whom, "a safeguard")
	}
	return strings.Join(whom, " and ")
}

// Compare lists the differences between two contracts, apart from topic and version. It compares the records that they
// accept, so a `fields` contract can be compared with a `schema` contract.
//
// Event types are paired by name. A change that all of them share is listed once, and neither their order nor
// whether a field is declared for all or for each makes a difference.
func Compare(before, after *Contract) []Change {
	d := differ{before: before, after: after, differences: map[[2]*Schema][]jsonschema.Difference{}}
	switch {
	case !before.isOpaque() && !after.isOpaque():
		d.encoding()
	case !before.isOpaque():
		d.add(ChangeWidened, "", consumers, "the payload was "+formatName(before)+", now opaque")
	case !after.isOpaque():
		d.add(ChangeNarrowed, "", producers, "the payload was opaque, now "+formatName(after))
	}
	if len(before.Events)+len(after.Events) > 0 {
		d.events()
	} else {
		d.record()
	}
	d.envelope()
	d.keyAndHeaders()
	d.setting(ChangeOwner, "", "owner", out.Text(before.Owner), out.Text(after.Owner))
	if before.Description != after.Description {
		d.add(ChangeDescription, "", nobody, "the contract's description was edited")
	}
	d.freshness(before.Freshness, after.Freshness)
	d.sunset()
	d.setting(ChangeMetadata, "", "producers", out.Texts(before.Producers), out.Texts(after.Producers))
	d.consumers()
	for _, c := range ComparePolicies(after.Topic, before.Policy, after.Policy) {
		// Keys that used to be stripped now reach the schema, which may reject them.
		if c.Key == "unknown_fields" && before.Policy.UnknownFields == UnknownStrip && after.hasSchema() {
			c.Unless = unlessUndeclared
		}
		d.changes = append(d.changes, c)
	}
	return d.changes
}

func (c *Contract) isOpaque() bool {
	return c.Root == nil && !slices.ContainsFunc(c.Events, func(e *Event) bool { return e.Root != nil })
}

func (c *Contract) hasSchema() bool {
	return c.Schema != nil || slices.ContainsFunc(c.Events, func(e *Event) bool { return e.Schema != nil })
}

// record compares the values and the rules of two contracts without event types.
func (d *differ) record() {
	if d.before.Root != nil && d.after.Root != nil {
		d.indexMembers()
		d.field("", "", d.before.Root, d.after.Root)
		d.schemaRules()
		d.writerSchemas()
		d.noteRules(d.after.Rules)
	}
	d.rules()
	for i := range d.changes {
		d.changes[i].unlessIf(d.changes[i].Key == "max_null" && d.after.Policy.OnNullBreach == ReactionEnforce, unlessBreached)
	}
}

// The values of Change.Unless.
const (
	unlessSent       = "a producer already sends that key with other values"
	unlessUndeclared = "a producer sends undeclared keys"
	unlessStale      = "records arrive older than max_age"
	unlessBreached   = "a null rate is over its max_null"
)

type differ struct {
	before, after *Contract
	changes       []Change
	// members holds the Avro or Protobuf field behind each field. It is nil unless both contracts have such a schema.
	members map[*Field]*schema.Field
	// eventField is the path of the discriminator, while the records of one event type are compared.
	eventField string
	// differences holds the results for each pair of JSON Schemas, which many event types may share.
	differences map[[2]*Schema][]jsonschema.Difference
	// besideValue says that the key and the headers are compared, and plainText that the part at hand has no encoding.
	besideValue, plainText bool
	// retyped holds the paths at which a field's types were widened.
	retyped []string
}

// affected says whether a change breaks producers, consumers, both or neither.
type affected int

const (
	producers affected = 1 << iota
	consumers
	nobody   affected = 0
	everyone          = producers | consumers
)

func (d *differ) add(kind ChangeKind, path string, breaks affected, detail string) *Change {
	change := Change{Kind: kind, Field: path, Detail: detail, BreaksProducers: breaks&producers != 0, BreaksConsumers: breaks&consumers != 0}
	if change.BreaksConsumers {
		for _, c := range slices.Concat(d.before.Consumers, d.after.Consumers) {
			if (d.besideValue || c.reads(path)) && !slices.Contains(change.Consumers, c.Name) {
				change.Consumers = append(change.Consumers, c.Name)
			}
		}
	}
	d.changes = append(d.changes, change)
	return &d.changes[len(d.changes)-1]
}

// reads reports whether the consumer reads the field, a part of it or its parent.
func (c Consumer) reads(path string) bool {
	return len(c.Fields) == 0 || slices.ContainsFunc(c.Fields, func(read string) bool {
		return fieldpath.Within(read, path) || fieldpath.Within(path, read)
	})
}

func (d *differ) consumers() {
	note := func(c Consumer, what string) {
		d.add(ChangeMetadata, "", nobody, "the consumer "+text.Quote(c.Name)+" was "+what)
	}
	left := map[string]Consumer{}
	for _, c := range d.before.Consumers {
		left[c.Name] = c
	}
	for _, c := range d.after.Consumers {
		if old, known := left[c.Name]; !known {
			note(c, "added")
		} else if old.Owner != c.Owner || !slices.Equal(old.Fields, c.Fields) {
			note(c, "edited")
		}
		delete(left, c.Name)
	}
	for _, c := range d.before.Consumers {
		if _, gone := left[c.Name]; gone {
			note(c, "removed")
		}
	}
}

// settings compares two mappings, either of which may be nil, key by key.
func (d *differ) settings(kind ChangeKind, before, after *yaml.Node) {
	var keys []string
	values := map[string][2]*yaml.Node{}
	for side, mapping := range []*yaml.Node{before, after} {
		for pair := range slices.Chunk(cmp.Or(mapping, &yaml.Node{}).Content, 2) {
			both, known := values[pair[0].Value]
			if !known {
				keys = append(keys, pair[0].Value)
			}
			both[side] = pair[1]
			values[pair[0].Value] = both
		}
	}
	for _, key := range keys {
		d.setting(kind, "", key, values[key][0], values[key][1])
	}
}

func (d *differ) setting(kind ChangeKind, path, key string, before, after *yaml.Node) {
	was, now := out.Line(before), out.Line(after)
	if was != now {
		d.add(kind, path, nobody, edit(key, was, now)).Key = key
	}
}

// edit describes the change of a key's value. An empty value means that the key is not set.
func edit(key, was, now string) string {
	shownWas, shownNow := text.Quote(was), text.Quote(now)
	switch {
	case was == "":
		return key + " is now " + shownNow
	case now == "":
		return key + " was " + shownWas + ", now not set"
	case shownWas == shownNow: // The values differ only after the point at which Quote shortens them.
		return key + " was edited"
	default:
		return key + " was " + shownWas + ", now " + shownNow
	}
}
