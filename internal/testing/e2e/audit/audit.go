// Package audit compares the records that producers sent with the records that Kafka holds, and reports each
// violation of the gateway's delivery guarantees. It shares no code with the gateway.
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

// A Record is one record that a producer sent. Its key must be unique.
type Record struct {
	Key, Value []byte
	Want       Destination
	// Producer identifies the sender when a topic has several. Order is checked separately for each producer.
	Producer int
}

// A Destination says which topic a record must be written to.
type Destination int

// The destinations of a record.
const (
	InTopic      Destination = iota // only the topic
	DeadLettered                    // only the dead-letter topic
	Either                          // one topic or both, because the contract changed while the record was in flight
)

// A Problem is a kind of violation of the delivery guarantees.
type Problem string

// The problems that [Compare] reports.
const (
	Lost        Problem = "lost"
	Duplicated  Problem = "duplicated in the topic"
	Reordered   Problem = "out of order"
	Leaked      Problem = "bad but in the topic"
	Diverted    Problem = "good but dead-lettered"
	Altered     Problem = "altered"
	Foreign     Problem = "never sent"
	WrongOffset Problem = "not at the next offset"
)

// A Report is the result of [Compare].
type Report struct {
	// Problems maps each problem to the keys of the records that have it.
	Problems map[Problem][]string
	// Repeats counts the extra dead letters of records that have more than one. Repeats are allowed, because dead
	// letters are written at least once.
	Repeats int
}

// Compare checks the sent records against the full contents of their topic and its dead-letter topic. Each
// producer's records must be listed in the order sent, and each partition's records in offset order. The topic
// must hold no transaction markers, because their offsets would be reported as gaps.
func Compare(sent []Record, topic, deadLetters []*kgo.Record) Report {
	c := comparison{Report{Problems: map[Problem][]string{}}, sent, make(map[string]int, len(sent))}
	for i, record := range sent {
		c.index[string(record.Key)] = i
	}
	inTopic, deadLettered := c.walkTopic(topic), c.walkDeadLetters(deadLetters)
	for i, record := range sent {
		switch {
		case inTopic[i] && record.Want == DeadLettered:
			c.add(Leaked, record.Key)
		case deadLettered[i] && record.Want == InTopic:
			c.add(Diverted, record.Key)
		case !inTopic[i] && !deadLettered[i]:
			c.add(Lost, record.Key)
		}
	}
	return c.Report
}

// Err describes the problems, or returns nil if there are none.
func (r Report) Err() error {
	var errs []error
	for _, problem := range slices.Sorted(maps.Keys(r.Problems)) {
		keys := r.Problems[problem]
		errs = append(errs, fmt.Errorf("%d %s, first the keys %s", len(keys), problem, strings.Join(keys[:min(len(keys), 5)], ", ")))
	}
	return errors.Join(errs...)
}

type comparison struct {
	Report
	sent  []Record
	index map[string]int // maps a record's key to its index in sent
}

func (c *comparison) add(problem Problem, key []byte) {
	c.Problems[problem] = append(c.Problems[problem], string(key))
}

// identify returns the index in c.sent of a stored record. It reports a problem if the record was never sent or
// its value has changed.
func (c *comparison) identify(record *kgo.Record) (i int, known bool) {
	i, known = c.index[string(record.Key)]
	if !known {
		c.add(Foreign, record.Key)
		return i, false
	}
	want := c.sent[i].Value
	if !bytes.Equal(record.Value, want) || (record.Value == nil) != (want == nil) {
		c.add(Altered, record.Key)
	}
	return i, true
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
		i, known := c.identify(record)
		if known {
			if seen[i] {
				c.Repeats++
			}
			seen[i] = true
		}
	}
	return seen
}
