package gate

import (
	"bytes"

	"contractgateway/contract"
	"contractgateway/internal/health/profile"
)

// profiling is the gate's memory for profiles.
type profiling struct {
	sampler profile.Sampler
	// version is the last one that a header named on a topic without a contract.
	version     contract.Version
	versionName string
}

// beginProfile follows resolve. Without a contract, the header still says which draft a record is for.
func (g *Gate) beginProfile(header []byte) {
	p := &g.profiling
	key := profile.Key{Topic: g.rules.Topic, Version: g.verdict.Version, Producer: g.verdict.Producer}
	header = bytes.TrimSpace(header)
	if key.Version == "" && len(header) > 0 && len(header) <= maxName {
		if version, err := contract.ParseVersion(string(header)); err == nil {
			if version != p.version || p.versionName == "" {
				p.version, p.versionName = version, version.String()
			}
			key.Version = p.versionName
		}
	}
	p.sampler.Begin(g.Profiles, &g.tally.Sample, key, len(header) == 0, g.now)
}

// profile notes the record that has just been judged.
func (g *Gate) profile(rec *Record) {
	switch sampler := &g.profiling.sampler; {
	case rec.Value == nil:
	case g.version == nil:
		sampler.See(g.version.json(rec.Value), rec.Timestamp, 0)
	case g.version.Contract.Format == contract.FormatOpaque:
		sampler.Count()
	default:
		sampler.See(g.version.json(rec.Value), rec.Timestamp, g.result.Shape())
	}
}
