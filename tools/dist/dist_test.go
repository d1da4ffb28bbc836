package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestBadArgumentsAreRefusedBeforeBuilding(t *testing.T) {
	for _, tc := range []struct{ version, platforms, want string }{
		{"v1 -X", "linux/amd64", "VERSION is"},
		{"../v1", "linux/amd64", "VERSION is"},
		{"v1.2.0-rc.1+a", "", "PLATFORMS is empty"},
		{"", "linux/amd64 macos/arm64", `PLATFORMS has "macos/arm64"`},
		{"", "linux/amd64,linux/arm64", "with spaces between"},
	} {
		if err := run(tc.version, strings.Fields(tc.platforms)); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%+v: got %v", tc, err)
		}
	}
}

func TestPublishReplacesOnlyEarlierArchives(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"gateway_v1_linux_amd64.tar.gz", "notes.txt"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := publish(dir, map[string][]byte{"gateway_v2_linux_amd64.tar.gz": []byte("abc")}); err != nil {
		t.Fatal(err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 3 || entries[2].Name() != "notes.txt" {
		t.Errorf("the folder holds %v", entries)
	}
	const want = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad  gateway_v2_linux_amd64.tar.gz\n"
	if sums, err := os.ReadFile(filepath.Join(dir, "SHA256SUMS")); string(sums) != want {
		t.Errorf("SHA256SUMS holds %q, %v", sums, err)
	}
}
