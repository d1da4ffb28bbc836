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

	"contractgateway/internal/kafka/deadletter"
)

const markerFormat = 1

// markerLead is how long before a letter its marker may have been written: a
// producer's retry can repeat a letter after the first copy was replayed, and
// clocks differ.
const markerLead = 7 * 24 * time.Hour

// Fate is what a replay did with a letter, for good.
type Fate string

// The fates.
const (
	// Waiting letters have no marker.
	Waiting   Fate = ""
	Published Fate = "published"
	// Superseded letters were for a compacted topic that had a newer record of their key.
	Superseded Fate = "superseded"
	// Identical letters were skipped, on request, as copies of one that was published.
	Identical Fate = "identical"
)

// marker is the value of a record of deadletter.MarkerTopic. Its key is the source topic.
type marker struct {
	Format  int    `json:"format"`
	Letters []mark `json:"letters"`
}

type mark struct {
	ID   string `json:"id"`
	Fate Fate   `json:"fate"`
	// Content is the original's digest.
	Content string `json:"content"`
}

func markerRecord(topic string, marks []mark) (*kgo.Record, error) {
	value, err := json.Marshal(marker{markerFormat, marks})
	return &kgo.Record{Topic: deadletter.MarkerTopic, Key: []byte(topic), Value: value}, err
}

// digest has an ID's size and text.
type digest = deadletter.ID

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
func contentOf(r *kgo.Record) digest {
	parts := [][]byte{r.Key, r.Value}
	for _, h := range r.Headers {
		parts = append(parts, []byte(h.Key), h.Value)
	}
	return digestOf(parts...)
}

// readMarks calls each for every mark that a topic's letters from oldest on may
// have. Unless settled is set, it may miss those of the last moments.
func (o Office) readMarks(ctx context.Context, topic string, oldest time.Time, settled bool, each func(id deadletter.ID, content digest, fate Fate)) error {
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
		var m marker
		readable := json.Unmarshal(r.Value, &m) == nil && m.Format == markerFormat
		for i := 0; readable && i < len(m.Letters); i++ {
			id, idOK := deadletter.ParseID(m.Letters[i].ID)
			content, contentOK := deadletter.ParseID(m.Letters[i].Content)
			if readable = idOK && contentOK && m.Letters[i].Fate != Waiting; readable {
				each(id, content, m.Letters[i].Fate)
			}
		}
		if !readable {
			return fmt.Errorf("the marker at offset %d of topic %s cannot be read; if a later release wrote it, upgrade this gateway", r.Offset, r.Topic)
		}
		return nil
	})
}
