package drift

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/fieldpath"
)

// Pairable reports whether an owner may say which new field has taken the place of the event's.
func (e Event) Pairable() bool {
	return e.Source == Traffic && (e.Kind == contract.ChangeRemoved || e.Kind == contract.ChangeRenamed) && !e.Remapped && e.State != Gone
}

// Pair turns the removal of a field into its rename, where the names are too unlike for
// that to be noticed. to is the new field's path, or its name in the same object.
// declared is the event's contract, or nil.
func (t *Topic) Pair(c *Case, to string, declared *contract.Contract, actor string, now time.Time) error {
	parent, _, isKey := fieldpath.CutKey(c.Field)
	s := t.Streams[c.Version]
	if !c.Pairable() || !isKey || s == nil {
		return errors.New("it is not about a field that has gone from records")
	}
	var candidates []string
	for _, name := range slices.Sorted(maps.Keys(s.Producers)) {
		window := observe(s.Producers[name].Window)
		trial := newTrial(declared, s.baseline(), window, window)
		for _, path := range slices.Sorted(maps.Keys(window)) {
			seen := window[path]
			if _, known := trial.expected[path]; known || !seen.Key || seen.Parent != parent {
				continue
			}
			if path == to || seen.Name == to {
				return t.pairWith(c, path, window, actor, now)
			}
			if trial.mayShow(path) {
				candidates = appendNew(candidates, path)
			}
		}
	}
	if candidates == nil {
		return fmt.Errorf("the latest records have no new field beside %s", c.Field)
	}
	return fmt.Errorf("the latest records have no new field of that name beside %s, but they have %s", c.Field, strings.Join(candidates[:min(len(candidates), maxAdded)], ", "))
}

func (t *Topic) pairWith(c *Case, to string, window shape, actor string, now time.Time) error {
	e := &c.Memory.Evidence
	sent := fieldOf(slices.Collect(maps.Keys(window[to].forms))...).Types
	if e.Declared && sent != 0 && jsonKinds(e.From)&sent == 0 {
		return fmt.Errorf("%s is sent as %s, but %s must be %s", to, sent, c.Field, e.From)
	}
	if earlier := t.live(c.Version, Traffic, Change{Kind: contract.ChangeAdded, Field: to}); earlier != nil {
		earlier.settle(Gone, actor, now)
	}
	c.Change = Change{Kind: contract.ChangeRenamed, Field: c.Field, To: to, Detail: "now " + to}
	e.Change, e.Now, c.Remappable = c.Change, normsOf(window, to), e.Declared
	return nil
}

// jsonKinds widens some types to all those that JSON writes alike.
func jsonKinds(types contract.Types) contract.Types {
	if types&contract.TypeAny != 0 {
		return ^contract.Types(0)
	}
	if types&contract.TypeTimestamp != 0 {
		types |= numbers | texts
	}
	for _, alike := range []contract.Types{numbers, texts, objects} {
		if types&alike != 0 {
			types |= alike
		}
	}
	return types
}
