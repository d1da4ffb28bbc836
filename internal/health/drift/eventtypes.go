package drift

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/profile"
)

const (
	// maxTypePaths limits the paths in the windows of one version's event types, and separately those in their
	// baselines. The windows, and then the types, that have been idle longest are evicted.
	maxTypePaths = 20_000
	// maxUnsplit is how long records may come that cannot be told apart, before their version drops its event types.
	maxUnsplit = time.Hour
	// unsearchedFor is how long a baseline that was learned without a search for event types is suspected of mixing them.
	unsearchedFor = 7 * 24 * time.Hour
	// untypedName stands for the event type of the records whose producer never names one.
	untypedName = "(untyped)"
)

// EventTypes lists the event types of a version that have had records, sorted.
func (t *Topic) EventTypes(version string) []string {
	if t.States[version] == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(t.States[version].Types))
}

// split returns the profile of each event type in a window. It first gives the version the right discriminator.
func (t *Topic) split(s *versionState, c *contract.Contract, w profile.Window, now time.Time) map[string]*profile.Profile {
	lost := !s.Unsplit.IsZero() && now.Sub(s.Unsplit) >= maxUnsplit && !t.hasOpenEvent(w.Version, s.EventType.Field)
	var by contract.EventType
	if hasEvents(c) {
		by, s.Finder = c.EventType, nil
	} else {
		by = s.search(w.Profile, lost && len(w.Profile.SplitBy(s.EventType)) == 0, now)
	}
	if by != s.EventType {
		learned := s.Records > 0 || len(s.Types) > 0
		s.resplit(by, w.Profile, now)
		if learned {
			t.recordBaselineChange(w.Version, "", incident.Gateway, describeSplit(by), now)
		}
	}
	if by == (contract.EventType{}) {
		return nil
	}
	parts := maps.Clone(w.Profile.SplitBy(by))
	if hasEvents(c) {
		maps.DeleteFunc(parts, func(name string, _ *profile.Profile) bool { return c.Event(name) == nil })
		maps.DeleteFunc(s.Types, func(name string, _ *versionState) bool { return c.Event(name) == nil })
	} else {
		parts = s.foundTypes(parts, w)
	}
	for _, part := range parts {
		part.Wrapped = w.Profile.Wrapped
		if part.Writers == nil {
			part.Writers = slices.Clone(w.Profile.Writers)
		}
	}
	if len(parts) > 0 {
		s.Unsplit = time.Time{}
	} else if s.Unsplit.IsZero() {
		s.Unsplit = now
	}
	return parts
}

// foundTypes returns the parts of a window under the names that events may show. The records of a producer that never
// names a type are one more type, so that they have a baseline too.
func (s *versionState) foundTypes(parts map[string]*profile.Profile, w profile.Window) map[string]*profile.Profile {
	named := map[string]*profile.Profile{}
	for _, value := range slices.Sorted(maps.Keys(parts)) {
		named[s.nameOf(value)] = parts[value]
	}
	isTyped := len(parts) > 0 || len(w.Profile.Events) > 0 || w.Profile.Root.Lookup(s.EventType.Field) != nil
	for name, one := range s.Types {
		isTyped = isTyped || name != untypedName && one.Producers[w.Producer] != nil
	}
	if !isTyped {
		named[untypedName] = &profile.Profile{}
		named[untypedName].Merge(w.Profile.WithoutEvents())
	}
	delete(named, "")
	return named
}

// nameOf returns the name of the event type for one value of a discriminator that was found. If the value may be data,
// the type gets a number, or the empty name once contract.MaxEvents numbers are taken.
func (s *versionState) nameOf(value string) string {
	if !profile.MayHoldData(s.EventType) {
		return value
	}
	if len(s.Hidden) < contract.MaxEvents {
		s.Hidden = appendNew(s.Hidden, value)
	}
	at := slices.Index(s.Hidden, value)
	if at < 0 {
		return ""
	}
	return fmt.Sprint("type-", at+1)
}

