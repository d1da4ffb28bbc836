// Package draft writes a first contract for a topic from the profiles of its records.
package draft

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/base/text"
	"contractgateway/internal/health/profile"
)

// Draft is a contract that was generated from a topic's records.
type Draft struct {
	Topic   string `json:"topic"`
	Version string `json:"version"`
	// Records is the number of records that the draft is based on.
	Records int64 `json:"records"`
	// Rejected is the number of those records that the draft would not accept, because they are not well-formed or
	// their contract-version header is invalid. It is an estimate if the records were sampled.
	Rejected    int64  `json:"rejected"`
	Fingerprint string `json:"fingerprint"`
	// YAML is the text of the contract. Apart from the names of event types, it contains values from records
	// only if Options.WithValues is set.
	YAML string `json:"yaml"`
}

// Options controls how drafts are written.
type Options struct {
	Owner string
	// WithValues quotes enum values and ranges in comments, and declares the keys that might be data as fields.
	WithValues bool
	// EventType names the discriminator, as a field's path, header:NAME or schema_name, or is NoEvents. If it is empty,
	// the draft has the event types that the profiles show.
	EventType string
}

// ErrNoRecords means that there were no records to draft from, or only tombstones.
var ErrNoRecords = errors.New("there are no records to draft from")

// FromWindows writes a contract for each version in one topic's windows, lowest first.
// Records without a version count towards the topic's default version, or else version 1.
func FromWindows(windows []profile.Window, options Options) ([]Draft, error) {
	named, err := ParseEventType(options.EventType)
	if err != nil {
		return nil, err
	}
	t := traffic{options: options, named: named}
	byVersion := t.groupByVersion(windows)
	if len(byVersion) == 0 {
		return nil, ErrNoRecords
	}
	var drafts []Draft
	for _, version := range slices.SortedFunc(maps.Keys(byVersion), contract.Version.Compare) {
		draft, err := t.draft(contract.Contract{Topic: windows[0].Topic, Version: version, Owner: options.Owner}, byVersion[version])
		if err != nil {
			return nil, err
		}
		drafts = append(drafts, draft)
	}
	return drafts, nil
}

// traffic holds the facts about a whole topic, which go into the draft of every version.
type traffic struct {
	options Options
	// named is the discriminator in options, if they name one.
	named    contract.EventType
	arrivals profile.Spans
	// fallback is the version assumed for records without a contract-version header. unversioned counts them.
	fallback    contract.Version
	unversioned int64
}

type versionTraffic struct {
	profile.Profile
	producers []string
	// mislabelled counts the records whose contract-version header was not a valid version.
	mislabelled int64
}

func (t *traffic) groupByVersion(windows []profile.Window) map[contract.Version]*versionTraffic {
	t.fallback = contract.Version{Major: 1}
	for _, w := range windows {
		t.arrivals.Merge(&w.Profile.Arrivals)
		t.unversioned += w.Profile.Unversioned
		if version, err := contract.ParseVersion(w.Version); err == nil && w.Profile.Unversioned > 0 {
			t.fallback = version
		}
	}
	byVersion := map[contract.Version]*versionTraffic{}
	for _, w := range windows {
		if w.Profile.Records == w.Profile.Skipped {
			continue
		}
		version, err := contract.ParseVersion(w.Version)
		if err != nil {
			version = t.fallback
		}
		v := cmp.Or(byVersion[version], &versionTraffic{})
		byVersion[version] = v
		v.Merge(w.Profile)
		if err != nil && len(w.Profile.Arrivals.Times) > 0 {
			v.mislabelled += max(0, w.Profile.Records-w.Profile.Unversioned-withWriter(w.Profile))
		}
		if w.Producer != "" && !slices.Contains(v.producers, w.Producer) {
			v.producers = append(v.producers, w.Producer)
		}
	}
	return byVersion
}

// withWriter counts the records that name their schema. They need no version header, so they never count as unversioned.
func withWriter(p *profile.Profile) (records int64) {
	if len(p.Writers) == profile.MaxWriters {
		return p.Records // The profile has forgotten the schemas of the rest.
	}
	for _, w := range p.Writers {
		records += w.Records
	}
	return records
}

// draft writes one version's contract, of which c holds the topic, the version and the owner. It has event types if
// they can describe the records.
func (t *traffic) draft(c contract.Contract, v *versionTraffic) (Draft, error) {
	by, isNamed := cmp.Or(t.named, v.EventType), t.named != contract.EventType{}
	var notes []string
	if by != (contract.EventType{}) && t.options.EventType != NoEvents && (isNamed || !isOpaque(&v.Profile)) {
		draft, err := t.draftEvents(c, v, by, isNamed)
		if err == nil {
			return draft, nil
		}
		if isNamed {
			return Draft{}, fmt.Errorf("%s cannot tell the event types apart: %w", by, err)
		}
		cause, _, _ := strings.Cut(err.Error(), "\n")
		notes = []string{fmt.Sprintf("The records seem to have event types, told apart by %s, but %s.", by, cause),
			"So they are drafted as one type. To draft each type anyway, name the discriminator with --event-type."}
	}
	d := newDrafter(&v.Profile, t.options.WithValues)
	described, rejected := d.describeOneType(&c, &v.Profile)
	return t.finish(&c, v, d.comments, append(notes, described...), rejected)
}

func (t *traffic) draftEvents(c contract.Contract, v *versionTraffic, by contract.EventType, isNamed bool) (Draft, error) {
	d := newDrafter(&v.Profile, t.options.WithValues)
	notes, rejected, err := d.describeEvents(&c, &v.Profile, by, isNamed)
	if err != nil {
		return Draft{}, err
	}
	return t.finish(&c, v, d.comments, notes, rejected)
}

