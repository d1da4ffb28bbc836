package gate

import (
	"context"
	"slices"
	"strings"
	"time"

	"contractgateway/internal/health/tally"
	"contractgateway/validate"
)

// Header is a record's header. Its Value may be nil.
type Header struct {
	Key   string
	Value []byte
}

// Message is a whole record, in a form that does not depend on its transport.
type Message struct {
	Topic     string
	Partition int32
	Offset    int64
	// Key is nil if the record has none, and Value is nil for a tombstone.
	Key, Value []byte
	Headers    []Header
	Timestamp  time.Time
	// Arrived is when the record reached the gateway or its broker. It is zero if that is not known.
	Arrived time.Time
}

// Record returns the parts of the message that the gate reads.
func (m *Message) Record() Record {
	headers := make([]validate.Header, len(m.Headers))
	for i, h := range m.Headers {
		headers[i] = validate.Header{Key: []byte(h.Key), Value: h.Value}
	}
	record := Record{Key: m.Key, Value: m.Value, Timestamp: m.Timestamp.UnixMilli()}
	record.SetHeaders(headers)
	return record
}

// WithVersion returns a copy of the message whose version header names version.
func (m Message) WithVersion(version string) *Message {
	m.Headers = slices.DeleteFunc(slices.Clone(m.Headers), func(h Header) bool { return strings.EqualFold(h.Key, VersionHeader) })
	m.Headers = append(m.Headers, Header{VersionHeader, []byte(version)})
	return &m
}

// Checker judges stored messages, such as a topic's recent records or its dead letters. It
// does not add them to any topic's statistics.
type Checker struct {
	rules   *Rules
	gate    Gate
	counts  tally.Batch
	lookups Lookups
}

// NewChecker returns a Checker for one goroutine.
func NewChecker(rules *Rules) *Checker { return &Checker{rules: rules} }

// Resolve waits for the writer schemas that the next Check of the message needs, in any mode. After an error, which
// wraps ErrLookup, that Check would return Retry or an Unchecked verdict.
func (c *Checker) Resolve(ctx context.Context, m *Message) error {
	c.lookups.Reset()
	c.gate.Lookups = &c.lookups
	if len(c.rules.Versions) == 0 {
		return nil
	}
	err := c.lookups.Note(c.rules, new(m.Record()))
	if err != nil {
		return err
	}
	return c.lookups.Wait(ctx, c.rules)
}

// Check returns the verdict that a message would have had on arrival. It skips max_age if the time of
// arrival is not known. sender names the producer if no header does. The next call overwrites the verdict.
func (c *Checker) Check(sender string, m *Message) *Verdict {
	c.gate.ignoresAge = m.Arrived.IsZero()
	c.counts.Reset()
	c.gate.Begin(c.rules, sender, m.Arrived, &c.counts)
	record := m.Record()
	return c.gate.Judge(&record)
}

// Counted returns the counts that the last checked message would have added to its topic's statistics. Do not call it after Retry.
func (c *Checker) Counted() *tally.KeyCounts { return &c.counts.PerKey[0] }
