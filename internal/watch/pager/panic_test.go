package pager

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"contractgateway/internal/watch/pager/fakes"
)

type panicking struct{}

func (panicking) RoundTrip(*http.Request) (*http.Response, error) { panic("jane@example.com") }

func TestAPageThatPanicsIsSentLater(t *testing.T) {
	s := newSite(t)
	s.payments(s.Route(fakes.Webhook, "a"))
	s.open()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	sound := s.pager.client
	s.pager.client = &http.Client{Transport: panicking{}}
	s.must(s.pager.round(ctx))
	for deadline := time.Now().Add(time.Minute); !strings.Contains(s.logged.String(), "cannot send a page"); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the panic was not logged")
		}
	}
	stop()
	s.pager.senders.Wait()
	if results := s.pager.Test(t.Context(), "payments", "ada"); len(results) != 1 || !strings.Contains(results[0].Failure, "internal error") {
		t.Errorf("a test page gave %+v", results)
	}
	if strings.Contains(s.logged.String(), "jane@") {
		t.Errorf("the log has the panic's text:\n%s", s.logged.String())
	}

	s.pager.client = sound
	s.after(5 * time.Minute)
	s.wantPages(fakes.Webhook, "a", "opened")
}
