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

// An HAProxy is a running instance in TCP mode, with its default settings.
type HAProxy struct {
	Server
	// Fronts maps each server's address to the one that leads to it.
	Fronts map[string]string
}

// StartHAProxy puts a loopback port before each of servers.
func StartHAProxy(t testing.TB, servers []string) *HAProxy {
	t.Helper()
	dir, ports := t.TempDir(), ReservePorts(t)
	h := &HAProxy{Fronts: map[string]string{}}
	// Without maxconn it sizes its tables by the limit on open files.
	config := "global\n maxconn 1000\ndefaults\n mode tcp\n timeout connect 10s\n timeout client 10m\n timeout server 10m\n"
	for i, server := range servers {
		h.Fronts[server] = ports.Addr(i)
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
	t.Cleanup(func() {
		h.close()
		h.showLogIfFailed(t, 0)
	})
	h.Start(t)
	return h
}
