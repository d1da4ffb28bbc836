package main

import (
	"log/slog"
	"regexp"
	"strings"
	"testing"
)

func TestLogFlags(t *testing.T) {
	for flags, want := range map[string]string{
		"":                                    `^time=\S+ level=INFO msg=info\n$`,
		"--json":                              `^\{.*"msg":"info"\}\n$`,
		"--json --log-format text":            `^time=\S+ level=INFO msg=info\n$`,
		"--log-format json --log-level DEBUG": `^\{.*"msg":"debug"\}\n\{.*"msg":"info"\}\n$`,
		"--log-level warn":                    `^$`,
		"--log-level loud":                    `use one of debug, info, warn, error`,
	} {
		var out strings.Builder
		cmd, _, _ := newRootCommand().Find([]string{"serve"})
		cmd.SetErr(&out)
		if err := cmd.ParseFlags(strings.Fields(flags)); err != nil {
			out.WriteString(err.Error())
		} else {
			log := newLogger(cmd, slog.LevelInfo)
			log.Debug("debug")
			log.Info("info")
		}
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("%q: got %q, want %s", flags, &out, want)
		}
	}
}
