// Package jsonschema loads a JSON Schema and runs it with the jsonschema/v5 library, while guarding
// against that library's known bugs. A loaded schema has no external references and no rule that
// would be ignored without a warning. It checks any record without a panic, in time proportional to the record's size.
package jsonschema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"contractgateway/internal/format/pattern"
)

const (
	// MaxNumber limits a number's length and its exponent, because the library expands
	// every number that it compares. Every float64 is within the limit.
	MaxNumber = 400
	// maxBytes limits the total size of a schema and the files that it refers to.
	maxBytes = 8 << 20

	// maxSchemas limits the number of subschemas, which the library compiles in quadratic time.
	maxSchemas     = 20_000
	maxSchemaDepth = 200
	// rootURL is the URL under which the library knows the schema. It is never fetched.
	rootURL = "contract://schema/root"
)

// Document is a loaded schema. It is safe for concurrent use.
type Document struct {
	// Root is the bundled schema, in which every $ref is a JSON pointer.
	Root *Value
	// Warnings names each keyword and format that is not checked, at the first place that has it.
	Warnings []*Error
	// UsedFormats lists the formats that the schema names, whether or not they are checked.
	UsedFormats []string
	// Exempt reports whether no keyword applies to a decoded value of a record, at the tokens of a JSON pointer.
	// It may be nil, and must be set before the first record is judged.
	Exempt   func(tokens []string, value any) bool
	compiled *jsonschema.Schema
	declared map[string]bool
}

// Error says why a schema is refused, or why a part of it is not checked.
type Error struct {
	// File is the referenced file that has the error, or empty for the schema itself.
	File string
	// Pointer is the JSON pointer to the error in that file.
	Pointer       string
	Cause, Remedy string
}

func (e *Error) Error() string {
	place := e.File
	if e.Pointer != "" {
		place += "#" + e.Pointer
	}
	if place == "" {
		return e.Cause + "; " + e.Remedy
	}
	return fmt.Sprintf("at %s: %s; %s", strings.Trim(strconv.Quote(place), `"`), e.Cause, e.Remedy)
}

func (v *Value) refuse(remedy, cause string, args ...any) error {
	return &Error{File: v.file, Pointer: v.pointer, Cause: fmt.Sprintf(cause, args...), Remedy: remedy}
}

// Load bundles, checks and compiles a schema. If read is nil, references to files
// are refused. If the schema is refused, the error is an *Error.
func Load(text []byte, read ReadFile) (*Document, error) {
	return LoadWithFormats(text, read, Formats{})
}

func newBundler(read ReadFile, formats Formats) *bundler {
	return &bundler{
		read: read, names: map[string]*Value{}, files: map[string]*Value{},
		declared: map[string]bool{}, dynamicAnchors: map[string]int{}, namesakes: map[string][]*Value{},
		formats: formats, usedFormats: map[string]bool{}, backtracking: map[string]*pattern.Pattern{},
	}
}

// LoadWithFormats is Load for a contract that relaxes or ignores some formats.
func LoadWithFormats(text []byte, read ReadFile, formats Formats) (*Document, error) {
	b := newBundler(read, formats)
	root, err := b.bundle(text)
	if err != nil {
		return nil, err
	}
	compiled, err := compile(root)
	if err != nil {
		return nil, explain(root, err)
	}
	if len(b.backtracking) > 0 {
		takeOverPatterns(compiled, b.backtracking, map[*jsonschema.Schema]bool{})
	}
	return &Document{
		Root: root, Warnings: b.warnings.list(), UsedFormats: slices.Sorted(maps.Keys(b.usedFormats)),
		compiled: compiled, declared: b.declared,
	}, nil
}

func compile(root *Value) (compiled *jsonschema.Schema, err error) {
	defer recoverAs(&err)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat = true
	compiler.LoadURL = func(url string) (io.ReadCloser, error) {
		return nil, fmt.Errorf("%q is outside the schema", url)
	}
	for name, valid := range ownFormats {
		compiler.Formats[name] = func(value any) bool {
			text, isString := value.(string)
			return !isString || valid([]byte(text))
		}
	}
	// The library enforces contentEncoding and contentMediaType in draft-07 only. Turn
	// that off, so that they are annotations in every draft.
	compiler.Decoders["base64"] = nil
	compiler.MediaTypes["application/json"] = nil
	if err := compiler.AddResource(rootURL, bytes.NewReader(root.appendJSON(nil, true))); err != nil {
		return nil, err
	}
	return compiler.Compile(rootURL)
}

// errPanic omits the panic's value, which may quote a record.
var errPanic = errors.New("the schema library failed")

func recoverAs(err *error) {
	if recover() != nil {
		*err = errPanic
	}
}

// explain converts a compile error into an *Error, at the deepest value that breaks the metaschema.
func explain(root *Value, err error) error {
	const remedy = `correct it, or name the draft that it was written for under "$schema"`
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		err = cmp.Or(errors.Unwrap(err), err)
		return root.refuse(remedy, "the schema does not compile: %q", strings.ReplaceAll(err.Error(), rootURL, ""))
	}
	leaf := deepest(invalid)
	place := cmp.Or(root.follow(pointerTokens(leaf.InstanceLocation)), root)
	return place.refuse(remedy, "this is not valid JSON Schema: %s", leaf.Message)
}

func deepest(err *jsonschema.ValidationError) *jsonschema.ValidationError {
	best := err
	for i, cause := range err.Causes {
		leaf := deepest(cause)
		if i == 0 || len(leaf.InstanceLocation) > len(best.InstanceLocation) {
			best = leaf
		}
	}
	return best
}

// NumberFits reports whether a number is within MaxNumber.
func NumberFits(number json.Number) bool {
	if len(number) > MaxNumber {
		return false
	}
	at := strings.IndexAny(string(number), "eE")
	if at < 0 {
		return true
	}
	exponent, err := strconv.Atoi(string(number[at+1:]))
	return err == nil && -MaxNumber <= exponent && exponent <= MaxNumber
}
