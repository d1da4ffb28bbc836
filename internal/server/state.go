package server

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/state/catalog"
	"contractgateway/internal/state/catalog/reload"
	"contractgateway/internal/state/store"
)

// rules holds the catalog of the rules in force, and the loader that keeps the catalog up to date.
type rules struct {
	*reload.Loader
	catalog *catalog.Catalog
}

// readFiles reads gateway.yaml and the contracts folder. It opens no port and no database.
func readFiles(options Options) (*rules, error) {
	settings, warnings, err := options.settings()
	if err != nil {
		return nil, err
	}
	pace := options.pace
	loader, err := reload.New(settings, warnings, reload.Options{
		ConfigFile: options.ConfigFile, ReadSettings: options.settings, Timing: options.Timing, Log: options.Log,
		RegistryTimeout: pace.registry, QueryTimeout: pace.query,
		RetryInterval: pace.poll, QuietPeriod: pace.quiet, RereadInterval: pace.reread,
	})
	return &rules{Loader: loader}, hintUnreadable(err, "give --contracts a folder of contract files")
}

func (s *Server) loadRules(ctx context.Context) (err error) {
	s.rules.catalog, err = s.rules.Load(ctx, s.store, s.data)
	return err
}

// followRules polls each source of rules in a loop of its own. A further loop applies the changes that
// are due, so that a slow disk or database cannot delay a change that other replicas apply on time.
func (s *Server) followRules(context.Context) error {
	interval := s.options.pace.poll
	s.every(interval, s.rules.PollSettings)
	s.every(interval, s.rules.PollFolder)
	s.every(interval/2, s.rules.PollRegistry)
	s.every(interval/10, func(context.Context) {
		applied, err := s.rules.catalog.Tick(time.Now())
		if err != nil {
			s.log.Error("cannot end an override, or apply an enforce_from or a sunset", "cause", err)
		}
		if applied {
			s.createEmbeddedTopics()
			s.log.Info("new rules are in force", "contracts", len(s.Contracts()))
		}
	})
	return nil
}

const dataHint = "name a folder that the gateway may write to, with --data or `data` in gateway.yaml"

// openStore creates the data folder and opens the registry. It succeeds even while the database is down.
func (s *Server) openStore(context.Context) (err error) {
	s.data = s.settings.Data
	if s.data == "" {
		if s.data, err = os.MkdirTemp("", "gateway-data-"); err == nil {
			s.onClose(func() { _ = os.RemoveAll(s.data) }) // A failure only leaves a temporary folder behind.
		}
	} else {
		err = os.MkdirAll(s.data, 0o700)
	}
	if err != nil {
		return hint.With(fmt.Errorf("create the data folder: %w", err), dataHint)
	}
	location := string(s.settings.Registry)
	if location == "" {
		location = "sqlite:" + filepath.Join(s.data, "registry.db")
	}
	if s.store, err = store.Open(location); err != nil {
		return err
	}
	s.onClose(func() { _ = s.store.Close() }) // Every part that uses the store has stopped by now.
	return nil
}
