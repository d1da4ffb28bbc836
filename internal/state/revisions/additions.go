package revisions

import (
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
)

// withAdditions returns c with the discovered fields and aliases of published
// that it lacks, and their paths. The gateway adds those, so a file in git may
// not have them yet. Where they clash with what c says, c wins.
func withAdditions(c, published *contract.Contract) (*contract.Contract, []string) {
	k := keeper{schema: c.Schema != nil}
	merged := *c
	merged.Root = k.field("", c.Root, published.Root)
	return &merged, k.kept
}

type keeper struct {
	// schema says that discovered fields are listed apart, and so follow all the declared ones.
	schema bool
	kept   []string
}

// field returns a copy of f with the additions below old.
func (k *keeper) field(path string, f, old *contract.Field) *contract.Field {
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

func (k *keeper) keys(parent string, object *contract.Field, published []*contract.Field) []*contract.Field {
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
	// Each discovered field stays behind the declared one that it followed.
	merged, behind, last := slices.Clone(fields), map[int][]*contract.Field{}, -1
	for _, old := range published {
		path := fieldpath.Key(parent, old.Name)
		if i, declared := index[old.Name]; declared {
			f := k.field(path, fields[i], old)
			cleared := f.Aliases != nil && len(f.Aliases) == 0
			if missing := free(old.Aliases); len(missing) > 0 && !cleared {
				f.Aliases, k.kept = slices.Concat(f.Aliases, missing), append(k.kept, path)
			}
			merged[i], last = f, i
		} else if old.Discovered && !taken[old.Name] && open {
			if k.schema {
				last = len(fields) - 1
			}
			f := *old
			f.Aliases = free(old.Aliases)
			behind[last], k.kept = append(behind[last], &f), append(k.kept, path)
		}
	}
	all := behind[-1]
	for i, f := range merged {
		all = append(append(all, f), behind[i]...)
	}
	return all
}
