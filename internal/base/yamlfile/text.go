package yamlfile

import (
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text reads r as UTF-8 however an editor or shell saved it: it drops a byte
// order mark and decodes UTF-16, with or without one. Any other input passes
// byte for byte, so invalid UTF-8 is still there for the caller to report.
func Text(r io.Reader) io.Reader { return &textReader{source: r} }

type textReader struct {
	source io.Reader
	// text is nil until the first read has told the encoding.
	text io.Reader
}

func (t *textReader) Read(p []byte) (int, error) {
	if t.text == nil {
		if err := t.detect(); err != nil {
			return 0, err
		}
	}
	return t.text.Read(p)
}

func (t *textReader) detect() error {
	var buffer [3]byte
	n, err := io.ReadFull(t.source, buffer[:])
	head := buffer[:n]
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		// A terminal would wait for a second end of input.
		t.source = bytes.NewReader(nil)
	case err != nil:
		t.source = io.MultiReader(bytes.NewReader(head), t.source)
		return err
	}
	t.text = io.MultiReader(bytes.NewReader(bytes.TrimPrefix(head, []byte("\ufeff"))), t.source)
	if order, ok := utf16Order(head); ok {
		t.text = transform.NewReader(t.text, unicode.UTF16(order, unicode.UseBOM).NewDecoder())
	}
	return nil
}

// utf16Order recognises UTF-16 by its mark, or by the zero half of a first
// character that is ASCII, as it is in JSON and nearly all YAML.
func utf16Order(head []byte) (order unicode.Endianness, ok bool) {
	if len(head) < 2 {
		return order, false
	}
	first, second := head[0], head[1]
	switch {
	case first == 0xff && second == 0xfe, asciiText(first) && second == 0:
		return unicode.LittleEndian, true
	case first == 0xfe && second == 0xff, first == 0 && asciiText(second):
		return unicode.BigEndian, true
	}
	return order, false
}

func asciiText(b byte) bool { return b == '\t' || b == '\n' || b == '\r' || ' ' <= b && b <= '~' }
