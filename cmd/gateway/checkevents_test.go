package main

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzKcatLines(f *testing.F) {
	f.Add([]byte(`{"key":"\u00e9\n","headers":["a",null,"b","\ud800"],"payload":"{}"}`))
	f.Add([]byte(`{"key":{"id":1},"headers":{"a":"1"},"payload":null}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		record, err := parseKcat(line)
		var decoded struct{ Key *string }
		isText := json.Unmarshal(line, &decoded) == nil && decoded.Key != nil && !strings.ContainsRune(*decoded.Key, utf8.RuneError)
		if err == nil && isText && string(record.Key) != *decoded.Key {
			t.Errorf("the key is %q, want %q", record.Key, *decoded.Key)
		}
	})
}
