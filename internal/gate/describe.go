package gate

// A batch that a producer retries through another replica must get the same verdicts as on its first attempt.
// So the ledger stores a description of the rules, from which any replica can compile equivalent rules.

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/validate"
)

// LogsEveryBatch reports whether even a batch without bad records must be recorded in the ledger. That is so if the
// policy requires it, or if max_age is enforced, because a good record may be too old by the time it is retried.
func (r *Rules) LogsEveryBatch() bool {
	return r.Enforced() && (r.Policy.LogEveryBatch != nil && *r.Policy.LogEveryBatch || r.EnforcesMaxAge())
}

// description is everything that decides whether a record of an enforced topic
// passes, is diverted or is rejected. The ledger stores it.
type description struct {
	OnViolation    contract.OnViolation `json:"on_violation"`
	Tombstones     contract.Tombstones  `json:"tombstones"`
	OnStale        contract.Reaction    `json:"on_stale"`
	DefaultVersion string               `json:"default_version,omitempty"`
	Paused         []string             `json:"paused,omitempty"`
	Versions       []describedVersion   `json:"versions,omitempty"`
	// SchemaRegistry says that schema ids are looked up. A topic's stored choices take at most about 50 KB.
	SchemaRegistry bool              `json:"schema_registry,omitempty"`
	SchemaVersions map[string]string `json:"schema_versions,omitempty"`
}

type describedVersion struct {
	Contract       string                 `json:"contract"`
	OnViolation    contract.OnViolation   `json:"on_violation"`
	UnknownFields  contract.UnknownFields `json:"unknown_fields"`
	NullsForbidden []string               `json:"nulls_forbidden,omitempty"`
	// EventNullsForbidden is NullsForbidden for each event type.
	EventNullsForbidden map[string][]string `json:"event_nulls_forbidden,omitempty"`
}

// Describe encodes the rules as JSON for FromDescription. It returns nil if the topic is not enforced.
func (r *Rules) Describe() []byte {
	if !r.Enforced() {
		return nil
	}
	return r.describe(func(v *Version) string {
		// The description holds the effective policy separately, so leave out the contract's own policy keys.
		// A sunset changes which versions are live, and not what a live version does.
		bare := *v.Contract
		bare.Policy, bare.Sunset = contract.Policy{}, time.Time{}
		return contract.Print(&bare, nil)
	})
}

// describe encodes a description of the rules. contractText supplies the text for each version's contract.
func (r *Rules) describe(contractText func(*Version) string) []byte {
	p := r.Policy
	d := description{OnViolation: p.OnViolation, Tombstones: p.Tombstones, OnStale: p.OnStale, Paused: slices.Sorted(maps.Keys(r.Pauses))}
	if r.Schemas != nil && r.ReadsIDs() {
		d.SchemaRegistry, d.SchemaVersions = true, r.liveChoices()
	}
	if p.DefaultVersion != nil {
		d.DefaultVersion = p.DefaultVersion.String()
	}
	for _, v := range r.Versions {
		policy := r.PolicyOf(&v)
		described := describedVersion{Contract: contractText(&v), OnViolation: policy.OnViolation, UnknownFields: policy.UnknownFields}
		described.NullsForbidden, described.EventNullsForbidden = v.events[0].forbiddenPaths(), map[string][]string{}
		for _, e := range v.events[1:] {
			if e.forbiddenNulls != nil {
				described.EventNullsForbidden[e.name] = e.forbiddenPaths()
			}
		}
		d.Versions = append(d.Versions, described)
	}
	text, _ := json.Marshal(d) // Strings always encode.
	return text
}

// FromDescription compiles the JSON that Describe returned. The resulting rules take the same action on
// every record as the original rules, but they leave out every other setting, such as the dead-letter topic.
// schemas is this replica's cache, or nil if it has no Schema Registry.
func FromDescription(topic string, text []byte, schemas Schemas) (*Rules, error) {
	var d description
	if err := json.Unmarshal(text, &d); err != nil {
		return nil, err
	}
	r := &Rules{Topic: topic, Pauses: map[string]validate.Violation{}, Policy: config.Effective{Policy: contract.Policy{
		Mode: contract.ModeEnforce, OnViolation: d.OnViolation, Tombstones: d.Tombstones, OnStale: d.OnStale,
	}}}
	if d.SchemaRegistry && schemas == nil {
		return nil, errNoRegistry
	}
	if d.SchemaRegistry {
		r.Schemas, r.SchemaVersions = schemas, d.SchemaVersions
	}
	if d.DefaultVersion != "" {
		version, err := contract.ParseVersion(d.DefaultVersion)
		if err != nil {
			return nil, err
		}
		r.Policy.DefaultVersion = &version
	}
	for _, producer := range d.Paused {
		r.Pauses[producer] = Paused(producer, "by a drift rule")
	}
	for _, described := range d.Versions {
		c, _, err := contract.Parse("the contract of topic "+topic, []byte(described.Contract))
		if err != nil {
			return nil, err
		}
		policy := r.Policy
		policy.OnViolation, policy.UnknownFields = described.OnViolation, described.UnknownFields
		version, err := Compile(c, &policy)
		if err != nil {
			return nil, err
		}
		version = version.ForbidNullsIn("", described.NullsForbidden)
		for event, paths := range described.EventNullsForbidden {
			version = version.ForbidNullsIn(event, paths)
		}
		version.Policy = &policy
		r.Versions = append(r.Versions, version)
	}
	return r, nil
}
