package catalog

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/config"
	"contractgateway/internal/state/store"
)

func TestCopyKeepsWhatDecidesVerdicts(t *testing.T) {
	folder := t.TempDir()
	c := Copy{filepath.Join(folder, "rules.json"), "here"}
	want := source(t, config.Rules{}, orders, refunds)
	want.Stored = store.Rules{
		Overrides: []store.Override{{Topic: "orders", Mode: contract.ModeObserve, Set: start, Until: calm, Actor: "ada"}},
		Breaches:  []store.Breach{{Topic: "orders", Version: "1", Field: "id"}},
	}
	for _, saved := range []Source{{}, want} {
		if err := c.Save(Saved{Source: saved}); err != nil {
			t.Fatal(err)
		}
		got, err := c.Load()
		if err != nil || len(got.Contracts) != len(saved.Contracts) || !reflect.DeepEqual(got.Stored, saved.Stored) {
			t.Fatalf("loaded %+v, %v", got, err)
		}
		for i := range got.Contracts {
			if got.Contracts[i].YAML() != saved.Contracts[i].YAML() {
				t.Errorf("contract %d came back as\n%s", i, got.Contracts[i].YAML())
			}
		}
	}
	if entries, _ := os.ReadDir(folder); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

var unusableCopies = map[string]string{
	``:                            "is damaged",
	`{}`:                          "is not a copy",
	`{"format":1,"registry":"a"}`: "is not a copy",
	`{"format":2,"contracts":{}}`: "is in format 2",
	`{"format":1,"contracts":["t`: "is damaged",
	`{"format":1,"registry":"b","contracts":[]}`:                                     "another registry, b",
	`{"format":1,"registry":"a","contracts":["topic: x"]}`:                           "contract 1 of",
	`{"format":1,"registry":"a","contracts":[],"rules":{"overrides":[{"mode":""}]}}`: "an override has the mode",
}

func loadCopy(t *testing.T, text string) (Saved, error) {
	c := Copy{filepath.Join(t.TempDir(), "rules.json"), "a"}
	if err := os.WriteFile(c.Path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return c.Load()
}

func TestUnusableCopyIsNeverTakenForNoRules(t *testing.T) {
	for text, want := range unusableCopies {
		if _, err := loadCopy(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", text, err, want)
		}
	}
}

func FuzzCopy(f *testing.F) {
	for text := range unusableCopies {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if loaded, err := loadCopy(t, text); err == nil {
			_, _ = New(loaded.Source, DefaultTiming, start) // New may return an error, but must not panic.
		} else if loaded.Contracts != nil {
			t.Errorf("part of the rules came with %v", err)
		}
	})
}
