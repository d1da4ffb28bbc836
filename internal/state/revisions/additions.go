package revisions

import (
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
)

// withAdditions returns c plus the discovered fields and aliases that only published has,
// and the paths of those fields. The gateway adds these by itself, so a contract file in git
// may not have them yet. If they conflict with c, c wins.
func withAdditions(c, published *contract.Contract) (*contract.Contract, []string) {
	if c.Format.Binary() && (c.Format != published.Format || c.Framing != published.Framing) {
		return c, nil // The additions were made for another encoding, and c might not load with them.
	}
	if c.Envelope != published.Envelope {
		return c, nil // Their paths start somewhere else.
	}
	var k additionMerger
	merged := *c
	merged.EditEvents(func(name string, root *contract.Field) {
		old, own := published, c.Event(name)
		if published.Event(name) != nil {
			old = published.ForEvent(published.Event(name))
		}
		k.schema = c.Schema != nil || own != nil && own.Schema != nil
		if root != nil {
			*root = *k.field("", root, old.Root)
		}
	})
	if k.kept == nil {
		return c, nil
	}
	return &merged, k.kept
}

type additionMerger struct {
	// schema means that the contract has a JSON Schema. Its discovered fields are listed
	// separately, after all declared fields.
	schema bool
	kept   []string
}

// keep lists a path once, however many event types have it.
func (k *additionMerger) keep(path string) {
	if !slices.Contains(k.kept, path) {
		k.kept = append(k.kept, path)
	}
}

// field returns a copy of f, with the discovered fields and aliases that are nested in old.
func (k *additionMerger) field(path string, f, old *contract.Field) *contract.Field {
	if f == nil || old == nil {
		return f
	}
	merged := *f
	if f.Types&contract.TypeObject != 0 {
		merged.Fields = k.keys(path, f, old.Fields)
	}
	merged.Items = k.field(fieldpath.Items(path), f.Items, old.Items)
	merged.Values = k.field(fieldpath.Values(path), f.Values, old.Values)
	return &merged
}

func (k *additionMerger) keys(parent string, object *contract.Field, published []*contract.Field) []*contract.Field {
	fields, open := object.Fields, !object.Closed && object.Values == nil
	index, taken := map[string]int{}, map[string]bool{}
	for i, f := range fields {
		index[f.Name], taken[f.Name] = i, true
		for _, alias := range f.Aliases {
			taken[alias] = true
		}
	}
	free := func(aliases []string) []string {
		return slices.DeleteFunc(slices.Clone(aliases), func(alias string) bool { return taken[alias] })
	}
	// Each discovered field keeps its place after the declared field that it followed.
	merged, following, last := slices.Clone(fields), map[int][]*contract.Field{}, -1
	for _, old := range published {
		path := fieldpath.Key(parent, old.Name)
		if i, declared := index[old.Name]; declared {
			f := k.field(path, fields[i], old)
			cleared := f.Aliases != nil && len(f.Aliases) == 0
			missing := free(old.Aliases)
			if len(missing) > 0 && !cleared {
				f.Aliases = slices.Concat(f.Aliases, missing)
				k.keep(path)
			}
			merged[i], last = f, i
		} else if old.Discovered && !taken[old.Name] && open {
			if k.schema {
				last = len(fields) - 1
			}
			f := *old
			f.Aliases = free(old.Aliases)
			following[last] = append(following[last], &f)
			k.keep(path)
		}
	}
	all := following[-1]
	for i, f := range merged {
		all = append(append(all, f), following[i]...)
	}
	return all
}
