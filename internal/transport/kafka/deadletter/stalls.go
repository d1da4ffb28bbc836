package deadletter

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// stallPause is how long a topic is left alone after its letters timed out.
const stallPause = 3 * time.Second

var errStalled = errors.New("its last letters timed out")

// stalls keeps deliveries to a topic that does not answer from filling the
// buffer that all topics share. One at a time finds out whether it is back.
type stalls struct {
	mu sync.Mutex
	// until is when each stalled topic may be tried again. It holds at most maxKnown.
	until map[string]time.Time
}

func (s *stalls) admits(topic string, now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	until, stalled := s.until[topic]
	if now.Before(until) {
		return false
	}
	if stalled {
		s.until[topic] = now.Add(writeTimeout)
	}
	return true
}

// note records how a delivery ended.
func (s *stalls) note(topic string, err error, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case errors.Is(err, errStalled):
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, kgo.ErrRecordTimeout):
		if s.until == nil || len(s.until) >= maxKnown {
			s.until = map[string]time.Time{}
		}
		s.until[topic] = now.Add(stallPause)
	default:
		delete(s.until, topic)
	}
}
