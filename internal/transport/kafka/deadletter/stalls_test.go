package deadletter

import (
	"context"
	"errors"
	"testing"
	"time"
)

func TestAStalledTopicIsTriedByOneDeliveryAtATime(t *testing.T) {
	var s stalls
	now := time.Now()
	s.note("stalled", context.DeadlineExceeded, now)
	s.note("stalled", errStalled, now)
	if s.admits("stalled", now) || !s.admits("other", now) {
		t.Error("only the stalled topic should fail at once")
	}
	now = now.Add(stallPause)
	if first, second := s.admits("stalled", now), s.admits("stalled", now); !first || second {
		t.Errorf("after the pause, two deliveries got %t and %t, want only the first admitted", first, second)
	}
	s.note("stalled", nil, now)
	if first, second := s.admits("stalled", now), s.admits("stalled", now); !first || !second {
		t.Error("a success did not end the stall")
	}
}

func TestLettersFailAtOnceAfterATimeout(t *testing.T) {
	c := newCluster(t, nil)
	d := c.start(t.Context(), originOf("a"))
	d.destinations[0].fail(context.DeadlineExceeded)
	if err := d.Wait(); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	if err := c.deliver(originOf("b")); !errors.Is(err, errStalled) {
		t.Errorf("the next delivery got %v", err)
	}
}
