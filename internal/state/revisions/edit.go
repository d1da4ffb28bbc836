// Package revisions holds the edits that the gateway makes to contracts by itself:
// an alias, discovered fields, and the text of a next version. Each belongs in
// the caller's transaction, under any lock. Only a *store.Error spoils that
// transaction; any other error says why this contract cannot take the edit.
package revisions

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/base/text"
	"contractgateway/internal/state/store"
)

// Producers choose their keys, so what they can add to a contract is bounded.
const (
	// MaxDiscovered bounds one version's discovered fields, with all that is below them.
	MaxDiscovered = 200
	maxAliases    = 16
	maxName       = 256
)

// Target is the version to edit, and who asks.
type Target struct {
	Topic   string
	Version contract.Version
	Actor   string
}

// Alias makes the key called name stand for the field at path, in the same
// object. If that key was adopted meanwhile, the alias takes its place.
func Alias(ctx context.Context, q store.Queries, t Target, path, name string) (Outcome, error) {
	return Amend(ctx, q, t.Topic, t.Version, t.Actor, func(c *contract.Contract) error {
		var object, field *contract.Field
		c.Root.Walk(func(at string, f *contract.Field) {
			if i := slices.IndexFunc(f.Fields, func(key *contract.Field) bool { return fieldpath.Key(at, key.Name) == path }); i >= 0 {
				object, field = f, f.Fields[i]
			}
		})
		if field == nil {
			return fmt.Errorf("it declares no field %s", text.Quote(path))
		}
		switch holder := named(object, name); {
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
	})
}

// named returns the field of an object that has this name or alias.
func named(object *contract.Field, name string) *contract.Field {
	for _, f := range object.Fields {
		if f.Name == name || slices.Contains(f.Aliases, name) {
			return f
		}
	}
	return nil
}

// Discovery is a key that a contract does not declare.
type Discovery struct {
	// Parent is the path of its object, which is empty for the record itself.
	Parent string
	// Field has the key's name and type.
	Field *contract.Field
}

// Adopt adds the keys in one revision, each as discovered and nullable at every
// depth. It returns the paths that it added, and passes over a key that is
// declared already, whose parent is not an open object with fields, or that is over a bound.
func Adopt(ctx context.Context, q store.Queries, t Target, found []Discovery) (adopted []string, err error) {
	_, err = Amend(ctx, q, t.Topic, t.Version, t.Actor, func(c *contract.Contract) error {
		room := MaxDiscovered - discovered(c.Root, false)
		for _, d := range found {
			object, f := c.Root.Lookup(d.Parent), lenient(d.Field)
			f.Discovered = true
			size := discovered(f, true)
			if object == nil || len(object.Fields) == 0 || object.Closed || object.Values != nil ||
				named(object, f.Name) != nil || size > room || len(f.Name) > maxName {
				continue
			}
			object.Fields, room = append(object.Fields, f), room-size
			adopted = append(adopted, fieldpath.Key(d.Parent, f.Name))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return adopted, nil
}

// discovered counts the fields from f down that are discovered, or below one that is.
func discovered(f *contract.Field, below bool) (count int) {
	if f == nil {
		return 0
	}
	below = below || f.Discovered
	if below {
		count++
	}
	for _, child := range append([]*contract.Field{f.Items, f.Values}, f.Fields...) {
		count += discovered(child, below)
	}
	return count
}

// lenient copies a field's shape without its limits, which nobody has promised.
func lenient(f *contract.Field) *contract.Field {
	if f == nil {
		return nil
	}
	shape := &contract.Field{
		Name: f.Name, Types: f.Types, TimeFormat: f.TimeFormat, Nullable: true, Optional: true, Items: lenient(f.Items), Values: lenient(f.Values),
	}
	if shape.Types == 0 {
		shape.Types = contract.TypeAny
	}
	for _, key := range f.Fields {
		shape.Fields = append(shape.Fields, lenient(key))
	}
	return shape
}

// Next is a contract for its owner to commit. It is not published.
type Next struct {
	Version contract.Version `json:"version"`
	Source  string           `json:"source"`
	// MovesDefault says that it becomes the default_version, which needs force.
	MovesDefault bool `json:"moves_default_version,omitempty"`
}

// NextVersion prints edited, which is a copy of a published contract with its
// fields changed, under a major version that its topic never had. A
// default_version that named the old version follows.
func NextVersion(ctx context.Context, q store.Queries, edited *contract.Contract) (Next, error) {
	if edited.Schema != nil && !edited.Schema.Lowered {
		return Next{}, errors.New("its JSON Schema has rules that fields cannot express; edit the schema, and apply it as a new version")
	}
	published, err := q.NewestRevisions(ctx, true)
	if err != nil {
		return Next{}, err
	}
	next := *edited
	next.Version, next.Schema = contract.Version{Major: edited.Version.Major + 1}, nil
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
