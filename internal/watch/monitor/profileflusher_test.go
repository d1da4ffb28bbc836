package monitor

import (
	"context"
	"log/slog"
	"os"
	"testing"
	"time"

	"contractgateway/internal/gate"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/store"
	"contractgateway/internal/state/store/storetest"
)

func TestProfilesOutliveAnOutageAndARestart(t *testing.T) {
	withFleet(t, paged, func(f *fleet) {
		data := f.TempDir()
		// run starts and stops a replica, which gets a record a second.
		run := func(name string, s *store.Store, value string) {
			var book tally.Aggregator
			ctx, stop := context.WithCancel(f.Context())
			go func() {
				defer stop()
				during(3, func() {
					judge, batch := gate.Gate{Profiles: &book.Profiles}, tally.Batch{}
					judge.Begin(f.catalog.Snapshot().Topic("orders"), "web", time.Now(), &batch)
					judge.Judge(&gate.Record{Value: []byte(value), Version: []byte("1")})
					book.Commit(&batch, tally.Filtered, time.Now())
				})
			}()
			options := Options{Store: s, Catalog: f.catalog, Replica: name, Data: data, Interval: time.Second, Log: slog.New(slog.DiscardHandler)}
			NewProfileFlusher(options, &book.Profiles).Run(ctx)
		}
		down := storetest.OpenAt(f.T, "sqlite:"+f.path)
		must(f, down.Close())
		run("first", down, withNumber)
		run("second", f.store, withEmail)

		profiles, err := f.store.Profiles(f.Context(), "orders")
		must(f, err)
		if len(profiles) != 1 {
			f.Fatalf("the profiles are %v", profiles)
		}
		saved, _ := os.ReadDir(data)
		if counts := profiles[0].Profile.Root.Field("email").Counts; counts.Int32 != 3 || counts.String != 3 || len(saved) > 0 {
			f.Errorf("the counts are %+v, and the folder holds %v", counts, saved)
		}
	})
}
