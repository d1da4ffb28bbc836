package server

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/netip"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/config"
	"contractgateway/internal/ops"
	"contractgateway/internal/web/api"
	"contractgateway/internal/web/auth"
	"contractgateway/internal/web/console"
)

// The phases of a server's life.
const (
	starting int32 = iota
	serving
	draining
)

// probes returns the routes that need no token. Readiness does not depend on Kafka, the ledger
// or the registry, because their outage would take every replica out of service at once.
func (s *Server) probes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", s.telemetry.Metrics())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		switch s.phase.Load() {
		case serving:
			_, _ = io.WriteString(w, "ready\n")
		case starting:
			http.Error(w, "starting", http.StatusServiceUnavailable)
		default:
			http.Error(w, "draining", http.StatusServiceUnavailable)
		}
	})
	return mux
}

func checkExposure(settings config.HTTP) error {
	if len(settings.Tokens) == 0 && !auth.IsLoopback(settings.Listen) {
		return hint.With(
			fmt.Errorf("the HTTP port %s is beyond loopback, where the API needs tokens, and there are none", settings.Listen),
			"add http.tokens to the --config file; or leave --http on 127.0.0.1, and open only /healthz, /readyz and /metrics with --probes 0.0.0.0:9181",
		)
	}
	return nil
}

// serveHTTP runs early in start-up, so that probes get a response while the gateway waits for
// Kafka, and while it drains requests before stopping.
func (s *Server) serveHTTP(ctx context.Context) (err error) {
	settings := s.settings.HTTP
	routes := s.probes()
	routes.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		if handler := s.api.Load(); handler != nil {
			handler.ServeHTTP(w, r)
		} else {
			api.Starting().ServeHTTP(w, r)
		}
	})
	if s.httpAddr, err = s.listenHTTP(ctx, settings.Listen, routes, mainPort); err != nil {
		return hint.With(fmt.Errorf("open the HTTP port: %w", err), "choose another address with --http or http.listen")
	}
	s.httpGuard = auth.Guard{
		Settings: func() config.HTTP { return s.rules.Settings().HTTP }, Loopback: auth.IsLoopback(s.httpAddr),
		Throttle: auth.NewThrottle(s.log), Sessions: auth.NewSessions(s.store, s.log),
	}
	s.every(s.options.pace.poll, s.httpGuard.Sessions.FinishSignOuts)
	routes.Handle("/", console.New(s.ops.Load, s.httpGuard))
	if settings.Probes != "" {
		if s.probesAddr, err = s.listenHTTP(ctx, settings.Probes, s.probes(), probesPort); err != nil {
			return hint.With(fmt.Errorf("open the port for probes: %w", err), "choose another address with --probes or http.probes")
		}
	}
	return nil
}

// openOps comes after every part that an operator's action may use, so that actions end
// before those parts stop.
func (s *Server) openOps(context.Context) error {
	gateway := &ops.Ops{
		Store: s.store, Catalog: s.rules.catalog, Transport: s.kafka, Pager: s.pager, Log: s.log,
		Settings: s.rules.Settings, RuleWarnings: s.warnings, WatchFailure: s.watchFailure,
		Runner: ops.NewReplayRunner(), PublishMemory: ops.NewPublishMemory(),
	}
	s.onClose(gateway.Runner.Close)
	s.background(func(ctx context.Context) { s.surveyLetters(ctx, gateway.DeadLetters()) })
	s.background(s.rememberDeadLetterTopics)
	handler := api.NewHandler(gateway, s.httpGuard, s.telemetry)
	s.api.Store(handler)
	s.stops = append(s.stops, handler.Drain)
	s.ops.Store(gateway)
	s.onClose(func() { s.ops.Store(nil) })
	return nil
}

// ConsoleURL is where people open the console.
func (s *Server) ConsoleURL() string {
	address := s.httpAddr
	if bound, err := netip.ParseAddrPort(address); err == nil && bound.Addr().IsUnspecified() {
		address = fmt.Sprint("localhost:", bound.Port())
	}
	return cmp.Or(s.rules.Settings().HTTP.PublicURL, "http://"+address) + "/"
}
