package server

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/gate"
)

const observeOrders = "overrides: [{match: orders, mode: observe}]\n"

// load runs the steps of start-up that lead to the first rules.
func (s *site) load() (*Server, error) {
	r, err := readFiles(s.options)
	if err != nil {
		return nil, err
	}
	server := &Server{options: s.options, log: s.options.Log, settings: r.Settings(), rules: r}
	s.Cleanup(server.Close)
	s.must(server.openStore(s.Context()))
	return server, server.loadRules(s.Context())
}

func (r *rules) poll(ctx context.Context) {
	r.PollSettings(ctx)
	r.PollFolder(ctx)
	r.PollRegistry(ctx)
}

// follow loads the site's rules, and returns a function that polls twice, applies
// the scheduled changes, and returns the rules for orders.
func (s *site) follow() func() *gate.Rules {
	server, err := s.load()
	s.must(err)
	r := server.rules
	return func() *gate.Rules {
		r.poll(s.Context())
		s.must(os.Chtimes(s.options.ConfigFile, time.Now(), time.Now())) // The second poll reads the same content again.
		r.poll(s.Context())
		_, err := r.catalog.Tick(time.Now().Add(time.Second))
		s.must(err)
		return r.catalog.Snapshot().Topic("orders")
	}
}

var ownedByBilling = strings.Replace(ordersContract, "payments", "billing", 1)

func (s *site) wantRules(got *gate.Rules, owner string, mode contract.Mode) {
	s.Helper()
	if got.Policy.Owner != owner || got.Policy.Mode != mode {
		s.Errorf("orders has owner %s and mode %s, want %s and %s", got.Policy.Owner, got.Policy.Mode, owner, mode)
	}
}

func TestKeysThatNeedARestartSaySo(t *testing.T) {
	s := newSite(t)
	poll := s.follow()
	s.write("gateway.yaml", observeOrders+"limits: {memory: 1GiB}\nhttp: {listen: '127.0.0.1:1'}")
	s.wantRules(poll(), "payments", contract.ModeObserve)
	s.wantLogged(1, "`limits` takes effect only after a restart")
	s.wantLogged(0, "http.listen") // The option beats the file.
}
