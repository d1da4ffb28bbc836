package server

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/base/panics"
	"contractgateway/internal/base/wait"
	"contractgateway/internal/ops"
	"contractgateway/internal/state/store"
	"contractgateway/internal/transport/kafka/client"
	"contractgateway/internal/transport/kafka/publish"
	"contractgateway/internal/transport/kafka/replay"
)

const (
	surveyLease = "dead-letters"
	surveyEvery = 10 * time.Minute
)

// openLetters gives reading a client of its own, because the ledger's long polls would hold its fetches up.
func (s *Server) openLetters(context.Context) error {
	kafka, err := kgo.NewClient(s.brokers.ClientOptions()...)
	if err != nil {
		return fmt.Errorf("set up the client that reads topics: %w", err)
	}
	s.onClose(kafka.Close)
	s.letters = ops.NewLetters(replay.Office{Reader: client.Reader{Client: kafka}, Options: s.brokers.ClientOptions(), Book: &s.book})
	s.onClose(s.letters.Close)
	s.background(s.surveyLetters)
	s.background(s.rememberDeadLetterTopics)
	return nil
}

func (s *Server) openPublisher(context.Context) (err error) {
	if s.publisher, err = publish.NewPublisher(s.brokers.ClientOptions(), s.deadLetters, &s.book, s.log); err != nil {
		return fmt.Errorf("set up the client that publishes: %w", err)
	}
	s.onClose(s.publisher.Close)
	return nil
}

// rememberDeadLetterTopics stores each dead_letter_topic that gateway.yaml sets, so
// that its letters are still found once the file has changed.
func (s *Server) rememberDeadLetterTopics(ctx context.Context) {
	stored := map[store.DeadLetterSetting]bool{}
	for delay := time.Duration(0); wait.For(ctx, delay); delay = s.options.pace.poll {
		for _, setting := range ops.FileDeadLetterSettings(s.rules.catalog.Source().Rules) {
			if !stored[setting] {
				stored[setting] = false
			}
		}
		for setting, done := range stored {
			if !done { // The follower reports a registry that is down, and this tries again.
				quick, cancel := context.WithTimeout(ctx, s.options.pace.query)
				stored[setting] = s.store.AddDeadLetterSetting(quick, setting) == nil
				cancel()
			}
		}
	}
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
		err = panics.Catch(func() error { return gateway.SurveyLetters(ctx) })
		if err != nil && ctx.Err() == nil {
			s.log.Warn("cannot tell whether dead letters are about to expire", "cause", err)
		}
	}
}
