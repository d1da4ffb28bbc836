package ops

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"contractgateway/contract"
	"contractgateway/internal/base/quota"
	"contractgateway/internal/base/text"
	"contractgateway/internal/format/jsonl"
	"contractgateway/internal/gate"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport"
	"contractgateway/validate"
)

// PublishService publishes the records that come over HTTP.
type PublishService struct {
	Catalog   *catalog.Catalog
	Transport transport.Transport
	Memory    *quota.Quota
	Actor     string
}

// Publishing returns the PublishService.
func (o *Ops) Publishing() PublishService {
	return PublishService{o.Catalog, o.Transport, o.PublishMemory, o.Actor}
}

const (
	maxPublished = 10_000
	// maxExplained bounds the records of an answer that list more than their first violation.
	maxExplained = 100
	// recordOverhead is about what a record and its result take besides its bytes.
	recordOverhead = 1 << 10
	// publishMemory bounds the records in flight, of which one topic may take half.
	publishMemory = 64 << 20
	noneHint      = "; nothing was published"
)

// NewPublishMemory returns the quota, by topic, that all of a replica's requests to publish share.
func NewPublishMemory() *quota.Quota { return quota.New(publishMemory, publishMemory/2) }

// Publication is records to publish, as text.
type Publication struct {
	Topic, Version, Producer string
	// Key is every record's, and KeyField names the top-level field that holds each one's.
	Key, KeyField string
	Body          []byte
}

// Receipt says what became of each record of a Publication.
type Receipt struct {
	Topic     string         `json:"topic"`
	Published int            `json:"published" doc:"How many of the records Kafka has acknowledged"`
	Records   []RecordResult `json:"records" doc:"One for each record, in their order"`
}

// RecordState is what became of a record.
type RecordState string

// The states.
const (
	RecordPublished RecordState = "published"
	RecordRejected  RecordState = "rejected"
	// RecordWithheld is a good record beside a bad one, under `on_violation: reject`.
	RecordWithheld RecordState = "withheld"
	// RecordFailed is one that Kafka did not acknowledge. It may have landed.
	RecordFailed RecordState = "failed"
)

// RecordResult is one record's part of a Receipt.
type RecordResult struct {
	Line       int                  `json:"line" doc:"Where it starts in the body"`
	State      RecordState          `json:"state" enum:"published,rejected,withheld,failed"`
	Partition  *int32               `json:"partition,omitempty"`
	Offset     *int64               `json:"offset,omitempty"`
	Owner      string               `json:"owner,omitempty" doc:"Of the contract that it breaks"`
	Violations []validate.Violation `json:"violations,omitempty" doc:"Under observe, a published record may have some. After 100 such records, only each one's first"`
	Cause      string               `json:"cause,omitempty" doc:"Why it failed"`
}

// Publish returns once Kafka has answered. An error means that nothing was published.
func (o PublishService) Publish(ctx context.Context, p Publication) (Receipt, error) {
	snapshot := o.Catalog.Snapshot()
	reserved, err := o.Transport.Reserves(ctx, snapshot, p.Topic)
	if err != nil {
		return Receipt{}, kafkaRefusal(p.Topic, err)
	}
	if reserved {
		return Receipt{}, Refuse(Invalid, fmt.Errorf("only the gateway may write to topic %s", text.Quote(p.Topic)), "")
	}
	rules := snapshot.Topic(p.Topic)
	// How many records the body has is known only once they are in memory.
	held := p.memoryFor(min(len(p.Body), maxPublished))
	if o.Memory.Acquire(ctx, p.Topic, held) != nil {
		return Receipt{}, Refuse(Unavailable, errors.New("the gateway is busy with other records, and published none of these"), "try again")
	}
	defer func() { o.Memory.Release(p.Topic, held) }()
	sent, lines, err := p.split(rules)
	if err != nil {
		return Receipt{}, err
	}
	o.Memory.Release(p.Topic, held-p.memoryFor(len(sent)))
	held = p.memoryFor(len(sent))
	results, err := o.Transport.Publish(ctx, rules, o.Actor, sent)
	if unfit, ok := errors.AsType[*transport.UnfitError](err); ok {
		return Receipt{}, Refuse(Invalid, fmt.Errorf("the record on line %d does not suit its topic: %w", lines[unfit.Index], err), "fix it or the topic"+noneHint)
	} else if err != nil {
		return Receipt{}, kafkaRefusal(p.Topic, err)
	}
	receipt, explained := Receipt{Topic: p.Topic, Records: make([]RecordResult, len(results))}, 0
	for i, result := range results {
		r := RecordResult{Line: lines[i], State: RecordWithheld, Violations: result.Violations}
		if len(r.Violations) > 0 {
			r.State, r.Owner = RecordRejected, result.Owner
			explained++
			if explained > maxExplained {
				r.Violations = r.Violations[:1]
			}
		}
		if result.Written {
			r.State, r.Partition, r.Offset = RecordPublished, &result.Partition, &result.Offset
			receipt.Published++
		} else if result.Err != nil {
			r.State, r.Cause = RecordFailed, result.Err.Error()
		}
		receipt.Records[i] = r
	}
	return receipt, nil
}

