package reload

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"contractgateway/internal/base/yamlfile"
)

// The start of a YAML file is usually valid YAML. So a file that was truncated by a full
// disk or a failed copy would load without its last rules. The code here detects truncation
// by comparing a file with the text that was loaded before.

// endMarker is the optional line that ends a YAML document.
const endMarker = "..."

// decisiveKey matches, outside comments, a policy key whose loss would start or end enforcement, or remove a safeguard.
var decisiveKey = regexp.MustCompile(`(?m)^[^#\n]*\b(mode|enforce_from|unknown_fields|tombstones|on_violation|on_overtaken|dead_letter_topic)["']? *:`)

// readText returns a file's content as UTF-8 with \n line breaks. It returns "" for a pipe, which
// can be read only once. It also returns "" after an error, which the file's parser reports.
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

// lostItsEnd reports whether after is a prefix of before, and the missing part held more than comments.
func lostItsEnd(before, after string) bool {
	rest, isStart := strings.CutPrefix(before, after)
	return isStart && lastLine(rest) != ""
}

// checkComplete returns an error if a file seems truncated. The file's last three texts are earlier, before
// and after. Whole lines missing from the end count only if they held a decisiveKey, because deleting the
// last rule looks the same. A return to the earlier text is accepted, because it only undoes an edit.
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
