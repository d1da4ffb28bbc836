//go:build e2e

package rig

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"
)

// ClusterOptions describes a Kafka cluster. The zero value describes one plaintext broker of version
// [NewestKafka].
type ClusterOptions struct {
	Version string
	Brokers int

	// DedicatedController runs the controller in a separate process, so that a test can stop any broker. Otherwise
	// broker 1 is also the controller.
	DedicatedController bool

	// Users maps user names to passwords, for PLAIN and SCRAM-SHA-512. Setting it turns on ACLs and the SASL
	// listener, which also accepts unsigned OAUTHBEARER tokens. Users start with no permissions. An anonymous
	// client is a super user.
	Users map[string]string

	// TLS turns on the TLS listener, and also the SASLTLS listener if Users is set. The authority signs the
	// brokers' certificate, and the brokers trust the client certificates that it signs.
	TLS *Authority

	// FullSpeed gives the brokers the JVM's optimising compiler and a larger heap, for benchmarks.
	FullSpeed bool

	// Properties are added to the configuration of every node, and override the rig's defaults.
	Properties map[string]string
}

// A Cluster is a running Apache Kafka cluster in KRaft mode.
type Cluster struct {
	// Brokers holds the brokers in order of their node ids, which start at 1.
	Brokers []*Node
	// Admin connects directly to the brokers, and has every permission.
	Admin *kadm.Client

	options    ClusterOptions
	client     *kgo.Client
	id         string
	dir        string
	classpath  string
	keystore   string
	ports      *Ports
	portsTaken int
	controller *Node
	nodes      []*Node
}

// StartCluster starts a cluster that only the calling test uses.
func StartCluster(t testing.TB, options ClusterOptions) *Cluster {
	t.Helper()
	c := &Cluster{options: options}
	if options.TLS != nil {
		c.keystore = options.TLS.Issue(t, "broker", "127.0.0.1", "localhost").BundleFile
	}
	t.Cleanup(func() {
		for _, node := range c.nodes {
			node.showLogIfFailed(t, 0)
		}
		c.close()
	})
	Must(t, c.start())
	return c
}

var (
	shared      = &Cluster{options: ClusterOptions{Brokers: 3}}
	startShared = sync.OnceValue(func() error {
		err := shared.start()
		for _, node := range shared.nodes {
			node.shared = true
		}
		return err
	})
)

// Shared returns the three-broker cluster that all tests of a package share. Each test must use its own topics,
// and must leave the brokers running.
func Shared(t testing.TB) *Cluster {
	t.Helper()
	Must(t, startShared())
	for _, node := range shared.nodes {
		skip := len(node.Log())
		t.Cleanup(func() { node.showLogIfFailed(t, skip) })
	}
	return shared
}

// Bootstrap returns the brokers' addresses on a listener, joined by commas.
func (c *Cluster) Bootstrap(listener Listener) string {
	var addrs []string
	for _, broker := range c.Brokers {
		addrs = append(addrs, broker.Addr(listener))
	}
	return strings.Join(addrs, ",")
}

// AddBroker starts one more broker, which holds no partitions yet.
func (c *Cluster) AddBroker(t testing.TB) *Node {
	t.Helper()
	if c == shared {
		t.Fatal("a test that adds a broker needs StartCluster")
	}
	broker := c.addBroker()
	Must(t, broker.formatAndStart())
	Must(t, c.awaitBrokers())
	return broker
}

func (c *Cluster) addBroker() *Node {
	broker := c.addNode(int32(len(c.Brokers) + 1))
	c.Brokers = append(c.Brokers, broker)
	return broker
}

func (c *Cluster) start() (err error) {
	c.id = newClusterID()
	c.options.Brokers = cmp.Or(c.options.Brokers, 1)
	if c.classpath, err = KafkaClasspath(cmp.Or(c.options.Version, NewestKafka)); err != nil {
		return err
	}
	if c.dir, err = os.MkdirTemp(runDir, "kafka-"); err != nil {
		return err
	}
	if c.ports, err = reservePorts(); err != nil {
		return err
	}
	for range c.options.Brokers {
		c.addBroker()
	}
	c.controller = c.Brokers[0]
	if c.options.DedicatedController {
		c.controller = c.addNode(controllerID)
	}

	var group errgroup.Group
	for _, node := range c.nodes {
		group.Go(node.formatAndStart)
	}
	if err := group.Wait(); err != nil {
		return err
	}
	c.client, err = c.connect()
	if err != nil {
		return err
	}
	c.Admin = kadm.NewClient(c.client)
	return c.awaitBrokers()
}

// connect returns a client that bypasses the gateway.
func (c *Cluster) connect(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append(options,
		kgo.SeedBrokers(strings.Split(c.Bootstrap(Plaintext), ",")...),
		kgo.MetadataMinAge(10*time.Millisecond))...)
}

// awaitBrokers waits until the metadata of each running broker lists all the running brokers.
func (c *Cluster) awaitBrokers() error {
	return poll("the brokers to list each other", func(ctx context.Context) error {
		// The client learns the new address of a moved broker only from a Metadata response.
		if _, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}).RequestWith(ctx, c.client); err != nil {
			return err
		}
		views, err := c.brokerMetadata(ctx)
		for _, view := range views {
			if len(view.Brokers) < len(views) {
				return fmt.Errorf("a broker lists %d of %d brokers", len(view.Brokers), len(views))
			}
		}
		return err
	})
}

func (c *Cluster) close() {
	if c.Admin != nil {
		c.Admin.Close()
	}
	for _, node := range c.nodes {
		node.close()
	}
	if c.ports != nil {
		c.ports.release()
	}
	os.RemoveAll(c.dir)
}
