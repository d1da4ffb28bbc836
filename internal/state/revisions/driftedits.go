package revisions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	"contractgateway/internal/state/store"
)

// These limits apply to the edits that the gateway makes by itself, because producers can send any number of keys.
const (
	// MaxDiscovered limits one version's discovered fields, including the fields nested in them.
	// With event types it limits those of each type, and maxEventsDiscovered those of all types together.
	MaxDiscovered       = 200
	maxEventsDiscovered = 5 * MaxDiscovered
	maxAliases          = 16
	maxName             = 256
)

// Target names the contract version to edit, and the actor for the audit log. The Topic of a family is its glob.
type Target struct {
	Topic   string
	Version contract.Version
	Actor   string
}

// amend gives edit a copy of a live version's contract. It stores the result as a new
// revision if that differs from the original and is not a breaking change.
func amend(ctx context.Context, q store.Queries, t Target, edit func(*contract.Contract) error) (Outcome, error) {
	if err := q.AlsoLockRules(ctx); err != nil {
		return Outcome{}, err
	}
	rows, err := q.NewestRevisions(ctx, false)
	if err != nil {
		return Outcome{}, err
	}
	rows = slices.DeleteFunc(rows, func(r store.ContractRevision) bool { return r.Topic != t.Topic || r.Version != t.Version.String() })
	if len(rows) == 0 {
		return Outcome{}, fmt.Errorf("a live version %s of %s %w", t.Version, text.Quote(t.Topic), ErrNotFound)
	}
	// The row is parsed twice, because the edit needs a contract of its own to change.
	copies := new(Registry).parse([]store.ContractRevision{rows[0], rows[0]})
	if copies[0].Unreadable != "" {
		return Outcome{}, errors.New(copies[0].Unreadable)
	}
	p, edited := plan{versions: copies[:1]}, copies[1].Contract
	err = edit(edited)
	if err == nil {
		err = p.apply(edited, false)
	}
	if err != nil {
		return Outcome{}, invalid(edited, err)
	}
	if err := p.refusals(); err != nil || len(p.writes) == 0 {
		return p.outcomes[0], err
	}
	if err := p.writes[0](ctx, q, t.Actor, time.Now()); err != nil {
		return Outcome{}, err
	}
	return p.outcomes[0], q.RulesChanged(ctx)
}

// Alias makes the key called name an alias of the field at path, in the same object. If the gateway
// has meanwhile adopted that key as a discovered field, the alias replaces the discovered field.
// In a contract with event types it edits the given events, or every event that has the field if none is given.
func Alias(ctx context.Context, q store.Queries, t Target, path, name string, events ...string) (Outcome, error) {
	return amend(ctx, q, t, func(c *contract.Contract) (err error) {
		switch {
		case c.Format.Binary():
			return fmt.Errorf("%s records are never rewritten, so their fields take no aliases; publish a new version instead", c.Format)
		case c.Envelope == contract.EnvelopeConnect:
			return errors.New("records that carry their own schema are never rewritten, so their fields take no aliases; publish a new version instead")
		}
		declared := false
		parent, _, isKey := fieldpath.CutKey(path)
		c.EditEvents(func(event string, root *contract.Field) {
			field := root.Lookup(path)
			if isKey && field != nil && (event == "" || len(events) == 0 || slices.Contains(events, event)) {
				declared, err = true, cmp.Or(err, addAlias(root.Lookup(parent), field, name))
			}
		})
		if !declared {
			return fmt.Errorf("it declares no field %s", text.Quote(path))
		}
		return err
	})
}

func addAlias(object, field *contract.Field, name string) error {
	holder := findField(object, name)
	switch {
	case holder == field:
		return nil
	case holder != nil && (!holder.Discovered || holder.Name != name):
		return fmt.Errorf("%s already names the field %s; publish a new version instead", text.Quote(name), text.Quote(holder.Name))
	case len(field.Aliases) >= maxAliases || len(name) > maxName:
		return fmt.Errorf("a field gets at most %d aliases, of %d bytes each; publish a new version instead", maxAliases, maxName)
	case holder != nil:
		object.Fields = slices.DeleteFunc(object.Fields, func(f *contract.Field) bool { return f == holder })
	}
	field.Aliases = append(field.Aliases, name)
	return nil
}

// findField returns the field of an object that has this name or alias.
func findField(object *contract.Field, name string) *contract.Field {
	for _, f := range object.Fields {
		if f.Name == name || slices.Contains(f.Aliases, name) {
			return f
		}
	}
	return nil
}

// Discovery is a key that a contract does not declare.
type Discovery struct {
	// Event is the event type whose records have the key. It is ignored if the contract has no event types.
	Event string
	// Parent is the path of the object that has the key. It is empty for the top level of the record.
	Parent string
	// Field has the key's name and type.
	Field *contract.Field
}

