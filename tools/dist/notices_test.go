package main

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// packageIn returns the package in the folder dir of a new module that has the named files.
func packageIn(t *testing.T, m *module, dir string, names ...string) linkedPackage {
	files := fstest.MapFS{filepath.Join(dir, "code.go"): {}}
	for _, name := range names {
		files[name] = &fstest.MapFile{Data: []byte("text of " + name)}
	}
	root := t.TempDir()
	if err := os.CopyFS(root, files); err != nil {
		t.Fatal(err)
	}
	return linkedPackage{Dir: filepath.Join(root, dir), Root: root, Module: m}
}

func TestNoticesHoldTheFilesThatCoverLinkedPackages(t *testing.T) {
	nested := packageIn(t, &module{Path: "example.com/b", Version: "v1.0.0"}, "x/y",
		"LICENSE.md", "NOTICE", "README.md", "x/COPYING", "x/y/notice.go", "x/licenses/a", "unlinked/LICENSE")
	packages := []linkedPackage{
		nested,
		{Dir: nested.Root, Root: nested.Root, Module: nested.Module},
		packageIn(t, nil, "src/fmt", "LICENSE", "PATENTS"),
		packageIn(t, &module{Path: "contractgateway", Main: true}, "."),
	}
	text, err := noticesOf(packages)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, match := range regexp.MustCompile(`(.*): (.*)\n=+\n\ntext of (.*)`).FindAllStringSubmatch(string(text), -1) {
		if match[2] != match[3] {
			t.Errorf("the heading of %s is above the text of %s", match[2], match[3])
		}
		got = append(got, match[1]+" "+match[2])
	}
	goName := "Go " + runtime.Version()
	want := []string{
		goName + " LICENSE", goName + " PATENTS",
		"example.com/b v1.0.0 LICENSE.md", "example.com/b v1.0.0 NOTICE", "example.com/b v1.0.0 x/COPYING",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the notices hold %q, want %q", got, want)
	}
	slices.Reverse(packages)
	again, err := noticesOf(packages)
	if err != nil || string(again) != string(text) || strings.Contains(string(text), nested.Root) {
		t.Errorf("the notices depend on the order of packages or on their folders: %v\n%s", err, again)
	}
}

func TestAModuleWithoutALicenceFailsTheBuild(t *testing.T) {
	unlicensed := packageIn(t, &module{Path: "example.com/a", Version: "v1.0.0"}, "x", "NOTICE", "license.go", "x/LICENSE")
	_, err := noticesOf([]linkedPackage{unlicensed})
	if err == nil || !strings.Contains(err.Error(), "example.com/a v1.0.0") {
		t.Errorf("got %v, want an error that names the module", err)
	}
}
