package profile

import (
	"bytes"
	"iter"
	"slices"

	"contractgateway/internal/base/fieldpath"
	"contractgateway/internal/format/jsonscan"
)

// The functions in this file look into text that may not be JSON. They stop at the first thing that they cannot read.

// valueEnd returns the index just after the value at b[i], or -1.
func valueEnd(b []byte, i int) int {
	for open := 0; i < len(b); {
		switch c := b[i]; {
		case c == '"':
			end, _, fault := jsonscan.String(b, i)
			if fault != jsonscan.OK {
				return -1
			}
			i = end
		case c == '{' || c == '[':
			open, i = open+1, i+1
		case open == 0:
			return literalEnd(b, i)
		case c == '}' || c == ']':
			open, i = open-1, i+1
		default:
			i++
		}
		if open == 0 {
			return i
		}
	}
	return -1
}

func literalEnd(b []byte, start int) int {
	end := start
	for end < len(b) && b[end] > ' ' && b[end] != ',' && b[end] != '}' && b[end] != ']' {
		end++
	}
	if end == start {
		return -1
	}
	return end
}

// span is the bytes of one value, from start up to end.
type span struct{ start, end int }

// members yields the keys of the object at b[i], as they are written, with their values.
func members(b []byte, i int) iter.Seq2[[]byte, span] {
	return func(yield func([]byte, span) bool) {
		for before := byte('{'); jsonscan.At(b, i) == before; before = ',' {
			i = jsonscan.Space(b, i+1)
			if jsonscan.At(b, i) != '"' {
				return
			}
			keyEnd, _, fault := jsonscan.String(b, i)
			colon := jsonscan.Space(b, keyEnd)
			if fault != jsonscan.OK || jsonscan.At(b, colon) != ':' {
				return
			}
			start := jsonscan.Space(b, colon+1)
			end := valueEnd(b, start)
			if end < 0 || !yield(b[i+1:keyEnd-1], span{start, end}) {
				return
			}
			i = jsonscan.Space(b, end)
		}
	}
}

// items yields the items of the array at b[i].
func items(b []byte, i int) iter.Seq[span] {
	return func(yield func(span) bool) {
		for before := byte('['); jsonscan.At(b, i) == before; before = ',' {
			start := jsonscan.Space(b, i+1)
			end := valueEnd(b, start)
			if end < 0 || !yield(span{start, end}) {
				return
			}
			i = jsonscan.Space(b, end)
		}
	}
}

// unescaped returns the text of a string's content. It allocates only if there is an escape.
func unescaped(content []byte) []byte {
	if bytes.IndexByte(content, '\\') < 0 {
		return content
	}
	return jsonscan.Unescape(nil, content)
}

// valueAt returns the JSON text of the value to which the keys lead, or nil.
func valueAt(b []byte, keys []string) []byte {
	b = slices.Clip(b)
	at := span{jsonscan.Space(b, 0), len(b)}
	for _, wanted := range keys {
		found := false
		for key, value := range members(b, at.start) {
			if string(unescaped(key)) == wanted {
				at, found = value, true
				break
			}
		}
		if !found {
			return nil
		}
	}
	return b[at.start:at.end]
}

// IsKeyPath reports whether a path names one value of a record, and so goes through no array or map.
func IsKeyPath(path string) bool { return keysOf(path) != nil }

// keysOf splits a path into its keys. It returns nil if the path goes through an array or a map.
func keysOf(path string) (keys []string) {
	for path != "" {
		parent, key, found := fieldpath.CutKey(path)
		if !found {
			return nil
		}
		path, keys = parent, slices.Insert(keys, 0, key)
	}
	return keys
}
