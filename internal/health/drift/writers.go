package drift

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/format/schema"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/health/profile"
)

const (
	// maxWriters limits the writer schemas of one version. The one that has been idle longest is evicted.
	maxWriters = 2 * profile.MaxWriters
	// maxQuiet limits how long an event waits for a schema that comes and goes.
	maxQuiet = 24 * time.Hour
)

// writerState is what is known about one writer schema of a version. A schema is compared with its predecessor only
// when it first appears, so two schemas can take turns without new events.
type writerState struct {
	Fingerprint string        `json:"Fingerprint"`
	Format      schema.Format `json:"Format"`
	Message     string        `json:"Message,omitempty"`
	// Name is the full name of the record or message.
	Name string `json:"Name,omitempty"`
	// Rows is true if the schema writes change events, of which only the rows are compared.
	Rows     bool      `json:"Rows,omitempty"`
	LastSeen time.Time `json:"LastSeen"`
	// LongestGap is the longest time for which the schema has been away.
	LongestGap time.Duration `json:"LongestGap,omitempty"`
	// The schema wrote Records of the Among records that the version has had since the schema appeared.
	Records int64 `json:"Records"`
	Among   int64 `json:"Among"`
	// Pending and Accepted hold the changes from earlier schemas.
	Pending  []evidence `json:"Pending,omitempty"`
	Accepted []Change   `json:"Accepted,omitempty"`
	// Drift is what the schema's records show under the contract that Basis identifies.
	Drift []evidence `json:"Drift,omitempty"`
	Basis string     `json:"Basis"`
}

// writerEvidence is the part of an evidence that comes from a writer schema.
type writerEvidence struct {
	// Fingerprint identifies the schema with the change, and Against the earlier schema, if there is one.
	Fingerprint string `json:"Fingerprint"`
	Against     string `json:"Against,omitempty"`
	// Rule is the field as the schema now has it. It is nil for a removed field.
	Rule *writtenField `json:"Rule,omitempty"`
	// Renumbered is true for a Protobuf field with a new number, which no contract can allow.
	Renumbered bool `json:"Renumbered,omitempty"`
}

func (s *versionState) writerIndex(fingerprint string) int {
	return slices.IndexFunc(s.Writers, func(w *writerState) bool { return w.Fingerprint == fingerprint })
}

func (s *versionState) writer(fingerprint string) *writerState {
	at := s.writerIndex(fingerprint)
	if at < 0 {
		return nil
	}
	return s.Writers[at]
}

// outlineOf returns false if the schema is unknown, or its text is no longer kept.
func (t *Topic) outlineOf(w *writerState) (outline, bool) {
	if w == nil || t.Sources == nil {
		return outline{}, false
	}
	parsed, err := profile.Writer{Format: w.Format, Message: w.Message, Source: t.Sources(w.Fingerprint)}.Parse()
	if err != nil {
		return outline{}, false
	}
	if w.Rows {
		return newRowOutline(parsed), true
	}
	return newOutline(parsed), true
}

// addWriters notes the writer schemas of a producer's latest records, and brings their drift up to date.
func (t *Topic) addWriters(rules incident.TopicRules, s stream, p *producer, latest *profile.Profile, now time.Time) {
	for i, seen := range latest.Writers {
		latest.Writers[i].Source = nil // The window is stored with the topic's state.
		known := s.writer(seen.Fingerprint)
		if known == nil {
			known = t.meet(s, p, seen, now)
		}
		known.LongestGap, known.LastSeen = max(known.LongestGap, now.Sub(known.LastSeen)), now
		known.Records += seen.Records
		p.Writer = known.Fingerprint
		t.judgeWriter(rules, s, known)
	}
	for _, known := range s.Writers {
		known.Among += latest.Records
	}
}

// meet adds a new schema to a version, and compares it with its predecessor.
func (t *Topic) meet(s stream, p *producer, seen profile.Writer, now time.Time) *writerState {
	w := &writerState{Fingerprint: seen.Fingerprint, Format: seen.Format, Message: seen.Message, Rows: s.version.Envelope == contract.EnvelopeDebezium, LastSeen: now}
	o, readable := t.outlineOf(w)
	if readable {
		if o.schema.Root != nil {
			w.Name = o.schema.Root.Name
		}
		holder := s.predecessorsHolder(p, w.Name)
		w.Pending = t.changesSince(holder, holder.predecessor(p, w.Name), o)
	}
	if len(s.Writers) >= maxWriters {
		idlest := slices.MinFunc(s.Writers, func(a, b *writerState) int { return a.LastSeen.Compare(b.LastSeen) })
		s.Writers = slices.DeleteFunc(s.Writers, func(other *writerState) bool { return other == idlest })
	}
	s.Writers = append(s.Writers, w)
	return w
}

// versionMark matches the version in names such as shop.v2.Order and OrderV2.
var versionMark = regexp.MustCompile(`(^|[._])v[0-9]+((alpha|beta)[0-9]*)?\b|_?V[0-9]+`)

// isSameRecord reports whether two schemas' names differ in no more than a version.
func isSameRecord(a, b string) bool {
	return a == b || versionMark.ReplaceAllString(a, "") == versionMark.ReplaceAllString(b, "")
}

// predecessorsHolder returns the state in which to look for a new schema's predecessor. That is the stream's own, unless
// a new version in the schema's name has made it an event type that no contract declares.
func (st stream) predecessorsHolder(p *producer, name string) *versionState {
	if st.predecessor(p, name) != nil || hasEvents(st.whole) || !st.discriminator().SchemaName {
		return st.versionState
	}
	holder, latest := st.versionState, time.Time{}
	for _, other := range st.version.streams(nil) {
		w := other.predecessor(p, name)
		if w != nil && w.LastSeen.After(latest) {
			holder, latest = other.versionState, w.LastSeen
		}
	}
	return holder
}

