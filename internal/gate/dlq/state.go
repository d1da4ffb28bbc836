package dlq

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"contractgateway/internal/format/confluent"
	"contractgateway/internal/gate"
)

// StateEvidence is why a topic counts as one of state: one whose latest record
// for a key is that key's value. It is empty for any other topic.
type StateEvidence string

// The kinds of evidence.
const (
	Compacted    StateEvidence = "compacted"
	Tombstones   StateEvidence = "tombstones"
	ChangeEvents StateEvidence = "change_events"
)

// Clause puts the evidence into words.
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

// changeEvent holds the fields that give a change event away.
type changeEvent struct {
	// Debezium writes op, and GoldenGate op_type, beside the row before or after the change.
	Op     json.RawMessage `json:"op"`
	OpType json.RawMessage `json:"op_type"`
	Before json.RawMessage `json:"before"`
	After  json.RawMessage `json:"after"`
	// Debezium's ExtractNewRecordState adds these to the bare row.
	FlatOp      json.RawMessage `json:"__op"`
	FlatDeleted json.RawMessage `json:"__deleted"`
	// Maxwell and Canal write these.
	Database json.RawMessage `json:"database"`
	Table    json.RawMessage `json:"table"`
	Data     json.RawMessage `json:"data"`
}

func (e *changeEvent) recognized() bool {
	return (e.Op != nil || e.OpType != nil) && (e.Before != nil || e.After != nil) ||
		e.FlatOp != nil || e.FlatDeleted != nil || e.Database != nil && e.Table != nil && e.Data != nil
}

// IsChangeEvent recognizes change data capture in JSON, with or without Connect's wrapper, and by Debezium's headers.
func IsChangeEvent(m *gate.Message) bool {
	if slices.ContainsFunc(m.Headers, func(h gate.Header) bool { return strings.HasPrefix(h.Key, "__debezium") || h.Key == "__op" }) {
		return true
	}
	// Most records need not be parsed.
	if !slices.ContainsFunc([]string{`"op`, `"__`, `"table"`}, func(sign string) bool { return bytes.Contains(m.Value, []byte(sign)) }) {
		return false
	}
	var wrapped struct {
		changeEvent
		Payload changeEvent `json:"payload"`
	}
	_ = json.Unmarshal(confluent.Payload(m.Value), &wrapped) // What cannot be read leaves the fields nil.
	return wrapped.recognized() || wrapped.Payload.recognized()
}
