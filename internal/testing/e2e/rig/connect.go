//go:build e2e

package rig

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

//go:embed connect.pom.xml
var connectPom string

// Connect is a Kafka Connect worker in distributed mode, with Debezium's PostgreSQL connector.
type Connect struct {
	*Server
	url string
}

// connectProperties takes the brokers' address and the worker's own.
const connectProperties = `bootstrap.servers=%s
listeners=http://%s
group.id=connect
key.converter=org.apache.kafka.connect.json.JsonConverter
value.converter=org.apache.kafka.connect.json.JsonConverter
config.storage.topic=connect-configs
offset.storage.topic=connect-offsets
status.storage.topic=connect-status
config.storage.replication.factor=1
offset.storage.replication.factor=1
status.storage.replication.factor=1
offset.storage.partitions=1
status.storage.partitions=1
offset.flush.interval.ms=1000
plugin.discovery=service_load
`

// StartConnect starts a worker that keeps its own topics in the cluster at bootstrap, and writes there too.
func StartConnect(t testing.TB, bootstrap string) *Connect {
	t.Helper()
	dir, err := Install("connect", connectPom, func(dir string) error {
		path := filepath.Join(dir, "pom.xml")
		if err := os.WriteFile(path, []byte(connectPom), 0o644); err != nil {
			return err
		}
		_, err := run("mvn", "-q", "-B", "-f", path, "dependency:copy-dependencies", "-DoutputDirectory="+dir)
		return err
	})
	Must(t, err)
	addr, properties := ReservePorts(t).Addr(0), filepath.Join(t.TempDir(), "worker.properties")
	writeFile(t, properties, fmt.Sprintf(connectProperties, bootstrap, addr))
	c := &Connect{url: "http://" + addr}
	c.Server = StartProgram(t, "Kafka Connect at "+addr, c.url+"/health", func() *exec.Cmd {
		return Command(context.Background(), "java", JavaArgs(filepath.Join(dir, "*"), "org.apache.kafka.connect.cli.ConnectDistributed", properties)...)
	})
	return c
}

// Create starts a connector.
func (c *Connect) Create(t testing.TB, name string, config map[string]string) {
	t.Helper()
	body, err := json.Marshal(config)
	Must(t, err)
	c.send(t, http.MethodPut, "/connectors/"+name+"/config", body)
}

// RestartTask restarts a connector's first task.
func (c *Connect) RestartTask(t testing.TB, name string) {
	t.Helper()
	c.send(t, http.MethodPost, "/connectors/"+name+"/tasks/0/restart", nil)
}

// AwaitTask waits until a connector's first task is in a state such as RUNNING or FAILED. It returns a failed task's stack trace.
func (c *Connect) AwaitTask(t testing.TB, name, state string) (trace string) {
	t.Helper()
	Eventually(t, "the task of "+name+" to be "+state, func(ctx context.Context) error {
		body, err := Get(ctx, c.url+"/connectors/"+name+"/tasks/0/status")
		if err != nil {
			return err
		}
		var task struct{ State, Trace string }
		if err := json.Unmarshal([]byte(body), &task); err != nil {
			return err
		}
		trace = task.Trace
		if task.State != state {
			return fmt.Errorf("it is %s\n%s", task.State, Tail(trace))
		}
		return nil
	})
	return trace
}

// send repeats a request while the worker is rebalancing.
func (c *Connect) send(t testing.TB, method, path string, body []byte) {
	t.Helper()
	Eventually(t, "Connect to accept "+method+" "+path, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
		if err != nil {
			return permanentError{err}
		}
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode < http.StatusMultipleChoices {
			return err
		}
		err = fmt.Errorf("it responds with %s: %s", response.Status, Tail(string(text)))
		if response.StatusCode != http.StatusConflict {
			return permanentError{err}
		}
		return err
	})
}