// predecessor returns the producer's latest schema, or else the version's, or nil. It considers only versions of the
// named record, because another record is of another event type.
func (s *versionState) predecessor(p *producer, name string) (latest *writerState) {
	candidates := slices.DeleteFunc(slices.Clone(s.Writers), func(w *writerState) bool { return !isSameRecord(w.Name, name) })
	if slices.ContainsFunc(candidates, func(w *writerState) bool { return w.Name == name }) {
		candidates = slices.DeleteFunc(candidates, func(w *writerState) bool { return w.Name != name })
	}
	for _, w := range candidates {
		if w.Fingerprint == p.Writer {
			return w
		}
		if latest == nil || !w.LastSeen.Before(latest.LastSeen) {
			latest = w
		}
	}
	return latest
}

// changesSince compares a schema with its predecessor. A field with a change that nobody has accepted is compared with
// the schema before that change. So a further schema does not hide the change, and undoing it is no new change.
func (t *Topic) changesSince(s *versionState, previous *writerState, o outline) (found []evidence) {
	before, readable := t.outlineOf(previous)
	if !readable {
		return nil
	}
	pending := map[string][]evidence{}
	for _, e := range previous.Pending {
		pending[e.Writer.Against] = append(pending[e.Writer.Against], e)
	}
	var carried []evidence
	for _, earlier := range s.Writers {
		if pending[earlier.Fingerprint] == nil {
			continue
		}
		base, readable := t.outlineOf(earlier)
		if !readable {
			continue
		}
		carried = append(carried, pending[earlier.Fingerprint]...)
		for _, e := range o.since(base) {
			if touched(pending[earlier.Fingerprint], e.Field) {
				found = addOnce(found, e)
			}
		}
	}
	for _, e := range o.since(before) {
		if !touched(carried, e.Field) {
			found = addOnce(found, e)
		}
	}
	// A producer that catches up with the others repeats the changes that were accepted from them.
	later := s.Writers[s.writerIndex(previous.Fingerprint)+1:]
	return slices.DeleteFunc(found, func(e evidence) bool {
		return slices.ContainsFunc(later, func(w *writerState) bool { return slices.Contains(w.Accepted, e.Change) })
	})
}

// judgeWriter sets w.Drift. It parses the schema only if the contract has changed since the last call.
func (t *Topic) judgeWriter(rules incident.TopicRules, st stream, w *writerState) {
	c := st.contract
	isWriter := func(s *contract.Schema) bool {
		return s != nil && s.Writer != nil && s.Writer.Fingerprint() == w.Fingerprint
	}
	own := slices.ContainsFunc(rules.Contracts, func(live *contract.Contract) bool {
		e := live.Event(st.eventType)
		return isWriter(live.Schema) || e != nil && isWriter(e.Schema)
	})
	switch {
	case own:
		w.Pending, w.Drift, w.Basis = nil, nil, ""
	case c == nil || c.Root == nil:
		w.Drift, w.Basis = slices.Clone(w.Pending), ""
	default:
		basis := fmt.Sprintf("%.8x", sha256.Sum256([]byte(contract.Print(c, nil))))
		if basis == w.Basis {
			return
		}
		o, readable := t.outlineOf(w)
		if readable {
			w.Basis = basis
			w.Drift = slices.DeleteFunc(o.under(c, w.Pending), func(e evidence) bool {
				return !e.Declared && slices.Contains(w.Accepted, e.Change) || st.belongsToOthers(e)
			})
			w.Pending = slices.DeleteFunc(w.Pending, func(e evidence) bool { return !touched(w.Drift, e.Field) })
		}
	}
}

// belongsToOthers reports whether a change is to a field that only other event types declare, in a schema that all share.
func (st stream) belongsToOthers(e evidence) bool {
	return !st.discriminator().SchemaName && st.contract.Root.Lookup(e.Field) == nil && declaringEvents(st.whole, e.Field) > 0
}

// structural lists the kinds of change that, in binary records, only their schema can prove. Their canonical JSON
// would mislead: it has its own spelling of times, decimals and bytes, and shows a map's keys as fields.
var structural = []contract.ChangeKind{
	contract.ChangeAdded, contract.ChangeRemoved, contract.ChangeRenamed, contract.ChangeType,
	contract.ChangeWidened, contract.ChangeNarrowed, contract.ChangeReordered,
}

// withWriters returns the drift of the schemas in latest, followed by those of the detected changes that the schemas
// in the producer's window do not explain.
func (s *versionState) withWriters(detected []evidence, window, latest *profile.Profile) (found []evidence) {
	for _, seen := range window.Writers {
		w := cmp.Or(s.writer(seen.Fingerprint), &writerState{})
		detected = slices.DeleteFunc(detected, func(e evidence) bool {
			return seen.Format != schema.JSON && slices.Contains(structural, e.Kind) || touched(w.Drift, e.Field)
		})
	}
	for _, seen := range latest.Writers {
		w := cmp.Or(s.writer(seen.Fingerprint), &writerState{})
		for _, e := range w.Drift {
			e.Rarity, e.Quiet = w.Among/max(w.Records, 1), min(2*w.LongestGap, maxQuiet)
			found = addOnce(found, e)
		}
	}
	return append(found, detected...)
}
