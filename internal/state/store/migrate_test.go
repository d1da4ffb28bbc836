package store

import (
	"context"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestAMigrationOutlastsTheQueryThatBeganIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := Open("sqlite:" + filepath.Join(t.TempDir(), "gateway.db"))
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		only, err := s.db.Conn(t.Context()) // The migration must wait for this connection.
		if err != nil {
			t.Fatal(err)
		}
		hurried, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		if _, err := s.RulesGeneration(hurried); err == nil {
			t.Error("a query ran before the migration")
		}
		_ = only.Close()
		synctest.Wait()
		if !s.migrated.Load() {
			t.Error("the migration ended with the query")
		}
	})
}
