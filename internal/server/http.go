package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// The phases of a server's life.
const (
	starting int32 = iota
	serving
	draining
)

// routes is everything on the HTTP port. Readiness does not follow Kafka or the
// ledger: their outage would take every replica out of service at once.
func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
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

// serveHTTP comes first, so that probes are answered while Kafka is awaited and
// while requests drain.
func (s *Server) serveHTTP(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.settings.HTTP.Listen)
	if err != nil {
		return hinted{fmt.Errorf("open the HTTP port: %w", err), "choose another address with --http or http.listen"}
	}
	s.httpAddr = listener.Addr().String()
	web := &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	served := make(chan struct{})
	go func() {
		defer close(served)
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.log.Error("the HTTP port has failed", "cause", err)
		}
	}()
	s.onClose(func() {
		_ = web.Close() // No handler has work to finish.
		<-served
	})
	return nil
}
