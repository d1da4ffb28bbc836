package proxy

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"contractgateway/internal/config"
	"contractgateway/internal/transport/kafka/client"
)

const (
	refreshInterval = 5 * time.Second
	// anyNode is the route of the bootstrap address, which may lead to any broker.
	anyNode = -1
	// nodeMark stands for a broker's id in proxy.advertised_host.
	nodeMark = "{node}"
)

// directory knows each broker's address, and which of the gateway's ports leads to that broker. It learns from
// every relayed response that names a broker, and from its own periodic Metadata requests.
type directory struct {
	settings config.Proxy
	client   kmsg.Requestor
	warnings *throttle
	accept   func(net.Listener, *port)

	bootstrap  net.Listener
	listenHost string
	listenPort int
	stop       context.CancelFunc
	following  sync.WaitGroup

	mu     sync.RWMutex
	closed bool
	nodes  map[int32]node
	// ports holds the listeners, by their index in the port range. A broker that leaves the cluster keeps its
	// listener until another broker needs the port, because usually it is only restarting.
	ports map[int]*port
	// live lists the brokers in the latest Metadata refresh, and those seen in responses since.
	live []int32
}

type node struct {
	address string
	// port is the gateway's port that leads to the broker.
	port int
}

// port is the listener for one broker. A nil *port stands for the bootstrap listener.
type port struct {
	listener net.Listener
	node     int32
}

func (d *directory) open(ctx context.Context) error {
	host, number, err := net.SplitHostPort(d.settings.Listen)
	if err == nil {
		d.listenPort, err = strconv.Atoi(number)
	}
	if err != nil {
		return fmt.Errorf("cannot listen on %q: write the address as HOST:PORT", d.settings.Listen)
	}
	d.listenHost, d.nodes, d.ports = host, map[int32]node{}, map[int]*port{}
	if d.bootstrap, err = net.Listen("tcp", d.settings.Listen); err != nil {
		return fmt.Errorf("%w; free the port, or choose another with --listen", err)
	}
	if err := d.refresh(ctx); err != nil {
		return err
	}
	d.accept(d.bootstrap, nil)
	ctx, d.stop = context.WithCancel(context.Background())
	d.following.Go(func() { d.follow(ctx) })
	return nil
}

func (d *directory) close() {
	if d.stop != nil {
		d.stop()
	}
	d.following.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	if d.bootstrap != nil {
		d.bootstrap.Close()
	}
	for _, p := range d.ports {
		p.listener.Close()
	}
}

func (d *directory) follow(ctx context.Context) {
	ticker := time.NewTicker(refreshInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		attempt, cancel := context.WithTimeout(ctx, refreshInterval)
		if err := d.refresh(attempt); err != nil && ctx.Err() == nil {
			d.warnings.warn("cannot follow the cluster's brokers", "error", err)
		}
		cancel()
	}
}

func (d *directory) refresh(ctx context.Context) error {
	brokers, err := client.ListBrokers(ctx, d.client)
	if err != nil {
		return fmt.Errorf("list the brokers: %w", err)
	}
	live := make([]int32, len(brokers))
	for i, b := range brokers {
		live[i] = b.NodeID
	}
	d.mu.Lock()
	d.live = live
	d.mu.Unlock()
	var failures []error
	for _, b := range brokers {
		_, err := d.learn(b.NodeID, b.Host, b.Port)
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// learn records a broker's address, and returns the gateway's port that leads to the broker.
func (d *directory) learn(id int32, host string, brokerPort int32) (int, error) {
	address := net.JoinHostPort(host, strconv.Itoa(int(brokerPort)))
	d.mu.RLock()
	n, known := d.nodes[id]
	d.mu.RUnlock()
	if known && n.address == address {
		return n.port, nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	bound, err := d.bind(id)
	if err != nil {
		return 0, err
	}
	d.nodes[id] = node{address, bound}
	if !slices.Contains(d.live, id) {
		d.live = append(d.live, id)
	}
	return bound, nil
}

func (d *directory) bind(id int32) (int, error) {
	if d.closed {
		return 0, net.ErrClosed
	}
	if d.settings.Routing == config.RoutingSNI {
		return portOf(d.bootstrap), nil
	}
	slot, number := int(id), 0
	if d.listenPort != 0 {
		slot %= d.settings.PortSpan
		number = d.listenPort + 1 + slot
	}
	p := d.ports[slot]
	switch {
	case number > math.MaxUint16:
		return 0, fmt.Errorf("broker %d needs port %d, which does not exist; choose a lower port with --listen", id, number)
	case p == nil:
		listener, err := net.Listen("tcp", net.JoinHostPort(d.listenHost, strconv.Itoa(number)))
		if err != nil {
			return 0, fmt.Errorf("broker %d needs port %d: %w; free the port, or choose another range with --listen", id, number, err)
		}
		p = &port{listener, id}
		d.ports[slot] = p
		d.accept(listener, p)
	case p.node == id:
	case slices.Contains(d.live, p.node):
		return 0, fmt.Errorf("brokers %d and %d both need port %d; set proxy.port_span to a number that does not divide the difference of their ids",
			p.node, id, number)
	default:
		delete(d.nodes, p.node)
		p.node = id
	}
	return portOf(p.listener), nil
}

func portOf(listener net.Listener) int { return listener.Addr().(*net.TCPAddr).Port }

// advertise returns the address that a client is given for a broker. reached is the gateway's address that the
// client connected to.
func (d *directory) advertise(id int32, bound int, reached net.Addr) (host string, port int32) {
	host = strings.ReplaceAll(d.settings.AdvertisedHost, nodeMark, strconv.Itoa(int(id)))
	if host == "" {
		host = d.listenHost
		if host == "" || net.ParseIP(host).IsUnspecified() {
			host = reached.(*net.TCPAddr).IP.String()
		}
	}
	return host, int32(d.settings.AdvertisedPort.For(id, bound))
}

// route says which broker a connection is for, by its port or else its TLS server name.
func (d *directory) route(at *port, serverName string) int32 {
	if at != nil {
		d.mu.RLock()
		defer d.mu.RUnlock()
		return at.node
	}
	if d.settings.Routing != config.RoutingSNI {
		return anyNode
	}
	template, serverName := strings.ToLower(d.settings.AdvertisedHost), strings.ToLower(serverName)
	before, _, _ := strings.Cut(template, nodeMark)
	rest, _ := strings.CutPrefix(serverName, before)
	// In the template a digit may follow the broker's id, so try each length of id.
	for end := 1; end <= len(rest); end++ {
		id, err := strconv.ParseUint(rest[:end], 10, 31)
		if err != nil {
			break
		}
		if strings.ReplaceAll(template, nodeMark, rest[:end]) == serverName {
			return int32(id)
		}
	}
	return anyNode
}

// target is a broker to connect to.
type target struct {
	id      int32
	address string
}

// targets lists the brokers to try for a route, in order.
func (d *directory) targets(route int32) []target {
	d.mu.RLock()
	defer d.mu.RUnlock()
	ids := d.live
	if route != anyNode {
		ids = []int32{route}
	}
	var found []target
	for _, i := range rand.Perm(len(ids)) {
		if n, known := d.nodes[ids[i]]; known {
			found = append(found, target{ids[i], n.address})
		}
	}
	return found
}
