package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"contractgateway/internal/config"
	"contractgateway/internal/server/demo"
)

// demoReport is what `demo --json` prints once its traffic is accounted for.
type demoReport struct {
	serving
	Folder   string         `json:"folder"`
	Accounts []demo.Account `json:"accounts"`
	Steps    []demo.Step    `json:"steps"`
}

func newDemoCommand() *cobra.Command {
	var options demo.Options
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch the gateway catch a producer that turns bad",
		Long: "Run the gateway with brokers in memory and example contracts, send it records that turn bad,\n" +
			"and say what became of them. A null breach and a silent producer are paged and resolved.\n" +
			"A contract is drafted from traffic, and a renamed field is paged and accepted.\n" +
			"It then stays up for your own clients, until Ctrl-C.",
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkListenFlags(cmd); err != nil {
				return err
			}
			return unlessStopped(cmd, runDemo(cmd, options))
		},
	}
	addListenFlags(cmd, &options.Listen, &options.HTTP)
	return cmd
}

func runDemo(cmd *cobra.Command, options demo.Options) error {
	// Until the account is given, only errors may interrupt it.
	var level slog.LevelVar
	level.Set(slog.LevelError)
	options.Log = newLogger(cmd, &level)
	running, err := demo.Start(cmd.Context(), options)
	if err != nil {
		return err
	}
	defer running.Close()

	report, text := demoReport{serving: describeServer(running.Server), Folder: running.Folder}, cmd.OutOrStdout()
	if wantsJSON(cmd) {
		text = io.Discard
	}
	_, _ = fmt.Fprintf(text, "The gateway is at %s, before %d Kafka brokers in memory.\n"+
		"Ordinary producers write through it. Each topic is then read straight from the brokers.\n"+
		"Owners are paged through a stand-in for Slack, on this machine.\n"+
		"Follow along in the console: %s\n", report.Listen, len(report.Brokers), report.Console)
	number, story := 0, ""
	err = running.Play(cmd.Context(), func(account demo.Account) {
		report.Accounts, number = append(report.Accounts, account), number+1
		printAccount(text, number, account)
	}, func(step demo.Step) {
		report.Steps = append(report.Steps, step)
		if step.Story != story {
			number, story = number+1, step.Story
			_, _ = fmt.Fprintf(text, "\n%d. %s\n", number, story)
		}
		_, _ = fmt.Fprintf(text, "   %2ds  %s\n", step.Seconds, step.What)
		printPage(text, step.Page+step.Draft)
	})
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(text, demoInvitation, report.Listen, report.Folder, serverFlag(running.HTTPAddr()), report.Console)
	if wantsJSON(cmd) {
		if err := json.NewEncoder(cmd.OutOrStdout()).Encode(report); err != nil {
			return err
		}
	}
	level.Set(slog.LevelInfo)
	running.FollowPages(cmd.Context(), func(owner, page string) {
		_, _ = fmt.Fprintf(text, "The Slack channel of %s gets:\n", printable(owner))
		printPage(text, page)
	})
	return nil
}

// serverFlag is what a command needs to reach a gateway that is not at the default address.
func serverFlag(addr string) string {
	if addr == config.Default().HTTP.Listen {
		return ""
	}
	return " --server " + addr
}

func printPage(w io.Writer, page string) {
	for line := range strings.Lines(page) {
		_, _ = fmt.Fprintln(w, "        |", printable(strings.TrimSuffix(line, "\n")))
	}
}

const demoInvitation = `
Your turn, with any Kafka client:

  echo '{"order_id": 7, "amount": "ten", "reason": "late"}' | kcat -P -b %[1]s -t refunds -H contract-version=1
  kcat -C -e -b %[1]s -t dead-letter.refunds -f '%%s\n  %%h\n'

The bad records of parts 2 and 3 paged their owners too, and those incidents are still open.
See them in the console at %[4]s, or ask in another terminal, where "gateway" is this program:

  gateway incidents list%[3]s
  gateway status orders%[3]s
  gateway page test payments%[3]s

Edit the contracts in %[2]s, and the gateway follows.
Its log and further pages continue below. Ctrl-C stops it.
`

func printAccount(w io.Writer, number int, a demo.Account) {
	_, _ = fmt.Fprintf(w, "\n%d. %s\n   %s sent %d records to %s, %d of them bad. %d were acknowledged",
		number, a.Title, a.Producer, a.Sent, a.Topic, a.Bad, a.Acknowledged)
	if a.Failure != "" {
		_, _ = fmt.Fprintf(w, ", and %d failed with %s", a.Sent-a.Acknowledged, printable(a.Failure))
	}
	_, _ = fmt.Fprintf(w, ".\n   %4d in %s\n   %4d in %s\n", a.Landed, a.Topic, a.DeadLetters, a.DeadLetterTopic)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, c := range a.Causes {
		_, _ = fmt.Fprintf(table, "        %4d %s\towner %s\t%s\t%s\n",
			c.Records, printable(c.Outcome), printable(c.Owner), printable(string(c.Violation.Code)), printable(c.Violation.Message))
	}
	_ = table.Flush()
	_, _ = fmt.Fprintf(w, "   Lost: %d. Bad ones let through: %d. Repeated or out of order: %d.\n", a.Lost, a.Leaked, a.Disordered)
}