// isOpaque reports whether at least half of the records could not be read.
func isOpaque(p *profile.Profile) bool { return p.Root.Counts.Written() <= p.Unreadable }

// describeOneType sets the format and the fields of c. It returns the notes for the top of the draft, and the number of
// records that the draft would reject.
func (d *drafter) describeOneType(c *contract.Contract, p *profile.Profile) (notes []string, rejected int64) {
	d.hideAmbiguousKeys(&p.Root)
	schemas, isRegistered := registeredOf(p)
	switch {
	case isRegistered && p.Envelope == "":
		return d.describeRegistered(c, schemas, p)
	case isOpaque(p):
		c.Format = contract.FormatOpaque
		return []string{"The records are not JSON, so only their owner and cadence are promised."}, 0
	}
	c.Format = schemas.formatIf(isRegistered)
	notes = append(d.describe(c, p), d.warnings(c, p)...)
	if p.Examined < fewRecords {
		notes = append(notes, "A field that was never null is required. With so few records, check that it should be.")
	}
	foreign, others := otherFormats(c.Format, p)
	return append(notes, foreign...), p.Unreadable + others
}

// otherFormats counts and describes the records whose writer schemas are not in the draft's format.
func otherFormats(format contract.Format, p *profile.Profile) (notes []string, records int64) {
	for _, w := range p.Writers {
		if contract.Format(w.Format) != format {
			records += w.Records
			notes = append(notes, fmt.Sprintf("It would reject %s in %s.", text.Count(w.Records, "record"), w.Format))
		}
	}
	return notes, records
}

// finish adds to c what does not depend on its fields, and prints it.
func (t *traffic) finish(c *contract.Contract, v *versionTraffic, comments map[string]string, notes []string, rejected int64) (Draft, error) {
	draft := Draft{Topic: c.Topic, Version: c.Version.String(), Records: v.Records, Rejected: rejected, Fingerprint: v.Fingerprint()}
	var enveloped []string
	if c.Format != contract.FormatOpaque {
		var strays int64
		enveloped, strays = envelopeNotes(&v.Profile)
		c.Envelope, draft.Records, draft.Rejected = v.Envelope, draft.Records+strays, draft.Rejected+strays
	}
	heading := slices.Concat([]string{v.source()}, enveloped, notes)
	if t.unversioned > 0 && c.Format != contract.FormatOpaque {
		c.Policy.DefaultVersion = &t.fallback
		heading = append(heading, fmt.Sprintf("%s had no contract-version header, hence default_version.", text.Count(t.unversioned, "record")))
	}
	draft.Rejected = min(draft.Rejected+v.mislabelled, draft.Records)
	if v.mislabelled > 0 {
		heading = append(heading, fmt.Sprintf("It would reject %s whose contract-version header is no version.", text.Count(v.mislabelled, "record")))
	}
	if v.Skipped > 0 {
		heading = append(heading, fmt.Sprintf("%s came while the gateway had no room to profile them.", text.Count(v.Skipped, "record")))
	}
	var evidence string
	c.Freshness, evidence = cadence(&t.arrivals, &v.Profile)
	comments[""] = strings.Join(append(heading, evidence), "\n")
	draft.YAML = contract.Print(c, comments)
	_, _, err := contract.Parse("the draft", []byte(draft.YAML))
	return draft, err
}

// source returns the draft's opening comment, which says what records the draft is based on.
func (v *versionTraffic) source() string {
	const named = 5
	written := "Drafted from " + text.Count(v.Records, "record")
	if v.Examined > 0 && v.Examined < v.Records {
		written += " (rates from a sample of " + text.Number(v.Examined) + ")"
	}
	if first := v.Arrivals.First(); !first.IsZero() {
		const layout = "2006-01-02 15:04"
		written += ", " + first.Format(layout) + " to " + v.Arrivals.Last().Format(layout) + " UTC"
	}
	slices.Sort(v.producers)
	if len(v.producers) > 0 {
		written += ".\nProducers: " + text.Some(v.producers, named)
	}
	return written + "."
}

// describe sets the fields of c from the profile, and returns the notes for the top of the draft.
func (d *drafter) describe(c *contract.Contract, p *profile.Profile) (notes []string) {
	c.Root = d.rule("", &p.Root, nil)
	if p.Root.Counts.Object == p.Root.Counts.Written() && !p.Root.IsMap() {
		return nil
	}
	// A contract's `fields` can describe only objects with named keys.
	document, _ := json.Marshal(newSchema(c.Root)) // Strings, slices and maps always encode.
	c.Schema, c.Root, d.open = &contract.Schema{Document: document}, &contract.Field{}, false
	return []string{"Not every record is an object with named keys, hence a schema in place of fields."}
}

// warnings says what the fields of c leave out, and lets c allow the keys that it does not declare.
func (d *drafter) warnings(c *contract.Contract, p *profile.Profile) (warnings []string) {
	if d.open {
		c.Policy.UnknownFields = contract.UnknownAllow
		warnings = append(warnings, "Some keys are data, not names, and are left undeclared.")
	}
	if d.hidKeys {
		warnings = append(warnings, "Rare keys that do not look like fields' names count as data; --with-values declares them.")
	}
	if p.Unreadable > 0 {
		warnings = append(warnings, fmt.Sprintf("It would reject %s: not JSON, nested too deeply or with a repeated key.", text.Count(p.Unreadable, "record")))
	}
	return warnings
}
