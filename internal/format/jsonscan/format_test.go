package jsonscan

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestFormatsPassTheJSONSchemaSuite(t *testing.T) {
	for name, is := range map[string]func([]byte) bool{"uuid": IsUUID, "date": IsDate, "date-time": IsDateTime} {
		data, err := os.ReadFile("../../../../shared/corpus/json-schema/tests/draft2020-12/optional/format/" + name + ".json")
		if errors.Is(err, fs.ErrNotExist) {
			t.Skip("the shared corpus is absent")
		}
		var groups []struct {
			Tests []struct {
				Data  any
				Valid bool
			}
		}
		if err := errors.Join(err, json.Unmarshal(data, &groups)); err != nil {
			t.Fatal(err)
		}
		for _, group := range groups {
			for _, c := range group.Tests {
				if text, isString := c.Data.(string); isString && is([]byte(text)) != c.Valid {
					t.Errorf("%q is a %s: want %v", text, name, c.Valid)
				}
			}
		}
	}
}

var (
	uuidText     = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
	dateText     = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)
	dateTimeText = regexp.MustCompile(`^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[-+]([01]\d|2[0-3]):[0-5]\d)$`)
	formatSeeds  = []string{
		"2eb8aa08-AA98-11ea-b4aa-73b441d16380", "2024-02-29", "1900-02-28", "2000-02-29",
		"2026-03-01T10:00:00.123456+02:00", "1998-12-31t15:59:60.1234567891-08:00", "2016-12-31T23:59:60Z",
	}
)

// referenceTime reads a date-time with package time, which knows no leap second.
func referenceTime(text string) (time.Time, bool) {
	if !dateTimeText.MatchString(text) {
		return time.Time{}, false
	}
	if text[17:19] == "60" {
		before, ok := referenceTime(text[:17] + "59" + text[19:])
		return before.Add(time.Second), ok && before.UTC().Format("15:04") == "23:59"
	}
	instant, err := time.Parse(time.RFC3339, strings.ToUpper(text))
	return instant, err == nil
}

func agreeOnFormats(t *testing.T, b []byte) {
	if IsUUID(b) != uuidText.Match(b) {
		t.Fatalf("%q is a uuid: %v", b, IsUUID(b))
	}
	if _, err := time.Parse(time.DateOnly, string(b)); IsDate(b) != (err == nil && dateText.Match(b)) {
		t.Fatalf("%q is a date: %v", b, IsDate(b))
	}
	want, ok := referenceTime(string(b))
	var stamp Timestamp
	if IsDateTime(b) != ok || ok && (!stamp.Parse(b) || !stamp.Time(nil).Equal(want)) {
		t.Fatalf("%q is a date-time: %v; want %v, %v", b, IsDateTime(b), ok, want)
	}
}

func TestFormatsWithAnyOneByteChanged(t *testing.T) {
	for _, seed := range formatSeeds {
		for i := range len(seed) {
			agreeOnFormats(t, []byte(seed[:i]))
			for c := range 256 {
				b := []byte(seed)
				b[i] = byte(c)
				agreeOnFormats(t, b)
			}
		}
	}
}

func FuzzFormats(f *testing.F) {
	for _, seed := range formatSeeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(agreeOnFormats)
}

func FuzzBase64AndISO8601(f *testing.F) {
	for _, seed := range []string{"QQ==", "QQ=", "QUJD", "2026-03-01T10:00:00+02:00", "2026-03-01 10:00:00+02"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		decoded, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			decoded, err = base64.RawStdEncoding.DecodeString(text)
		}
		length, ok := Base64Length([]byte(text))
		if ok != (err == nil && !strings.ContainsAny(text, "\r\n")) || ok && length != len(decoded) {
			t.Errorf("%q: got %d, %v, but the decoder gave %d, %v", text, length, ok, len(decoded), err)
		}
		var strict, iso Timestamp
		ok = iso.ParseISO8601([]byte(text))
		if strict.Parse([]byte(text)) && (!ok || iso != strict) {
			t.Errorf("%q reads differently as ISO 8601", text)
		}
	})
}
