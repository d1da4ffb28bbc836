package avro

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
)

// codecs decompress a container file's block into at most MaxBlock bytes.
var codecs = map[string]func([]byte) ([]byte, error){
	"null":      func(block []byte) ([]byte, error) { return block, nil },
	"deflate":   func(block []byte) ([]byte, error) { return readBounded(flate.NewReader(bytes.NewReader(block))) },
	"snappy":    decompressSnappy,
	"zstandard": decompressZstandard,
}

func readBounded(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBlock+1))
	if len(data) > MaxBlock {
		return nil, errBigBlock
	}
	return data, err
}

func decompressZstandard(block []byte) ([]byte, error) {
	decoder, err := zstd.NewReader(bytes.NewReader(block), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(2*MaxBlock))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return readBounded(decoder)
}

// decompressSnappy also checks the checksum that Avro puts after a Snappy block.
func decompressSnappy(block []byte) ([]byte, error) {
	end := max(0, len(block)-crc32.Size)
	size, err := snappy.DecodedLen(block[:end])
	if err != nil {
		return nil, err
	}
	if size > MaxBlock {
		return nil, errBigBlock
	}
	data, err := snappy.Decode(nil, block[:end])
	if err == nil && crc32.ChecksumIEEE(data) != binary.BigEndian.Uint32(block[end:]) {
		return nil, errors.New("its checksum is wrong, so the file is damaged")
	}
	return data, err
}
