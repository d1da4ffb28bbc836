package confluent

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

const guid = "\x01\x00\x11\x22\x33\x44\x55\x66\x77\x88\x99\xaa\xbb\xcc\xdd\xee\xff"

func TestProtobufFrames(t *testing.T) {
	for _, c := range []struct {
		value  string
		header []byte
		want   string
		err    error
	}{
		{value: "\x00\x00\x00\x00\x06\x00hi", want: "6 [0] hi"},
		{value: "\x00\x00\x00\x01\x00\x04\x00\x02hi", want: "256 [0 1] hi"},
		{value: guid + "\x00", want: "00112233-4455-6677-8899-aabbccddeeff [0] "},
		{value: "\x00\x00\x00\x00\x06", header: []byte("\x00\x00\x00\x00\x07\x02\x02"), want: "7 [1] \x00\x00\x00\x00\x06"},
		{value: "", err: ErrNoFraming},
		{value: "{}", err: ErrNoFraming},
		{value: guid[:16], err: ErrCutShort},
		{value: "\x00\x00\x00\x00\x06\x00", header: []byte{}, err: ErrHeader},
		{value: "\x00\x00\x00\x00\x02\x08\x07", err: ErrIndexes},
		{value: "\x00\x00\x00\x00\x02\x42" + strings.Repeat("\x00", 33), err: ErrIndexes},
	} {
		value := []byte(c.value)
		var (
			room    [MaxIndexes]int
			frame   Frame
			indexes []int
			payload []byte
			err     error
		)
		allocations := testing.AllocsPerRun(10, func() {
			frame, err = Parse(value, c.header)
			if err == nil {
				indexes, payload, err = frame.Indexes(&room)
			}
		})
		got := fmt.Sprintf("%s %v %s", frame.ID, indexes, payload)
		if !errors.Is(err, c.err) || err == nil && got != c.want || allocations != 0 {
			t.Errorf("%q gave %q and %v, with %v allocations", c.value, got, err, allocations)
		}
	}
}

func TestOtherFraming(t *testing.T) {
	for value, want := range map[string]string{
		"\x00\x00\x00\x00\x00\x00\x00\x00\x07": "Apicurio's framing with an 8-byte id",
		"\x03\x05" + guid:                      "AWS Glue's framing",
		"\xc3\x0112345678":                     "Avro's single-object encoding",
		"Obj\x01":                              "an Avro container file",
		"{\"a\": 1}\n":                         "plain JSON",
		"\x0e\x00":                             "",
	} {
		got := OtherFraming([]byte(value), false)
		if got != want {
			t.Errorf("%q is named %q, want %q", value, got, want)
		}
	}
	if !strings.Contains(OtherFraming(nil, true), "Apicurio") {
		t.Error("Apicurio's header is not named")
	}
}

func FuzzFrame(f *testing.F) {
	f.Add([]byte(guid+"\x02\x02hi"), []byte(guid+"\x00"), true)
	f.Fuzz(func(t *testing.T, value, header []byte, hasHeader bool) {
		if !hasHeader {
			header = nil
		}
		OtherFraming(value, false)
		frame, _ := Parse(value, header)
		_, payload, _ := frame.Indexes(new([MaxIndexes]int))
		if !strings.HasSuffix(string(value), string(payload)) {
			t.Fatalf("%q does not end the value", payload)
		}
	})
}