// search looks for a discriminator in one more window, and returns what has been found. If again is set, it first
// forgets what it had found.
func (s *versionState) search(p *profile.Profile, again bool, now time.Time) contract.EventType {
	if s.Finder == nil && s.Records > 0 && s.EventType == (contract.EventType{}) {
		s.SearchedSince = now
	}
	if s.Finder == nil || again {
		s.Finder = &profile.Finder{}
	}
	s.Finder.Add(p)
	// A field such as `source` may change in the same deploy as the keys do. Once the baseline has settled, that is drift.
	isLate := s.EventType == (contract.EventType{}) && !s.Settled.IsZero() && now.Sub(s.SearchedSince) >= unsearchedFor
	if isLate && profile.MayHoldData(s.Finder.EventType) {
		s.Finder = &profile.Finder{}
	}
	return s.Finder.EventType
}

func describeSplit(by contract.EventType) string {
	if by == (contract.EventType{}) {
		return "began again, without event types"
	}
	return "began to tell event types apart by " + by.String()
}

func (t *Topic) hasOpenEvent(version, field string) bool {
	return slices.ContainsFunc(t.Events, func(c *TrackedEvent) bool {
		return c.State == Open && c.Version == version && c.Field == field && field != ""
	})
}

// withoutParts returns p without what a stored window does not need. It shares p's nodes.
func withoutParts(p *profile.Profile) *profile.Profile {
	plain := p.WithoutEvents()
	plain.Envelope = ""
	return plain
}

// resplit starts a version again with another discriminator. A baseline that has only ever seen one type becomes that
// type's. One that mixes types is of no use to any of them, unless p shows that one has lost a field that all had.
func (s *versionState) resplit(by contract.EventType, p *profile.Profile, now time.Time) {
	old := *s
	*s = *newVersionState(now)
	s.Envelope, s.AnyEnvelope, s.Finder, s.EventType = old.Envelope, old.AnyEnvelope, old.Finder, by
	if old.EventType != (contract.EventType{}) {
		return
	}
	if by.Field != "" && !old.Settled.IsZero() {
		// The names of the fields are enough to notice that the discriminator has gone.
		s.inheritFields(&old)
	}
	// A contract may name the types that the Finder would only have numbered.
	nameOf := s.nameOf
	if s.Finder == nil {
		nameOf = func(value string) string { return value }
	}
	names := old.typesSoFar(by)
	switch {
	case len(names) == 1:
		s.Types = map[string]*versionState{nameOf(names[0]): {
			Began: old.Began, LastSeen: old.LastSeen, Settled: old.Settled, Records: old.Records,
			Baseline: old.Baseline, Producers: old.Producers, Writers: old.Writers,
		}}
	case by.SchemaName:
		s.inheritWriters(&old, now)
	case old.Baseline[by.Field] != nil && !old.Settled.IsZero():
		for value, part := range p.SplitBy(by) {
			if slices.Contains(old.Baseline[by.Field].Values, value) && old.Baseline.missesRequired(statsOf(part)) {
				s.ofType(nameOf(value), now).inheritFields(&old)
			}
		}
	}
}

// inheritFields settles s with the names and types of old's fields, which hold for any mix of event types.
func (s *versionState) inheritFields(old *versionState) {
	s.Settled, s.Records = old.Settled, old.Records
	for path, f := range old.Baseline {
		s.Baseline[path] = &fieldBaseline{
			location: f.location, Position: f.Position, Forms: slices.Clone(f.Forms), Nullable: f.Nullable, Optional: f.Optional, Samples: f.Samples,
		}
	}
}

// missesRequired reports whether some record of a window lacks a field that all learned records had.
func (n fieldBaselines) missesRequired(window windowStats) bool {
	for path, f := range n {
		count, of := window.countOf(path, f.location, present)
		if f.Key && !f.Optional && count < of {
			return true
		}
	}
	return false
}

