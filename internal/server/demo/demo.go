// Package demo runs a gateway in front of embedded brokers, and sends it sample traffic.
// In a scene, a producer sends a fixed list of records, and the demo reads the topics
// back to account for each one. In a story, a producer develops a fault, and the demo
// shows the pages that the topic's owner receives through a fake Slack.
package demo

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"contractgateway/internal/server"
	"contractgateway/internal/server/demo/orders"
	"contractgateway/internal/watch/pager/fakes"
)

//go:embed contracts
var contracts embed.FS

// Options says where the demo listens. An empty address means the default of `gateway serve`.
type Options struct {
	Listen, HTTP string
	// Log may be nil.
	Log *slog.Logger
}

// Demo is a running gateway with the example contracts.
type Demo struct {
	*server.Server
	// Folder holds the contracts, which the gateway reloads. Close removes it.
	Folder string

	slack   *fakes.Services
	schemas *srfake.Registry
	// running is cancelled by Close, which stops the stories' producers.
	running   context.Context
	stop      context.CancelFunc
	producers sync.WaitGroup
}

// Start starts the gateway, and returns once clients can connect. The context applies only to start-up.
func Start(ctx context.Context, options Options) (*Demo, error) {
	root, err := os.MkdirTemp("", "gateway-demo-")
	if err != nil {
		return nil, fmt.Errorf("make a folder for the example contracts: %w", err)
	}
	d := &Demo{Folder: filepath.Join(root, "contracts")}
	if d.slack, err = fakes.Start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(root))
	}
	d.schemas = startSchemaRegistry()
	configFile := filepath.Join(root, "gateway.yaml")
	err = errors.Join(
		os.CopyFS(root, contracts),
		os.WriteFile(filepath.Join(d.Folder, "orders.yaml"), []byte(orders.Contract), 0o600),
		os.WriteFile(configFile, d.settings(), 0o600))
	if err == nil {
		d.Server, err = server.Start(ctx, server.Options{
			Embedded: true, ConfigFile: configFile, Contracts: d.Folder, Listen: options.Listen, HTTP: options.HTTP, Log: options.Log,
			WatchPace: 400 * time.Millisecond,
		})
	}
	if err != nil {
		d.slack.Close()
		d.schemas.Close()
		return nil, errors.Join(err, os.RemoveAll(root))
	}
	d.running, d.stop = context.WithCancel(context.Background())
	return d, nil
}

// settings returns the contents of gateway.yaml, in which each owner has its own Slack channel.
func (d *Demo) settings() []byte {
	text := []byte("default_owner: platform\ntopics: [{match: invoices, owner: accounts, null_window: 4s}]\nowners:\n")
	for _, owner := range []string{"platform", "payments", "finance", "growth", "logistics", "accounts", "mobility"} {
		text = fmt.Appendf(text, "  %s: [%s]\n", owner, d.slack.Route(fakes.Slack, owner))
	}
	return fmt.Appendf(text, "schema_registry: {url: %q}\n", d.SchemaRegistry())
}

// SchemaRegistry returns the URL of the demo's Schema Registry.
func (d *Demo) SchemaRegistry() string { return d.schemas.URL() }

// Close stops the gateway and discards its records and contracts.
func (d *Demo) Close() {
	d.stop()
	d.producers.Wait()
	d.Server.Close()
	d.slack.Close()
	d.schemas.Close()
	_ = os.RemoveAll(filepath.Dir(d.Folder)) // A failure only leaves files in the system's temporary folder.
}

// Play runs the scenes in order, and passes each result to onScene. It fails if a record was
// lost, let through, repeated or reordered. The stories run concurrently in the meantime.
// After the last scene, their steps are passed to onStep, one whole story after another.
func (d *Demo) Play(ctx context.Context, onScene func(SceneResult), onStep func(Step)) error {
	defer context.AfterFunc(ctx, d.stop)()
	var started []*runningStory
	for _, s := range stories {
		started = append(started, d.startStory(s))
	}
	for _, scene := range scenes() {
		result, err := d.runScene(ctx, scene)
		if err != nil {
			return fmt.Errorf("the demo's traffic to %s: %w", scene.topic, err)
		}
		onScene(result)
		if !result.allAccountedFor() {
			return fmt.Errorf("the demo's records on %s do not add up, which is a fault in the gateway", scene.topic)
		}
	}
	for _, t := range started {
		for step := range t.steps {
			onStep(step)
		}
		if t.err != nil {
			return fmt.Errorf("the demo's traffic to %s: %w", t.topic, t.err)
		}
	}
	return nil
}
