package replay

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// At most this much of a topic's newest records is searched for signs of state.
const (
	sampleOffsets = 100_000
	sampleBytes   = 256 << 20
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

// findState looks for evidence, unless some has been found.
func (r *run) findState(ctx context.Context, w *window) (err error) {
	switch evidence := &r.report.TopicOfState; {
	case *evidence != "":
	case r.target.Compacted:
		*evidence = Compacted
	case w.changeEvents:
		*evidence = ChangeEvents
	case r.CarriedTombstones:
		*evidence = Tombstones
	case !r.sampled:
		r.sampled = true
		*evidence, err = r.office.sampleState(ctx, r.Topic)
	}
	return err
}

// sampleState covers the records that the gateway has not counted. Without the
// right to read the topic it finds nothing, and the counts must do.
func (o Office) sampleState(ctx context.Context, name string) (evidence StateEvidence, _ error) {
	topic, err := o.Reader.Open(ctx, name, time.Time{})
	if err != nil {
		return "", err
	}
	size := 0
	err = topic.Newest(sampleOffsets).Read(ctx, func(r *kgo.Record) error {
		switch {
		case r.Key == nil:
		case r.Value == nil:
			evidence = Tombstones
		case isChangeEvent(r):
			evidence = ChangeEvents
		}
		size += len(r.Value)
		if evidence != "" || size > sampleBytes {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) || errors.Is(err, kerr.TopicAuthorizationFailed) {
		return evidence, nil
	}
	return evidence, err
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

// isChangeEvent recognizes change data capture in JSON, with or without Connect's wrapper, and by Debezium's headers.
func isChangeEvent(r *kgo.Record) bool {
	if slices.ContainsFunc(r.Headers, func(h kgo.RecordHeader) bool { return strings.HasPrefix(h.Key, "__debezium") || h.Key == "__op" }) {
		return true
	}
	// Most records need not be parsed.
	if !slices.ContainsFunc([]string{`"op`, `"__`, `"table"`}, func(sign string) bool { return bytes.Contains(r.Value, []byte(sign)) }) {
		return false
	}
	var wrapped struct {
		changeEvent
		Payload changeEvent `json:"payload"`
	}
	// JSON Schema serializers put a zero byte and a schema id first.
	const framing = 5
	value := r.Value
	if len(value) > framing && value[0] == 0 {
		value = value[framing:]
	}
	_ = json.Unmarshal(value, &wrapped) // What cannot be read leaves the fields nil.
	return wrapped.recognized() || wrapped.Payload.recognized()
}
