package convert

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"contractgateway/contract"
	"contractgateway/internal/config"
)

// savedForms returns text in the encodings and line endings that editors and shells use.
func savedForms(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(crlf)
		return encoded
	}
	return map[string]string{
		"as it is":        text,
		"BOM":             "\ufeff" + text,
		"CRLF":            crlf,
		"blank lines":     "\n" + strings.ReplaceAll(text, "\n", " \n\n"),
		"no last newline": strings.TrimSpace(text),
		"UTF-16LE":        utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":        utf16(unicode.BigEndian, unicode.UseBOM),
	}
}

func TestEveryKindOfFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	imported := func(path string) (any, error) {
		contracts, _, err := Import(path, Options{Topic: "t"})
		if err != nil {
			return nil, err
		}
		return contract.Print(contracts[0], nil), nil
	}
	spellings := []*strings.Replacer{
		strings.NewReplacer("HOUR", "1h", "DAY", "24h", "SHARE", "2%"),
		strings.NewReplacer("HOUR", "1 hour", "DAY", "1d", "SHARE", "2 %"),
		strings.NewReplacer("HOUR", "PT1H", "DAY", "P1D", "SHARE", "2.0%"),
	}
	path := filepath.Join(t.TempDir(), "file.yaml")
	for text, read := range map[string]func(string) (any, error){
		"topic: t\nversion: 1\nowner: équipe\nfields:\n  a:\n    type: string\n    max_null: SHARE\nfreshness:\n  every: HOUR\n  max_age: DAY\n": func(path string) (any, error) {
			c, _, err := contract.Load(path)
			if err != nil {
				return nil, err
			}
			return contract.Print(c, nil), nil
		},
		"default_owner: équipe\nlimits:\n  idle_timeout: HOUR\ndefaults:\n  null_window: DAY\n": func(path string) (any, error) {
			c, _, err := config.Load(path)
			return c, err
		},
		odcs("v3.1.0", "description: é", "slaProperties:\n- {property: fy, value: HOUR}\n- {property: ly, value: DAY}\n"):                                          imported,
		"{\n\"properties\": {\"é\": {}},\n\"x-contract-gateway\": {\"owner\": \"o\", \"max_null\": {\"é\": \"SHARE\"}, \"freshness\": {\"every\": \"HOUR\"}}\n}\n": imported,
	} {
		var want any
		for _, spelling := range spellings {
			for form, saved := range savedForms(spelling.Replace(text)) {
				if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
					t.Fatal(err)
				}
				got, err := read(path)
				if want == nil {
					want = got
				}
				if err != nil || !reflect.DeepEqual(got, want) {
					t.Errorf("%s: got %v, %v; want %v from\n%s", form, got, err, want, spelling.Replace(text))
				}
			}
		}
	}
}
