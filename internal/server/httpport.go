package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"syscall"
	"time"

	"contractgateway/internal/web/connlimit"
)

// portLimit limits the connections of an HTTP port, both to a fixed number and to a fraction of
// the process's limit on open files. The other files stay free for Kafka clients.
type portLimit struct{ most, filesDivisor uint64 }

var (
	mainPort   = portLimit{most: 1024, filesDivisor: 8}
	probesPort = portLimit{most: 256, filesDivisor: 32}
)

// leastConnections keeps a port usable under any limit on open files.
const leastConnections = 8

func (p portLimit) connections() int {
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) != nil {
		return int(p.most)
	}
	return int(max(min(p.most, files.Cur/p.filesDivisor), leastConnections))
}

// listenHTTP returns the address that it bound.
func (s *Server) listenHTTP(ctx context.Context, address string, routes http.Handler, limit portLimit) (string, error) {
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return "", err
	}
	listener := connlimit.Wrap(socket.(*net.TCPListener), limit.connections(), s.log)
	web := &http.Server{
		Handler:           ignoreBodyOfGet(routes),
		ConnContext:       listener.ConnContext,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      time.Minute,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    16 << 10,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	served := make(chan struct{})
	go func() {
		defer close(served)
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.log.Error("an HTTP port has failed", "address", address, "cause", err)
		}
	}()
	s.onClose(func() {
		// The API has drained by now. This waits until its last responses have been sent.
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if web.Shutdown(ctx) != nil {
			_ = web.Close() // It only repeats the listener's error.
		}
		<-served
	})
	return listener.Addr().String(), nil
}

// ignoreBodyOfGet closes the connection after a GET that announces a body. To
// reuse it, net/http would wait for that body inside the handler's first write,
// and a few such requests would use up the limit on concurrent scrapes of /metrics.
func ignoreBodyOfGet(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}
