package proxy

import (
	"log/slog"
	"sync"
	"time"
)

const (
	throttleBurst  = 5
	throttlePeriod = time.Minute
)

// throttle limits the warnings that clients can cause at will to a few lines a minute for each message. Messages
// must be constants, which bounds its memory.
type throttle struct {
	log *slog.Logger

	mu      sync.Mutex
	periods map[string]period
}

type period struct {
	began          time.Time
	logged, missed int
}

func (t *throttle) warn(message string, attributes ...any) {
	t.mu.Lock()
	p := t.periods[message]
	if time.Since(p.began) >= throttlePeriod {
		if p.missed > 0 {
			attributes = append(attributes, "earlier_not_logged", p.missed)
		}
		p = period{began: time.Now()}
	}
	allowed := p.logged < throttleBurst
	if allowed {
		p.logged++
	} else {
		p.missed++
	}
	if t.periods == nil {
		t.periods = map[string]period{}
	}
	t.periods[message] = p
	t.mu.Unlock()
	if allowed {
		t.log.Warn(message, attributes...)
	}
}
