package profile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"contractgateway/internal/format"
	"contractgateway/internal/format/schema"
)

const (
	// MaxWriters limits the writer schemas of one profile. The one that has been idle longest makes room.
	MaxWriters = 16
	// maxSourceBytes is the largest schema, with its references, whose text a profile keeps.
	maxSourceBytes = 1 << 20
)

// Writer is a writer schema with which some of a profile's records were written.
type Writer struct {
	Fingerprint string        `json:"fingerprint"`
	Format      schema.Format `json:"format"`
	// Message is the full name of a Protobuf message.
	Message string `json:"message,omitzero"`
	// Records is exact. First and Last are arrival times, and are zero for records from a file.
	Records int64     `json:"records"`
	First   time.Time `json:"first,omitzero"`
	Last    time.Time `json:"last,omitzero"`
	// Source is nil if the schema is too large to keep. It is shared, and must not be changed.
	Source *schema.Source `json:"source,omitzero"`
}

func newWriter(s *schema.Schema, records int64, at time.Time) Writer {
	w := Writer{Fingerprint: s.Fingerprint(), Format: s.Format, Records: records, First: at, Last: at}
	if s.Format == schema.Protobuf {
		w.Message = s.Root.Name
	}
	if s.File != nil && sourceBytes(&s.File.Source) <= maxSourceBytes {
		w.Source = new(s.File.Source) // A copy does not keep the parsed file in memory.
	}
	return w
}

// sourceBytes returns the size of a schema's text, with its references.
func sourceBytes(source *schema.Source) int {
	size := len(source.Text)
	for _, reference := range source.References {
		size += len(reference.Name) + len(reference.Text)
	}
	return size
}

// Parse parses the writer schema from its source.
func (w Writer) Parse() (*schema.Schema, error) {
	if w.Source == nil {
		return nil, errors.New("its text was too large to keep")
	}
	file, err := format.Parse(*w.Source)
	if err != nil {
		return nil, err
	}
	for left := slices.Clone(file.Schemas); len(left) > 0; left = append(left[1:], left[0].Nested...) {
		if w.Format != schema.Protobuf || left[0].Root.Name == w.Message {
			return left[0], nil
		}
	}
	return nil, fmt.Errorf("it has no message %s", w.Message)
}

// EachWriter calls visit for the writer schemas of p, and for those of each profile inside it.
func (p *Profile) EachWriter(visit func(*Writer)) {
	p.eachPart(func(part *Profile) {
		for i := range part.Writers {
			visit(&part.Writers[i])
		}
	})
}

func (p *Profile) writerIndex(fingerprint string) int {
	return slices.IndexFunc(p.Writers, func(w Writer) bool { return w.Fingerprint == fingerprint })
}

// countWriter adds records to the count of their writer schema, and reports whether the schema is new to p.
func (p *Profile) countWriter(s *schema.Schema, records int64, arrival time.Time) (added bool) {
	at := p.writerIndex(s.Fingerprint())
	if at < 0 {
		p.addWriter(newWriter(s, records, arrival))
	} else {
		p.Writers[at].merge(Writer{Records: records, First: arrival, Last: arrival})
	}
	return at < 0
}

// addWriter keeps p.Writers in the order of their first records.
func (p *Profile) addWriter(w Writer) {
	at := p.writerIndex(w.Fingerprint)
	if at < 0 {
		p.Writers = append(p.Writers, w)
	} else {
		p.Writers[at].merge(w)
	}
	slices.SortStableFunc(p.Writers, func(a, b Writer) int { return a.First.Compare(b.First) })
	if len(p.Writers) > MaxWriters {
		idlest := slices.MinFunc(p.Writers, func(a, b Writer) int { return a.Last.Compare(b.Last) })
		p.Writers = slices.DeleteFunc(p.Writers, func(known Writer) bool { return known.Fingerprint == idlest.Fingerprint })
	}
}

func (w *Writer) merge(other Writer) {
	w.Records += other.Records
	w.Source = cmp.Or(w.Source, other.Source)
	if other.First.Before(w.First) {
		w.First = other.First
	}
	if other.Last.After(w.Last) {
		w.Last = other.Last
	}
}

// render returns a record's canonical JSON in buffer's memory. It is empty, and so unreadable, for a malformed record.
func render(buffer []byte, writer *schema.Schema, payload []byte, framed bool) []byte {
	value, err := format.AppendJSON(buffer[:0], writer, payload, framed)
	if err != nil {
		return buffer[:0]
	}
	return value
}
