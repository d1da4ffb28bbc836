//go:build unix

package manual

import "testing"

func TestAReaderNoticesWhatDiffersFromThePage(t *testing.T) {
	for _, c := range []struct {
		language, text string
		holds          bool
	}{
		{"console", "$ a=1; f() { echo \"$a   at 2027-01-02T03:04:05Z, \"more; }\n$ echo skipped; \\\n  f\n1 at 2026-03-01T09:14:02Z, ...", true},
		{"console", "$ echo found; false\nfound", true},
		{"console", "$ n=$((n+1)); echo $n # repeat until it is 2\n2", true},
		{"console", "$ n=$((n+1)); echo $n\n2", false},
		{"console", "$ echo 250 records\n50 records", false},
		{"console", "$ echo a; echo b\nb\na", false},
		{"console", "$ echo failed; exit 2\nfailed", false},
		{"console", "$ false", false},
		{"sh", "false\ntrue", false},
		{"sh", "false | true", false},
		{"sh", "echo kafka.example.com", false},
		{"sh", "echo 127.0.0.1:9180", false},
	} {
		block := Parse("page.md", []byte(fenced(c.language, c.text))).Blocks[0]
		if err := NewReader(t, nil).Try(block); (err == nil) != c.holds {
			t.Errorf("%s\ngives %v", c.text, err)
		}
	}
}
