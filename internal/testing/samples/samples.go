// Package samples gives tests copies of the stored data that each release wrote. The data is in the testdata
// folder at the module's root.
package samples

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

// Root returns the testdata folder, which has one subfolder for each release. Tests must not write to it.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for err == nil && dir != filepath.Dir(dir) {
		if _, missing := os.Stat(filepath.Join(dir, "go.mod")); missing == nil {
			return filepath.Join(dir, "testdata")
		}
		dir = filepath.Dir(dir)
	}
	t.Fatalf("the test does not run inside the module: %v", err)
	return ""
}

// Each runs a subtest for each release, on a temporary copy of that release's folder.
func Each(t *testing.T, test func(t *testing.T, dir string)) {
	t.Helper()
	releases := os.DirFS(Root(t))
	names, err := fs.Glob(releases, "release-*")
	if len(names) == 0 {
		t.Fatalf("testdata holds no release: %v", err)
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS(filepath.Join(Root(t), name))); err != nil {
				t.Fatal(err)
			}
			test(t, dir)
		})
	}
}

// WantKept checks that decoding stored JSON lost nothing. It encodes read again, and fails the test unless the
// result has every member and value of stored. Additional members are allowed.
func WantKept[T any](t testing.TB, what string, stored []byte, read T) {
	t.Helper()
	again, err := json.Marshal(read)
	var before, after any
	if err := errors.Join(err, json.Unmarshal(stored, &before), json.Unmarshal(again, &after)); err != nil {
		t.Fatalf("%s: %v", what, err)
	}
	for _, loss := range losses(what, before, after) {
		t.Error(loss)
	}
}

func losses(path string, before, after any) (lost []string) {
	switch before := before.(type) {
	case map[string]any:
		members, _ := after.(map[string]any)
		for name, value := range before {
			lost = append(lost, losses(path+"."+name, value, members[name])...)
		}
	case []any:
		items, _ := after.([]any)
		if len(items) != len(before) {
			return []string{fmt.Sprintf("%s had %d items, and is read with %d", path, len(before), len(items))}
		}
		for i := range before {
			lost = append(lost, losses(fmt.Sprintf("%s[%d]", path, i), before[i], items[i])...)
		}
	default:
		if before != nil && before != after {
			return []string{fmt.Sprintf("%s was %v, and is read as %v", path, before, after)}
		}
	}
	return lost
}
