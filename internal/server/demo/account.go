package demo

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/gate/dlq"
	"contractgateway/validate"
)

// Account is what became of one producer's records.
type Account struct {
	Title    string `json:"title"`
	Producer string `json:"producer"`
	Topic    string `json:"topic"`
	// Bad counts the records that the producer broke on purpose.
	Sent         int `json:"sent"`
	Bad          int `json:"bad"`
	Acknowledged int `json:"acknowledged"`
	// Failure is the first error that the producer saw, if any.
	Failure string `json:"failure,omitempty"`

	// The rest was read back from Kafka. A record counts only if it is byte for byte what was sent.
	Landed          int     `json:"landed"`
	DeadLetterTopic string  `json:"dead_letter_topic"`
	DeadLetters     int     `json:"dead_letters"`
	Causes          []Cause `json:"causes"`
	// Lost records were acknowledged but are not where they belong, Leaked ones
	// are bad and landed, and Disordered ones landed twice or after a later one.
	Lost       int `json:"lost"`
	Leaked     int `json:"leaked"`
	Disordered int `json:"disordered"`
}

// Cause is the dead letters that have the same owner, outcome and first violation.
type Cause struct {
	Records int    `json:"records"`
	Owner   string `json:"owner"`
	Outcome string `json:"outcome"`
	// Violation is that of the first such record.
	Violation validate.Violation `json:"violation"`
}

// balanced reports whether the gateway kept its promises.
func (a Account) balanced() bool { return a.Lost+a.Leaked+a.Disordered == 0 }

// reckon compares a scene with its topics, which may hold other records too.
func reckon(s *scene, landed, letters []*kgo.Record) (Account, error) {
	a := Account{
		Title: s.title, Producer: s.producer, Topic: s.topic, Sent: len(s.records),
		DeadLetterTopic: deadLetterTopic(s.topic), Causes: []Cause{},
	}
	byKey := map[string]int{}
	for i, sent := range s.records {
		byKey[string(sent.Key)] = i
	}
	find := func(record *kgo.Record) (int, bool) {
		i, ours := byKey[string(record.Key)]
		return i, ours && bytes.Equal(record.Value, s.records[i].Value)
	}

	inTopic, inLetters, latest := map[int]bool{}, map[int]*kgo.Record{}, map[int32]int{}
	for _, record := range landed {
		if i, ours := find(record); ours {
			if inTopic[i] || i < latest[record.Partition] {
				a.Disordered++
			}
			inTopic[i], latest[record.Partition] = true, i
		}
	}
	for _, letter := range letters {
		if i, ours := find(letter); ours { // A retry may repeat a letter.
			inLetters[i] = letter
		}
	}
	a.Landed, a.DeadLetters = len(inTopic), len(inLetters)
	for i, sent := range s.records {
		a.addRecord(sent, inTopic[i], inLetters[i] != nil)
		if inLetters[i] == nil {
			continue
		}
		if err := a.addCause(inLetters[i]); err != nil {
			return a, err
		}
	}
	slices.SortStableFunc(a.Causes, func(x, y Cause) int { return cmp.Compare(y.Records, x.Records) })
	return a, nil
}

func (a *Account) addRecord(sent sample, landed, lettered bool) {
	if sent.bad {
		a.Bad++
	}
	if sent.err == nil {
		a.Acknowledged++
	} else if code, ok := errors.AsType[*kerr.Error](sent.err); ok {
		a.Failure = cmp.Or(a.Failure, code.Message)
	} else {
		a.Failure = cmp.Or(a.Failure, sent.err.Error())
	}
	switch {
	case sent.bad && landed:
		a.Leaked++
	case sent.err == nil && (sent.bad && !lettered || !sent.bad && !landed):
		a.Lost++
	}
}

func (a *Account) addCause(letter *kgo.Record) error {
	header := func(key string) []byte {
		for _, h := range slices.Backward(letter.Headers) {
			if h.Key == key {
				return h.Value
			}
		}
		return nil
	}
	var violations []validate.Violation
	if err := json.Unmarshal(header(dlq.HeaderViolations), &violations); err != nil || len(violations) == 0 {
		return fmt.Errorf("the dead letter at %s/%d, offset %d, lists no violation", letter.Topic, letter.Partition, letter.Offset)
	}
	cause := Cause{1, string(header(dlq.HeaderOwner)), string(header(dlq.HeaderOutcome)), violations[0]}
	known := slices.IndexFunc(a.Causes, func(c Cause) bool {
		return c.Owner == cause.Owner && c.Outcome == cause.Outcome &&
			c.Violation.Code == cause.Violation.Code && c.Violation.Field == cause.Violation.Field
	})
	if known < 0 {
		a.Causes = append(a.Causes, cause)
	} else {
		a.Causes[known].Records++
	}
	return nil
}
