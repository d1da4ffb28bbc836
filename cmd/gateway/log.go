package main

import (
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func addLogFlags(cmd *cobra.Command) {
	cmd.Flags().Var(&choice{"info", []string{"debug", "info", "warn", "error"}}, "log-level", "log from this `LEVEL` up: debug, info, warn or error")
	cmd.Flags().Var(&choice{"", []string{"text", "json"}}, "log-format", "log in this `FORMAT`: text or json (default text, but json under --json)")
}

// newLogger returns a logger that writes to standard error. If the command has
// --log-level and --log-format, they take precedence over level and --json.
func newLogger(cmd *cobra.Command, level slog.Leveler) *slog.Logger {
	options, asJSON := &slog.HandlerOptions{Level: level}, wantsJSON(cmd)
	levelFlag, formatFlag := cmd.Flag("log-level"), cmd.Flag("log-format")
	var named slog.Level
	if levelFlag != nil && named.UnmarshalText([]byte(levelFlag.Value.String())) == nil {
		options.Level = named
	}
	if formatFlag != nil && formatFlag.Changed {
		asJSON = formatFlag.Value.String() == "json"
	}
	if asJSON {
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options))
	}
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options))
}

// choice is a flag that takes one of a few words, in any letter case.
type choice struct {
	value string
	words []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "choice (" + strings.Join(c.words, ", ") + ")" }

func (c *choice) Set(word string) error {
	word = strings.ToLower(strings.TrimSpace(word))
	if !slices.Contains(c.words, word) {
		return errors.New("use one of " + strings.Join(c.words, ", "))
	}
	c.value = word
	return nil
}