// memoryFor estimates what the body takes while it is published as so many records.
func (p Publication) memoryFor(count int) int64 {
	return int64(len(p.Body) + (count+1)*recordOverhead)
}

// split finds the body's records, and the line on which each starts.
func (p Publication) split(rules *gate.Rules) (sent []*gate.Message, lines []int, err error) {
	if p.Key != "" && p.KeyField != "" {
		return nil, nil, Refuse(Invalid, errors.New("both key and key_field are given"), "leave one out"+noneHint)
	}
	var headers []gate.Header
	for _, h := range [][2]string{{gate.VersionHeader, p.Version}, {gate.ProducerHeader, p.Producer}} {
		if h[1] != "" {
			headers = append(headers, gate.Header{Key: h[0], Value: []byte(h[1])})
		}
	}
	var key []byte
	if p.Key != "" {
		key = []byte(p.Key)
	}
	add := func(value []byte, line int) (err error) {
		if len(sent) == maxPublished {
			return Refuse(Invalid, fmt.Errorf("the body has over %d records", maxPublished), "send fewer at once"+noneHint)
		}
		if p.KeyField != "" {
			key, err = p.keyOf(value, line)
		}
		sent, lines = append(sent, &gate.Message{Key: key, Value: value, Headers: slices.Clip(headers)}), append(lines, line)
		return err
	}
	c := rules.Contract([]byte(p.Version))
	if c != nil && c.Format == contract.FormatOpaque && len(p.Body) > 0 {
		err = add(bytes.Clone(p.Body), 1)
		return sent, lines, err
	}
	reader := jsonl.NewReader(bytes.NewReader(p.Body))
	reader.KeepArrays = c != nil && c.Root != nil && c.Root.Types&contract.TypeArray != 0 && c.Root.Types&(contract.TypeObject|contract.TypeMap) == 0
	for err == nil {
		switch record, readErr := reader.Next(); {
		case errors.Is(readErr, io.EOF) && sent == nil:
			err = Refuse(Invalid, errors.New("the body has no record"), "send one JSON record, JSON Lines or a JSON array")
		case errors.Is(readErr, io.EOF):
			return sent, lines, nil
		case readErr != nil:
			err = Refuse(Invalid, fmt.Errorf("cannot read the body: %w", readErr), "send one JSON record, JSON Lines or a JSON array"+noneHint)
		case record.Fault != nil:
			err = Refuse(Invalid, fmt.Errorf("line %d of the body: %w", record.Line, record.Fault), "fix it"+noneHint)
		default:
			err = add(bytes.Clone(record.Text), record.Line)
		}
	}
	return nil, nil, err
}

// keyOf reads KeyField. It gives a string's text, as Java's StringSerializer would, and a number as it is written.
func (p Publication) keyOf(value []byte, line int) ([]byte, error) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) != nil {
		return nil, Refuse(Invalid, fmt.Errorf("the record on line %d is not a JSON object, so key_field cannot find its key", line),
			"fix the record, or give the key with `key`"+noneHint)
	}
	var key string
	switch raw := fields[p.KeyField]; {
	case len(raw) > 0 && raw[0] == '"' && json.Unmarshal(raw, &key) == nil:
		return []byte(key), nil
	case len(raw) > 0 && (raw[0] == '-' || raw[0] >= '0' && raw[0] <= '9'):
		return raw, nil
	}
	return nil, Refuse(Invalid, fmt.Errorf("the record on line %d has no string or number in %s, for its key", line, text.Quote(p.KeyField)),
		"key_field names a top-level field that every record has"+noneHint)
}