// inheritWriters gives each writer schema to the event type of its name, so that its successor is still compared with it.
func (s *versionState) inheritWriters(old *versionState, now time.Time) {
	for _, w := range old.Writers {
		if w.Name == "" {
			continue
		}
		w.Pending = slices.DeleteFunc(w.Pending, func(e evidence) bool { return !isSameRecord(cmp.Or(old.writer(e.Writer.Against), w).Name, w.Name) })
		w.Drift, w.Basis = nil, ""
		one := s.ofType(w.Name, now)
		one.Writers = append(one.Writers, w)
	}
}

// ofType returns the state of an event type. A type that is new to the version gets a baseline of its own.
func (s *versionState) ofType(name string, now time.Time) *versionState {
	if s.Types == nil {
		s.Types = map[string]*versionState{}
	}
	if s.Types[name] == nil {
		s.Types[name] = newVersionState(now)
	}
	return s.Types[name]
}

// typesSoFar lists the event types that a baseline has learned from. It is empty if they are not known.
func (s *versionState) typesSoFar(by contract.EventType) []string {
	known := s.Baseline[by.Field]
	switch {
	case s.Finder != nil && s.SearchedSince.IsZero():
		return s.Finder.Earlier
	case by.Field != "" && known != nil && !s.Settled.IsZero() && !known.Optional && !known.Nullable:
		return known.Values
	}
	return nil
}

// mixExplains reports whether a change would follow from event types in a baseline that was learned without a search for
// them: from a run of one of its types, or from the records of a type that it has never seen.
func (st stream) mixExplains(d *detector, e evidence) bool {
	expected, known := d.expected[e.Field]
	if st.SearchedSince.IsZero() || st.LastSeen.Sub(st.SearchedSince) >= unsearchedFor ||
		!known || e.Writer != nil || d.holdsForAnyMix(e) || !slices.Contains(absences, e.Kind) {
		return false
	}
	count, of := d.window.countOf(e.Field, expected.location, present)
	for path, types := range st.Baseline {
		seen := d.window.at(path)
		if len(types.Values) == 0 || types.Optional || total(seen.values) != d.window.at("").count {
			continue
		}
		run := len(seen.values) == 1 && len(types.Values) > 1 && expected.rule.Optional
		if run || count < of && of-count <= types.newValues(seen) {
			return true
		}
	}
	return false
}

// absences lists the kinds of change that say how often a field is sent.
var absences = []contract.ChangeKind{contract.ChangeRemoved, contract.ChangeRenamed, contract.ChangeNowNullable, contract.ChangeNowRequired}

// evictTypes keeps a version's event types within their limits.
func (s *versionState) evictTypes() {
	type window struct {
		of   *versionState
		name string
	}
	var windows []window
	windowPaths, baselinePaths := 0, 0
	names := slices.Sorted(maps.Keys(s.Types))
	for _, name := range names {
		one := s.Types[name]
		baselinePaths += len(one.Baseline)
		for _, producer := range slices.Sorted(maps.Keys(one.Producers)) {
			windows, windowPaths = append(windows, window{one, producer}), windowPaths+one.Producers[producer].Paths
		}
	}
	slices.SortStableFunc(windows, func(a, b window) int { return a.of.Producers[a.name].LastSeen.Compare(b.of.Producers[b.name].LastSeen) })
	for ; windowPaths > maxTypePaths; windows = windows[1:] {
		w := windows[0]
		windowPaths, baselinePaths = windowPaths-w.of.Producers[w.name].Paths, baselinePaths-len(w.of.Baseline)
		w.of.evict(w.name)
		baselinePaths += len(w.of.Baseline)
	}
	slices.SortStableFunc(names, func(a, b string) int { return s.Types[a].LastSeen.Compare(s.Types[b].LastSeen) })
	for ; len(names) > contract.MaxEvents || baselinePaths > maxTypePaths; names = names[1:] {
		baselinePaths -= len(s.Types[names[0]].Baseline)
		delete(s.Types, names[0])
	}
}
