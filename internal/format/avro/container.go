package avro

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"contractgateway/internal/format/schema"
)

const (
	// ContainerMagic begins every container file.
	ContainerMagic = "Obj\x01"
	// MaxBlock is the most bytes of a container file's block, before and after decompression.
	MaxBlock = 64 << 20

	maxMetadata = 2 * schema.MaxText
	syncSize    = 16
)

var (
	errCutShort = errors.New("the file is cut short; copy it again")
	errBigBlock = fmt.Errorf("it has more than %d MiB; write the file with smaller blocks", MaxBlock>>20)
)

// Container reads the records of an Avro container file.
type Container struct {
	// Source is the schema in the file's header, and Schema is that schema parsed.
	Source schema.Source
	Schema *schema.Schema

	in         *bufio.Reader
	decompress func([]byte) ([]byte, error)
	sync       []byte
	// block is the current block, which has left more records from the offset at.
	block      skipper
	at, blocks int
	left       int64
	err        error
}

// NewContainer reads a container file's header.
func NewContainer(r io.Reader) (*Container, error) {
	c := &Container{in: bufio.NewReader(r), Source: schema.Source{Format: schema.Avro}}
	err := c.readHeader()
	if err != nil {
		return nil, fmt.Errorf("the header of the Avro container file cannot be read: %w", err)
	}
	return c, nil
}

func (c *Container) readHeader() error {
	magic, err := c.read(int64(len(ContainerMagic)))
	if err != nil {
		return err
	}
	if string(magic) != ContainerMagic {
		return errors.New(`the file does not begin with "Obj" and the byte 1`)
	}
	codec, err := c.readMetadata()
	if err != nil {
		return err
	}
	c.sync, err = c.read(syncSize)
	if err != nil {
		return err
	}
	c.decompress = codecs[cmp.Or(codec, "null")]
	if c.decompress == nil {
		return fmt.Errorf("the codec %.40q is not supported; write the file with null, deflate, snappy or zstandard", codec)
	}
	if c.Source.Text == "" {
		return errors.New("it holds no avro.schema")
	}
	file, err := Parse(c.Source)
	if err != nil {
		return err
	}
	c.Schema = file.Schemas[0]
	return nil
}

func (c *Container) readMetadata() (codec string, _ error) {
	room := int64(maxMetadata)
	for {
		count, err := c.readLong()
		if count < 0 && err == nil {
			count = -count
			_, err = c.readLong()
		}
		if count == 0 || err != nil {
			return codec, err
		}
		for range count {
			key, err := c.readText(&room)
			if err != nil {
				return "", err
			}
			value, err := c.readText(&room)
			if err != nil {
				return "", err
			}
			switch key {
			case "avro.schema":
				c.Source.Text = value
			case "avro.codec":
				codec = value
			}
		}
	}
}

// readText reads a key or value of the metadata, and takes its size from room.
func (c *Container) readText(room *int64) (string, error) {
	size, err := c.readLong()
	if err != nil {
		return "", err
	}
	if size < 0 || size >= *room {
		return "", fmt.Errorf("its metadata is damaged, or has more than %d MiB", maxMetadata>>20)
	}
	*room -= size + 1
	text, err := c.read(size)
	return string(text), err
}

// Next returns the next record's bytes, or io.EOF after the last one. After an error, it keeps returning that error.
func (c *Container) Next() ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	record, err := c.next()
	c.err = err
	if err != nil && !errors.Is(err, io.EOF) {
		c.err = fmt.Errorf("block %d of the Avro container file cannot be read: %w", c.blocks, err)
	}
	return record, c.err
}

func (c *Container) next() ([]byte, error) {
	for c.left == 0 {
		if c.at != len(c.block.in) {
			return nil, errors.New("more bytes follow its last record")
		}
		_, err := c.in.Peek(1)
		if err != nil {
			return nil, err
		}
		err = c.readBlock()
		if err != nil {
			return nil, err
		}
	}
	start := c.at
	c.left--
	c.block.empties += schema.MaxEmptyValues
	c.at = c.block.value(c.Schema.Root, start, 0)
	if c.at < 0 {
		return nil, &schema.Error{Offset: start, Cause: Cause(c.at)}
	}
	return c.block.in[start:c.at:c.at], nil
}

func (c *Container) readBlock() error {
	c.blocks++
	count, err := c.readLong()
	if err != nil {
		return err
	}
	size, err := c.readLong()
	switch {
	case err != nil:
		return err
	case count < 0 || size < 0:
		return errors.New("its count or size is negative")
	case size > MaxBlock:
		return errBigBlock
	}
	data, err := c.read(size + syncSize)
	if err != nil {
		return err
	}
	if !bytes.Equal(data[size:], c.sync) {
		return errors.New("it does not end with the file's sync marker, so the file is damaged")
	}
	data, err = c.decompress(data[:size])
	switch {
	case errors.Is(err, io.EOF):
		return errCutShort // A decompressor's end of input must not pass for the end of the file.
	case err != nil:
		return err
	case count > int64(len(data))+schema.MaxEmptyValues:
		return errors.New("it claims more records than its bytes can hold")
	}
	c.block, c.at, c.left = skipper{in: data, empties: len(data)}, 0, count
	return nil
}

func (c *Container) readLong() (int64, error) {
	n, err := binary.ReadVarint(c.in)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return 0, errCutShort
	}
	return n, err
}

// read takes memory only as bytes arrive, whatever size the file claims.
func (c *Container) read(size int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(c.in, size))
	if err == nil && int64(len(data)) < size {
		return nil, errCutShort
	}
	return data, err
}
