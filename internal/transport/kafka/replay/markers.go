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

// markerLead is how long before a letter its marker may have been written: a
// producer's retry can repeat a letter after the first copy was replayed, and
// clocks differ.
const markerLead = 7 * 24 * time.Hour

// marker is the value of a record of deadletter.MarkerTopic. Its key is the source topic.
type marker struct {
	Format  int    `json:"format"`
	Letters []mark `json:"letters"`
	// From and Partition are where the letters lie. Release 1 left them out.
	From      string `json:"from,omitempty"`
	Partition int32  `json:"partition,omitempty"`
}

type mark struct {
	ID   string   `json:"id"`
	Fate dlq.Fate `json:"fate"`
	// Content is the original's digest.
	Content string `json:"content"`
	// Key is the digest of a published record's partition and key, if it has one.
	// With the letter's Offset and time of writing, it orders the key's letters.
	Key     string `json:"key,omitempty"`
	Offset  int64  `json:"offset,omitempty"`
	Written int64  `json:"written,omitempty"`
}

// decision is what a replay has done with one letter.
type decision struct {
	id      dlq.ID
	content digest
	fate    dlq.Fate
	// key is zero unless a record with a key was published. Release 1 noted neither key nor origin.
	key    digest
	origin origin
}

func decisionOn(l *dlq.Letter, content digest, fate dlq.Fate) decision {
	d := decision{id: l.ID, content: content, fate: fate, origin: originOf(l)}
	if fate == dlq.Published && l.Original.Key != nil {
		d.key = keyOf(l.Original.Partition, l.Original.Key)
	}
	return d
}

// markerRecord takes one or more decisions on letters of the same partition.
func markerRecord(topic string, decisions []decision) (*kgo.Record, error) {
	m := marker{Format: markerFormat, From: decisions[0].origin.Topic, Partition: decisions[0].origin.Partition}
	for _, d := range decisions {
		entry := mark{ID: d.id.String(), Fate: d.fate, Content: d.content.String()}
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
		if !idOK || !contentOK || !keyOK && entry.Key != "" || entry.Fate == dlq.Waiting {
			return nil, false
		}
		decisions[i] = decision{id, content, entry.Fate, key, origin{dlq.Place{Topic: m.From, Partition: m.Partition, Offset: entry.Offset}, time.UnixMilli(entry.Written)}}
	}
	return decisions, true
}

// digest has an ID's size and text.
type digest = dlq.ID

// digestOf keeps null apart from empty.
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

// contentOf is what an application repeats when it sends a record again.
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

// readMarks calls each for every decision that a topic's letters from oldest on
// may have had, with its marker. Unless settled is set, it may miss those of the last moments.
func (o Office) readMarks(ctx context.Context, topic string, oldest time.Time, settled bool, each func(decision, *kgo.Record)) error {
	markers, err := o.Reader.Open(ctx, deadletter.MarkerTopic, oldest.Add(-markerLead))
	if errors.Is(err, kerr.UnknownTopicOrPartition) && !settled {
		return nil
	}
	if err == nil && settled {
		markers, err = markers.Settled(ctx)
	}
	if err != nil {
		return err
	}
	return markers.Read(ctx, func(r *kgo.Record) error {
		if string(r.Key) != topic {
			return nil
		}
		// To pass over a marker would be to publish its letters again.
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

// ensureMarkers returns the markers' topic, once it can be read.
func (o Office) ensureMarkers(ctx context.Context) (client.TopicReader, error) {
	const attempts = 100
	for attempt := 0; ; attempt++ {
		markers, err := o.Reader.Open(ctx, deadletter.MarkerTopic, time.Time{})
		if !errors.Is(err, kerr.UnknownTopicOrPartition) || attempt == attempts {
			return markers, err
		}
		if attempt > 0 {
			wait.For(ctx, 100*time.Millisecond) // Brokers hear of a new topic one by one.
		} else if err := ledger.CreateLog(ctx, o.Reader.Client, deadletter.MarkerTopic); err != nil {
			return markers, err
		}
	}
}
