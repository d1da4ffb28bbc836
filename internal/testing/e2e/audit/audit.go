// Package audit compares what a producer sent with what Kafka holds, and names
// each way in which the gateway's promises were broken. It shares no code with
// the gateway.
package audit

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A Record is one record that a producer sent. Its key is unique.
type Record struct {
	Key, Value []byte
	Fate       Fate
	// Producer tells apart the senders of one topic. Order holds within each.
	Producer int
}

// A Fate says where a record must end up.
type Fate int

// The fates of a record.
const (
	Lands        Fate = iota // in the topic
	DeadLettered             // in the dead-letter topic
	Either                   // in one or both, as the rules changed under it
)

// A Fault is one way to break a promise.
type Fault string

// The faults that [Compare] tells apart.
const (
	Lost        Fault = "lost"
	Duplicated  Fault = "duplicated in the topic"
	Reordered   Fault = "out of order"
	Leaked      Fault = "bad but in the topic"
	Diverted    Fault = "good but dead-lettered"
	Altered     Fault = "altered"
	Foreign     Fault = "never sent"
	WrongOffset Fault = "not at the next offset"
)

// A Report is the result of [Compare].
type Report struct {
	// Faults lists the keys of the records that suffered each fault.
	Faults map[Fault][]string
	// Repeats counts second and later dead letters for a record. They are no
	// fault, since a dead letter is promised at least once.
	Repeats int
}

// Compare checks records, each producer's in the order sent, against all the
// records of their topic and its dead-letter topic, each partition in log order.
// The topic must hold no transaction markers, which take up offsets.
func Compare(sent []Record, topic, deadLetters []*kgo.Record) Report {
	c := comparison{Report{Faults: map[Fault][]string{}}, sent, make(map[string]int, len(sent))}
	for i, record := range sent {
		c.index[string(record.Key)] = i
	}
	landed, buried := c.walkTopic(topic), c.walkDeadLetters(deadLetters)
	for i, record := range sent {
		switch {
		case landed[i] && record.Fate == DeadLettered:
			c.add(Leaked, record.Key)
		case buried[i] && record.Fate == Lands:
			c.add(Diverted, record.Key)
		case !landed[i] && !buried[i]:
			c.add(Lost, record.Key)
		}
	}
	return c.Report
}

// Err describes the faults, and is nil if there are none.
func (r Report) Err() error {
	var errs []error
	for _, fault := range slices.Sorted(maps.Keys(r.Faults)) {
		keys := r.Faults[fault]
		errs = append(errs, fmt.Errorf("%d %s, first the keys %s", len(keys), fault, strings.Join(keys[:min(len(keys), 5)], ", ")))
	}
	return errors.Join(errs...)
}

type comparison struct {
	Report
	sent  []Record
	index map[string]int // from a key to its place in sent
}

func (c *comparison) add(fault Fault, key []byte) {
	c.Faults[fault] = append(c.Faults[fault], string(key))
}

// identify returns a stored record's place in sent.
func (c *comparison) identify(record *kgo.Record) (i int, known bool) {
	i, known = c.index[string(record.Key)]
	if !known {
		c.add(Foreign, record.Key)
	} else if want := c.sent[i].Value; !bytes.Equal(record.Value, want) || (record.Value == nil) != (want == nil) {
		c.add(Altered, record.Key)
	}
	return i, known
}

func (c *comparison) walkTopic(records []*kgo.Record) (seen []bool) {
	seen = make([]bool, len(c.sent))
	type stream struct {
		partition int32
		producer  int
	}
	nextOffset, latest := map[int32]int64{}, map[stream]int{}
	for _, record := range records {
		if record.Offset != nextOffset[record.Partition] {
			c.add(WrongOffset, record.Key)
		}
		nextOffset[record.Partition] = record.Offset + 1
		i, known := c.identify(record)
		if !known {
			continue
		}
		from := stream{record.Partition, c.sent[i].Producer}
		if seen[i] {
			c.add(Duplicated, record.Key)
		} else if i < latest[from] {
			c.add(Reordered, record.Key)
		}
		seen[i], latest[from] = true, max(i, latest[from])
	}
	return seen
}

func (c *comparison) walkDeadLetters(records []*kgo.Record) (seen []bool) {
	seen = make([]bool, len(c.sent))
	for _, record := range records {
		if i, known := c.identify(record); known {
			if seen[i] {
				c.Repeats++
			}
			seen[i] = true
		}
	}
	return seen
}
