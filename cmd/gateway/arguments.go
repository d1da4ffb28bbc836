package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/text"
	"contractgateway/internal/base/yamlfile"
	"contractgateway/internal/config"
)

func usageError(cmd *cobra.Command, err error) error {
	return hint.With(err, "see `"+cmd.CommandPath()+" --help`")
}

// noArguments refuses any argument. If the command has verbs (subcommands), it reports the argument as an unknown verb.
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

// needs replaces the error of one of cobra's argument checks by "COMMAND needs WHAT".
func needs(check cobra.PositionalArgs, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
			return missing(cmd, what)
		}
		return nil
	}
}

func missing(cmd *cobra.Command, what string) error {
	return usageError(cmd, fmt.Errorf("%s needs %s", strings.TrimPrefix(cmd.CommandPath(), "gateway "), what))
}

// oneName requires exactly one argument, which must not be empty.
func oneName(noun string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 || args[0] == "" {
			return usageError(cmd, errors.New("name one "+noun))
		}
		return nil
	}
}

// numbered is a kind of object that users identify by a number, such as an incident.
type numbered struct{ article, noun string }

// command returns a verb whose only argument is the object's number.
func (n numbered) command(verb, short string, run func(cmd *cobra.Command, id int64) error) *cobra.Command {
	return &cobra.Command{
		Use:   verb + " NUMBER",
		Short: short,
		Args:  oneName(n.noun + ", by its number"),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := strconv.ParseInt(strings.TrimPrefix(args[0], "#"), 10, 64)
			if err != nil || id < 1 {
				return hint.With(fmt.Errorf("%q is not %s %s's number", args[0], n.article, n.noun), "find it with `"+cmd.Parent().CommandPath()+" list`")
			}
			return run(cmd, id)
		},
	}
}

// pastTime parses a flag's value as a time, a date, or a duration before now. An empty value gives the zero time.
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
		return time.Time{}, hint.With(fmt.Errorf("--%s is %s, which is not a time", flag, text.Quote(argument)),
			"write how long ago, such as 2h or 7d, a day in UTC, such as 2026-03-01, or 2026-03-01T09:00:00Z")
	}
	return now.Add(-ago), nil
}

// addListenFlags adds --listen and --http. Both default to "", so that the addresses in gateway.yaml apply.
func addListenFlags(cmd *cobra.Command, listen, http *string) {
	defaults := config.Default()
	cmd.Flags().StringVar(listen, "listen", "", "the `HOST:PORT` that Kafka clients bootstrap from (default "+defaults.Proxy.Listen+")")
	cmd.Flags().StringVar(http, "http", "", "the `HOST:PORT` for the console, the API, health and metrics (default "+defaults.HTTP.Listen+")")
}

func checkListenFlags(cmd *cobra.Command) error {
	for _, name := range []string{"listen", "http", "probes"} {
		address, _ := cmd.Flags().GetString(name) // The address is empty if the command has no such flag.
		if _, _, ok := config.SplitAddress(address); !ok && address != "" {
			return hint.With(fmt.Errorf("--%s must be HOST:PORT, but is %q", name, address),
				"write it like 127.0.0.1:9192, or 0.0.0.0:9192 for every interface")
		}
	}
	return nil
}

func brokerAddresses(list []string) ([]string, error) {
	var brokers []string
	for i, address := range list {
		address = strings.TrimSpace(address)
		if address == "" {
			continue
		}
		// The error does not quote the address, which could be a URL with a password.
		if host, port, ok := config.SplitAddress(address); !ok || host == "" || port == 0 {
			return nil, hint.With(fmt.Errorf("address %d of --brokers is not HOST:PORT", i+1),
				"write it like kafka-0.example.com:9092, with no scheme")
		}
		brokers = append(brokers, address)
	}
	return brokers, nil
}
