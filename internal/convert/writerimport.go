package convert

import (
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v3"

	"errors"
	"path/filepath"
	"strings"

	"contractgateway/internal/base/text"

	"contractgateway/contract"
	"contractgateway/internal/base/yamlfile"
	out "contractgateway/internal/base/yamlfile/yamlwrite"
)

var formatsByExtension = map[string]contract.Format{".avsc": contract.FormatAvro, ".proto": contract.FormatProtobuf}

// importWriter makes a contract whose `schema` is the Avro or Protobuf schema at path, so no rule is lost.
// A union of records, or several messages, become event types.
func importWriter(path string, data []byte, format contract.Format, options Options) ([]*contract.Contract, []contract.Warning, error) {
	if options.Object != "" {
		return nil, nil, &yamlfile.Error{File: path, Cause: "only ODCS has objects to pick from", Remedy: "remove --object"}
	}
	// The schema has no node for the errors about the options, so an empty file stands in for it.
	blank, err := yamlfile.Parse(path, []byte("{}"))
	if err != nil {
		return nil, nil, err
	}
	w := writerImporter{path: path, schema: out.Quoted(filepath.Base(path))}
	(&importer{file: blank, options: options}).identify(&w.head, blank.Root, nil, nil, nil)
	if blank.Failed() {
		return nil, nil, blank.Err()
	}
	w.head.set("format", out.Plain(format))
	if formatsByExtension[strings.ToLower(filepath.Ext(path))] == "" {
		w.schema = out.Text(string(data)) // The path may be a pipe, which cannot be read again.
	}
	var c *contract.Contract
	if format == contract.FormatAvro {
		c, err = w.avro()
	} else {
		c, err = w.protobuf(options.Message)
	}
	problem, placed := errors.AsType[*yamlfile.Error](err)
	if placed && problem.File == "" {
		err = &yamlfile.Error{File: path, Cause: problem.Cause, Remedy: strings.Replace(problem.Remedy, "`message: ", "`--message ", 1)}
	}
	if err != nil {
		return nil, nil, err
	}
	return []*contract.Contract{c}, w.warnings, nil
}

type writerImporter struct {
	path string
	// head holds the contract's keys apart from those that describe its records, and schema names or holds the file.
	head     mapping
	schema   *yaml.Node
	warnings []contract.Warning
}

// load loads the contract with one schema, or with events if they are not nil.
func (w *writerImporter) load(message string, events *yaml.Node) (*contract.Contract, error) {
	var payload out.Map
	if events == nil {
		payload.Set("message", out.Text(message))
		payload.Set("schema", w.schema)
	} else {
		payload.Set("event_type", out.Plain("schema_name"))
		payload.Set("events", events)
	}
	whole := w.head.node()
	whole.Content = append(whole.Content, payload.Always().Content...)
	c, _, err := contract.ParseIn(filepath.Dir(w.path), "", []byte(out.Encode(whole)))
	return c, err
}

func (w *writerImporter) avro() (*contract.Contract, error) {
	c, err := w.load("", nil)
	if err != nil {
		return nil, err
	}
	events := eventsOfUnion(c.Schema.Writer)
	if events == nil {
		return c, nil
	}
	return w.load("", events)
}

// suggestedMessage finds the name that the contract's loader proposes for a file with several messages.
var suggestedMessage = regexp.MustCompile("`message: (.+)`")

// protobuf imports the messages that a comma-separated list names. Without any, it takes those that no other message uses.
func (w *writerImporter) protobuf(list string) (*contract.Contract, error) {
	messages := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
	if len(messages) == 0 {
		c, several := w.load("", nil)
		first := suggestedMessage.FindStringSubmatch(fmt.Sprint(several))
		if first == nil {
			return c, several
		}
		c, err := w.load(first[1], nil)
		if err != nil {
			return nil, err
		}
		var parts []string
		messages, parts = splitMessages(c.Schema.Writer.File)
		if len(messages) == 0 {
			return nil, several
		}
		if len(messages) > 1 && len(parts) > 0 {
			w.warnings = append(w.warnings, contract.Warning{File: w.path, Message: "a message that others use is no event type, so " +
				text.Some(parts, 5) + " cannot be a whole record; to choose the event types, list them with --message"})
		}
	}
	if len(messages) == 1 {
		return w.load(messages[0], nil)
	}
	var events out.Map
	for i, name := range shortNames(messages) {
		var event out.Map
		event.Set("message", out.Quoted(messages[i]))
		event.Set("schema", w.schema)
		events.Set(name, event.Node())
	}
	return w.load("", events.Node())
}
