package avro

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// The second record is not UTF-8, which must not hide the third.
var fileRecords = []string{"\x02\x02k\x02a\x00", "\x02\x02k\x02\xff\x00", "\x00"}

func containerFiles(t testing.TB) (files [][]byte) {
	for _, codec := range [][]ocf.WriterOpt{nil, {ocf.WithCodec(ocf.DeflateCodec(1))}, {ocf.WithCodec(ocf.SnappyCodec())}, {ocf.WithCodec(ocf.MustZstdCodec(nil, nil))}} {
		var file bytes.Buffer
		w, err := ocf.NewWriter(&file, avro.MustParse(`{"type":"map","values":"string"}`), append(codec, ocf.WithBlockCount(2))...)
		if err != nil {
			t.Fatal(err)
		}
		for _, record := range fileRecords {
			_, failed := w.Write([]byte(record))
			err = errors.Join(err, failed)
		}
		err = errors.Join(err, w.Close())
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file.Bytes())
	}
	return files
}

func readAll(file []byte) (records []string, _ error) {
	c, err := NewContainer(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	for {
		record, err := c.Next()
		if err != nil {
			return records, err
		}
		records = append(records, string(record))
	}
}

func TestContainerFiles(t *testing.T) {
	for i, file := range containerFiles(t) {
		got, err := readAll(file)
		if !errors.Is(err, io.EOF) || !slices.Equal(got, fileRecords) {
			t.Errorf("file %d gave %q and %v", i, got, err)
		}
		marker := file[len(file)-syncSize:]
		for size := range file {
			_, err = readAll(file[:size])
			if errors.Is(err, io.EOF) != bytes.HasSuffix(file[:size], marker) {
				t.Errorf("the first %d bytes of file %d gave %v", size, i, err)
			}
		}
		marker[0]++
		_, err = readAll(file)
		if errors.Is(err, io.EOF) {
			t.Errorf("file %d passes with a wrong sync marker", i)
		}
	}
}

func TestBlocksAreBounded(t *testing.T) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		t.Fatal(err)
	}
	for codec, block := range map[string][]byte{
		"snappy":    append(binary.AppendUvarint(nil, MaxBlock+1), "data and checksum"...),
		"zstandard": bytes.Repeat(encoder.EncodeAll(make([]byte, 1<<20), nil), MaxBlock>>20+1),
	} {
		_, err = codecs[codec](block)
		if !errors.Is(err, errBigBlock) {
			t.Errorf("%s gave %v", codec, err)
		}
	}
}

func FuzzContainer(f *testing.F) {
	for _, file := range containerFiles(f) {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		_, err := readAll(file)
		if errors.Is(err, io.EOF) && !bytes.HasPrefix(file, []byte(ContainerMagic)) {
			t.Fatal("a file without the magic bytes passes")
		}
	})
}
