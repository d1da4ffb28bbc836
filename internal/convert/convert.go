// Package convert turns contracts into the Open Data Contract Standard (ODCS) v3
// and JSON Schema, and back. A rule that does not carry over is reported with
// its place. What a format has no words for travels in its extension point, so
// an export imports back to the same contract.
package convert

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

// Options gives what a file does not say, and beats what it does.
type Options struct {
	Topic, Version, Owner string
	// Object picks one entry of an ODCS file's `schema`, by name or physical name.
	Object string
}

// Import reads an ODCS file, which gives a contract for each of its topics, or
// a JSON Schema. The warnings are the rules that did not carry over whole.
func Import(path string, options Options) ([]*contract.Contract, []contract.Warning, error) {
	data, err := yamlfile.Read(path)
	if err != nil {
		return nil, nil, err
	}
	return importText(path, data, options)
}

func importText(path string, data []byte, options Options) ([]*contract.Contract, []contract.Warning, error) {
	file, err := yamlfile.Parse(path, data)
	if err != nil {
		return nil, nil, err
	}
	im := &importer{report: report{path: path}, file: file, options: options}
	var contracts []*contract.Contract
	switch root := file.Root; {
	case root.Get("apiVersion") != nil || root.Get("kind") != nil:
		contracts = im.odcs(root)
	case root.Get("dataContractSpecification") != nil:
		root.Fail("this is the older Data Contract Specification", "convert it with `datacontract export odcs`, and import that")
	case root.Get("topic") != nil:
		root.Fail("this is a contract already", "check it with `gateway lint`")
	case root.Get("fields") != nil && textOf(root.Get("type")) == "record":
		root.Fail("this is an Avro schema, and the gateway validates JSON only", "write a contract with `format: opaque`")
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

// report collects the rules that do not carry over. The file's size bounds it.
type report struct {
	path     string
	warnings map[contract.Warning]bool
}

// lose reports a rule at n, unless n is absent.
func (r *report) lose(n *yamlfile.Node, message string) {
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

// importer reads one file. A refusal is a mistake in that file.
type importer struct {
	report
	file    *yamlfile.File
	options Options
}

// identify names a contract from the options, or else from the given values.
func (im *importer) identify(draft *mapping, at *yamlfile.Node, topic, version, owner *yamlfile.Node) {
	var missing []string
	for _, part := range []struct {
		key, option string
		written     *yamlfile.Node
	}{{"topic", im.options.Topic, topic}, {"version", im.options.Version, version}, {"owner", im.options.Owner, owner}} {
		value := cmp.Or(part.option, textOf(part.written))
		if part.key == "version" {
			value = cmp.Or(value, "1")
		}
		draft.set(part.key, out.Text(value))
		probe := probeContract()
		probe.set(part.key, out.Quoted(value))
		switch _, mistake := load(probe); {
		case value == "":
			missing = append(missing, part.key)
		case mistake == nil:
		case part.option != "":
			at.Fail("--"+part.key+": "+mistake.Cause, mistake.Remedy)
		default:
			part.written.Fail(mistake.Cause, mistake.Remedy+", or give --"+part.key)
		}
	}
	if missing != nil {
		at.Fail("the file names no "+strings.Join(missing, " and no "), "give --"+strings.Join(missing, " and --"))
	}
}

// finish loads a draft, and refuses the file at n if that fails.
func (im *importer) finish(draft *mapping, n *yamlfile.Node) *contract.Contract {
	if im.file.Failed() {
		return nil
	}
	c, mistake := load(draft)
	if mistake != nil {
		n.Fail("as a contract, "+mistake.Cause, mistake.Remedy)
	}
	return c
}

// load puts a draft through the contract's own reader, and returns its first mistake.
func load(draft *mapping) (*contract.Contract, *yamlfile.Error) {
	c, _, err := contract.Parse("", []byte(out.Encode(draft.node())))
	if mistake, ok := errors.AsType[*yamlfile.Error](err); ok {
		return nil, mistake
	} else if err != nil {
		return nil, &yamlfile.Error{Cause: err.Error()}
	}
	return c, nil
}

// probeContract is a valid draft in which to try one value.
func probeContract() *mapping {
	var m mapping
	m.set("topic", out.Plain("t"))
	m.set("version", out.Plain("1"))
	m.set("owner", out.Plain("o"))
	m.set("fields", &yaml.Node{Kind: yaml.MappingNode})
	return &m
}
