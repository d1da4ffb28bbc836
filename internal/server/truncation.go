package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"contractgateway/internal/base/yamlfile"
)

// The start of a YAML file is usually valid YAML, so a file that a full disk or a
// failed copy has cut short would load, without its last rules. It is recognised
// by comparing it with the text that was loaded before.

// endMarker is YAML's own line for the end of a document.
const endMarker = "..."

// decisiveKey finds, outside comments, a policy key whose loss starts or ends enforcement, or drops a safeguard.
var decisiveKey = regexp.MustCompile(`(?m)^[^#\n]*\b(mode|enforce_from|unknown_fields|tombstones|on_violation|on_overtaken|dead_letter_topic)["']? *:`)

// readText returns a file as UTF-8 with plain line breaks. It is empty for a pipe,
// which can be read only once, and for an error, which loading reports.
func readText(path string) string {
	if !rereadable(path) {
		return ""
	}
	data, _ := yamlfile.Read(path)
	text, _ := io.ReadAll(yamlfile.Text(bytes.NewReader(data)))
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
}

// lastLine returns the last line with content, without its comment, or "" if there is none.
func lastLine(text string) (last string) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(" "+line, " #")
		line = strings.TrimSpace(line)
		if line != "" && line != "---" && line[0] != '#' {
			last = line
		}
	}
	return last
}

// lostItsEnd reports whether after is only the start of before.
func lostItsEnd(before, after string) bool {
	rest, isStart := strings.CutPrefix(before, after)
	return isStart && lastLine(rest) != ""
}

// checkComplete says why a file that loads seems incomplete. Whole lines that are missing from
// its end are a sign only if they held a decisive key, since that is how a last rule is deleted.
// earlier is the text that before replaced. Going back to it only undoes an edit.
func checkComplete(path, earlier, before, after string) error {
	var cause error
	switch last := lastLine(after); {
	case last == "" && lastLine(before) != "":
		cause = errors.New("is empty; write it again, or write `{}` if it should set nothing")
	case lastLine(before) == endMarker && last != endMarker:
		cause = errors.New("has lost its last line, `...`; write it again, or put that line back")
	case !lostItsEnd(before, after), after == earlier:
		return nil
	case !strings.HasSuffix(after, "\n") && before[len(after)] != '\n':
		cause = errors.New("seems cut short inside its last line; write it again, or end it with a line break")
	case strings.HasSuffix(last, ":"):
		cause = errors.New("seems cut short, since its last key has lost its value; write it again, or remove that key too")
	default:
		lost := decisiveKey.FindStringSubmatch(before[len(after):])
		if lost == nil {
			return nil
		}
		cause = fmt.Errorf("seems cut short, since it has lost its end with `%s`; write it again, or add a comment at its end if that is meant", lost[1])
	}
	return fmt.Errorf("%s %w", path, cause)
}
