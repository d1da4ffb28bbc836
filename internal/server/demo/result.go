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

// SceneResult says what became of the records that one scene's producer sent.
type SceneResult struct {
	Title    string `json:"title"`
	Producer string `json:"producer"`
	Topic    string `json:"topic"`
	Sent     int    `json:"sent"`
	// Bad counts the records that break the contract on purpose.
	Bad          int `json:"bad"`
	Acknowledged int `json:"acknowledged"`
	// Failure is the first error that the producer saw, if any.
	Failure string `json:"failure,omitempty"`

	// The remaining fields come from reading the topics back. A record counts only if its key and value are what was sent.
	Written         int     `json:"landed"`
	DeadLetterTopic string  `json:"dead_letter_topic"`
	DeadLetters     int     `json:"dead_letters"`
	Causes          []Cause `json:"causes"`
	// Lost counts acknowledged records that are missing: good ones from the topic, bad ones from the dead-letter topic.
	Lost int `json:"lost"`
	// Leaked counts bad records that were written to the topic.
	Leaked int `json:"leaked"`
	// Disordered counts records that were written twice or out of order.
	Disordered int `json:"disordered"`
}

// Cause counts the dead letters that have the same owner, outcome, version and first violation.
type Cause struct {
	Records int    `json:"records"`
	Owner   string `json:"owner"`
	Outcome string `json:"outcome"`
	// Version is the contract version that judged the records. It is empty if none did.
	Version string `json:"version,omitempty"`
	// Violation is taken from the first of these dead letters.
	Violation validate.Violation `json:"violation"`
}

// SpansVersions reports whether the dead letters were judged under more than one contract version.
func (a SceneResult) SpansVersions() bool {
	versions := map[string]bool{}
	for _, c := range a.Causes {
		versions[c.Version] = true
	}
	delete(versions, "")
	return len(versions) > 1
}

func (a SceneResult) allAccountedFor() bool { return a.Lost+a.Leaked+a.Disordered == 0 }

// compareRecords compares what a scene sent with the contents of its topic and its
// dead-letter topic. It ignores records from other producers.
func compareRecords(s *scene, written, letters []*kgo.Record) (SceneResult, error) {
	a := SceneResult{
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
	for _, record := range written {
		if i, ours := find(record); ours {
			if inTopic[i] || i < latest[record.Partition] {
				a.Disordered++
			}
			inTopic[i], latest[record.Partition] = true, i
		}
	}
	for _, letter := range letters {
		if i, ours := find(letter); ours { // A retry may write a dead letter twice, which is allowed.
			inLetters[i] = letter
		}
	}
	a.Written, a.DeadLetters = len(inTopic), len(inLetters)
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

func (a *SceneResult) addRecord(sent sample, written, deadLettered bool) {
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
	case sent.bad && written:
		a.Leaked++
	case sent.err == nil && (sent.bad && !deadLettered || !sent.bad && !written):
		a.Lost++
	}
}

func (a *SceneResult) addCause(letter *kgo.Record) error {
	headers := map[string][]byte{}
	for _, h := range letter.Headers {
		headers[h.Key] = h.Value
	}
	var violations []validate.Violation
	if err := json.Unmarshal(headers[dlq.HeaderViolations], &violations); err != nil || len(violations) == 0 {
		return fmt.Errorf("the dead letter at %s/%d, offset %d, lists no violation", letter.Topic, letter.Partition, letter.Offset)
	}
	cause := Cause{1, string(headers[dlq.HeaderOwner]), string(headers[dlq.HeaderOutcome]), string(headers[dlq.HeaderVersion]), violations[0]}
	known := slices.IndexFunc(a.Causes, func(c Cause) bool {
		return c.Owner == cause.Owner && c.Outcome == cause.Outcome && c.Version == cause.Version &&
			c.Violation.Code == cause.Violation.Code && c.Violation.Field == cause.Violation.Field
	})
	if known < 0 {
		a.Causes = append(a.Causes, cause)
	} else {
		a.Causes[known].Records++
	}
	return nil
}
