//go:build e2e

package generators

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"contractgateway/contract"
	"contractgateway/internal/testing/e2e/rig"
	"contractgateway/validate"
)

// shape is one generated schema, with a record that its library wrote and a record that its library refuses.
type shape struct {
	Name              string
	Schema, Good, Bad json.RawMessage
	// Relax names the format that the library's own output breaks, if there is one.
	Relax string
}

func TestPydantic(t *testing.T) {
	t.Parallel()
	packages, err := rig.InstallPython(
		"pydantic==2.12.5", "pydantic-core==2.41.5", "annotated-types==0.8.0", "typing-extensions==4.16.0", "typing-inspection==0.4.5")
	rig.Must(t, err)
	checkShapes(t, "PYTHONPATH="+packages, "python3", "testdata/pydantic_shapes.py")
}

func TestZodAndTypeBox(t *testing.T) {
	t.Parallel()
	modules, err := rig.InstallNode("zod@4.6.7", "@sinclair/typebox@0.34.52")
	rig.Must(t, err)
	checkShapes(t, "NODE_PATH="+modules, "node", "testdata/zod_shapes.js")
	checkShapes(t, "NODE_PATH="+modules, "node", "testdata/typebox_shapes.js")
}

// checkShapes runs a script that prints a JSON array of shapes, and checks each of them.
func checkShapes(t *testing.T, variable, interpreter, script string) {
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), interpreter, script)
	cmd.Env, cmd.Stderr = append(os.Environ(), variable), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, &stderr)
	}
	var shapes []shape
	rig.Must(t, json.Unmarshal(output, &shapes))
	if len(shapes) == 0 {
		t.Fatalf("%s printed no shapes", script)
	}
	for _, s := range shapes {
		t.Run(s.Name, s.check)
	}
}

func (s shape) check(t *testing.T) {
	var result validate.Result
	v := s.compile(t, "")
	if s.Relax != "" {
		if v.Validate(s.Good, &result) {
			t.Errorf("%s passes although %s is not relaxed", s.Good, s.Relax)
		}
		v = s.compile(t, "schema_formats: {relax: ["+s.Relax+"]}")
	}
	if !v.Validate(s.Good, &result) {
		t.Errorf("%s is refused: %v\n%s", s.Good, result.Violations, s.Schema)
	}
	if v.Validate(s.Bad, &result) || result.Violations[0].Code == validate.CodeLimit {
		t.Errorf("%s is not refused for breaking a rule: %v\n%s", s.Bad, result.Violations, s.Schema)
	}
}

func (s shape) compile(t *testing.T, extraKeys string) *validate.Validator {
	dir := t.TempDir()
	path := filepath.Join(dir, "contract.yaml")
	rig.Must(t, os.WriteFile(filepath.Join(dir, "schema.json"), s.Schema, 0o600))
	rig.Must(t, os.WriteFile(path, []byte("topic: t\nversion: 1\nowner: o\nschema: schema.json\n"+extraKeys), 0o600))
	c, _, err := contract.Load(path)
	if err != nil {
		t.Fatalf("%v\n%s", err, s.Schema)
	}
	v, err := validate.Compile(c, validate.Options{})
	rig.Must(t, err)
	return v
}
