package contract_test

import (
	"encoding/json"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/testing/samples"
)

func TestReleasedContractsStillOpen(t *testing.T) {
	samples.Each(t, func(t *testing.T, dir string) {
		all, _, err := contract.LoadAll(filepath.Join(dir, "contracts"))
		if err != nil || len(all) != 3 {
			t.Fatalf("loaded %d contracts: %v", len(all), err)
		}
		var names []string
		for _, c := range all {
			names = append(names, strings.Join([]string{c.Topic, c.Version.String(), c.Owner, string(c.Format)}, " "))
		}
		wantReleased(t, names, []string{"logs 1.1 platform opaque", "refunds 1 payments json", "shipments 2.10.1 logistics json"})
		wantReleased(t, all[0].Freshness, &contract.Freshness{Every: time.Hour, Grace: 30 * time.Minute})
		checkReleasedSchema(t, all[1])
		checkReleasedFields(t, all[2].Root.Fields)
		checkReleasedPromises(t, all[2])
	})
}

func wantReleased[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		gotText, _ := json.Marshal(got)
		wantText, _ := json.Marshal(want)
		t.Errorf("got  %s\nwant %s", gotText, wantText)
	}
}

func checkReleasedSchema(t *testing.T, c *contract.Contract) {
	if c.Schema.Lowered || !strings.Contains(string(c.Schema.Document), "multipleOf") {
		t.Errorf("the rule that cannot be lowered is lost from %s", c.Schema.Document)
	}
	wantReleased(t, c.Root.Fields, []*contract.Field{
		{Name: "amount", Types: contract.TypeInteger, Min: "0", ExclusiveMin: true, Aliases: []string{"total"}},
		{Name: "reason", Types: contract.TypeString, Nullable: true, Optional: true, MaxNull: new(0.1)},
		{Name: "channel", Types: contract.TypeString, Nullable: true, Optional: true, Discovered: true},
	})
}

func checkReleasedFields(t *testing.T, fields []*contract.Field) {
	city := []*contract.Field{{Name: "city", Types: contract.TypeString}}
	want := []*contract.Field{
		{Name: "id", Types: contract.TypeUUID},
		{Name: "reference", Types: contract.TypeString | contract.TypeInteger},
		{Name: "carrier", Types: contract.TypeString, Enum: []json.RawMessage{[]byte(`"post"`), []byte(`"courier"`)}, Description: "Who takes it."},
		{Name: "code", Types: contract.TypeString, Pattern: "^[A-Z]+$", MinLength: 2, MaxLength: new(8)},
		{Name: "insured", Types: contract.TypeBoolean},
		{Name: "sequence", Types: contract.TypeInt64},
		{Name: "price", Types: contract.TypeNumber, Min: "0.10", Max: "1e6", Aliases: []string{"cost"}},
		{Name: "email", Types: contract.TypeString, Nullable: true, Optional: true, MaxNull: new(0.025)},
		{Name: "due", Types: contract.TypeDate},
		{Name: "sent_at", Types: contract.TypeTimestamp, TimeFormat: contract.TimeRFC3339, Zone: "utc"},
		{Name: "packed_at", Types: contract.TypeTimestamp, TimeFormat: contract.TimeLocal, Zone: "Europe/Berlin"},
		{Name: "seconds", Types: contract.TypeTimestamp, TimeFormat: contract.TimeUnixS},
		{Name: "millis", Types: contract.TypeTimestamp, TimeFormat: contract.TimeUnixMs},
		{Name: "micros", Types: contract.TypeTimestamp, TimeFormat: contract.TimeUnixUs},
		{Name: "from", Types: contract.TypeObject, Fields: city},
		{Name: "to", Types: contract.TypeObject, Fields: city, Nullable: true, Optional: true},
		{Name: "parcels", Types: contract.TypeArray, MinLength: 1, Items: &contract.Field{
			Types: contract.TypeObject, Fields: []*contract.Field{{Name: "weight", Types: contract.TypeInt32}},
		}},
		{Name: "labels", Types: contract.TypeMap, Values: &contract.Field{Types: contract.TypeString}},
		{Name: "a.b", Types: contract.TypeAny},
		{Name: "note", Types: contract.TypeString, Nullable: true, Optional: true, Discovered: true},
	}
	if len(fields) != len(want) {
		t.Fatalf("there are %d fields, want %d", len(fields), len(want))
	}
	for i := range want {
		wantReleased(t, fields[i], want[i])
	}
}

func checkReleasedPromises(t *testing.T, c *contract.Contract) {
	const day = 24 * time.Hour
	wantReleased(t, c.Description, "One record for each parcel that leaves a warehouse.")
	wantReleased(t, c.Producers, []string{"warehouse", "returns-desk"})
	wantReleased(t, c.Consumers, []contract.Consumer{
		{Name: "tracking", Owner: "support", Fields: []string{"id", "parcels[].weight", "labels{}", `["a.b"]`}}, {Name: "archive"},
	})
	zone := c.Freshness.Active.Location
	wantReleased(t, zone.String(), "Europe/Berlin")
	wantReleased(t, c.Freshness, &contract.Freshness{
		Every: time.Hour, Grace: 10 * time.Minute, MaxAge: 2 * day, TimeField: "sent_at",
		Active: &contract.Calendar{Days: []time.Weekday{1, 2, 3, 4, 5}, From: 22 * time.Hour, To: 390 * time.Minute, Location: zone},
	})
	wantReleased(t, c.Policy, contract.Policy{
		Mode: "enforce", EnforceFrom: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), OnViolation: "reject", DefaultVersion: &c.Version,
		UnknownFields: "strip", Tombstones: "forbid", NullWindow: 90 * time.Minute, NullMinRecords: 500, OnNullBreach: "enforce",
		OnStale: "enforce", DeadLetterTopic: "bad.{topic}", DeadLetterRetention: 42 * day, LogEveryBatch: new(true),
		DriftRules: []contract.DriftRule{
			{Change: "widened", FromTypes: contract.TypeInt32, Severity: "info", Action: "accept"},
			{Change: "renamed", Field: "^price$", To: "total", Action: "alert", Remap: true},
			{Change: "removed", Action: "pause", Channels: []string{"slack", "pagerduty"}},
		},
	})
}
