package server

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/state/store"
)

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
