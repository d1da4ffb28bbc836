package gate

// The version for a writer schema depends on the Rules and the schema alone, so that replicas with equal rules agree.

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"contractgateway/contract"
	"contractgateway/internal/format/schema"
	"contractgateway/validate"
)

// choose returns the version for a record that has a writer schema and no version header.
// isNew says that the schema fits the version, and that no stored choice applies.
func (r *Rules) choose(writer *schema.Schema) (chosen *Version, isNew bool) {
	fingerprint, preferred := writer.Fingerprint(), r.defaultVersion()
	stored := r.SchemaVersions[fingerprint]
	for i := range r.Versions {
		if r.Versions[i].Name == stored {
			return &r.Versions[i], false
		}
	}
	best := func(suits func(*Version) bool) *Version {
		if preferred != nil && takesIDs(preferred.Contract) && suits(preferred) {
			return preferred
		}
		for i := len(r.Versions) - 1; i >= 0; i-- {
			if takesIDs(r.Versions[i].Contract) && suits(&r.Versions[i]) {
				return &r.Versions[i]
			}
		}
		return nil
	}
	chosen = best(func(v *Version) bool { return v.hasWriter(fingerprint) })
	// An opaque fallback takes every schema, so no other version is chosen just because the schema fits it.
	if chosen == nil && !isOpaque(r.lastResort()) {
		chosen = best(func(v *Version) bool {
			return formatOf(v.Contract) == writer.Format && v.pairedWith(writer).fits()
		})
	}
	if chosen == nil {
		return r.lastResort(), false
	}
	return chosen, true
}

// lastResort returns the version for a record without a version header, whose schema fits no version or is unknown.
func (r *Rules) lastResort() *Version {
	preferred := r.defaultVersion()
	if preferred != nil {
		return preferred
	}
	return &r.Versions[len(r.Versions)-1]
}

// liveChoices returns the stored choices whose version is live.
func (r *Rules) liveChoices() map[string]string {
	live := maps.Clone(r.SchemaVersions)
	maps.DeleteFunc(live, func(_, name string) bool {
		return !slices.ContainsFunc(r.Versions, func(v Version) bool { return v.Name == name })
	})
	return live
}

// writerOf returns a contract's or an event's own schema, or nil if it has none.
func writerOf(s *contract.Schema) *schema.Schema {
	if s == nil {
		return nil
	}
	return s.Writer
}

// hasOwnWriters reports whether the contract, or each of its event types, has its own schema.
func hasOwnWriters(c *contract.Contract) bool {
	return writerOf(c.Schema) != nil ||
		len(c.Events) > 0 && !slices.ContainsFunc(c.Events, func(e *contract.Event) bool { return writerOf(e.Schema) == nil })
}

// hasWriter reports whether the contract, or one of its event types, has the very schema with this fingerprint.
func (v *Version) hasWriter(fingerprint string) bool {
	matches := func(s *contract.Schema) bool { return writerOf(s) != nil && s.Writer.Fingerprint() == fingerprint }
	return matches(v.Contract.Schema) || slices.ContainsFunc(v.Contract.Events, func(e *contract.Event) bool { return matches(e.Schema) })
}

// bareWriter returns the schema that wrote a record under `framing: none`, with a number that tells it from the
// version's other schemas. It returns nil if the event types have their own schemas, and the record names none of them.
func (v *Version) bareWriter(rec *Record) (*schema.Schema, int) {
	c := v.Contract
	if c.Schema != nil {
		return c.Schema.Writer, 0
	}
	name := rec.Header(c.EventType.Header)
	for i, e := range c.Events {
		if e.Name == string(name) {
			return writerOf(e.Schema), i
		}
	}
	return nil, 0
}

// A version starts its pairings afresh once they reach either limit. The second counts the text of their schemas.
const (
	maxPairings    = 512
	maxPairingText = 16 << 20
)

// pairing holds what follows from one version and one writer schema. Each part is computed on first use.
type pairing struct {
	fits func() bool
	plan func() *validate.Plan
	// keyPlan is for a schema that writes keys.
	keyPlan func() *validate.KeyPlan
}

// pairings maps the fingerprint of a writer schema to its pairing. Readers take no lock, because the map is replaced whole.
type pairings struct {
	current atomic.Pointer[map[string]*pairing]

	mu   sync.Mutex
	text int
}

func (p *pairings) all() map[string]*pairing {
	current := p.current.Load()
	if current == nil {
		return nil
	}
	return *current
}

func (v *Version) pairedWith(writer *schema.Schema) *pairing {
	found := v.pairings.all()[writer.Fingerprint()]
	if found != nil {
		return found
	}
	return v.pairings.add(v.Contract, v.Validator, writer)
}

func (p *pairings) add(c *contract.Contract, validator *validate.Validator, writer *schema.Schema) *pairing {
	p.mu.Lock()
	defer p.mu.Unlock()
	earlier := p.all()
	found := earlier[writer.Fingerprint()]
	if found != nil {
		return found
	}
	if len(earlier) >= maxPairings || p.text >= maxPairingText {
		earlier, p.text = nil, 0
	}
	if writer.File != nil {
		p.text += len(writer.File.Source.Text)
		for _, reference := range writer.File.Source.References {
			p.text += len(reference.Text)
		}
	}
	found = &pairing{
		fits: sync.OnceValue(func() bool {
			return !slices.ContainsFunc(c.Misfits(writer), func(m contract.Misfit) bool { return m.Certain })
		}),
		plan:    sync.OnceValue(func() *validate.Plan { return validator.Plan(writer, takesIDs(c)) }),
		keyPlan: sync.OnceValue(func() *validate.KeyPlan { return validator.KeyPlan(writer) }),
	}
	next := map[string]*pairing{writer.Fingerprint(): found}
	maps.Copy(next, earlier)
	p.current.Store(&next)
	return found
}
