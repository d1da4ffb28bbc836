package draft

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	writer "contractgateway/internal/format/schema"
	"contractgateway/internal/health/profile"
)

// NoEvents is the value of Options.EventType that drafts all records as one type.
const NoEvents = "none"

// ParseEventType reads the value of Options.EventType. It returns the zero value unless the text names a discriminator.
func ParseEventType(value string) (by contract.EventType, err error) {
	header, isHeader := strings.CutPrefix(value, "header:")
	switch {
	case value == "" || value == NoEvents:
		return by, nil
	case value == "schema_name":
		by.SchemaName = true
	case isHeader:
		by.Header = header
	default:
		by.Field = strings.TrimPrefix(value, "field:")
	}
	if by == (contract.EventType{}) || by.Field != "" && !profile.IsKeyPath(by.Field) {
		return by, fmt.Errorf("%s is no discriminator; write a field's path such as meta.type, header:NAME, schema_name or none", text.Quote(value))
	}
	return by, nil
}

// event is one event type while it is drafted.
type event struct {
	name string
	*profile.Profile
	*drafter
	root *contract.Field
}

// eventsOf returns the event types of a profile under a discriminator, sorted by name. It fails if a draft with those
// types would not describe the records. named says that the user chose the discriminator.
func eventsOf(p *profile.Profile, by contract.EventType, named bool) (events []*event, err error) {
	// Records from before the types were known may be left out, once the rest are enough for a draft of their own.
	const plenty = 10_000
	// One record in strayRarity may lack a type. The draft would reject those, and says so.
	const strayRarity = 1000
	parts, untyped := p.SplitBy(by), p.Untyped(by)
	if by.SchemaName {
		parts = bySchemaName(parts)
	}
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		if parts[name].Root.Counts.Written() > 0 {
			events = append(events, &event{name: name, Profile: parts[name]})
		}
	}
	var unlisted int64
	for _, token := range cmp.Or(p.Root.Lookup(by.Field), &profile.Node{}).Tokens {
		if parts[token.Text] == nil {
			unlisted += token.Count
		}
	}
	switch {
	case len(events) == 0:
		return nil, errors.New("no record has it with one of a few values that look like names")
	case len(events) == contract.MaxEvents && untyped > 0:
		return nil, fmt.Errorf("it has more than %d values", contract.MaxEvents)
	case named:
	case profile.MayHoldData(by) && !p.HasDeclaredEvents():
		return nil, errors.New("its values may be data, which a draft does not quote")
	case untyped*strayRarity > readable(p):
		return nil, fmt.Errorf("it names no type in %s", text.Count(untyped, "record"))
	case typedRecords(events) < min(readable(p)/2, plenty), unlisted > untyped:
		return nil, errors.New("too many of the records were profiled before the types were known")
	}
	return events, nil
}

func readable(p *profile.Profile) int64 { return p.Records - p.Unreadable - p.Skipped }

func typedRecords(events []*event) (records int64) {
	for _, e := range events {
		records += e.Records
	}
	return records
}

// bySchemaName names each type after its schema, because a contract may have given it another name. It merges the
// types that one name in a contract would cover.
func bySchemaName(parts map[string]*profile.Profile) map[string]*profile.Profile {
	names := map[string]string{}
	for name, part := range parts {
		names[name] = name
		if r, _ := registeredOf(part); len(r.schemas) > 0 && r.schemas[0].Root != nil && r.schemas[0].Root.Kind == writer.Record {
			names[name] = r.schemas[0].Root.Name
		}
	}
	renamed := map[string]*profile.Profile{}
	for _, old := range slices.Sorted(maps.Keys(parts)) {
		name := names[old]
		for _, other := range names {
			if strings.HasSuffix(name, "."+other) {
				name = other
			}
		}
		if renamed[name] == nil {
			renamed[name] = &profile.Profile{}
		}
		renamed[name].Merge(parts[old])
	}
	return renamed
}

// describeEvents sets the format, the common fields and the events of c. It returns the notes for the top of the draft,
// and the number of records that the draft would reject.
func (d *drafter) describeEvents(c *contract.Contract, p *profile.Profile, by contract.EventType, named bool) (notes []string, rejected int64, err error) {
	events, err := eventsOf(p, by, named)
	if err != nil {
		return nil, 0, err
	}
	schemas, isRegistered := registeredOf(p)
	c.Format, c.EventType = schemas.formatIf(isRegistered), by
	d.binary = c.Format.Binary() && p.Envelope == ""
	lacksSchemas := d.binary && by.Field != "" && schemas.isIncomplete
	for _, e := range events {
		e.drafter = newDrafter(e.Profile, d.withValues)
		e.hideAmbiguousKeys(&e.Root)
		own := &contract.Contract{}
		switch {
		case !d.binary:
			e.describe(own, e.Profile)
		case by.Field != "":
			e.describeRegistered(own, schemas, e.Profile)
		default:
			ofEvent, _ := registeredOf(e.Profile)
			lacksSchemas = lacksSchemas || ofEvent.isIncomplete
			e.describeRegistered(own, ofEvent.branchesNamed(by, e.name), e.Profile)
		}
		if own.Root == nil || own.Schema != nil {
			return nil, 0, errors.New("not every type's records are objects with named keys")
		}
		e.root, d.open, d.hidKeys = own.Root, d.open || e.open, d.hidKeys || e.hidKeys
	}
	if by.Field != "" && !pinDiscriminator(events, by.Field) {
		return nil, 0, errors.New("it is not always a string, always an integer or always a boolean")
	}
	c.Root = &contract.Field{Types: contract.TypeObject, Fields: d.takeCommon("", objectsOf(events), by.Field)}
	for _, e := range events {
		c.Events = append(c.Events, d.event(e, p))
	}

	notes = []string{fmt.Sprintf("The records have %s, told apart by %s. Any other type is a violation.", text.Count(int64(len(events)), "event type"), by)}
	if !named {
		notes = append(notes, "If that is wrong, name another discriminator with --event-type, or give it none.")
	}
	if d.binary {
		notes = append(notes, "The types of the fields are those of the registered schemas.")
	}
	if lacksSchemas {
		notes = append(notes, lostSchemasNote)
	}
	untyped := p.Untyped(by)
	if earlier := readable(p) - typedRecords(events) - untyped; earlier > readable(p)/10 {
		notes = append(notes, fmt.Sprintf("It leaves out %s from before the types were known.", text.Count(earlier, "record")))
	}
	if untyped > 0 {
		notes = append(notes, fmt.Sprintf("It would reject %s without an event type.", text.Count(untyped, "record")))
	}
	foreign, others := otherFormats(c.Format, p)
	return slices.Concat(notes, d.warnings(c, p), foreign), p.Unreadable + untyped + others, nil
}

// event returns what the contract says about one type, and collects its comments.
func (d *drafter) event(e *event, whole *profile.Profile) *contract.Event {
	for path, comment := range e.comments {
		d.comments[contract.EventComment(e.name, path)] = comment
	}
	comment := fmt.Sprintf("%s (%s).", text.Count(e.Records, "record"), text.Percent(min(1, float64(e.Records)/float64(whole.Records)), 2))
	if min(e.Records, e.Examined) < fewRecords {
		comment += " Too few to be sure which fields are required."
	}
	freshness, evidence := eventCadence(e.Profile, whole)
	d.comments[contract.EventComment(e.name, "")] = strings.TrimSpace(comment + " " + evidence)
	return &contract.Event{Name: e.name, Root: e.root, Freshness: freshness}
}