// Adopt adds the keys to the contract in one revision, as discovered fields that are nullable
// at every depth. It returns the paths that it added. It skips a key that is already declared,
// that would exceed a limit, or whose parent is not an open object with declared fields.
// A key is added to its own event type, and becomes common once every type has it.
func Adopt(ctx context.Context, q store.Queries, t Target, found []Discovery) (adopted []string, err error) {
	_, err = amend(ctx, q, t, func(c *contract.Contract) error {
		common := countDiscovered(c.Root, false)
		shared := maxEventsDiscovered - common
		for _, one := range c.ByEvent() {
			shared -= max(0, countDiscovered(one.Root, false)-common)
		}
		c.EditEvents(func(event string, root *contract.Field) {
			room := MaxDiscovered - countDiscovered(root, false)
			for _, d := range found {
				if event != "" && event != d.Event && c.EventsCanExtend(d.Parent) {
					continue
				}
				object, f := root.Lookup(d.Parent), withoutLimits(d.Field)
				f.Discovered = true
				size := countDiscovered(f, true)
				if object == nil || len(object.Fields) == 0 || object.Closed || object.Values != nil ||
					findField(object, f.Name) != nil || !adoptable(c, f.Name) || size > min(room, shared) || len(f.Name) > maxName {
					continue
				}
				object.Fields, room = append(object.Fields, f), room-size
				if c.EventsCanExtend(d.Parent) {
					shared -= size
				}
				path := fieldpath.Key(d.Parent, f.Name)
				if !slices.Contains(adopted, path) {
					adopted = append(adopted, path)
				}
			}
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return adopted, nil
}

// adoptable reports whether a key has a name that later records can be held to. A binary record gets its names from
// its writer schema, so a bare one has no others than the contract's, and an unknown Protobuf field has only a number.
func adoptable(c *contract.Contract, name string) bool {
	return !c.Format.Binary() || c.Framing != contract.FramingNone && !strings.HasPrefix(name, "#")
}

// countDiscovered counts the fields from f down that are discovered, or are nested in a discovered field.
func countDiscovered(f *contract.Field, below bool) (count int) {
	if f == nil {
		return 0
	}
	below = below || f.Discovered
	if below {
		count++
	}
	for _, child := range append([]*contract.Field{f.Items, f.Values}, f.Fields...) {
		count += countDiscovered(child, below)
	}
	return count
}

// withoutLimits copies a field's name, types and nested fields. It drops the limits, which no producer has agreed to.
func withoutLimits(f *contract.Field) *contract.Field {
	if f == nil {
		return nil
	}
	copied := &contract.Field{
		Name: f.Name, Types: f.Types, TimeFormat: f.TimeFormat, Nullable: true, Optional: true, Items: withoutLimits(f.Items), Values: withoutLimits(f.Values),
	}
	if copied.Types == 0 {
		copied.Types = contract.TypeAny
	}
	for _, key := range f.Fields {
		copied.Fields = append(copied.Fields, withoutLimits(key))
	}
	return copied
}

// Next is the text of a contract's next version, for its owner to commit. It is not published.
type Next struct {
	Version contract.Version `json:"version"`
	Source  string           `json:"source"`
	// MovesDefault means that the new version becomes the default_version, so publishing it needs Force.
	MovesDefault bool `json:"moves_default_version,omitempty"`
}

// NextVersion writes out edited, a changed copy of a published contract, under a major version that its
// topic has never had. If default_version named the old version, it names the new version in the result.
func NextVersion(ctx context.Context, q store.Queries, edited *contract.Contract) (Next, error) {
	for _, one := range edited.ByEvent() {
		if one.Schema != nil && one.Format.Binary() {
			return Next{}, fmt.Errorf("its fields come from its %s schema; put the producer's new schema in the contract, and apply it as a new version", edited.Format)
		}
		if one.Schema != nil && !one.Schema.Lowered {
			return Next{}, errors.New("its JSON Schema has rules that fields cannot express; edit the schema, and apply it as a new version")
		}
	}
	published, err := q.NewestRevisions(ctx, true)
	if err != nil {
		return Next{}, err
	}
	next := *edited
	next.InlineSchemas()
	next.Version, next.Sunset = contract.Version{Major: edited.Version.Major + 1}, time.Time{}
	for _, r := range published {
		if v, err := contract.ParseVersion(r.Version); err == nil && r.Topic == next.Topic {
			next.Version.Major = max(next.Version.Major, v.Major+1)
		}
	}
	movesDefault := next.Policy.DefaultVersion != nil && *next.Policy.DefaultVersion == edited.Version
	if movesDefault {
		next.Policy.DefaultVersion = &next.Version
	}
	source := next.YAML()
	read, _, err := contract.Parse(fmt.Sprintf("version %s of %s", next.Version, next.Topic), []byte(source))
	if err != nil {
		return Next{}, err
	}
	if lost := contract.Compare(&next, read); len(lost) > 0 {
		return Next{}, fmt.Errorf("`fields` cannot express what its JSON Schema says of %s; edit the schema, and apply it as a new version",
			text.Quote(lost[0].Field))
	}
	return Next{next.Version, source, movesDefault}, nil
}
