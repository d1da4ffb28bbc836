package server

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/kafka/publish"
	"contractgateway/internal/kafka/recorded"
	"contractgateway/internal/kafka/replay"
	"contractgateway/internal/ops"
	"contractgateway/internal/wait"
)

const (
	surveyLease = "dead-letters"
	surveyEvery = 10 * time.Minute
)

// openLetters gives reading a client of its own, because the ledger's long polls would hold its fetches up.
func (s *Server) openLetters(context.Context) error {
	client, err := kgo.NewClient(s.brokers.ClientOptions()...)
	if err != nil {
		return fmt.Errorf("set up the client that reads topics: %w", err)
	}
	s.onClose(client.Close)
	s.letters = ops.NewLetters(replay.Office{Reader: recorded.Reader{Client: client}, Options: s.brokers.ClientOptions(), Book: &s.book})
	s.onClose(s.letters.Close)
	s.background(s.surveyLetters)
	return nil
}

func (s *Server) openPublisher(context.Context) (err error) {
	if s.publisher, err = publish.NewPublisher(s.brokers.ClientOptions(), s.deadLetters, &s.book, s.log); err != nil {
		return fmt.Errorf("set up the client that publishes: %w", err)
	}
	s.onClose(s.publisher.Close)
	return nil
}

// surveyLetters looks for letters that are about to expire, on one replica at a time.
func (s *Server) surveyLetters(ctx context.Context) {
	gateway := &ops.Ops{Store: s.store, Catalog: s.rules.catalog, Letters: s.letters, Log: s.log}
	replica := rand.Text()
	for delay := s.options.pace.counts; wait.For(ctx, delay); delay = surveyEvery {
		now := time.Now()
		term, err := s.store.Lease(ctx, surveyLease, replica, now, now.Add(surveyEvery+time.Minute))
		if err != nil || term == 0 { // The watch reports a store that is down.
			continue
		}
		if err := gateway.SurveyLetters(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("cannot tell whether dead letters are about to expire", "cause", err)
		}
	}
}
