package convert

import (
	"errors"
	"path/filepath"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

var formatsByExtension = map[string]contract.Format{".avsc": contract.FormatAvro, ".proto": contract.FormatProtobuf}

// importWriter makes a contract whose `schema` is the Avro or Protobuf schema at path, so no rule is lost.
func importWriter(path string, data []byte, format contract.Format, options Options) ([]*contract.Contract, []contract.Warning, error) {
	if options.Object != "" {
		return nil, nil, &yamlfile.Error{File: path, Cause: "only ODCS has objects to pick from", Remedy: "remove --object"}
	}
	// The schema has no node for the errors about the options, so an empty file stands in for it.
	blank, err := yamlfile.Parse(path, []byte("{}"))
	if err != nil {
		return nil, nil, err
	}
	var converted mapping
	(&importer{file: blank, options: options}).identify(&converted, blank.Root, nil, nil, nil)
	if blank.Failed() {
		return nil, nil, blank.Err()
	}
	converted.set("format", out.Plain(format))
	converted.set("message", out.Text(options.Message))
	converted.set("schema", out.Quoted(filepath.Base(path)))
	if formatsByExtension[strings.ToLower(filepath.Ext(path))] == "" {
		converted.set("schema", out.Text(string(data))) // The path may be a pipe, which cannot be read again.
	}
	c, _, err := contract.ParseIn(filepath.Dir(path), "", []byte(out.Encode(converted.node())))
	problem, placed := errors.AsType[*yamlfile.Error](err)
	if placed && problem.File == "" {
		err = &yamlfile.Error{File: path, Cause: problem.Cause, Remedy: strings.Replace(problem.Remedy, "`message: ", "`--message ", 1)}
	}
	if err != nil {
		return nil, nil, err
	}
	return []*contract.Contract{c}, nil, nil
}
