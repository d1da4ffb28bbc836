package dlq

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"contractgateway/internal/format/confluent"
	"contractgateway/internal/gate"
)

// StateEvidence is the reason to treat a topic as a topic of state, in which the latest
// record for a key is that key's current value. It is empty for any other topic.
type StateEvidence string

// A topic of state is compacted, has carried tombstones, or holds change data capture events.
const (
	Compacted    StateEvidence = "compacted"
	Tombstones   StateEvidence = "tombstones"
	ChangeEvents StateEvidence = "change_events"
)

// Clause returns the evidence as part of a sentence about the topic, such as "it is compacted".
func (e StateEvidence) Clause() string {
	switch e {
	case Compacted:
		return "it is compacted"
	case Tombstones:
		return "it has carried tombstones"
	case ChangeEvents:
		return "it holds change events"
	}
	return ""
}

// changeEvent holds the fields by which change data capture (CDC) events are recognized.
type changeEvent struct {
	// Debezium writes op, and GoldenGate op_type, beside the row before or after the change.
	Op     json.RawMessage `json:"op"`
	OpType json.RawMessage `json:"op_type"`
	Before json.RawMessage `json:"before"`
	After  json.RawMessage `json:"after"`
	// Debezium's ExtractNewRecordState transformation adds these fields to the flattened row.
	FlatOp      json.RawMessage `json:"__op"`
	FlatDeleted json.RawMessage `json:"__deleted"`
	// Maxwell and Canal write these fields.
	Database json.RawMessage `json:"database"`
	Table    json.RawMessage `json:"table"`
	Data     json.RawMessage `json:"data"`
}

func (e *changeEvent) recognized() bool {
	return (e.Op != nil || e.OpType != nil) && (e.Before != nil || e.After != nil) ||
		e.FlatOp != nil || e.FlatDeleted != nil || e.Database != nil && e.Table != nil && e.Data != nil
}

// IsChangeEvent reports whether a message is a change data capture event. It checks for
// Debezium's headers, and for known JSON fields with or without Kafka Connect's payload wrapper.
func IsChangeEvent(m *gate.Message) bool {
	if slices.ContainsFunc(m.Headers, func(h gate.Header) bool { return strings.HasPrefix(h.Key, "__debezium") || h.Key == "__op" }) {
		return true
	}
	// Parse the value only if it contains the start of one of the known field names.
	if !slices.ContainsFunc([]string{`"op`, `"__`, `"table"`}, func(sign string) bool { return bytes.Contains(m.Value, []byte(sign)) }) {
		return false
	}
	var wrapped struct {
		changeEvent
		Payload changeEvent `json:"payload"`
	}
	_ = json.Unmarshal(confluent.Payload(m.Value), &wrapped) // Invalid JSON leaves the fields nil.
	return wrapped.recognized() || wrapped.Payload.recognized()
}
