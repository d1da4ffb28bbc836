package store_test

import (
	"fmt"
	"testing"
	"time"

	"contractgateway/internal/format"
	"contractgateway/internal/format/schema"
	"contractgateway/internal/health/profile"
	"contractgateway/internal/state/store/storetest"
)

func TestProfiledSchemasAreStoredApartAndBounded(t *testing.T) {
	s, ctx := storetest.Open(t), t.Context()
	var fingerprints []string
	for i := range 130 {
		file, err := format.Parse(schema.Source{Format: schema.Avro, Text: fmt.Sprintf(`{"type":"record","name":"R%d","fields":[]}`, i)})
		must(t, err)
		p, at := &profile.Profile{}, watchStart.Add(time.Duration(i)*time.Second)
		p.Add(profile.Record{Writer: file.Schemas[0], Arrival: at})
		must(t, s.FlushProfiles(ctx, "a", int64(i+1), []profile.Window{{Key: profile.Key{Topic: "orders"}, Profile: p}}, at))
		fingerprints = append(fingerprints, p.Writers[0].Fingerprint)
	}
	windows, err := s.ProfileWindows(ctx, 0, 1)
	must(t, err)
	if windows[0].Profile.Writers[0].Source != nil {
		t.Error("a stored window holds its schema's text")
	}
	profiles, err := s.Profiles(ctx, "orders")
	must(t, err)
	_, err = profiles[0].Profile.Writers[0].Parse()
	must(t, err)
	want := func(i int, kept bool) {
		t.Helper()
		source, err := s.ProfiledSchema(ctx, "orders", fingerprints[i])
		must(t, err)
		if (source != nil) != kept {
			t.Errorf("schema %d is %v, want kept to be %t", i, source, kept)
		}
	}
	want(1, false)
	want(2, true)
	must(t, s.PruneProfiles(ctx, watchStart.AddDate(0, 0, 36)))
	want(2, false)
}
