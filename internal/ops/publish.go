package ops

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"contractgateway/contract"
	"contractgateway/internal/base/quota"
	"contractgateway/internal/base/text"
	"contractgateway/internal/format/confluent"
	"contractgateway/internal/format/jsonl"
	"contractgateway/internal/gate"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/transport"
	"contractgateway/validate"
)

// PublishService publishes records that are sent over HTTP.
type PublishService struct {
	Catalog   *catalog.Catalog
	Transport transport.Transport
	Memory    *quota.Quota
	Actor     string
}

// Publishing returns the service for publishing over HTTP.
func (o *Ops) Publishing() PublishService {
	return PublishService{o.Catalog, o.Transport, o.PublishMemory, o.Actor}
}

const (
	maxPublished = 10_000
	// maxExplained is how many records of a Receipt list all their violations. Later records list only the first.
	maxExplained = 100
	// recordOverhead estimates the memory that a record and its result need, in addition to the record's bytes.
	recordOverhead = 1 << 10
	// publishMemory limits the memory of the records in flight. One topic may use half of it.
	publishMemory    = 64 << 20
	nothingPublished = "; nothing was published"
)

// NewPublishMemory returns the memory quota that all of a replica's publish requests share.
func NewPublishMemory() *quota.Quota { return quota.New(publishMemory, publishMemory/2) }

// Publication is a request to publish the records in Body.
type Publication struct {
	Topic, Version, Producer string
	// Key gives all the records the same key. KeyField instead names the top-level field that holds each record's key.
	Key, KeyField string
	Body          []byte
	// Headers are given to each record. BinaryEvent says that they hold a CloudEvent's attributes, and that Body is its data.
	Headers     []gate.Header
	BinaryEvent bool
}

// Receipt holds the result for each record of a Publication.
type Receipt struct {
	Topic     string         `json:"topic"`
	Published int            `json:"published" doc:"How many of the records Kafka has acknowledged"`
	Records   []RecordResult `json:"records" doc:"One result for each record, in the order of the request"`
}

// RecordState is the outcome of publishing a record.
type RecordState string

// The states of a record.
const (
	RecordPublished RecordState = "published"
	RecordRejected  RecordState = "rejected"
	// RecordWithheld is a good record that was not published because its request had a bad one, under `on_violation: reject`.
	RecordWithheld RecordState = "withheld"
	// RecordFailed is a record that Kafka did not acknowledge. It may still have been written to the topic.
	RecordFailed RecordState = "failed"
)

// RecordResult is the result for one record of a Publication.
type RecordResult struct {
	Line       int                  `json:"line" doc:"The line of the request body on which the record starts"`
	State      RecordState          `json:"state" enum:"published,rejected,withheld,failed"`
	Partition  *int32               `json:"partition,omitempty"`
	Offset     *int64               `json:"offset,omitempty"`
	Owner      string               `json:"owner,omitempty" doc:"The owner of the contract that the record breaks"`
	Violations []validate.Violation `json:"violations,omitempty" doc:"In observe mode, a published record may have violations too. After 100 records with violations, only the first violation of each record is listed"`
	Cause      string               `json:"cause,omitempty" doc:"The error, if the state is failed"`
}

