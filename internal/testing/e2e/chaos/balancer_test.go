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

	"contractgateway/internal/testing/e2e/rig"
)

// A balancer is a TCP load balancer that forwards each connection to a random replica. A test can close its
// connections or make them drop responses.
type balancer struct {
	// addrs holds the balancer's bootstrap address, followed by its address for each broker.
	addrs []string

	mu     sync.Mutex
	random *rand.Rand
	links  map[*link]bool
	// excluded is the index of the replica that gets no new connections, or -1.
	excluded int
}

// A link pairs a client's connection with the balancer's connection to a replica.
type link struct {
	client, server net.Conn
	// port is an index into balancer.addrs: the id of the link's broker, or 0 for the bootstrap address.
	port, replica int
	// While dropResponses is set, the link discards the replica's responses. It sets dropped when it first
	// discards a response.
	dropResponses, dropped atomic.Bool
	// sentBytes counts the bytes that the link has sent to the replica.
	sentBytes atomic.Int64
}

// startBalancer forwards each connection to addrs[i] to backends[replica][i], for a random replica.
func startBalancer(t *testing.T, random *rand.Rand, addrs []string, backends [][]string) *balancer {
	t.Helper()
	b := &balancer{addrs: addrs, random: random, links: map[*link]bool{}, excluded: -1}
	t.Cleanup(func() { b.cut(everyLink) })
	for i, addr := range addrs {
		listener, err := net.Listen("tcp", addr)
		rig.Must(t, err)
		t.Cleanup(func() { listener.Close() })
		go func() {
			for {
				client, err := listener.Accept()
				if err != nil {
					return
				}
				go b.serve(client, i, backends)
			}
		}()
	}
	return b
}

func (b *balancer) serve(client net.Conn, port int, backends [][]string) {
	defer client.Close()
	// Close with a TCP reset. franz-go mistakes a clean close before its first response for a TLS
	// misconfiguration.
	_ = client.(*net.TCPConn).SetLinger(0) // fails only if the client has gone
	b.mu.Lock()
	order := slices.DeleteFunc(b.random.Perm(len(backends)), func(replica int) bool { return replica == b.excluded })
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

// requests is an io.Writer that sends a client's requests to the replica and counts their bytes.
type requests struct{ link *link }

func (r requests) Write(request []byte) (int, error) {
	n, err := r.link.server.Write(request)
	r.link.sentBytes.Add(int64(n))
	return n, err
}

// Write forwards a response to the client, unless the link is dropping responses.
func (l *link) Write(response []byte) (int, error) {
	if l.dropResponses.Load() {
		l.dropped.Store(true)
		return len(response), nil
	}
	return l.client.Write(response)
}

func (l *link) close() {
	l.client.Close()
	l.server.Close()
}

func everyLink(*link) bool { return true }

func dropsResponses(l *link) bool { return l.dropResponses.Load() }

func (b *balancer) open() (links []*link) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for l := range b.links {
		links = append(links, l)
	}
	return links
}

// bytesTo returns a function that counts the bytes sent to a broker over the links that are open now.
func (b *balancer) bytesTo(broker int32) func() int64 {
	links := b.open()
	return func() (sum int64) {
		for _, l := range links {
			if l.port == int(broker) {
				sum += l.sentBytes.Load()
			}
		}
		return sum
	}
}

// cut closes the chosen links. A replica can still read the requests that it has already received.
func (b *balancer) cut(chosen func(*link) bool) {
	for _, l := range b.open() {
		if chosen(l) {
			l.close()
		}
	}
}

// exclude closes a replica's connections and sends it no new connections, as a load balancer does after a failed
// health check. Calling exclude(-1) admits the replica again.
func (b *balancer) exclude(replica int) {
	b.mu.Lock()
	b.excluded = replica
	b.mu.Unlock()
	b.cut(func(l *link) bool { return l.replica == replica })
}
