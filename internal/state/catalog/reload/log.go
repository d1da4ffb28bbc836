package reload

import (
	"log/slog"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/base/logonce"
)

func warningEntries(warnings []contract.Warning) (entries []logonce.Entry) {
	for _, warning := range warnings {
		entries = append(entries, logonce.Entry{Level: slog.LevelWarn, Message: warning.String()})
	}
	return entries
}

// errorEntries returns one log entry for each line of err, and none if err is nil.
func errorEntries(consequence string, err error) (entries []logonce.Entry) {
	if err == nil {
		return nil
	}
	for line := range strings.Lines(err.Error()) {
		entries = append(entries, logonce.Entry{Level: slog.LevelError, Message: consequence, Detail: strings.TrimSpace(line)})
	}
	return entries
}

// describeFailures returns each failure that a log last reported, with the first line of its cause.
func describeFailures(logs ...*logonce.Log) (descriptions []string) {
	for _, log := range logs {
		entries := log.Failures()
		for i, e := range entries {
			if i == 0 || entries[i-1].Message != e.Message {
				descriptions = append(descriptions, e.Message+": "+e.Detail)
			}
		}
	}
	return descriptions
}
