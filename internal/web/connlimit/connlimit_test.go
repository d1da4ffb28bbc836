package connlimit

import (
	"context"
	"log/slog"
	"net"
	"testing"
)

// port returns a function that opens a connection, and returns the context for that connection's requests.
func port(t *testing.T, limit int) func() context.Context {
	inner, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	listener := Wrap(inner, limit, slog.New(slog.DiscardHandler))
	t.Cleanup(func() { listener.Close() })
	return func() context.Context {
		client, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { client.Close() })
		accepted, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { accepted.Close() })
		return listener.ConnContext(t.Context(), accepted)
	}
}

func TestAnAnonymousFloodClosesOnlyAnonymousConnections(t *testing.T) {
	connect := port(t, 8)
	working, idle := connect(), connect()
	if _, ok := Protect(working, "ci"); !ok {
		t.Fatal("the first request is refused")
	}
	Authenticated(idle)
	var flood []context.Context
	for range 20 {
		flood = append(flood, connect())
	}
	for i, ctx := range flood {
		if open := ctx.Err() == nil; open != (i >= 14) {
			t.Errorf("connection %d: open is %v", i, open)
		}
	}
	if working.Err() != nil || idle.Err() != nil {
		t.Error("an authenticated connection was closed")
	}
	if _, ok := Protect(flood[0], "ci"); ok {
		t.Error("work begins on a closed connection")
	}
	for range 20 {
		Authenticated(connect())
	}
	if working.Err() != nil || idle.Err() == nil {
		t.Error("authenticated connections must displace an idle one, and not a protected one")
	}
}

func TestRequestsLeaveRoomForOtherCallersAndForProbes(t *testing.T) {
	connect := port(t, 8)
	var release func()
	for i, caller := range "aaaaaabb" {
		done, ok := Protect(connect(), string(caller))
		if want := i != 5 && i != 7; ok != want {
			t.Fatalf("request %d: admitted is %v", i, ok)
		}
		if ok {
			release = done
		}
	}
	release()
	if _, ok := Protect(connect(), "c"); !ok {
		t.Error("a request that has ended still counts")
	}
}
