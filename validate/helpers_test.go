package validate_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"pgregory.net/rapid"

	"contractgateway/contract"
	"contractgateway/internal/server/demo/orders"
	"contractgateway/validate"
)

func goodOrders(count int) [][]byte {
	generator := orders.New(1, 0)
	records := make([][]byte, count)
	for i := range records {
		record, _ := generator.Next()
		records[i] = bytes.Clone(record)
	}
	return records
}

// packed lays records end to end, as they are in a Kafka batch.
func packed(records [][]byte) [][]byte {
	batch := bytes.Join(records, nil)
	for i, record := range records {
		records[i], batch = batch[:len(record)], batch[len(record):]
	}
	return records
}

func corpus(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join("../../shared/corpus", name))
	if errors.Is(err, fs.ErrNotExist) {
		tb.Skip("the shared corpus is absent")
	}
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func peerSchema(tb rapid.TB, schema string) *jsonschema.Schema {
	tb.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat = true
	if err := compiler.AddResource("peer.json", strings.NewReader(schema)); err != nil {
		tb.Fatal(err)
	}
	compiled, err := compiler.Compile("peer.json")
	if err != nil {
		tb.Fatal(err)
	}
	return compiled
}

// peerAccepts is the verdict of encoding/json with jsonschema/v5.
func peerAccepts(schema *jsonschema.Schema, record []byte) bool {
	decoder := json.NewDecoder(bytes.NewReader(record))
	decoder.UseNumber()
	var value any
	return decoder.Decode(&value) == nil && schema.Validate(value) == nil
}

const header = "topic: t\nversion: 1\nowner: o\n"

func compileDocument(tb testing.TB, document string, unknown contract.UnknownFields) *validate.Validator {
	tb.Helper()
	c, _, err := contract.Parse("contract.yaml", []byte(document))
	if err != nil {
		tb.Fatal(err)
	}
	return compileContract(tb, c, unknown)
}

func compileRoot(tb rapid.TB, root *contract.Field, unknown contract.UnknownFields) *validate.Validator {
	tb.Helper()
	return compileContract(tb, &contract.Contract{Root: root}, unknown)
}

func compileContract(tb rapid.TB, c *contract.Contract, unknown contract.UnknownFields) *validate.Validator {
	tb.Helper()
	v, err := validate.Compile(c, validate.Options{UnknownFields: unknown})
	if err != nil {
		tb.Fatal(err)
	}
	return v
}

func compileJSONSchema(tb testing.TB, schema string) *validate.Validator {
	tb.Helper()
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(schema)); err != nil {
		tb.Fatal(err)
	}
	return compileDocument(tb, header+"schema: "+compact.String(), "")
}

var raceDetector = func() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}()
