//go:build e2e

package rig

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"testing"
)

// An HAProxy is a running HAProxy process in TCP mode, with default settings.
type HAProxy struct {
	Server
	// Frontends maps each server's address to the HAProxy address that forwards to that server.
	Frontends map[string]string
}

// StartHAProxy starts an HAProxy that forwards one loopback port to each server.
func StartHAProxy(t testing.TB, servers []string) *HAProxy {
	t.Helper()
	dir, ports := t.TempDir(), ReservePorts(t)
	h := &HAProxy{Frontends: map[string]string{}}
	// Without maxconn, HAProxy sizes its tables from the limit on open files.
	config := "global\n maxconn 1000\ndefaults\n mode tcp\n timeout connect 10s\n timeout client 10m\n timeout server 10m\n"
	for i, server := range servers {
		h.Frontends[server] = ports.Addr(i)
		config += fmt.Sprintf("listen front%d\n bind %s\n server back %s\n", i, ports.Addr(i), server)
	}
	path := filepath.Join(dir, "haproxy.cfg")
	writeFile(t, path, config)
	h.Server = Server{
		name:    "HAProxy at " + ports.Addr(0),
		logPath: filepath.Join(dir, "log"),
		command: func() *exec.Cmd { return Command(context.Background(), "haproxy", "-db", "-f", path) },
		ready: func(ctx context.Context) error {
			socket, err := new(net.Dialer).DialContext(ctx, "tcp", ports.Addr(len(servers)-1))
			if err != nil {
				return err
			}
			return socket.Close()
		},
	}
	h.startForTest(t)
	return h
}
