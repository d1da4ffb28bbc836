package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

type framing struct {
	codec  Codec
	encode func(plain []byte) []byte
}

// framings lists the ways in which clients compress.
func framings(t testing.TB) map[string]framing {
	streamed := func(start func(io.Writer) (io.WriteCloser, error)) func([]byte) []byte {
		return func(plain []byte) []byte {
			var out bytes.Buffer
			w, err := start(&out)
			if err == nil {
				err = writeAll(w, plain)
			}
			if err != nil {
				t.Fatal(err)
			}
			return out.Bytes()
		}
	}
	all := map[string]framing{
		"snappy as Java frames it": {Snappy, func(plain []byte) []byte { return xerial.Encode(nil, plain) }},
		"zstd without a stated size": {Zstd, streamed(func(out io.Writer) (io.WriteCloser, error) {
			return zstd.NewWriter(out, zstd.WithEncoderConcurrency(1))
		})},
		"lz4 in small blocks": {LZ4, streamed(func(out io.Writer) (io.WriteCloser, error) {
			w := lz4.NewWriter(out)
			return w, w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false))
		})},
		"lz4 with every optional field": {LZ4, func(plain []byte) []byte {
			return streamed(func(out io.Writer) (io.WriteCloser, error) {
				w := lz4.NewWriter(out)
				return w, w.Apply(lz4.BlockChecksumOption(true), lz4.ChecksumOption(true), lz4.SizeOption(uint64(len(plain))))
			})(plain)
		}},
	}
	for _, codec := range codecs[1:] {
		all[codec.String()] = framing{codec, func(plain []byte) []byte { return compressed(codec, plain) }}
	}
	return all
}

func TestPlainStaysInItsRoom(t *testing.T) {
	want := encodeRecords(sampleRecords())
	for name, f := range framings(t) {
		b := parsed(t, envelope(f.codec, 4, f.encode(want)))
		// Failures come first, so that a pooled decompressor is reused after one.
		for _, size := range []int{0, 1, len(want) / 2, len(want) - 1, len(want), len(want) + 1, 2 * len(want)} {
			memory := bytes.Repeat([]byte{0xee}, size+64)
			plain, err := b.Plain(memory[:0:size])
			switch {
			case size < len(want) && !errors.Is(err, ErrNoRoom):
				t.Errorf("%s in %d bytes: got %v, want ErrNoRoom", name, size, err)
			case size >= len(want) && (err != nil || !bytes.Equal(plain, want)):
				t.Errorf("%s in %d bytes: got %d bytes and %v", name, size, len(plain), err)
			case bytes.Count(memory[size:], []byte{0xee}) != 64:
				t.Errorf("%s wrote past %d bytes", name, size)
			}
		}
	}
}

func TestBombsCostLittleMemory(t *testing.T) {
	zeros, room := make([]byte, 64<<20), make([]byte, 0, 1<<20)
	bombs := map[string][]byte{"snappy that claims 2 GiB": envelope(Snappy, 1, binary.AppendUvarint(nil, 1<<31-1))}
	for name, f := range framings(t) {
		bombs[name] = envelope(f.codec, 1, f.encode(zeros))
	}
	for name, bomb := range bombs {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := parsed(t, bomb).Plain(room)
		runtime.ReadMemStats(&after)
		if spent := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrNoRoom) || spent > 4<<20 {
			t.Errorf("%s: got %v after allocating %d bytes", name, err, spent)
		}
	}
}

func TestDamagedCompressionNamesTheCodec(t *testing.T) {
	plain := encodeRecords(sampleRecords())
	for name, f := range framings(t) {
		whole := f.encode(plain)
		for damage, payload := range map[string][]byte{
			"cut in half":    whole[:len(whole)/2],
			"not compressed": []byte("\x05these are not compressed bytes"),
			"trailing bytes": slices.Concat(whole, []byte("and some more bytes")),
		} {
			_, err := parsed(t, envelope(f.codec, 4, payload)).Plain(make([]byte, 0, 1<<20))
			if err == nil || !strings.Contains(err.Error(), "not valid "+f.codec.String()) {
				t.Errorf("%s, %s: got %v", name, damage, err)
			}
		}
	}
}

func TestLZ4BlocksThatAreStoredOrLinked(t *testing.T) {
	noise := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // It never fails.
	frame := compressed(LZ4, noise)
	if plain, err := LZ4.Inflate(make([]byte, len(noise)), frame); err != nil || !bytes.Equal(plain, noise) {
		t.Errorf("got %d bytes and %v", len(plain), err)
	}
	for _, short := range [][2][]byte{{make([]byte, len(noise)-1), frame}, {nil, compressed(LZ4, make([]byte, 100))}} {
		if _, err := LZ4.Inflate(short[0], short[1]); !errors.Is(err, ErrNoRoom) {
			t.Errorf("with %d bytes of room: got %v", len(short[0]), err)
		}
	}
	frame[4] &^= 0x20
	if _, err := LZ4.Inflate(make([]byte, len(noise)), frame); err == nil {
		t.Error("linked blocks were accepted, which a broker refuses")
	}
}

// Java's lz4 reader refuses linked blocks, and its consumers allocate the block size.
func TestRebuiltLZ4SuitsJava(t *testing.T) {
	for range 2 { // The second writer comes from the pool.
		frame, err := LZ4.compress(nil, make([]byte, 200_000))
		if err != nil {
			t.Fatal(err)
		}
		if flags, blockSize := frame[4], frame[5]; flags != 0x60 || blockSize != 0x40 {
			t.Errorf("the frame has flags %#x and block size %#x", flags, blockSize)
		}
	}
}
