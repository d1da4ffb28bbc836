package logonce

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
)

func TestAFailureIsLoggedOnceUntilItRecovers(t *testing.T) {
	var out strings.Builder
	log := Log{Logger: slog.New(slog.NewTextHandler(&out, nil)), Recovered: "it works again"}
	last := errors.New("port 2 refused")
	for _, err := range []error{nil, errors.New("port 1 refused"), last, nil, nil, last} {
		log.Result("it fails", err)
	}
	for line, want := range map[string]int{"it fails": 2, "port 1": 1, "port 2": 1, "it works again": 1} {
		if got := strings.Count(out.String(), line); got != want {
			t.Errorf("%q was logged %d times, want %d:\n%s", line, got, want, &out)
		}
	}
	if !errors.Is(log.Err(), last) {
		t.Errorf("Err is %v, want %v", log.Err(), last)
	}
}

func TestAnotherDetailIsLoggedAnew(t *testing.T) {
	var out strings.Builder
	log := Log{Logger: slog.New(slog.NewTextHandler(&out, nil))}
	first, second := Entry{Level: slog.LevelError, Message: "bad file", Detail: "line 1"}, Entry{Level: slog.LevelError, Message: "bad file", Detail: "line 2"}
	log.Report(first)
	log.Report(first, second)
	if got := strings.Count(out.String(), "bad file"); got != 2 || len(log.Failures()) != 2 {
		t.Errorf("got %d lines and %d failures, want 2 of each:\n%s", got, len(log.Failures()), &out)
	}
}
