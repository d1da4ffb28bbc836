// Package demo runs a gateway before embedded brokers, sends it sample traffic
// that turns bad, and accounts for every record by reading the topics back.
package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"contractgateway/internal/orders"
	"contractgateway/internal/server"
)

//go:embed contracts/refunds.yaml
var refundsContract string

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
}

// Start returns once clients can connect. The context bounds start-up only.
func Start(ctx context.Context, options Options) (*Demo, error) {
	folder, err := os.MkdirTemp("", "gateway-demo-")
	if err != nil {
		return nil, fmt.Errorf("make a folder for the example contracts: %w", err)
	}
	d := &Demo{Folder: folder}
	err = errors.Join(
		os.WriteFile(filepath.Join(folder, "orders.yaml"), []byte(orders.Contract), 0o600),
		os.WriteFile(filepath.Join(folder, "refunds.yaml"), []byte(refundsContract), 0o600))
	if err == nil {
		d.Server, err = server.Start(ctx, server.Options{
			Embedded: true, Contracts: folder, Listen: options.Listen, HTTP: options.HTTP, Log: options.Log,
		})
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(folder))
	}
	return d, nil
}

// Close stops the gateway and discards its records and contracts.
func (d *Demo) Close() {
	d.Server.Close()
	_ = os.RemoveAll(d.Folder) // It is among the system's temporary files.
}

// Play runs each scene in turn, and hands its account to tell. It fails after
// an account in which a record is lost or out of place.
func (d *Demo) Play(ctx context.Context, tell func(Account)) error {
	for _, scene := range scenes() {
		account, err := d.play(ctx, scene)
		if err != nil {
			return fmt.Errorf("the demo's traffic to %s: %w", scene.topic, err)
		}
		tell(account)
		if !account.Balanced() {
			return fmt.Errorf("the demo's records on %s do not add up, which is a fault in the gateway", scene.topic)
		}
	}
	return nil
}
