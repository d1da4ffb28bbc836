// Package avro reads Avro schemas, records and container files. It is stricter than
// Avro's decoders, which repair or ignore much that a validator must report.
package avro

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/avro"

	"contractgateway/internal/format/schema"
)

const (
	// maxNesting leaves room for a union around each of a record's levels.
	maxNesting = 2*schema.MaxDepth + 2
	// logicalKey hides a logical type from the parser, which refuses an invalid decimal where Avro says to ignore it.
	logicalKey = "contractgateway.logicalType"
	// defaultKey marks a field that has a default, whose value is hidden from the parser.
	defaultKey = "contractgateway.default"
	// connectNameKey holds the name that a type has in Kafka Connect, such as io.debezium.time.Date.
	connectNameKey = "connect.name"
	// referencesName names the record that holds all of a source's references.
	referencesName = "ContractGatewayReferences"
)

var (
	errTooDeep  = fmt.Errorf("the schema nests types more than %d deep; flatten it", maxNesting)
	errTooLarge = fmt.Errorf("the schema has more than %d types, fields and symbols; split it", schema.MaxTypes)
)

// object is a JSON object of a schema that has not been parsed yet.
type object = map[string]any

// Parse reads an Avro schema with its references. As registries do, it accepts
// names with any characters, and defaults that do not fit their field.
func Parse(source schema.Source) (*schema.File, error) {
	var p parser
	root, err := p.parseSource(source)
	if err != nil {
		return nil, err
	}
	tree, err := buildTree(root, p.references)
	if err != nil {
		return nil, err
	}
	file := &schema.File{Source: source}
	file.Schemas = []*schema.Schema{{Format: schema.Avro, Root: tree, File: file}}
	return file, nil
}

func (p *parser) parseSource(source schema.Source) (*avro.SchemaNode, error) {
	size := len(source.Text)
	for _, reference := range source.References {
		size += len(reference.Text)
	}
	if size > schema.MaxText {
		return nil, fmt.Errorf("the schema and its references have %d bytes, and the limit is %d; split it", size, schema.MaxText)
	}
	err := p.addReferences(source.References)
	if err != nil {
		return nil, err
	}
	document, err := p.read(source.Text)
	if err != nil {
		return nil, err
	}
	parsed, err := p.parse(document)
	if err != nil {
		return nil, fmt.Errorf("the schema is not valid Avro: %w", err)
	}
	return parsed.Root(), nil
}

// parser serves one source, because a cache refuses a name that is defined twice.
type parser struct {
	cache avro.SchemaCache
	parts int
	// references holds the types that the references define.
	references []*avro.SchemaNode
}

// addReferences parses the references as the fields of one record. The cache copies
// what it knows at each call, so a call for each reference would take quadratic time.
func (p *parser) addReferences(references []schema.Reference) error {
	var fields []object
	seen := map[string]bool{}
	for i, reference := range references {
		if seen[reference.Text] {
			continue
		}
		seen[reference.Text] = true
		document, err := p.read(reference.Text)
		if err != nil {
			return fmt.Errorf("in the reference %q, %w", reference.Name, err)
		}
		fields = append(fields, object{"name": "reference" + strconv.Itoa(i+1), "type": document})
	}
	if fields == nil {
		return nil
	}
	parsed, err := p.parse(object{"type": "record", "name": referencesName, "fields": fields})
	if err != nil {
		return fmt.Errorf("a reference of the schema is not valid Avro: %w", err)
	}
	p.references = children(parsed.Root())
	return nil
}

func (p *parser) parse(document any) (*avro.Schema, error) {
	text, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	return p.cache.Parse(string(text), avro.WithLaxNames(func(string) error { return nil }))
}

// read decodes a schema's JSON and prunes it.
func (p *parser) read(text string) (document any, _ error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(&document)
	if err != nil {
		return nil, fmt.Errorf("the schema is not valid JSON: %w", err)
	}
	_, err = decoder.Token()
	if !errors.Is(err, io.EOF) {
		return nil, errors.New("the schema has more text after its JSON value; remove that text")
	}
	return document, p.prune(document, 0)
}

// prune checks a type against the limits, and removes the attributes that do not bear on reading a record.
func (p *parser) prune(node any, depth int) error {
	p.parts++
	if depth > maxNesting {
		return errTooDeep
	}
	var inner []any
	switch node := node.(type) {
	case []any:
		inner = node
	case object:
		inner = p.pruneObject(node)
	}
	if p.parts > schema.MaxTypes {
		return errTooLarge
	}
	for _, child := range inner {
		err := p.prune(child, depth+1)
		if err != nil {
			return err
		}
	}
	return nil
}

// pruneObject returns the types inside the node.
func (p *parser) pruneObject(node object) (inner []any) {
	logical, _ := node["logicalType"].(string)
	kind, named := node["type"].(string)
	keep := []string{"type", connectNameKey}
	switch kind {
	case "record", "error":
		keep = append(keep, "name", "namespace", "doc", "fields")
		fields, _ := node["fields"].([]any)
		for _, field := range fields {
			field, _ := field.(object)
			_, hasDefault := field["default"]
			keepOnly(field, "name", "type", "doc", "aliases")
			if hasDefault {
				field[defaultKey] = true
			}
			inner = append(inner, field["type"])
		}
	case "enum":
		keep = append(keep, "name", "namespace", "doc", "symbols")
		symbols, _ := node["symbols"].([]any)
		p.parts += len(symbols)
	case "fixed":
		keep = append(keep, "name", "namespace", "doc", "size", "precision", "scale")
	case "bytes":
		keep = append(keep, "precision", "scale")
	case "array":
		keep, inner = append(keep, "items"), []any{node["items"]}
	case "map":
		keep, inner = append(keep, "values"), []any{node["values"]}
	}
	if !named {
		inner = []any{node["type"]}
	}
	keepOnly(node, keep...)
	if logical != "" {
		node[logicalKey] = logical
	}
	return inner
}

// keepOnly removes every other key, and a doc or a connect.name that is not text.
func keepOnly(node object, keys ...string) {
	maps.DeleteFunc(node, func(key string, value any) bool {
		_, isText := value.(string)
		return !slices.Contains(keys, key) || (key == "doc" || key == connectNameKey) && !isText
	})
}
