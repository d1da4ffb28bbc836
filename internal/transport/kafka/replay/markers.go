package replay

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/base/wait"
	"contractgateway/internal/gate"
	"contractgateway/internal/gate/dlq"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/deadletter"
	"contractgateway/internal/transport/kafka/ledger"
)

const markerFormat = 1

// markerLookback is how much older than a dead letter its replay marker may be. A producer's retry can
// write a dead letter again after the first copy was replayed, and clocks differ between replicas.
const markerLookback = 7 * 24 * time.Hour

// marker is a replay marker: the value of a record in deadletter.MarkerTopic. The record's key is the source topic.
type marker struct {
	Format  int           `json:"format"`
	Letters []markerEntry `json:"letters"`
	// From and Partition say where the dead letters are stored. Release 1 did not write these fields.
	From      string `json:"from,omitempty"`
	Partition int32  `json:"partition,omitempty"`
}

type markerEntry struct {
	ID     string           `json:"id"`
	Action dlq.ReplayAction `json:"fate"`
	// Content is the digest of the original record's key, value and headers.
	Content string `json:"content"`
	// Key is the digest of a published record's partition and key. It is empty if the record has no
	// key. Offset and Written belong to the dead letter, and put the dead letters of one key in order.
	Key     string `json:"key,omitempty"`
	Offset  int64  `json:"offset,omitempty"`
	Written int64  `json:"written,omitempty"`
}

// decision is what a replay has done with one dead letter.
type decision struct {
	id      dlq.ID
	content digest
	action  dlq.ReplayAction
	// key is zero unless a record with a key was published. Release 1 stored neither key nor origin.
	key    digest
	origin origin
}

func decisionOn(l *dlq.Letter, content digest, action dlq.ReplayAction) decision {
	d := decision{id: l.ID, content: content, action: action, origin: originOf(l)}
	if action == dlq.Published && l.Original.Key != nil {
		d.key = keyOf(l.Original.Partition, l.Original.Key)
	}
	return d
}

// markerRecord encodes one or more decisions as a replay marker. Their dead letters must be in the same partition.
func markerRecord(topic string, decisions []decision) (*kgo.Record, error) {
	m := marker{Format: markerFormat, From: decisions[0].origin.Topic, Partition: decisions[0].origin.Partition}
	for _, d := range decisions {
		entry := markerEntry{ID: d.id.String(), Action: d.action, Content: d.content.String()}
		if d.key != (digest{}) {
			entry.Key, entry.Offset, entry.Written = d.key.String(), d.origin.Offset, d.origin.written.UnixMilli()
		}
		m.Letters = append(m.Letters, entry)
	}
	value, err := json.Marshal(m)
	return &kgo.Record{Topic: deadletter.MarkerTopic, Key: []byte(topic), Value: value}, err
}

// parseMarker reports false unless the whole marker can be read.
func parseMarker(value []byte) ([]decision, bool) {
	var m marker
	if json.Unmarshal(value, &m) != nil || m.Format != markerFormat {
		return nil, false
	}
	decisions := make([]decision, len(m.Letters))
	for i, entry := range m.Letters {
		id, idOK := dlq.ParseID(entry.ID)
		content, contentOK := dlq.ParseID(entry.Content)
		key, keyOK := dlq.ParseID(entry.Key)
		if !idOK || !contentOK || !keyOK && entry.Key != "" || entry.Action == dlq.Waiting {
			return nil, false
		}
		decisions[i] = decision{id, content, entry.Action, key, origin{dlq.Place{Topic: m.From, Partition: m.Partition, Offset: entry.Offset}, time.UnixMilli(entry.Written)}}
	}
	return decisions, true
}

// digest is a SHA-256 hash that is cut to the size of a dead letter's ID, and is written as text in the same way.
type digest = dlq.ID

// digestOf hashes a list of byte strings. A nil string and an empty string hash differently.
func digestOf(parts ...[]byte) (sum digest) {
	hash := sha256.New()
	for _, part := range parts {
		size := int64(len(part))
		if part == nil {
			size = -1
		}
		hash.Write(binary.AppendVarint(nil, size))
		hash.Write(part)
	}
	copy(sum[:], hash.Sum(nil))
	return sum
}

// contentOf hashes a record's key, value and headers, which stay the same if an application sends the record again.
func contentOf(r *gate.Message) digest {
	parts := [][]byte{r.Key, r.Value}
	for _, h := range r.Headers {
		parts = append(parts, []byte(h.Key), h.Value)
	}
	return digestOf(parts...)
}

func keyOf(partition int32, key []byte) digest {
	return digestOf(binary.AppendVarint(nil, int64(partition)), key)
}

// readMarkers calls each for every replay decision that may concern the selected topic's dead
// letters from the time oldest on. It also passes the Kafka record that holds the decision.
func (svc Service) readMarkers(ctx context.Context, options windowOptions, oldest time.Time, each func(decision, *kgo.Record)) error {
	markers, err := svc.Reader.Open(ctx, deadletter.MarkerTopic, oldest.Add(-markerLookback))
	if errors.Is(err, kerr.UnknownTopicOrPartition) && !options.requireMarkers {
		return nil
	}
	if err == nil && options.waitForCommits {
		markers, err = markers.AwaitTransactions(ctx)
	}
	if err != nil {
		return err
	}
	return markers.Read(ctx, func(r *kgo.Record) error {
		if string(r.Key) != options.Topic {
			return nil
		}
		// Skipping an unreadable marker would publish its dead letters a second time.
		decisions, readable := parseMarker(r.Value)
		if !readable {
			return fmt.Errorf("the marker at offset %d of topic %s cannot be read; if a later release wrote it, upgrade this gateway", r.Offset, r.Topic)
		}
		for _, d := range decisions {
			each(d, r)
		}
		return nil
	})
}

// ensureMarkers opens the topic of replay markers, and creates it first if it does not exist.
func (svc Service) ensureMarkers(ctx context.Context) (client.TopicReader, error) {
	const attempts = 100
	for attempt := 0; ; attempt++ {
		markers, err := svc.Reader.Open(ctx, deadletter.MarkerTopic, time.Time{})
		if !errors.Is(err, kerr.UnknownTopicOrPartition) || attempt == attempts {
			return markers, err
		}
		if attempt > 0 {
			wait.For(ctx, 100*time.Millisecond) // A new topic takes a moment to reach every broker's metadata.
		} else if err := ledger.CreateLog(ctx, svc.Reader.Client, deadletter.MarkerTopic); err != nil {
			return markers, err
		}
	}
}
