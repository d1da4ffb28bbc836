// Package contract models a data contract: what one version of one topic promises about types, nulls, freshness and
// ownership. If a contract loads without error, all of it can be enforced.
//
// [Load], [LoadAll] and [Parse] read contracts, [Print] writes a contract, and [Compare] says who an edit breaks.
// Package validate checks records against a contract.
//
// A path identifies a value in a record: customer.id, items[].sku for an array's elements, labels{} for a map's values,
// and ["a.b"] for a key with punctuation. The record itself has the empty path.
package contract

import (
	"encoding/json"
	"time"

	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/format/schema"
)

// Contract is one version of one topic's promises.
type Contract struct {
	// Topic is a topic's name, or a glob for a family of topics.
	Topic   string
	Version Version
	// Owner is the team that gets the topic's dead letters and pages.
	Owner       string
	Description string
	// Format is FormatJSON if it is empty.
	Format Format
	// Framing is empty only for a JSON or opaque contract. JSON records may then come with or without a schema id.
	Framing Framing
	// Root describes the whole record. It is nil under FormatOpaque. For a `schema:` contract, it holds as much of the
	// schema as fields can express.
	Root *Field
	// Schema is nil unless the contract was written with `schema:`.
	Schema *Schema
	// Envelope is the wrapper around the record that Root describes, or empty if there is none.
	Envelope Envelope
	// Key is the rule for the record's key, and Headers has the rule for each declared header. Nil allows anything.
	Key     *Field
	Headers []*Field
	// Events lists the topic's event types, and EventType says what tells them apart. Both are empty for a topic
	// with one type. Otherwise Root holds what is common to all events.
	EventType EventType
	Events    []*Event
	// EventsFromSchema says that the events are the branches of a oneOf or anyOf in Schema. A record without
	// a discriminator is then checked against the whole schema, which may allow it.
	EventsFromSchema bool
	// Rules apply to the records of every event type.
	Rules []Rule
	// Sunset is when the version is retired. It is zero if no date is set.
	Sunset time.Time
	// Freshness is nil when the contract promises no cadence or age.
	Freshness *Freshness
	// Producers names the producers whose cadence is tracked separately, as well as the topic's.
	Producers []string
	// Consumers lists the declared consumers, so that a Change can name the consumers that it breaks.
	Consumers []Consumer
	// Policy takes precedence over the settings for the topic in gateway.yaml.
	Policy Policy
	// File is the path or name under which the contract was read.
	File string

	// union describes the oneOf or anyOf behind EventsFromSchema.
	union schemaUnion
	// source is the text that the contract was read from, as UTF-8. The method YAML returns it when it can.
	source string
}

// IsFamily reports whether Topic is a glob, so that the contract covers each matching topic that has no contract of its own.
func (c *Contract) IsFamily() bool { return policyfile.IsGlob(c.Topic) }

// Envelope is a wrapper that a change-capture tool puts around each row.
type Envelope string

const (
	// EnvelopeDebezium is a Debezium change event, with or without Kafka Connect's wrapper.
	EnvelopeDebezium Envelope = "debezium"
	// EnvelopeConnect is the wrapper {"schema": …, "payload": …} of Kafka Connect's JsonConverter.
	EnvelopeConnect Envelope = "connect"
)

// MaxNullSLAs is the largest number of null SLAs (`max_null`) that the gateway monitors on one topic.
const MaxNullSLAs = 5000

// Format says whether the gateway can read a topic's payloads.
type Format string

// The payload formats.
const (
	FormatJSON     Format = "json"
	FormatAvro     Format = "avro"
	FormatProtobuf Format = "protobuf"
	FormatOpaque   Format = "opaque"
)

// Framing says how a record names the schema that wrote it.
type Framing string

const (
	// FramingConfluent is a schema id, before the payload or in a header, as Confluent's serializers write it.
	FramingConfluent Framing = "confluent"
	// FramingNone is a bare payload. In Avro and Protobuf, the contract's own schema wrote it.
	FramingNone Framing = "none"
)

// Schema is the schema of a `schema:` contract.
type Schema struct {
	// Document is the schema, bundled so that it refers to nothing outside itself. For Avro it is the schema
	// without its imports, and for Protobuf it is the text of the .proto file as a JSON string.
	Document json.RawMessage
	// Lowered reports whether the contract's Root expresses all of Document. If not, a record must pass both.
	Lowered bool
	// Writer is the schema in the form that records are read with, or nil if the Schema was not loaded from a file
	// or text. A JSON Schema's Writer has the whole schema as its Document, and its File has no text.
	// It is for the gateway's own packages, and is not part of the stable API.
	Writer *schema.Schema
	// RelaxedFormats and IgnoredFormats are the sorted lists `relax` and `ignore` of `schema_formats`. They name the
	// string formats of Document that are checked less strictly, and those that are not checked.
	RelaxedFormats, IgnoredFormats []string
}

// Freshness is how often records arrive, and how old they may be.
type Freshness struct {
	// Every is the promised cadence: the longest expected time between records. Zero means no promise.
	Every time.Duration
	// Grace is the extra silence that is tolerated beyond Every. If a file leaves `grace` out, it is half of Every.
	Grace time.Duration
	// MaxAge is the greatest age that a record may have on arrival. Zero means no limit.
	MaxAge time.Duration
	// TimeField is the path of the timestamp that gives a record's age. If it is empty, the record's Kafka timestamp is
	// used.
	TimeField string
	// Active limits when the cadence applies. Nil means always.
	Active *Calendar
}

// Calendar is the weekly hours during which a cadence applies.
type Calendar struct {
	// Days is empty when every day is active.
	Days []time.Weekday
	// From and To are local times of day. Both are zero when the whole day is active. If To is before From, the period
	// ends on the next day.
	From, To time.Duration
	// Location is the time zone of Days, From and To. Nil means UTC.
	Location *time.Location
}

// Consumer is a declared reader of the topic.
type Consumer struct {
	Name  string
	Owner string
	// Fields holds the paths that the consumer reads. Empty means all.
	Fields []string
}
