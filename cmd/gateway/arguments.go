package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
)

func usageError(cmd *cobra.Command, err error) error {
	return hint.With(err, "see `"+cmd.CommandPath()+" --help`")
}

// noArguments takes a word after a command that has verbs for a mistyped verb.
func noArguments(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case !cmd.HasSubCommands():
		return usageError(cmd, fmt.Errorf("%s takes flags only, but was given %q", cmd.Name(), args[0]))
	}
	var verbs []string
	for _, verb := range cmd.Commands() {
		verbs = append(verbs, verb.Name())
	}
	return hint.With(fmt.Errorf("%s has no verb %q", cmd.Name(), args[0]), "use one of: "+strings.Join(verbs, ", "))
}

func atMostOneTopic(cmd *cobra.Command, args []string) error {
	if len(args) > 1 {
		return usageError(cmd, fmt.Errorf("%s takes one topic, but was given %d", cmd.Name(), len(args)))
	}
	return nil
}

// needs requires so many arguments of a verb.
func needs(count int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != count {
			return usageError(cmd, fmt.Errorf("%s %s needs %s", cmd.Parent().Name(), cmd.Name(), what))
		}
		return nil
	}
}

// numbered is a kind of thing that users name by its number, which its parent command lists.
type numbered struct{ article, noun string }

// command is a verb that takes one such number.
func (n numbered) command(verb, short string, run func(cmd *cobra.Command, id int64) error) *cobra.Command {
	return &cobra.Command{
		Use:   verb + " NUMBER",
		Short: short,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usageError(cmd, fmt.Errorf("name one %s, by its number", n.noun))
			}
			id, err := strconv.ParseInt(strings.TrimPrefix(args[0], "#"), 10, 64)
			if err != nil || id < 1 {
				return hint.With(fmt.Errorf("%q is not %s %s's number", args[0], n.article, n.noun), "find it with `"+cmd.Parent().CommandPath()+" list`")
			}
			return run(cmd, id)
		},
	}
}

// pastTime reads a flag that names a time, or how long ago it was. Empty gives the zero time.
func pastTime(flag, argument string, now time.Time) (time.Time, error) {
	argument = strings.TrimSpace(argument)
	if argument == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, argument); err == nil {
			return at, nil
		}
	}
	ago, err := yamlfile.ParseDuration(argument)
	if err != nil {
		return time.Time{}, hint.With(fmt.Errorf("--%s is %s, which is no time", flag, text.Quote(argument)),
			"write how long ago, such as 2h or 7d, a day in UTC, such as 2026-03-01, or 2026-03-01T09:00:00Z")
	}
	return now.Add(-ago), nil
}
