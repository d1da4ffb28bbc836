package samples

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A line is one Kafka record in a sample topic's JSON Lines file. The record's key, value and headers must be
// valid UTF-8.
type line struct {
	Partition int32     `json:"partition"`
	Offset    int64     `json:"offset"`
	Timestamp time.Time `json:"timestamp"`
	Key       *string   `json:"key"`
	Value     *string   `json:"value"`
	Headers   []header  `json:"headers,omitempty"`
}

type header struct {
	Key   string  `json:"key"`
	Value *string `json:"value"`
}

func topicPath(dir, topic string) string { return filepath.Join(dir, "topics", topic+".jsonl") }

// SaveTopic stores records in a release's folder.
func SaveTopic(t testing.TB, dir, topic string, records []*kgo.Record) {
	t.Helper()
	text := func(data []byte) *string {
		if data == nil {
			return nil
		}
		return new(string(data))
	}
	var lines bytes.Buffer
	for _, r := range records {
		l := line{Partition: r.Partition, Offset: r.Offset, Timestamp: r.Timestamp.UTC(), Key: text(r.Key), Value: text(r.Value)}
		for _, h := range r.Headers {
			l.Headers = append(l.Headers, header{h.Key, text(h.Value)})
		}
		if err := json.NewEncoder(&lines).Encode(l); err != nil {
			t.Fatal(err)
		}
	}
	path := topicPath(dir, topic)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, lines.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
}

// Topic returns the records that SaveTopic stored.
func Topic(t testing.TB, dir, topic string) (records []*kgo.Record) {
	t.Helper()
	lines, err := os.ReadFile(topicPath(dir, topic))
	if err != nil {
		t.Fatal(err)
	}
	data := func(text *string) []byte {
		if text == nil {
			return nil
		}
		return []byte(*text)
	}
	for text := range bytes.Lines(lines) {
		var l line
		if err := json.Unmarshal(text, &l); err != nil {
			t.Fatal(err)
		}
		r := &kgo.Record{Topic: topic, Partition: l.Partition, Offset: l.Offset, Timestamp: l.Timestamp, Key: data(l.Key), Value: data(l.Value)}
		for _, h := range l.Headers {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: h.Key, Value: data(h.Value)})
		}
		records = append(records, r)
	}
	return records
}
