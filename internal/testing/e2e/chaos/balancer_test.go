//go:build e2e

package chaos

import (
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

// A balancer hands each TCP connection to a random replica, and can harm the
// connections that it carries.
type balancer struct {
	// addrs holds the bootstrap address, then each broker's.
	addrs []string

	mu     sync.Mutex
	random *rand.Rand
	links  map[*link]bool
	// shunned is the replica that gets no new connections, or -1.
	shunned int
}

// A link is a client's connection and its other half, to a replica.
type link struct {
	client, server net.Conn
	// port indexes the balancer's addresses, so it is the id of the link's broker, or 0.
	port, replica int
	// deaf discards the replica's answers, and swallowed says that there was one.
	deaf, swallowed atomic.Bool
	// carried counts the bytes that the replica has been sent.
	carried atomic.Int64
}

// startBalancer serves addrs[i] from backends[replica][i].
func startBalancer(t *testing.T, random *rand.Rand, addrs []string, backends [][]string) *balancer {
	t.Helper()
	b := &balancer{addrs: addrs, random: random, links: map[*link]bool{}, shunned: -1}
	t.Cleanup(func() { b.cut(everyLink) })
	for i, addr := range addrs {
		listener, err := net.Listen("tcp", addr)
		must(t, err)
		t.Cleanup(func() { listener.Close() })
		go func() {
			for {
				client, err := listener.Accept()
				if err != nil {
					return
				}
				go b.carry(client, i, backends)
			}
		}()
	}
	return b
}

func (b *balancer) carry(client net.Conn, port int, backends [][]string) {
	defer client.Close()
	// Closing resets, as franz-go takes a clean end before its first answer for a wrong TLS setting.
	_ = client.(*net.TCPConn).SetLinger(0) // fails only if the client has gone
	b.mu.Lock()
	order := slices.DeleteFunc(b.random.Perm(len(backends)), func(replica int) bool { return replica == b.shunned })
	b.mu.Unlock()
	for _, replica := range order {
		if server, err := net.Dial("tcp", backends[replica][port]); err == nil {
			b.relay(&link{client: client, server: server, port: port, replica: replica})
			return
		}
	}
}

func (b *balancer) relay(l *link) {
	b.mu.Lock()
	b.links[l] = true
	b.mu.Unlock()
	go func() {
		defer l.close()
		_, _ = io.Copy(requests{l}, l.client) // any error ends the link
	}()
	_, _ = io.Copy(l, l.server)
	l.close()
	b.mu.Lock()
	delete(b.links, l)
	b.mu.Unlock()
}

// requests is the direction of a link that leads to the replica.
type requests struct{ link *link }

func (r requests) Write(request []byte) (int, error) {
	n, err := r.link.server.Write(request)
	r.link.carried.Add(int64(n))
	return n, err
}

// Write passes an answer on to the client.
func (l *link) Write(answer []byte) (int, error) {
	if l.deaf.Load() {
		l.swallowed.Store(true)
		return len(answer), nil
	}
	return l.client.Write(answer)
}

func (l *link) close() {
	l.client.Close()
	l.server.Close()
}

func everyLink(*link) bool { return true }

func deafLink(l *link) bool { return l.deaf.Load() }

func (b *balancer) open() (links []*link) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for l := range b.links {
		links = append(links, l)
	}
	return links
}

// bytesTo returns a count of what the links that now lead to a broker have carried there.
func (b *balancer) bytesTo(broker int32) func() int64 {
	links := b.open()
	return func() (sum int64) {
		for _, l := range links {
			if l.port == int(broker) {
				sum += l.carried.Load()
			}
		}
		return sum
	}
}

// cut closes the chosen links. A replica can still read what it was sent.
func (b *balancer) cut(chosen func(*link) bool) {
	for _, l := range b.open() {
		if chosen(l) {
			l.close()
		}
	}
}

// shun does what a failed health check would, until it is called with -1.
func (b *balancer) shun(replica int) {
	b.mu.Lock()
	b.shunned = replica
	b.mu.Unlock()
	b.cut(func(l *link) bool { return l.replica == replica })
}
