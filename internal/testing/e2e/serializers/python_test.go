//go:build e2e

package serializers

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"contractgateway/internal/testing/e2e/rig"
)

var pythonPackages = sync.OnceValues(func() (string, error) {
	return rig.InstallPython("confluent-kafka==2.16.2",
		// The Schema Registry client needs these.
		"anyio==4.16.0", "attrs==26.1.0", "authlib==1.10.0", "cachetools==8.0.5", "certifi==2026.10.19.post1",
		"cffi==2.1.1", "cryptography==51.0.1", "h11==0.16.0", "httpcore2==2.18.4", "httpx2==2.18.4", "idna==3.22",
		"joserfc==1.8.0", "truststore==0.10.5", "typing-extensions==4.16.0",
		// The serializers need these.
		"fastavro==1.14.0", "googleapis-common-protos==1.76.0", "grpcio-tools==1.86.1", "protobuf==7.37.1",
		"jsonschema==4.26.0", "jsonschema-specifications==2025.9.1", "referencing==0.37.0", "rpds-py==2026.9.1")
})

// A job is the argument of testdata/client.py.
type job struct {
	Role, Bootstrap, Registry, Topic, SchemaFile string
	Partitions                                   int
	// Headers says that the producer will also send schema GUIDs in headers.
	Headers bool
	// Sample is serialized to register the schema, and is not sent.
	Sample order
}

// command returns the command that runs the job. Its error output is printed if the test fails.
func (j job) command(t *testing.T) *exec.Cmd {
	t.Helper()
	packages, err := pythonPackages()
	rig.Must(t, err)
	argument, err := json.Marshal(j)
	rig.Must(t, err)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	rig.Must(t, err)
	t.Cleanup(func() {
		log.Close()
		text, _ := os.ReadFile(log.Name()) // a missing log must not hide the failure
		if t.Failed() && len(text) > 0 {
			t.Logf("end of the log of the %s of %s:\n%s", j.Role, j.SchemaFile, rig.Tail(string(text)))
		}
	})
	// With -S, Python sees only the pinned packages.
	cmd := rig.Command(rig.Context(t), "python3", "-S", "testdata/client.py", string(argument))
	cmd.Env, cmd.Stderr = append(os.Environ(), "PYTHONPATH="+packages), log
	return cmd
}

// consume returns the orders that the deserializer reads from the whole topic.
func (j job) consume(t *testing.T) (orders []order) {
	t.Helper()
	j.Role = "consumer"
	output, err := j.command(t).Output()
	rig.Must(t, err)
	for line := range bytes.Lines(output) {
		var o order
		rig.Must(t, json.Unmarshal(line, &o))
		orders = append(orders, o)
	}
	return orders
}

// A producer is a Python process that writes orders with one schema.
type producer struct {
	input  *bufio.Writer
	output *bufio.Reader
	sent   int
}

// startProducer returns when the producer has registered its schema. The producer is killed when the test ends.
func (j job) startProducer(t *testing.T) *producer {
	t.Helper()
	j.Role = "producer"
	cmd := j.command(t)
	input, err := cmd.StdinPipe()
	rig.Must(t, err)
	output, err := cmd.StdoutPipe()
	rig.Must(t, err)
	rig.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test's context has killed the process
	p := &producer{input: bufio.NewWriter(input), output: bufio.NewReader(output)}
	p.acknowledged(t)
	return p
}

// send hands an order to the producer, and does not wait for its acknowledgement.
func (p *producer) send(t *testing.T, s sentOrder) {
	t.Helper()
	text, err := json.Marshal(s.order)
	rig.Must(t, err)
	framing := "prefix"
	if s.inHeader {
		framing = "header"
	}
	_, err = fmt.Fprintf(p.input, "%s %s\n", framing, text)
	rig.Must(t, err)
	p.sent++
}

// flush waits until every order is acknowledged.
func (p *producer) flush(t *testing.T) {
	t.Helper()
	fmt.Fprintln(p.input, "flush")
	count := p.acknowledged(t)
	if count != p.sent {
		t.Fatalf("%d of %d orders were acknowledged", count, p.sent)
	}
}

// awaitRetries waits until the producer has sent its only order three times, without success.
func (p *producer) awaitRetries(t *testing.T) {
	t.Helper()
	fmt.Fprintln(p.input, "retry")
	if p.acknowledged(t) != 0 {
		t.Fatal("the order was acknowledged, want it to be retried")
	}
}

// acknowledged waits for the producer's next line, which counts the acknowledged orders.
func (p *producer) acknowledged(t *testing.T) (count int) {
	t.Helper()
	rig.Must(t, p.input.Flush())
	_, err := fmt.Fscanln(p.output, &count)
	if err != nil {
		t.Fatalf("the producer failed or timed out: %v", err)
	}
	return count
}
