package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// Codec is a batch's compression.
type Codec uint8

// The codecs, by their number on the wire.
const (
	Uncompressed Codec = iota
	Gzip
	Snappy
	LZ4
	Zstd
)

func (c Codec) String() string { return [...]string{"none", "gzip", "snappy", "lz4", "zstd"}[c] }

// ErrNoRoom reports that the decompressed records do not fit the buffer.
var ErrNoRoom = errors.New("the records decompress to more than the room given")

// Plain returns the batch's records uncompressed. It decompresses into the
// capacity of room and never beyond; an uncompressed batch needs none.
func (b Batch) Plain(room []byte) ([]byte, error) { return b.Codec().Inflate(room, b[headerSize:]) }

// Inflate decompresses data into the capacity of room, or fails with ErrNoRoom. Uncompressed data is returned as it is.
func (c Codec) Inflate(room, data []byte) (plain []byte, err error) {
	switch c {
	case Uncompressed:
		return data, nil
	case Gzip:
		plain, err = inflateGzip(room[:cap(room)], data)
	case Snappy:
		plain, err = inflateSnappy(room[:0], data)
	case LZ4:
		plain, err = inflateLZ4(room[:cap(room)], data)
	case Zstd:
		plain, err = inflateZstd(room[:0], data)
	}
	if err != nil && !errors.Is(err, ErrNoRoom) {
		return nil, fmt.Errorf("the batch is not valid %s: %w", c, err)
	}
	return plain, err
}

// gzipStream is a pooled decompressor together with its input.
type gzipStream struct {
	input  bytes.Reader
	reader gzip.Reader
}

var (
	gzipReaders = sync.Pool{New: func() any { return new(gzipStream) }}
	gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
	lz4Writers  = sync.Pool{New: func() any { return lz4.NewWriter(nil) }}

	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
	})
	zstdEncoder = sync.OnceValues(func() (*zstd.Encoder, error) {
		return zstd.NewWriter(nil, zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true))
	})
)

func inflateGzip(room, data []byte) ([]byte, error) {
	s := gzipReaders.Get().(*gzipStream)
	defer gzipReaders.Put(s)
	defer s.input.Reset(nil)
	s.input.Reset(data)
	if err := s.reader.Reset(&s.input); err != nil {
		return nil, err
	}
	return readAll(room, &s.reader)
}

func readAll(room []byte, r io.Reader) ([]byte, error) {
	for filled := 0; ; {
		into := room[filled:]
		if len(into) == 0 {
			into = make([]byte, 1) // The buffer is full. One more byte shows whether anything is left.
		}
		n, err := r.Read(into)
		filled += n
		switch {
		case filled > len(room):
			return nil, ErrNoRoom
		case errors.Is(err, io.EOF):
			return room[:filled], nil
		case err != nil:
			return nil, err
		}
	}
}

// zstdBlockSize is the most that one block decompresses to.
const zstdBlockSize = 128 << 10

func inflateZstd(room, data []byte) ([]byte, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	plain, err := decoder.DecodeAll(data, room)
	// Java's zstd frames do not state their size. For such a frame, the decoder reports a block that overflows
	// the buffer as corrupt, and only a retry with a larger buffer can tell the two cases apart.
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) ||
		err != nil && cap(room)-len(plain) < zstdBlockSize && new(zstd.Header).Decode(data) == nil {
		return nil, ErrNoRoom
	}
	return plain, err
}

// The Java client uses xerial's snappy framing: a header, then blocks that are each preceded by their length.
// Other clients send one bare block.
const (
	xerialMagic      = "\x82SNAPPY\x00"
	xerialHeaderSize = 16
)

func inflateSnappy(room, data []byte) ([]byte, error) {
	if len(data) < xerialHeaderSize || string(data[:len(xerialMagic)]) != xerialMagic {
		return appendSnappyBlock(room, data)
	}
	for data = data[xerialHeaderSize:]; len(data) > 0; {
		if len(data) < 4 || int64(binary.BigEndian.Uint32(data)) > int64(len(data)-4) {
			return nil, io.ErrUnexpectedEOF
		}
		end := 4 + int(binary.BigEndian.Uint32(data))
		var err error
		if room, err = appendSnappyBlock(room, data[4:end]); err != nil {
			return nil, err
		}
		data = data[end:]
	}
	return room, nil
}

func appendSnappyBlock(room, block []byte) ([]byte, error) {
	size, err := s2.DecodedLen(block)
	if err != nil {
		return nil, err
	}
	if size > cap(room)-len(room) {
		return nil, ErrNoRoom
	}
	_, err = s2.Decode(room[len(room):len(room)+size], block)
	return room[:len(room)+size], err
}

// compress appends the compressed form of plain to out.
func (c Codec) compress(out, plain []byte) ([]byte, error) {
	buffer := bytes.NewBuffer(out)
	switch c {
	case Snappy:
		return append(out, s2.EncodeSnappyBetter(nil, plain)...), nil
	case Zstd:
		encoder, err := zstdEncoder()
		if err != nil {
			return nil, err
		}
		return encoder.EncodeAll(plain, out), nil
	case Gzip:
		w := gzipWriters.Get().(*gzip.Writer)
		defer gzipWriters.Put(w)
		w.Reset(buffer)
		err := writeAll(w, plain)
		return buffer.Bytes(), err
	case LZ4:
		w := lz4Writers.Get().(*lz4.Writer)
		defer lz4Writers.Put(w)
		w.Reset(buffer)
		// Consumers allocate a whole block for each batch, so use the Java client's small block size.
		err := errors.Join(w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false)), writeAll(w, plain))
		return buffer.Bytes(), err
	}
	return append(out, plain...), nil
}

func writeAll(w io.WriteCloser, data []byte) error {
	_, err := w.Write(data)
	return errors.Join(err, w.Close())
}
