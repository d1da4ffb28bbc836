//go:build e2e

package clients

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"

	"contractgateway/internal/testing/e2e/rig"
)

// The pinned versions of the client libraries that come from PyPI and npm.
const (
	ConfluentKafkaVersion = "2.16.0"
	KafkaPythonVersion    = "3.0.13"
	KafkaJSVersion        = "2.2.4"
)

//go:embed scripts
var scripts embed.FS

var (
	pythonPackages = sync.OnceValues(func() (string, error) {
		return rig.InstallPython("confluent-kafka=="+ConfluentKafkaVersion, "kafka-python=="+KafkaPythonVersion,
			"lz4==4.4.5", "zstandard==0.26.0", "python-snappy==0.7.3", "cramjam==2.15.0")
	})
	nodeModules = sync.OnceValues(func() (string, error) { return rig.InstallNode("kafkajs@" + KafkaJSVersion) })
)

func startJava(ctx context.Context, bootstrap string) (Session, error) {
	args, err := javaArgs("Session", bootstrap)
	if err != nil {
		return nil, err
	}
	return startRemote(rig.Command(ctx, "java", args...), java)
}

// The Python and Node.js scripts log their connections in librdkafka's format, so kcat's patterns match their logs.
func startPython(library string) func(context.Context, string) (Session, error) {
	return func(ctx context.Context, bootstrap string) (Session, error) {
		dir, installErr := pythonPackages()
		script, readErr := scripts.ReadFile("scripts/session.py")
		if err := errors.Join(installErr, readErr); err != nil {
			return nil, err
		}
		cmd := rig.Command(ctx, "python3", "-c", string(script), library, bootstrap)
		cmd.Env = append(cmd.Environ(), "PYTHONPATH="+dir)
		return startRemote(cmd, kcat)
	}
}

func startKafkaJS(ctx context.Context, bootstrap string) (Session, error) {
	dir, installErr := nodeModules()
	script, readErr := scripts.ReadFile("scripts/session.js")
	if err := errors.Join(installErr, readErr); err != nil {
		return nil, err
	}
	cmd := rig.Command(ctx, "node", "-e", string(script), bootstrap)
	cmd.Env = append(cmd.Environ(), "NODE_PATH="+dir)
	return startRemote(cmd, kcat)
}

// A remote is a Session that runs in a child process. The process reads one JSON request per line from its
// standard input, and writes one JSON reply per line to its standard output.
type remote struct {
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	replies *json.Decoder
	log     strings.Builder
	client  external
	wait    func() error
}

type request struct {
	Call     string    `json:"call"`
	Producer Producer  `json:"producer,omitzero"`
	Messages []Message `json:"messages,omitempty"`
	Topic    string    `json:"topic,omitempty"`
	Group    string    `json:"group,omitempty"`
	Count    int       `json:"count,omitempty"`
}

type reply struct {
	Error    string
	Acks     []Ack
	Messages []Message
}

func startRemote(cmd *exec.Cmd, client external) (Session, error) {
	r := &remote{cmd: cmd, client: client, wait: sync.OnceValue(cmd.Wait)}
	cmd.Stderr = &r.log
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	r.stdin, r.replies = stdin, json.NewDecoder(stdout)
	return r, cmd.Start()
}

func (r *remote) call(req request) (response reply, err error) {
	err = json.NewEncoder(r.stdin).Encode(req)
	if err == nil {
		err = r.replies.Decode(&response)
	}
	if err != nil {
		_ = r.cmd.Process.Kill() // fails only if the process has already exited
		_, exit := r.Close()
		return response, fmt.Errorf("no reply to %s: %w", req.Call, errors.Join(err, exit))
	}
	if response.Error != "" {
		err = errors.New(response.Error)
	}
	return response, err
}

func (r *remote) do(req request) error {
	_, err := r.call(req)
	return err
}

func (r *remote) Open(p Producer) error { return r.do(request{Call: "open", Producer: p}) }
func (r *remote) Begin() error          { return r.do(request{Call: "begin"}) }
func (r *remote) Commit() error         { return r.do(request{Call: "commit"}) }
func (r *remote) Abort() error          { return r.do(request{Call: "abort"}) }

func (r *remote) Send(messages []Message) ([]Ack, error) {
	response, err := r.call(request{Call: "send", Messages: messages})
	return response.Acks, err
}

func (r *remote) Consume(topic, group string, count int) ([]Message, error) {
	response, err := r.call(request{Call: "consume", Topic: topic, Group: group, Count: count})
	return response.Messages, err
}

func (r *remote) Close() ([]string, error) {
	r.stdin.Close()
	if err := r.wait(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", r.cmd.Args[0], err, rig.Tail(r.client.debug.ReplaceAllString(r.log.String(), "")))
	}
	return dialled(r.client.dial, r.log.String()), nil
}
