//go:build e2e

package clients

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"contractgateway/internal/testing/e2e/audit"
)

// A kcatSession runs kcat once for each batch.
type kcatSession struct {
	ctx        context.Context
	connection Connection
	producer   Producer
	exit       error // the result of the latest kcat run, which commits its transaction as it exits
	dialled    []string
}

var kcatReport = regexp.MustCompile(`Message delivered to partition \d+ \(offset (-?\d+)\)|Delivery failed for message: (.*)`)

func startKcat(ctx context.Context, bootstrap string) (Session, error) {
	return &kcatSession{ctx: ctx, connection: Connection{Bootstrap: bootstrap}}, nil
}

func (s *kcatSession) Open(p Producer) error {
	s.producer = p
	return nil
}

func (s *kcatSession) Begin() error             { return nil }
func (s *kcatSession) Commit() error            { return s.exit }
func (s *kcatSession) Abort() error             { return nil } // the next kcat run aborts the open transaction
func (s *kcatSession) Close() ([]string, error) { return s.dialled, nil }

func (s *kcatSession) Send(messages []Message) (acks []Ack, err error) {
	// One run of kcat can write to only one partition.
	for len(messages) > 0 {
		end := slices.IndexFunc(messages, func(m Message) bool { return m.Partition != messages[0].Partition })
		if end < 0 {
			end = len(messages)
		}
		batch, err := s.sendBatch(messages[:end])
		if err != nil {
			return nil, err
		}
		acks, messages = append(acks, batch...), messages[end:]
	}
	return acks, nil
}

func (s *kcatSession) sendBatch(messages []Message) (acks []Ack, err error) {
	p := ProduceJob{Codec: s.producer.Codec, Idempotent: s.producer.Idempotent}.addTo(kcatProperties(s.connection))
	p["linger.ms"], p["batch.num.messages"] = "10000", strconv.Itoa(len(messages))
	if s.producer.TransactionalID != "" {
		p["transactional.id"] = s.producer.TransactionalID
	}
	var records []audit.Record
	for _, m := range messages {
		records = append(records, audit.Record{Key: []byte(m.Key), Value: []byte(m.Value)})
	}
	args := append(flags(p), "-P", "-vv", "-m", "60", "-K", `\t`, "-H", versionHeader+"="+version,
		"-t", s.producer.Topic, "-p", fmt.Sprint(messages[0].Partition))
	outcome, log, exit := kcat.run(s.ctx, kcatArgs(args), slices.Values(records))
	s.exit, s.dialled = exit, append(s.dialled, outcome.Dialled...)
	for _, match := range kcatReport.FindAllStringSubmatch(log, -1) {
		offset, _ := strconv.ParseInt(match[1], 10, 64) // a failed record has no offset
		acks = append(acks, Ack{Offset: offset, Error: match[2]})
	}
	if len(acks) != len(messages) {
		return nil, fmt.Errorf("kcat reported on %d of %d records:\n%s", len(acks), len(messages), log)
	}
	return acks, nil
}

func (s *kcatSession) Consume(topic, group string, count int) ([]Message, error) {
	outcome, err := kcatConsume(s.ctx, ConsumeJob{Connection: s.connection, Topic: topic, Group: group, Count: count})
	s.dialled = append(s.dialled, outcome.Dialled...)
	return Messages(outcome.Consumed), err
}
