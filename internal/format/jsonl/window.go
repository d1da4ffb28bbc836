package jsonl

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

// readSize keeps the text in the processor's cache while it is validated.
const readSize = 128 << 10

// window is the text that has been read but not yet taken, and its place.
type window struct {
	source io.Reader
	buffer []byte
	from   int
	err    error

	line int
	// indent is the space that starts this line, and inline whether more was taken.
	indent int
	inline bool
}

func (w *window) held() []byte { return w.buffer[w.from:] }

func (w *window) failed() bool { return w.err != nil && !errors.Is(w.err, io.EOF) }

// fill reads more, and reports whether there was any. It moves what is held.
func (w *window) fill() bool {
	if w.from > 0 {
		w.buffer, w.from = w.buffer[:copy(w.buffer, w.held())], 0
	}
	w.buffer = slices.Grow(w.buffer, readSize/2)
	for w.err == nil {
		var n int
		n, w.err = w.source.Read(w.buffer[len(w.buffer):min(cap(w.buffer), len(w.buffer)+readSize)])
		w.buffer = w.buffer[:len(w.buffer)+n]
		if n > 0 {
			return true
		}
	}
	return false
}

// holds reads until n bytes are held, and reports whether there are so many.
func (w *window) holds(n int) bool {
	for len(w.held()) < n {
		if !w.fill() {
			return false
		}
	}
	return true
}

func (w *window) startsWith(text string) bool {
	return w.held()[0] == text[0] && w.holds(len(text)) && string(w.held()[:len(text)]) == text
}

// take returns the next n bytes, which are on one line.
func (w *window) take(n int) []byte {
	text := w.held()[:n:n]
	w.from += n
	w.inline = true
	return text
}

// takeLines is take for bytes that may span lines.
func (w *window) takeLines(n int) []byte {
	text := w.take(n)
	w.line += bytes.Count(text, []byte("\n"))
	return text
}

// skipSpace moves to the next text, and reports whether there is any.
func (w *window) skipSpace() bool {
	const mark = "\ufeff" // left inside a file that was joined from several
	for w.holds(1) {
		switch c := w.held()[0]; {
		case c == '\n', c == '\r' && !w.startsWith("\r\n"):
			w.line, w.indent, w.inline = w.line+1, 0, false
		case c == ' ', c == '\t', c == '\r':
			if !w.inline {
				w.indent++
			}
		case c == mark[0] && w.startsWith(mark):
			w.from += len(mark) - 1
		default:
			return true
		}
		w.from++
	}
	return false
}
