package batch

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/pierrec/lz4/v4"
)

// An LZ4 frame has a magic number, a byte of flags, a byte for the largest block size, an optional content size
// and a checksum byte. Then come the blocks, each preceded by its length.
const (
	lz4Magic = "\x04\x22\x4d\x18"

	// Kafka reads only version 1 with independent blocks and no dictionary.
	lz4Fixed, lz4FixedMask = 0x60, 0xe3
	lz4BlockChecksums      = 0x10
	lz4ContentSize         = 0x08
	lz4ContentChecksum     = 0x04

	// The largest block is 64 KiB, 256 KiB, 1 MiB or 4 MiB.
	lz4SizeBit, lz4SizeMask = 0x40, 0xcf

	// lz4Stored marks the length of a block that is not compressed.
	lz4Stored = 1 << 31
	// lz4Expansion is the most that one byte of a block decompresses to.
	lz4Expansion = 255
)

// inflateLZ4 decompresses straight into room, because the library's reader would allocate buffers of up to 4
// MiB. It does not verify the frame's checksums, since the batch's CRC covers the same bytes.
func inflateLZ4(room, data []byte) ([]byte, error) {
	if len(data) < len(lz4Magic)+3 || string(data[:len(lz4Magic)]) != lz4Magic || data[4]&lz4FixedMask != lz4Fixed || data[5]&lz4SizeMask != lz4SizeBit {
		return nil, errors.New("it is not one frame of independent blocks")
	}
	flags, largest := data[4], 1<<(8+2*(data[5]>>4&7))
	sized := func(flag byte, size int) int {
		if flags&flag == 0 {
			return 0
		}
		return size
	}
	filled := 0
	for at := len(lz4Magic) + 3 + sized(lz4ContentSize, 8); at <= len(data)-4; {
		word := binary.LittleEndian.Uint32(data[at:])
		size := int(word &^ lz4Stored)
		at += 4
		if word == 0 && at+sized(lz4ContentChecksum, 4) == len(data) {
			return room[:filled], nil
		}
		if size == 0 || size > min(largest, len(data)-at) {
			return nil, errors.New("a block's length does not fit the frame")
		}
		block, into := data[at:at+size], room[filled:min(len(room), filled+largest)]
		if len(into) == 0 {
			return nil, ErrNoRoom
		}
		n, err := size, error(nil)
		if word&lz4Stored == 0 {
			n, err = lz4.UncompressBlock(block, into)
		} else if copy(into, block) < size {
			return nil, ErrNoRoom
		}
		// The decoder returns the same error for a damaged block as for a block that does not fit.
		if err != nil && len(into) < min(largest, lz4Expansion*size) {
			return nil, ErrNoRoom
		}
		if err != nil {
			return nil, err
		}
		filled, at = filled+n, at+size+sized(lz4BlockChecksums, 4)
	}
	return nil, io.ErrUnexpectedEOF
}
