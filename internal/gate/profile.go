package gate

import (
	"bytes"
	"encoding/json"

	"contractgateway/contract"
	"contractgateway/internal/format/confluent"
	"contractgateway/internal/health/profile"
)

// profiling holds the state that the gate reuses while it samples records for profiles.
type profiling struct {
	sampler profile.Sampler
	// version caches the last version header that was parsed on a topic without a contract.
	version     contract.Version
	versionName string
}

// beginProfile selects the profile for the headers that resolve has just read. On a topic
// without a contract, the version header still says which draft the record belongs to.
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
	source := profile.Source{Key: key, Unversioned: len(header) == 0 && !g.hadWriter}
	if g.version != nil {
		source.Contract = g.version.Contract
	}
	p.sampler.Begin(g.Profiles, &g.tally.Sample, source, g.now)
}

// profile offers the record that has just been judged to the sampler.
func (g *Gate) profile(rec *Record) {
	sampler, w := &g.profiling.sampler, &g.written
	sampler.Select(g.event.index, rec.Headers)
	switch {
	case rec.Value == nil:
	case g.version != nil && g.version.Contract.Envelope != "":
		g.profileRow(rec)
	case w.pending && !json.Valid(w.payload): // Without its schema, a binary record would be taken for garbage.
	case w.writer != nil && (g.version == nil || w.fault != nil):
		sampler.AddWritten(w.writer, w.payload, w.framed, rec.Timestamp, 0)
	case w.writer != nil:
		sampler.AddWritten(w.writer, w.payload, w.framed, rec.Timestamp, g.result.Shape())
	case w.framed && w.fault == nil && (g.version == nil || w.pending):
		sampler.Add(w.payload, rec.Timestamp, 0)
	case g.version == nil || w.fault != nil:
		sampler.Add(confluent.Payload(rec.Value), rec.Timestamp, 0)
	case w.framed:
		sampler.Add(w.payload, rec.Timestamp, g.result.Shape())
	case g.version.Contract.Format == contract.FormatOpaque:
		sampler.Count()
	default:
		sampler.Add(confluent.Payload(rec.Value), rec.Timestamp, g.result.Shape())
	}
}

// profileRow offers the row in a record's envelope. A delete has none, so it counts only as an arrival.
func (g *Gate) profileRow(rec *Record) {
	sampler, w, r := &g.profiling.sampler, &g.written, &g.result
	switch {
	case w.pending:
	case w.fault != nil, r.Row() == nil && len(r.Violations) > 0 && r.Violations[0].Field == "":
		sampler.AddRow(nil, nil, false, rec.Timestamp, 0) // It has no envelope, so it counts as unreadable.
	case r.Row() != nil:
		// Only the schema in Connect's wrapper belongs to no file.
		wrapped := g.version.Contract.Envelope == contract.EnvelopeConnect || r.RowSchema() != nil && r.RowSchema().File == nil
		sampler.AddRow(w.writer, r.Row(), wrapped, rec.Timestamp, r.Shape())
	}
}
