package contract_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"contractgateway/contract"
)

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir, tree := t.TempDir(), fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			tree[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}

func opaqueContract(topic, version string) string {
	return "topic: " + topic + "\nversion: " + version + "\nowner: o\nformat: opaque\n"
}

func TestLoadAllFindsEachContractOnce(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"..2026_12_25/mounted.yaml": opaqueContract("mounted", "1"),
		"..data":                    "-> ..2026_12_25",
		"mounted.yaml":              "-> ..data/mounted.yaml",
		"team/a.YML":                opaqueContract("a", "1.10"),
		"team/b.yaml":               opaqueContract("a", "1.2"),
		"team/loop":                 "-> ..",
		"team/c.json":               `{"topic": "c", "version": 1, "owner": "o", "schema": "shapes/c.json", "max_null": {"id": "5%"}}`,
		"team/shapes/c.json":        `{"properties": {"id": {"$ref": "id.json"}}}`,
		"team/shapes/id.json":       `{"type": "integer"}`,
		"any.schema.json":           `{}`,
		"gateway.yaml":              "kafka: {}",
		".hidden.yaml":              "broken: [",
		"README.md":                 "# Contracts",
	})
	contracts, _, err := contract.LoadAll(dir, filepath.Join(dir, "mounted.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range contracts {
		got = append(got, c.Topic+" "+c.Version.String())
	}
	if want := []string{"a 1.2", "a 1.10", "c 1", "mounted 1"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	if id := contracts[2].Root.Lookup("id"); id.Types != contract.TypeInteger || *id.MaxNull != 0.05 {
		t.Errorf("id is %+v", id)
	}
}

func TestLoadAllReportsEveryFile(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"a.yaml":        opaqueContract("a", "1"),
		"b.yaml":        opaqueContract("a", "v1.0.0"),
		"c.schema.yaml": "topc: c\nversion: 1\nowner: o\nfields: {}\ntype: object",
		"d.yaml":        "topic: d\nversion: 1\nowner: o\nschema: gone.json",
		"e.yaml":        "topic: e\nversion: 1\nowner: o\nschema: e.schema.json",
		"e.schema.json": "{\n  \"type\": \"strng\"\n}",
	})
	contracts, _, err := contract.LoadAll(dir)
	if contracts != nil || err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("got %v, %v", contracts, err)
	}
	for _, want := range []string{
		"b.yaml:2:10: version 1 of `a` is also in " + filepath.Join(dir, "a.yaml"),
		"c.schema.yaml:1:1: unknown key `topc`",
		"d.yaml:4:9: cannot read the schema `gone.json`",
		"e.schema.json:2:11: ",
	} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%s is not in\n%v", want, err)
		}
	}
	if _, _, err := contract.LoadAll(filepath.Join(dir, "gone")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing folder gave %v", err)
	}
}
