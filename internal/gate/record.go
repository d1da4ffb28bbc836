package gate

import (
	"bytes"

	"contractgateway/internal/format/confluent"
	"contractgateway/validate"
)

// These are the record headers that producers set. Their names are case-insensitive.
const (
	VersionHeader  = "contract-version"
	ProducerHeader = "contract-producer"
)

// maxName is the most bytes that the gate reads of a producer's name or a version header.
const maxName = 128

// Record holds the parts of a record that the gate reads.
type Record struct {
	// Key is nil if the record has none, and Value is nil for a tombstone.
	Key, Value []byte
	// Headers holds all the record's headers. Set it with SetHeaders.
	Headers []validate.Header
	// Version and Producer are the values of the contract-version and contract-producer headers, or empty.
	Version, Producer []byte
	// Timestamp is the Kafka timestamp in Unix milliseconds. It is negative if the record has none.
	Timestamp int64
	// SchemaHeader says that a header names the value's schema in a schema registry.
	SchemaHeader bool
	// SchemaID is the value of Confluent's header for that, or nil.
	SchemaID []byte
}

// SetHeaders keeps the headers without copying them, and notes those that are addressed to the gateway.
// If a name is repeated, the last value wins, as it does in Kafka's own clients.
func (r *Record) SetHeaders(headers []validate.Header) {
	r.Headers = headers
	for _, h := range headers {
		switch {
		case isHeader(h.Key, VersionHeader):
			r.Version = h.Value
		case isHeader(h.Key, ProducerHeader):
			r.Producer = h.Value
		case confluent.IsSchemaHeader(h.Key):
			r.SchemaHeader = true
			if string(h.Key) == confluent.SchemaHeader {
				r.SchemaID = h.Value
			}
		}
	}
}

// Header returns the value of the last header with exactly this name. It is nil if there is none, or if that one is null.
func (r *Record) Header(name string) []byte {
	value, _ := validate.LastHeader(r.Headers, name)
	return value
}

func isHeader(name []byte, want string) bool {
	return len(name) == len(want) && (string(name) == want || bytes.EqualFold(name, []byte(want)))
}
