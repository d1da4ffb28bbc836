// Package convert converts contracts to and from the Open Data Contract Standard (ODCS) v3, JSON Schema, Avro
// and Protobuf. A rule that cannot be converted gives a warning with its line. An export to the first two stores
// such rules in a vendor extension, so that importing the export gives the same contract.
package convert

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// Options supplies the values that an imported file lacks, and overrides the values that it has.
type Options struct {
	Topic, Version, Owner string
	// Object picks one entry of an ODCS file's `schema`, by name or physical name.
	Object string
	// Message picks one message of a .proto file, or several with commas between them, which become event types.
	Message string
}

// Import reads an ODCS file, a JSON Schema, an .avsc file or a .proto file. An ODCS file gives one contract for
// each topic. The warnings list the rules that could not be converted in full.
func Import(path string, options Options) ([]*contract.Contract, []contract.Warning, error) {
	data, err := yamlfile.Read(path)
	if err != nil {
		return nil, nil, err
	}
	return importText(path, data, options)
}

func importText(path string, data []byte, options Options) ([]*contract.Contract, []contract.Warning, error) {
	format := formatsByExtension[strings.ToLower(filepath.Ext(path))]
	if options.Message != "" && format != contract.FormatProtobuf {
		return nil, nil, &yamlfile.Error{File: path, Cause: "only a .proto file has messages to pick from", Remedy: "remove --message"}
	}
	if format != "" {
		return importWriter(path, data, format, options)
	}
	file, err := yamlfile.Parse(path, data)
	if err != nil {
		return nil, nil, err
	}
	im := &importer{report: report{path: path}, file: file, options: options}
	var contracts []*contract.Contract
	root := file.Root
	switch {
	case root.Get("apiVersion") != nil || root.Get("kind") != nil:
		contracts = im.odcs(root)
	case root.Get("dataContractSpecification") != nil:
		root.Fail("this is the older Data Contract Specification", "convert it with `datacontract export odcs`, and import that")
	case root.Get("topic") != nil:
		root.Fail("this is a contract already", "check it with `gateway lint`")
	case root.Kind() == yamlfile.KindList && slices.ContainsFunc(root.List(), isAvroRecord), isAvroRecord(root):
		return importWriter(path, data, contract.FormatAvro, options)
	case looksLikeJSONSchema(root):
		contracts = append(contracts, im.jsonSchema(root))
	default:
		root.Fail("this is neither ODCS nor a JSON Schema", "ODCS has `kind: DataContract`, and a JSON Schema has `$schema`, `type` or `properties`")
	}
	if err := file.Err(); err != nil {
		return nil, nil, err
	}
	return contracts, im.sorted(), nil
}

func isAvroRecord(n *yamlfile.Node) bool {
	return n.Get("fields") != nil && textOf(n.Get("type")) == "record"
}

// report collects warnings about rules that cannot be converted. Their number is
// proportional to the file's size, so it needs no limit.
type report struct {
	path     string
	warnings map[contract.Warning]bool
}

// warn adds a warning at n. It does nothing if n is nil, so callers need not check for an absent key.
func (r *report) warn(n *yamlfile.Node, message string) {
	if n == nil {
		return
	}
	if r.warnings == nil {
		r.warnings = map[contract.Warning]bool{}
	}
	line, column := cmp.Or(n.Key(), n).Position()
	r.warnings[contract.Warning{File: r.path, Line: line, Column: column, Message: message}] = true
}

func (r *report) sorted() []contract.Warning {
	return slices.SortedFunc(maps.Keys(r.warnings), func(a, b contract.Warning) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
	})
}

// importer converts one file. It records errors on the nodes of that file.
type importer struct {
	report
	file    *yamlfile.File
	options Options
}

// identify sets the contract's topic, version and owner. The options override the given nodes.
func (im *importer) identify(converted *mapping, at *yamlfile.Node, topic, version, owner *yamlfile.Node) {
	var missing []string
	for _, part := range []struct {
		key, option string
		written     *yamlfile.Node
	}{{"topic", im.options.Topic, topic}, {"version", im.options.Version, version}, {"owner", im.options.Owner, owner}} {
		value := cmp.Or(part.option, textOf(part.written))
		if part.key == "version" {
			value = cmp.Or(value, "1")
		}
		converted.set(part.key, out.Text(value))
		probe := probeContract()
		probe.set(part.key, out.Quoted(value))
		_, problem := load(probe)
		switch {
		case value == "":
			missing = append(missing, part.key)
		case problem == nil:
		case part.option != "":
			at.Fail("--"+part.key+": "+problem.Cause, problem.Remedy)
		default:
			part.written.Fail(problem.Cause, problem.Remedy+", or give --"+part.key)
		}
	}
	if missing != nil {
		at.Fail("the file names no "+strings.Join(missing, " and no "), "give --"+strings.Join(missing, " and --"))
	}
}

// finish loads the converted contract. If it is invalid, finish records the error at n.
func (im *importer) finish(converted *mapping, n *yamlfile.Node) *contract.Contract {
	if im.file.Failed() {
		return nil
	}
	c, problem := load(converted)
	if problem != nil {
		n.Fail("as a contract, "+problem.Cause, problem.Remedy)
	}
	return c
}

// load parses a YAML mapping as a contract, and returns the first error.
func load(converted *mapping) (*contract.Contract, *yamlfile.Error) {
	c, _, err := contract.Parse("", []byte(out.Encode(converted.node())))
	if err == nil {
		return c, nil
	}
	problem, _ := errors.AsType[*yamlfile.Error](err)
	return nil, cmp.Or(problem, &yamlfile.Error{Cause: err.Error()})
}

// probeContract returns a minimal valid contract. Callers replace one value and
// load the contract, to validate that value.
func probeContract() *mapping {
	var m mapping
	m.set("topic", out.Plain("t"))
	m.set("version", out.Plain("1"))
	m.set("owner", out.Plain("o"))
	m.set("fields", &yaml.Node{Kind: yaml.MappingNode})
	return &m
}