// Publish validates the records, writes them to Kafka and waits for the response. An error means that nothing was published.
func (s PublishService) Publish(ctx context.Context, p Publication) (Receipt, error) {
	snapshot := s.Catalog.Snapshot()
	reserved, err := s.Transport.Reserves(ctx, snapshot, p.Topic)
	if err != nil {
		return Receipt{}, kafkaRefusal(p.Topic, err)
	}
	if reserved {
		return Receipt{}, Refuse(Invalid, fmt.Errorf("only the gateway may write to topic %s", text.Quote(p.Topic)), "")
	}
	rules := snapshot.Topic(p.Topic)
	// The number of records is not known until the body is split, so reserve memory for the most that it could hold.
	held := p.memoryFor(min(len(p.Body), maxPublished))
	if s.Memory.Acquire(ctx, p.Topic, held) != nil {
		return Receipt{}, Refuse(Unavailable, errors.New("the gateway is busy with other records, and published none of these"), "try again")
	}
	defer func() { s.Memory.Release(p.Topic, held) }()
	sent, lines, err := p.split(rules)
	if err != nil {
		return Receipt{}, err
	}
	s.Memory.Release(p.Topic, held-p.memoryFor(len(sent)))
	held = p.memoryFor(len(sent))
	results, err := s.Transport.Publish(ctx, rules, s.Actor, sent)
	if unfit, ok := errors.AsType[*transport.UnfitError](err); ok {
		return Receipt{}, Refuse(Invalid, fmt.Errorf("the record on line %d does not suit its topic: %w", lines[unfit.Index], err), "fix it or the topic"+nothingPublished)
	} else if errors.Is(err, gate.ErrLookup) {
		return Receipt{}, Refuse(Unavailable, err, "try again once the Schema Registry answers"+nothingPublished)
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

// memoryFor estimates the memory needed to publish the body, if it holds count records.
func (p Publication) memoryFor(count int) int64 {
	return int64(len(p.Body) + (count+1)*recordOverhead + min(count*p.headerBytes(), maxAllHeaderBytes))
}

// split returns the records in the body, and the line on which each record starts.
func (p Publication) split(rules *gate.Rules) (sent []*gate.Message, lines []int, err error) {
	if p.Key != "" && p.KeyField != "" {
		return nil, nil, Refuse(Invalid, errors.New("both key and key_field are given"), "leave one out"+nothingPublished)
	}
	headers, err := p.recordHeaders()
	if err != nil {
		return nil, nil, err
	}
	mostRecords := min(maxPublished, maxAllHeaderBytes/max(1, p.headerBytes()))
	var key []byte
	if p.Key != "" {
		key = []byte(p.Key)
	}
	add := func(value []byte, line int) (err error) {
		if len(sent) == mostRecords {
			return Refuse(Invalid, fmt.Errorf("the body has over %d records", mostRecords), "send fewer at once"+nothingPublished)
		}
		if p.KeyField != "" {
			key, err = p.keyOf(value, line)
		}
		sent = append(sent, &gate.Message{Key: key, Value: value, Headers: headers})
		lines = append(lines, line)
		return err
	}
	c := rules.Contract([]byte(p.Version))
	binary := c != nil && gate.IsBinary(c)
	if binary && p.isJSON(c) {
		return nil, nil, Refuse(Invalid, fmt.Errorf("the body is JSON, but version %s of topic %s takes %s", c.Version, p.Topic, c.Format),
			"send one record as the body, in the bytes that your serializer writes"+nothingPublished)
	}
	_, frameErr := confluent.Parse(p.Body, nil)
	wholeEvent := p.BinaryEvent && (c == nil || declaresAttributes(c))
	if len(p.Body) > 0 && (binary || wholeEvent || frameErr == nil && rules.ReadsIDs() || c != nil && c.Format == contract.FormatOpaque) {
		err = add(bytes.Clone(p.Body), 1)
		return sent, lines, err
	}
	reader := jsonl.NewReader(bytes.NewReader(p.Body))
	reader.KeepArrays = c != nil && c.Root != nil && c.Root.Types&contract.TypeArray != 0 && c.Root.Types&(contract.TypeObject|contract.TypeMap) == 0
	for err == nil {
		record, readErr := reader.Next()
		switch {
		case errors.Is(readErr, io.EOF) && sent == nil:
			err = Refuse(Invalid, errors.New("the body has no record"), "send one JSON record, JSON Lines or a JSON array")
		case errors.Is(readErr, io.EOF):
			if p.BinaryEvent && len(sent) > 1 {
				dropAttributes(sent)
			}
			return sent, lines, nil
		case readErr != nil:
			err = Refuse(Invalid, fmt.Errorf("cannot read the body: %w", readErr), "send one JSON record, JSON Lines or a JSON array"+nothingPublished)
		case record.Fault != nil:
			err = Refuse(Invalid, fmt.Errorf("line %d of the body: %w", record.Line, record.Fault), "fix it"+nothingPublished)
		default:
			err = add(bytes.Clone(record.Text), record.Line)
		}
	}
	return nil, nil, err
}

// isJSON reports whether a body for a binary contract is JSON. A record without framing may start with any byte.
func (p Publication) isJSON(c *contract.Contract) bool {
	body := bytes.TrimSpace(p.Body)
	opens := len(body) > 0 && (body[0] == '{' || body[0] == '[')
	return opens && (c.Framing != contract.FramingNone || json.Valid(body))
}

// keyOf returns the record's KeyField as a key. A string gives its text, as with Java's
// StringSerializer, and a number gives its digits as they were sent.
func (p Publication) keyOf(value []byte, line int) ([]byte, error) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) != nil {
		return nil, Refuse(Invalid, fmt.Errorf("the record on line %d is not a JSON object, so key_field cannot find its key", line),
			"fix the record, or give the key with `key`"+nothingPublished)
	}
	var key string
	raw := fields[p.KeyField]
	switch {
	case len(raw) > 0 && raw[0] == '"' && json.Unmarshal(raw, &key) == nil:
		return []byte(key), nil
	case len(raw) > 0 && (raw[0] == '-' || raw[0] >= '0' && raw[0] <= '9'):
		return raw, nil
	}
	return nil, Refuse(Invalid, fmt.Errorf("the record on line %d has no string or number in %s, for its key", line, text.Quote(p.KeyField)),
		"key_field names a top-level field that every record has"+nothingPublished)
}
