// Package jsonl splits a stream into JSON records. The records may be JSON Lines,
// the elements of an array, or values that follow each other, pretty-printed or not.
//
// A json.Decoder cannot do this alone, because it stops at the first syntax error
// and holds a value of any size. This package returns a malformed record as it is,
// skips a record that is too large, and still finds the records after both.
package jsonl

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"contractgateway/internal/base/yamlfile"
)

const (
	// MaxRecord is the size in bytes of the largest record that is held in memory.
	MaxRecord = 16 << 20
	// readSize is small enough for the text to stay in the CPU cache while it is validated.
	readSize = 64 << 10
	// lookahead is enough bytes to recognise a CRLF, a byte order mark or a file signature.
	lookahead     = 4
	byteOrderMark = "\ufeff"
)

// The values of Record.Fault.
var (
	ErrTooLarge = fmt.Errorf("the record is larger than %d MiB", MaxRecord>>20)

	errUnclosed     = errors.New("the file ends before its array is closed")
	errMissingComma = errors.New("a comma is missing between two records of the array")
	errExtraComma   = errors.New("a comma in the array has no record beside it")
)

// Record is one record, or an error in the text between the records.
type Record struct {
	// Text is valid until the next call of Next. It is nil when Fault is set.
	Text  []byte
	Fault error
	// Line is the line on which the record starts, counted from 1.
	Line int
	// Inline is set when other text comes before the record on its line.
	Inline bool
}

// Reader reads the records of one stream.
type Reader struct {
	// KeepArrays makes each outermost array one record. Without it, a stream that
	// starts with an array has the elements of its arrays as records.
	KeepArrays bool

	scanner   *bufio.Scanner
	maxRecord int
	// record is what the latest call of split found, if anything.
	record Record
	// wanted is how many bytes must be buffered before split tries again.
	wanted  int
	matcher bracketMatcher
	// skipping is set while the rest of a record that is too large is discarded.
	skipping bool

	// line, indent and inline describe the position that split has reached.
	line, indent int
	inline       bool
	array        arrayState

	// first is the bracket that opened the stream's first object or array, or zero before that.
	first byte
	// jsonLines is set once a record has had a line to itself.
	jsonLines bool
}

// arrayState is the last thing that was read of the outermost array.
type arrayState int

const (
	outside arrayState = iota
	afterOpen
	afterComma
	afterRecord
	afterTruncated // A truncated record may have lost its comma too.
)

// NewReader reads UTF-8 text, such as the body of an HTTP request.
func NewReader(source io.Reader) *Reader { return newReader(source, MaxRecord) }

// NewFileReader reads a file, which is UTF-8 or has a UTF-16 byte order mark.
func NewFileReader(file io.Reader) *Reader {
	return NewReader(yamlfile.Text(bufio.NewReaderSize(file, 2*readSize)))
}

func newReader(source io.Reader, maxRecord int) *Reader {
	r := &Reader{scanner: bufio.NewScanner(source), maxRecord: maxRecord, wanted: lookahead, line: 1}
	r.scanner.Buffer(make([]byte, min(readSize, maxRecord)), maxRecord+lookahead)
	r.scanner.Split(r.split)
	return r
}

// Next returns the next record, or io.EOF after the last.
func (r *Reader) Next() (Record, error) {
	// After a read error, the text that remains is incomplete but not malformed.
	for r.scanner.Scan() && r.scanner.Err() == nil {
		if r.record.Text != nil || r.record.Fault != nil {
			return r.record, nil
		}
	}
	if r.scanner.Err() == nil && r.array != outside {
		r.array = outside
		return Record{Line: r.line, Fault: errUnclosed}, nil
	}
	return Record{}, cmp.Or(r.scanner.Err(), io.EOF)
}

