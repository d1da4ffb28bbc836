// Package demo runs a gateway before embedded brokers, sends it sample traffic
// that turns bad, and accounts for every record by reading the topics back. Its
// owners are paged through a stand-in for Slack, which it reads back too.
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

	"contractgateway/internal/server"
	"contractgateway/internal/server/demo/orders"
	"contractgateway/internal/watch/pager/fakes"
)

//go:embed contracts
var contracts embed.FS

// Options says where the demo listens. Empty addresses mean those of serve.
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

	slack *fakes.Services
	// running ends at Close, and the stories' producers with it.
	running   context.Context
	stop      context.CancelFunc
	producers sync.WaitGroup
}

// Start returns once clients can connect. The context bounds start-up only.
func Start(ctx context.Context, options Options) (*Demo, error) {
	root, err := os.MkdirTemp("", "gateway-demo-")
	if err != nil {
		return nil, fmt.Errorf("make a folder for the example contracts: %w", err)
	}
	d := &Demo{Folder: filepath.Join(root, "contracts")}
	if d.slack, err = fakes.Start(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(root))
	}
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
		return nil, errors.Join(err, os.RemoveAll(root))
	}
	d.running, d.stop = context.WithCancel(context.Background())
	return d, nil
}

// settings gives each owner a channel of its own.
func (d *Demo) settings() []byte {
	text := []byte("default_owner: platform\ntopics: [{match: invoices, owner: accounts, null_window: 4s}]\nowners:\n")
	for _, owner := range []string{"platform", "payments", "finance", "growth", "logistics", "accounts"} {
		text = fmt.Appendf(text, "  %s: [%s]\n", owner, d.slack.Route(fakes.Slack, owner))
	}
	return text
}

// Close stops the gateway and discards its records and contracts.
func (d *Demo) Close() {
	d.stop()
	d.producers.Wait()
	d.Server.Close()
	d.slack.Close()
	_ = os.RemoveAll(filepath.Dir(d.Folder)) // It is among the system's temporary files.
}

// Play runs each scene in turn, and hands its account to tell. It fails after
// an account in which a record is lost or out of place. The stories of the
// incidents run side by side meanwhile, and then go to follow, one after another.
func (d *Demo) Play(ctx context.Context, tell func(Account), follow func(Step)) error {
	defer context.AfterFunc(ctx, d.stop)()
	var tellings []*telling
	for _, s := range stories {
		tellings = append(tellings, d.begin(s))
	}
	for _, scene := range scenes() {
		account, err := d.play(ctx, scene)
		if err != nil {
			return fmt.Errorf("the demo's traffic to %s: %w", scene.topic, err)
		}
		tell(account)
		if !account.balanced() {
			return fmt.Errorf("the demo's records on %s do not add up, which is a fault in the gateway", scene.topic)
		}
	}
	for _, t := range tellings {
		for step := range t.steps {
			follow(step)
		}
		if t.err != nil {
			return fmt.Errorf("the demo's traffic to %s: %w", t.topic, t.err)
		}
	}
	return nil
}
