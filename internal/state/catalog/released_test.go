package catalog

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"contractgateway/internal/testing/samples"
)

func TestReleasedCopiesStillGiveTheirRules(t *testing.T) {
	samples.Each(t, func(t *testing.T, dir string) {
		path := filepath.Join(dir, "data", "rules.json")
		loaded, err := Copy{Path: path, Registry: "SQLite at /var/lib/gateway/registry.db"}.Load()
		if err != nil || loaded.Stored.Rollout == nil {
			t.Fatalf("loaded %+v, %v", loaded.Stored, err)
		}
		var file struct{ Rules json.RawMessage }
		if text, err := os.ReadFile(path); err != nil || json.Unmarshal(text, &file) != nil {
			t.Fatalf("%s is not JSON: %v", text, err)
		}
		samples.WantKept(t, "rules", file.Rules, loaded.Stored)

		c, err := New(loaded.Source, DefaultTiming, loaded.Stored.Rollout.Started)
		if err != nil {
			t.Fatal(err)
		}
		rules := c.Snapshot()
		var withContract []string
		for _, topic := range rules.WithContracts() {
			withContract = append(withContract, topic.Topic+" "+topic.Versions[0].Name+" "+string(topic.Policy.Mode))
		}
		// An override puts refunds in observe mode, and the contract of logs is retired.
		want := []string{"invoices 1 enforce", "orders 1 enforce", "refunds 1 observe", "shipments 2.10.1 enforce", "signups 1 enforce"}
		slices.Sort(withContract)
		if !slices.Equal(withContract, want) {
			t.Fatalf("the topics are %q, want %q", withContract, want)
		}
		if _, paused := rules.Topic("invoices").Pauses["checkout"]; !paused {
			t.Error("the pause is lost")
		}
		if !rules.Topic("signups").Versions[0].ForbidsNullIn("", "email") {
			t.Error("the null breach is lost")
		}
		if !rules.Topic("created-later").Enforced() {
			t.Error("the rollout is lost")
		}
	})
}
