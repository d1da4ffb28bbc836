package server

import (
	"context"
	"crypto/rand"
	"time"

	"contractgateway/internal/base/panics"
	"contractgateway/internal/base/wait"
	"contractgateway/internal/ops"
	"contractgateway/internal/state/store"
)

const (
	surveyLease = "dead-letters"
	surveyEvery = 10 * time.Minute
)

// rememberDeadLetterTopics stores each dead_letter_topic that gateway.yaml sets, so
// that its dead letters are still found once the file has changed.
func (s *Server) rememberDeadLetterTopics(ctx context.Context) {
	stored := map[store.DeadLetterSetting]bool{}
	for delay := time.Duration(0); wait.For(ctx, delay); delay = s.options.pace.poll {
		for _, setting := range ops.FileDeadLetterSettings(s.rules.catalog.Source().Rules) {
			if !stored[setting] {
				stored[setting] = false
			}
		}
		for setting, done := range stored {
			if !done { // A failure is retried in the next round. The loader of the rules logs registry outages.
				quick, cancel := context.WithTimeout(ctx, s.options.pace.query)
				stored[setting] = s.store.AddDeadLetterSetting(quick, setting) == nil
				cancel()
			}
		}
	}
}

// surveyLetters looks for dead letters that are about to expire, on one replica at a time.
func (s *Server) surveyLetters(ctx context.Context, letters ops.DeadLetterService) {
	replica := rand.Text()
	for delay := s.options.pace.counts; wait.For(ctx, delay); delay = surveyEvery {
		now := time.Now()
		term, err := s.store.Lease(ctx, surveyLease, replica, now, now.Add(surveyEvery+time.Minute))
		if err != nil || term == 0 { // The watch logs registry outages.
			continue
		}
		err = panics.Catch(func() error { return letters.CountExpiring(ctx) })
		if err != nil && ctx.Err() == nil {
			s.log.Warn("cannot tell whether dead letters are about to expire", "cause", err)
		}
	}
}
