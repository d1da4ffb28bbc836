package sample

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/convert"
	"contractgateway/internal/format/avro"
	"contractgateway/internal/format/schema"
)

// BinaryFile lays out payloads as a file: an Avro container file, or Protobuf messages that each follow their length.
type BinaryFile struct {
	// Header starts the file.
	Header []byte
	// sync is nil for Protobuf.
	sync []byte
	// branches holds each event type's place in the file's schema, if that is a union of their schemas.
	branches map[string]int
}

// BinaryFile returns the layout for g's records. It fails unless the contract has the schemas to write them with.
func (g *Generator) BinaryFile() (*BinaryFile, error) {
	c := g.contract
	if !c.Format.Binary() {
		return nil, hint.With(errors.New(c.File+" is not for Avro or Protobuf"), "leave out --binary")
	}
	var writers []*schema.Schema
	f := &BinaryFile{branches: map[string]int{}}
	for _, t := range g.types {
		if t.writer == nil {
			return nil, hint.With(errors.New(c.File+" has no schema to write its records with"),
				"leave out --binary, or give the schema of the whole record under `schema`")
		}
		same := func(other *schema.Schema) bool { return other.Fingerprint() == t.writer.Fingerprint() }
		if !slices.ContainsFunc(writers, same) {
			writers = append(writers, t.writer)
		}
		f.branches[t.name] = slices.IndexFunc(writers, same)
	}
	if len(writers) == 1 {
		f.branches = nil
	}
	const oneType = "write one event type at a time, with --event NAME"
	switch {
	case c.Format == contract.FormatProtobuf && len(writers) > 1:
		return nil, hint.With(errors.New("a file of Protobuf messages cannot say which of "+c.File+"'s event types each has"), oneType)
	case c.Format == contract.FormatProtobuf:
		return f, nil
	}
	joined, err := convert.JoinAvro(writers)
	if err != nil {
		return nil, hint.With(err, oneType)
	}
	digest := sha256.Sum256([]byte(joined))
	f.sync = digest[:16]
	f.Header = binary.AppendVarint([]byte(avro.ContainerMagic), 1)
	f.Header = appendSized(appendSized(f.Header, []byte("avro.schema")), []byte(joined))
	f.Header = append(append(f.Header, 0), f.sync...)
	return f, nil
}

// Append appends one record. In Avro it is a block of its own.
func (f *BinaryFile) Append(b []byte, record Record) []byte {
	if f.sync == nil {
		return protowire.AppendBytes(b, record.Payload)
	}
	var block []byte
	if f.branches != nil {
		block = binary.AppendVarint(block, int64(f.branches[record.Event]))
	}
	return append(appendSized(binary.AppendVarint(b, 1), append(block, record.Payload...)), f.sync...)
}
