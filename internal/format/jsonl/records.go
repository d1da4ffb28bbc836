// Package jsonl splits a file of JSON records: one to a line, the elements of
// an array, or pretty-printed one after another. It streams in bounded memory
// and does not judge a record, so a malformed one is passed on as it stands and
// those after it are still found.
package jsonl

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/format/jsonscan"
)

// MaxRecord is the size in bytes of the largest record that is held in memory.
const MaxRecord = 16 << 20

// The faults that stand in place of a record.
var (
	ErrTooLarge = fmt.Errorf("the record is larger than %d MiB", MaxRecord>>20)

	errUnclosed     = errors.New("the file ends before its array is closed")
	errMissingComma = errors.New("a comma is missing between two records of the array")
	errExtraComma   = errors.New("a comma in the array has no record beside it")
)

// Record is one record, or a fault in the text around the records.
type Record struct {
	// Text is valid until the next call of Next. It is nil when Fault is set.
	Text  []byte
	Fault error
	// Line is where the record starts, from 1.
	Line int
	// Inline is set when something else precedes the record on that line.
	Inline bool
}

// Reader reads the records of one file.
type Reader struct {
	// KeepArrays makes each outermost array a record. Otherwise a file that
	// starts with an array holds its records inside arrays.
	KeepArrays bool

	window
	maxRecord int
	started   bool
	// lines is set once a record has had a line to itself. From then on a line
	// between braces is taken for a record without a look inside.
	lines bool
	// unwrap is set when the file starts with an array of records.
	unwrap bool
	array  arrayState
}

// arrayState is what was last read of the outermost array.
type arrayState int

const (
	outside arrayState = iota
	afterOpen
	afterComma
	afterRecord
	afterBroken // a malformed record may have swallowed its comma
)

// NewReader reads UTF-8 or UTF-16 text, with or without a byte order mark.
func NewReader(source io.Reader) *Reader {
	return &Reader{window: window{source: yamlfile.Text(source), line: 1}, maxRecord: MaxRecord}
}

// Next returns the next record, or io.EOF after the last.
func (r *Reader) Next() (Record, error) {
	for r.skipSpace() {
		if !r.started {
			if err := r.start(); err != nil {
				return Record{}, err
			}
		}
		record := Record{Line: r.line, Inline: r.inline}
		switch {
		case r.array != outside:
			record.Text, record.Fault = r.inArray()
		case r.unwrap && r.held()[0] == '[':
			r.take(1)
			r.array = afterOpen
		default:
			record.Text, record.Fault = r.outermost()
		}
		if r.failed() {
			break // the record may be cut short through no fault of its own
		}
		if record.Text != nil || record.Fault != nil {
			return record, nil
		}
	}
	if r.array != outside && !r.failed() {
		r.array = outside
		return Record{Line: r.line, Fault: errUnclosed}, nil
	}
	return Record{}, r.err
}

// signatures are the first bytes of files that people mistake for JSON.
var signatures = map[string]string{
	"\x1f\x8b":         "it is compressed with gzip; pipe it through zcat",
	"\x28\xb5\x2f\xfd": "it is compressed with zstd; pipe it through zstdcat",
	"PK\x03\x04":       "it is a zip archive or a spreadsheet; give the records as JSON",
	"PAR1":             "it is a Parquet file; give the records as JSON",
	"Obj\x01":          "it is an Avro file; give the records as JSON",
}

// start looks at each line up to the first object or array, so that a title
// above an array does not hide its records.
func (r *Reader) start() error {
	for signature, cause := range signatures {
		if r.startsWith(signature) {
			return errors.New(cause)
		}
	}
	first := r.held()[0]
	r.started, r.unwrap = first == '[' || first == '{', first == '[' && !r.KeepArrays
	return nil
}

// outermost reads a record that is in no array.
func (r *Reader) outermost() ([]byte, error) {
	first := r.held()[0]
	if first != '{' && first != '[' {
		return r.takeLine()
	}
	if r.lines {
		if n := r.lineLength(); n <= r.maxRecord && r.held()[n-1] == '}' {
			return r.take(n), nil
		}
	}
	indent := r.indent
	n, _, err := r.measure()
	if err != nil {
		return nil, err
	}
	text := r.held()[:n]
	if _, rest, spans := bytes.Cut(text, []byte("\n")); spans {
		if indentOf(rest) > indent || json.Valid(text) {
			return r.takeLines(n), nil
		}
		return r.takeLine() // a line that was cut short
	}
	if !r.lines && r.recordFollows(n) {
		return r.take(n), nil
	}
	r.lines = r.lines || !r.inline
	return r.takeLine()
}

// indentOf is the indentation of the first line that is not blank.
func indentOf(text []byte) int {
	space := text[:jsonscan.Space(text, 0)]
	return len(space) - 1 - bytes.LastIndexByte(space, '\n')
}

// recordFollows reports whether another record starts on the line after n bytes.
func (r *Reader) recordFollows(n int) bool {
	for ; n <= r.maxRecord && r.holds(n+1); n++ {
		if c := r.held()[n]; c == '\n' || !jsonscan.IsSpace(c) {
			return c == '{' || c == '['
		}
	}
	return false
}

// lineLength is the length of the rest of the line, without trailing space. It
// exceeds maxRecord if the line does.
func (r *Reader) lineLength() int {
	n := 0
	for {
		held := r.held()
		if at := bytes.IndexByte(held[n:], '\n'); at >= 0 {
			n += at
			break
		}
		n = len(held)
		if n > r.maxRecord+len("\r") {
			return n
		}
		if !r.fill() {
			break
		}
	}
	return trimmed(r.held()[:n])
}

func trimmed(text []byte) int {
	n := len(text)
	for n > 0 && jsonscan.IsSpace(text[n-1]) {
		n--
	}
	return n
}

func (r *Reader) takeLine() ([]byte, error) {
	n := r.lineLength()
	if n <= r.maxRecord {
		return r.take(n), nil
	}
	for r.holds(1) && r.held()[0] != '\n' {
		part, _, _ := bytes.Cut(r.held(), []byte("\n"))
		r.take(len(part))
	}
	return nil, ErrTooLarge
}

// inArray reads one element of the outermost array. For its punctuation it
// returns nothing.
func (r *Reader) inArray() ([]byte, error) {
	before := r.array
	switch r.held()[0] {
	case ']':
		r.take(1)
		r.array = outside
		if before == afterComma {
			return nil, errExtraComma
		}
		return nil, nil
	case ',':
		r.take(1)
		r.array = afterComma
		if before == afterComma || before == afterOpen {
			return nil, errExtraComma
		}
		return nil, nil
	}
	if before == afterRecord {
		r.array = afterComma
		return nil, errMissingComma
	}
	n, broken, err := r.measure()
	r.array = afterRecord
	if broken {
		r.array = afterBroken
	}
	if err != nil {
		return nil, err
	}
	return r.takeLines(n), nil
}

// measure returns the length of the value that comes next. One that is too
// large is skipped instead.
func (r *Reader) measure() (n int, broken bool, err error) {
	s := splitter{indent: r.indent}
	for {
		used, done := s.feed(r.held()[n:])
		n += used
		if n > r.maxRecord || err != nil {
			r.takeLines(n)
			n, err = 0, ErrTooLarge
		}
		if done || !r.fill() {
			return trimmed(r.held()[:n]), s.broken, err
		}
	}
}
