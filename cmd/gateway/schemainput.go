package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/format/schema"
)

// wrapperName is the file name in errors about the contract that wrapSchema writes.
const wrapperName = "--schema"

// loadWriterSchema reads a producer's schema, which is to be compared with c.
// It loads the file as a contract's schema, so that the two are read in the same way.
func loadWriterSchema(path, message string, c *contract.Contract) (*schema.Schema, error) {
	language := schemaLanguage(path, c)
	if message != "" && language != contract.FormatProtobuf {
		return nil, hint.With(fmt.Errorf("--message is for a .proto file, which %s is not", path), "leave out --message")
	}
	_, err := os.Stat(path)
	if err != nil {
		return nil, unreadableInput(path, err)
	}
	loaded, err := wrapSchema(path, language, message)
	if err != nil && message == "" && language == contract.FormatProtobuf && c.Format == language && c.Schema != nil {
		// The file may declare several messages, of which the contract's own is the one to compare.
		own := c.Schema.Writer.Root.Name
		named, namedErr := wrapSchema(path, language, own)
		if namedErr == nil {
			return named, nil
		}
	}
	return loaded, err
}

// schemaLanguage goes by the file's extension. An Avro schema is JSON too, so the contract decides for any other name.
func schemaLanguage(path string, c *contract.Contract) contract.Format {
	extension := strings.ToLower(filepath.Ext(path))
	switch {
	case extension == ".proto":
		return contract.FormatProtobuf
	case extension == ".avsc" || c.Format == contract.FormatAvro:
		return contract.FormatAvro
	}
	return contract.FormatJSON
}

func wrapSchema(path string, language contract.Format, message string) (*schema.Schema, error) {
	// Protobuf imports are looked for in each folder from the schema's up to dir.
	dir, name := ".", filepath.ToSlash(path)
	if !filepath.IsLocal(path) {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, unreadableInput(path, err)
		}
		dir = filepath.VolumeName(absolute) + string(filepath.Separator)
		name = filepath.ToSlash(strings.TrimPrefix(absolute, dir))
	}
	wrapper := fmt.Sprintf("topic: t\nversion: 1\nowner: o\nformat: %s\nschema: %s\n", language, text.JSON(name))
	if message != "" {
		wrapper += fmt.Sprintf("message: %s\n", text.JSON(message))
	}
	if language == contract.FormatAvro {
		for i, file := range avroImports(path) {
			if i == 0 {
				wrapper += "imports:\n"
			}
			beside := filepath.ToSlash(filepath.Join(filepath.Dir(name), file.name))
			wrapper += fmt.Sprintf("  %s: %s\n", text.JSON(file.defines[0]), text.JSON(beside))
		}
	}
	c, _, err := contract.ParseIn(dir, wrapperName, []byte(wrapper))
	if err != nil {
		return nil, schemaErrors(path, err)
	}
	return c.Schema.Writer, nil
}

// flagRemedies rewords the remedies that name a contract's keys, which the user of --schema has not written.
var flagRemedies = strings.NewReplacer(
	"`message: ", "`--message ",
	", or give its path or its text under `imports`", ", or run the command from the folder that import paths start in",
	"give its path from the contract's folder", "",
)

// schemaErrors moves the errors that point into the wrapping contract to the schema's file.
func schemaErrors(path string, err error) error {
	var all []error
	for _, mistake := range splitErrors(err) {
		if cmp.Or(mistake.File, wrapperName) == wrapperName {
			mistake = &yamlfile.Error{File: path, Cause: mistake.Cause, Remedy: flagRemedies.Replace(mistake.Remedy)}
		}
		all = append(all, mistake)
	}
	return errors.Join(all...)
}
