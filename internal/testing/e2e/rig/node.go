//go:build e2e

package rig

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A Listener is one of a broker's ports, named for its security protocol.
type Listener string

// The listeners of a broker. Plaintext is always on, and [ClusterOptions] turns on the others.
const (
	Plaintext Listener = "PLAINTEXT"
	SASL      Listener = "SASL_PLAINTEXT"
	TLS       Listener = "SSL"
	SASLTLS   Listener = "SASL_SSL"

	controllerListener Listener = "CONTROLLER"
)

// portOrder lists the listeners in the order of a node's consecutive ports.
var portOrder = []Listener{Plaintext, SASL, TLS, SASLTLS, controllerListener}

// controllerID is the node id of a dedicated controller.
const controllerID = 1000

// A Node is one Kafka process.
type Node struct {
	Server
	ID int32

	cluster   *Cluster
	path      string // the data folder; the log and properties files add an extension to this path
	firstPort int
}

// Addr returns the node's address on a listener, which bypasses the gateway.
func (n *Node) Addr(listener Listener) string {
	return n.cluster.ports.Addr(n.firstPort + slices.Index(portOrder, listener))
}

func (c *Cluster) addNode(id int32) *Node {
	n := &Node{ID: id, cluster: c, path: filepath.Join(c.dir, fmt.Sprint(id)), firstPort: c.takePorts()}
	n.Server = Server{
		name:    fmt.Sprint("Kafka node ", id),
		logPath: n.path + ".log",
		command: func() *exec.Cmd {
			args := JavaArgs(c.classpath, "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info")
			if c.options.FullSpeed {
				// When a JVM option is given twice, the last value applies.
				args = append(args, "-XX:TieredStopAtLevel=4", "-Xms1g", "-Xmx1g")
			}
			return Command(context.Background(), "java", append(args, "kafka.Kafka", n.path+".properties")...)
		},
		ready: func(context.Context) error {
			if !strings.Contains(n.Log()[n.logStart:], "Kafka Server started") {
				return errors.New("it has not logged its start")
			}
			return nil
		},
	}
	c.nodes = append(c.nodes, n)
	return n
}

// newClusterID returns a KRaft cluster id: 16 bytes in URL-safe base64. The id never starts with a dash, which
// Kafka's tools would parse as a flag. The final "A" keeps the unused bits of the last character zero.
func newClusterID() string { return rand.Text()[:21] + "A" }

// Move restarts a broker on new ports, keeping its node id and data. The broker must not be the controller.
func (n *Node) Move(t testing.TB) {
	t.Helper()
	n.Stop(t)
	n.firstPort = n.cluster.takePorts()
	Must(t, n.writeProperties())
	n.Start(t)
	Must(t, n.cluster.awaitBrokers())
}

// takePorts allocates one node's ports from the cluster's block, and returns the index of the first port.
func (c *Cluster) takePorts() int {
	c.portsTaken += len(portOrder)
	return c.portsTaken - len(portOrder)
}

func (n *Node) writeProperties() error {
	var text strings.Builder
	for key, value := range n.properties() {
		fmt.Fprintf(&text, "%s=%s\n", key, value)
	}
	return os.WriteFile(n.path+".properties", []byte(text.String()), 0o600)
}

func (n *Node) formatAndStart() error {
	if err := n.writeProperties(); err != nil {
		return err
	}
	args := JavaArgs(n.cluster.classpath, "kafka.tools.StorageTool", "format", "-t", n.cluster.id, "-c", n.path+".properties")
	for user, password := range n.cluster.options.Users {
		args = append(args, "--add-scram", fmt.Sprintf("SCRAM-SHA-512=[name=%s,password=%s]", user, password))
	}
	if _, err := run("java", args...); err != nil {
		return fmt.Errorf("formatting %s: %w", n.name, err)
	}
	return n.start()
}