// split is the scanner's bufio.SplitFunc. Each token is one character of white space,
// one punctuation mark of the outermost array, one record, or a piece of a skipped record.
func (r *Reader) split(text []byte, atEOF bool) (advance int, token []byte, err error) {
	if len(text) == 0 || len(text) < r.wanted && !atEOF {
		return 0, nil, nil
	}
	r.wanted = lookahead
	r.record = Record{Line: r.line, Inline: r.inline}
	if r.jsonLines && text[0] == '{' && r.array == outside && !r.skipping {
		// The fast path gives the same result as recordEnd for the usual line of JSON Lines.
		n := bytes.IndexByte(text, '\n')
		if n > 0 && n <= r.maxRecord && text[n-1] == '}' {
			r.record.Text = text[:n:n]
			r.startLine()
			return n + 1, r.record.Text, nil
		}
	}
	if n := r.skipSpace(text); n > 0 {
		return n, text[:n], nil
	}
	if r.first == 0 && !r.skipping {
		// Each line up to the first bracket is checked, so that a title above an array does not hide the array.
		if err := checkSignature(text); err != nil {
			return 0, nil, err
		}
		if opens(text[0]) {
			r.first = text[0]
		}
	}
	n, found := r.readToken(text, atEOF)
	if !found {
		// Waiting for twice the text keeps the repeated searches linear in the record's size.
		r.wanted = min(2*len(text), r.maxRecord+lookahead)
		return 0, nil, nil
	}
	r.line += bytes.Count(text[:n], newline)
	r.inline = true
	return n, text[:n], nil
}

func (r *Reader) startLine() {
	r.line++
	r.indent, r.inline = 0, false
}

// skipSpace returns the length of the white space character that starts text, or zero.
// A byte order mark counts as white space, because concatenated files keep their marks.
func (r *Reader) skipSpace(text []byte) int {
	c := text[0]
	switch {
	case r.skipping:
	case c == '\n', c == '\r' && !bytes.HasPrefix(text[1:], newline):
		r.startLine()
		return 1
	case c == ' ', c == '\t', c == '\r':
		if !r.inline {
			r.indent++
		}
		return 1
	case bytes.HasPrefix(text, []byte(byteOrderMark)):
		return len(byteOrderMark)
	}
	return 0
}

// readToken returns the length of the token that starts text, or false if it needs more text.
func (r *Reader) readToken(text []byte, atEOF bool) (n int, found bool) {
	c := text[0]
	switch {
	case r.skipping:
		n, found = r.matcher.feed(text)
		r.skipping = !found
		return n, true
	case r.array == outside && c == '[' && r.first == '[' && !r.KeepArrays:
		r.array = afterOpen
	case r.array != outside && c == ']':
		if r.array == afterComma {
			r.record.Fault = errExtraComma
		}
		r.array = outside
	case r.array != outside && c == ',':
		if r.array == afterComma || r.array == afterOpen {
			r.record.Fault = errExtraComma
		}
		r.array = afterComma
	case r.array == afterRecord:
		r.record.Fault = errMissingComma
		r.array = afterComma
		return 0, true
	default:
		return r.readRecord(text, atEOF)
	}
	return 1, true
}

func (r *Reader) readRecord(text []byte, atEOF bool) (n int, found bool) {
	final := atEOF || len(text) >= r.maxRecord+lookahead
	n, found = r.recordEnd(text, final)
	if !found && !final {
		return 0, false
	}
	if r.array != outside {
		r.array = afterRecord
		if r.matcher.broken {
			r.array = afterTruncated
		}
	}
	record := trimSpace(text[:n])
	if len(record) > r.maxRecord || n >= r.maxRecord+lookahead {
		r.record.Fault = ErrTooLarge
		r.skipping = !found
		return n, true
	}
	r.record.Text = record[:len(record):len(record)]
	return len(record), true
}

// signatures are the first bytes of files that people mistake for UTF-8 JSON.
var signatures = map[string]string{
	"\x1f\x8b":         "it is compressed with gzip; pipe it through zcat",
	"\x28\xb5\x2f\xfd": "it is compressed with zstd; pipe it through zstdcat",
	"PK\x03\x04":       "it is a zip archive or a spreadsheet; give the records as JSON",
	"PAR1":             "it is a Parquet file; give the records as JSON",
	"Obj\x01":          "it is an Avro file; give the records as JSON",
	"\xff\xfe":         "it is UTF-16; convert it to UTF-8",
	"\xfe\xff":         "it is UTF-16; convert it to UTF-8",
}

func checkSignature(text []byte) error {
	for signature, cause := range signatures {
		if bytes.HasPrefix(text, []byte(signature)) {
			return errors.New(cause)
		}
	}
	if bytes.Count(text[:min(len(text), 2)], []byte{0}) == 1 {
		return errors.New("it has zero bytes, as UTF-16 without a byte order mark does; convert it to UTF-8")
	}
	return nil
}
