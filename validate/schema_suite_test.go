package validate_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/validate"
)

const schemaSuite = "../../shared/corpus/json-schema/tests"

// loadUnderSchema takes a schema through the loader and compiler that users get.
func loadUnderSchema(schema string) (*contract.Contract, *validate.Validator, error) {
	c, _, err := contract.Parse("contract.json", []byte(`{"topic": "t", "version": "1", "owner": "o", "schema": `+schema+"}"))
	if err != nil {
		return nil, nil, err
	}
	v, err := validate.Compile(c, validate.Options{})
	return c, v, err
}

type suiteGroup struct {
	Description string
	Schema      json.RawMessage
	Tests       []struct {
		Description string
		Data        json.RawMessage
		Valid       bool
	}
}

// suiteCounts are the columns of the table in docs/reference/json-schema.md.
type suiteCounts struct{ tests, right, lowered, refused, asserted int }

func TestJSONSchemaSuite(t *testing.T) {
	if _, err := os.Stat(schemaSuite); errors.Is(err, fs.ErrNotExist) {
		t.Skip("the shared corpus is absent")
	}
	manual, err := os.ReadFile("../docs/reference/json-schema.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range []string{"draft7", "draft7/optional/format", "draft2020-12", "draft2020-12/optional/format"} {
		t.Run(folder, func(t *testing.T) {
			files, _ := filepath.Glob(filepath.Join(schemaSuite, folder, "*.json"))
			var counts suiteCounts
			for _, file := range files {
				counts.addFile(t, file)
			}
			row := fmt.Sprintf("| `%s` | %d | %d | %d | %d | %d |", folder, counts.tests, counts.right, counts.lowered, counts.refused, counts.asserted)
			if !strings.Contains(string(manual), row) {
				t.Errorf("docs/reference/json-schema.md lacks the row\n%s", row)
			}
			if counts.right*10 < counts.tests*9 {
				t.Errorf("%d of %d tests got the suite's verdict, want 90%%", counts.right, counts.tests)
			}
		})
	}
}

func (counts *suiteCounts) addFile(t *testing.T, file string) {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var groups []suiteGroup
	if err := json.Unmarshal(text, &groups); err != nil {
		t.Fatal(err)
	}
	for _, group := range groups {
		counts.addGroup(t, file, group)
	}
}

func (counts *suiteCounts) addGroup(t *testing.T, file string, group suiteGroup) {
	counts.tests += len(group.Tests)
	schema := string(group.Schema)
	// The folder names the draft, where a user's schema would say it itself.
	if members, isObject := strings.CutPrefix(schema, "{"); isObject && strings.Contains(file, "draft7") &&
		!strings.Contains(schema, `"$schema"`) && strings.TrimSpace(members) != "}" {
		schema = `{"$schema": "http://json-schema.org/draft-07/schema#",` + members
	}
	c, v, err := loadUnderSchema(schema)
	if err != nil {
		counts.refused += len(group.Tests)
		t.Logf("%s: refused %d: %v", filepath.Base(file), len(group.Tests), err)
		return
	}
	if _, _, err := loadUnderSchema(string(c.Schema.Document)); err != nil {
		t.Errorf("%s: %s: the bundle does not load again: %v", file, group.Description, err)
	}
	for _, test := range group.Tests {
		var result validate.Result
		valid := v.Validate(test.Data, &result)
		// These tests hold a string that breaks its format, and expect it to pass.
		// Contracts assert formats, so it must fail; that is counted apart.
		// The idn formats are not checked, so their strings pass as the suite expects.
		if strings.HasSuffix(test.Description, "is only an annotation by default") && !strings.Contains(test.Description, "idn-") {
			counts.asserted++
			if valid {
				t.Errorf("%s: %s: the format was not asserted", file, test.Description)
			}
			continue
		}
		if valid != test.Valid || !valid && result.Violations[0].Code == validate.CodeLimit {
			t.Errorf("%s: %s: %s: valid is %t, with %v", file, group.Description, test.Description, valid, result.Violations)
			continue
		}
		counts.right++
		if c.Schema.Lowered {
			counts.lowered++
		}
	}
}