func (n *Node) properties() map[string]string {
	c := n.cluster
	replicas, inSync := strconv.Itoa(min(c.options.Brokers, 3)), strconv.Itoa(min(c.options.Brokers, 2))
	p := map[string]string{
		"node.id":                   fmt.Sprint(n.ID),
		"log.dirs":                  n.path,
		"controller.quorum.voters":  fmt.Sprintf("%d@%s", c.controller.ID, c.controller.Addr(controllerListener)),
		"controller.listener.names": string(controllerListener),

		"default.replication.factor":               replicas,
		"offsets.topic.replication.factor":         replicas,
		"transaction.state.log.replication.factor": replicas,
		"min.insync.replicas":                      inSync,
		"transaction.state.log.min.isr":            inSync,

		// These settings keep the tests fast on a small machine.
		"offsets.topic.num.partitions":         "1",
		"transaction.state.log.num.partitions": "1",
		"group.initial.rebalance.delay.ms":     "0",
		"log.cleaner.dedupe.buffer.size":       "8388608",
		"log.cleaner.backoff.ms":               "500",
		"num.network.threads":                  "2",
		"num.io.threads":                       "4",
		"background.threads":                   "2",
		// A follower fetches a new partition only once its current fetch returns.
		"replica.fetch.wait.max.ms": "100",
		"replica.fetch.backoff.ms":  "100",
	}
	n.addListeners(p)
	c.addSecurity(p)
	maps.Copy(p, c.options.Properties)
	return p
}

func (n *Node) addListeners(p map[string]string) {
	var roles, listeners []string
	protocols := []string{"CONTROLLER:PLAINTEXT"}
	if n.ID != controllerID {
		roles = append(roles, "broker")
		for _, listener := range n.cluster.listeners() {
			listeners = append(listeners, fmt.Sprintf("%s://%s", listener, n.Addr(listener)))
			protocols = append(protocols, fmt.Sprintf("%[1]s:%[1]s", listener))
		}
		p["advertised.listeners"] = strings.Join(listeners, ",")
	}
	if n == n.cluster.controller {
		roles = append(roles, "controller")
		listeners = append(listeners, fmt.Sprintf("%s://%s", controllerListener, n.Addr(controllerListener)))
	}
	p["process.roles"] = strings.Join(roles, ",")
	p["listeners"] = strings.Join(listeners, ",")
	p["listener.security.protocol.map"] = strings.Join(protocols, ",")
}

func (c *Cluster) listeners() []Listener {
	hasUsers, hasTLS := len(c.options.Users) > 0, c.options.TLS != nil
	switch {
	case hasUsers && hasTLS:
		return []Listener{Plaintext, SASL, TLS, SASLTLS}
	case hasUsers:
		return []Listener{Plaintext, SASL}
	case hasTLS:
		return []Listener{Plaintext, TLS}
	}
	return []Listener{Plaintext}
}

func (c *Cluster) addSecurity(p map[string]string) {
	if c.options.TLS != nil {
		p["ssl.keystore.type"], p["ssl.keystore.location"] = "PEM", c.keystore
		p["ssl.truststore.type"], p["ssl.truststore.location"] = "PEM", c.options.TLS.CertFile
		p["ssl.client.auth"] = "requested"
	}
	if len(c.options.Users) == 0 {
		return
	}
	p["authorizer.class.name"] = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
	p["super.users"] = "User:ANONYMOUS"
	p["sasl.enabled.mechanisms"] = "PLAIN,SCRAM-SHA-512,OAUTHBEARER"
	var passwords strings.Builder
	for user, password := range c.options.Users {
		fmt.Fprintf(&passwords, " user_%s=%q", user, password)
	}
	for mechanism, module := range map[string]string{
		"plain":         "plain.PlainLoginModule required" + passwords.String(),
		"scram-sha-512": "scram.ScramLoginModule required",
		"oauthbearer":   `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker"`,
	} {
		for _, listener := range []Listener{SASL, SASLTLS} {
			key := fmt.Sprintf("listener.name.%s.%s.sasl.jaas.config", strings.ToLower(string(listener)), mechanism)
			p[key] = "org.apache.kafka.common.security." + module + ";"
		}
	}
}
