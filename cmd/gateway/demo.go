package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"contractgateway/internal/config"
	"contractgateway/internal/server/demo"
)

// demoReport is what `demo --json` prints when all scenes and stories have ended.
type demoReport struct {
	serving
	SchemaRegistry string             `json:"schema_registry"`
	Folder         string             `json:"folder"`
	Accounts       []demo.SceneResult `json:"accounts"`
	Steps          []demo.Step        `json:"steps"`
}

func newDemoCommand() *cobra.Command {
	var options demo.Options
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch the gateway catch a producer that turns bad",
		Long: "Run the gateway with brokers in memory and example contracts, send it records that turn bad,\n" +
			"and say what became of them, in JSON and in Avro.\n" +
			"Too many nulls and a silent producer each page an owner.\n" +
			"A contract is drafted from traffic, and the owner accepts the rename of a field.\n" +
			"The demo then stays up for your own clients, until Ctrl-C.",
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
	// Only errors are logged while the demo prints its story, so that the story stays readable.
	var level slog.LevelVar
	level.Set(slog.LevelError)
	options.Log = newLogger(cmd, &level)
	running, err := demo.Start(cmd.Context(), options)
	if err != nil {
		return err
	}
	defer running.Close()

	report := demoReport{serving: describeServer(running.Server), SchemaRegistry: running.SchemaRegistry(), Folder: running.Folder}
	text := cmd.OutOrStdout()
	if wantsJSON(cmd) {
		text = io.Discard
	}
	fmt.Fprintf(text, "The gateway is at %s, in front of %d Kafka brokers in memory.\n"+
		"Ordinary producers write through it. Each topic is then read straight from the brokers.\n"+
		"Owners are paged through a stand-in for Slack, on this machine.\n"+
		"A Schema Registry runs in memory too, at %s.\n"+
		"Follow along in the console: %s\n", report.Listen, len(report.Brokers), report.SchemaRegistry, report.Console)
	number, story := 0, ""
	err = running.Play(cmd.Context(), func(result demo.SceneResult) {
		report.Accounts = append(report.Accounts, result)
		number++
		fmt.Fprint(text, describeScene(number, result))
	}, func(step demo.Step) {
		report.Steps = append(report.Steps, step)
		if step.Story != story {
			number++
			story = step.Story
			fmt.Fprintf(text, "\n%d. %s\n", number, story)
		}
		fmt.Fprintf(text, "   %2ds  %s\n", step.Seconds, step.What)
		printPage(text, step.Page+step.Draft)
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(text, demoInvitation, report.Listen, report.Folder, serverFlag(running.HTTPAddr()), report.Console)
	if wantsJSON(cmd) {
		if err := json.NewEncoder(cmd.OutOrStdout()).Encode(report); err != nil {
			return err
		}
	}
	level.Set(slog.LevelInfo)
	running.FollowPages(cmd.Context(), func(owner, page string) {
		fmt.Fprintf(text, "The Slack channel of %s gets:\n", printable(owner))
		printPage(text, page)
	})
	return nil
}

// serverFlag returns the --server flag for the suggested commands, or "" if addr is the default.
func serverFlag(addr string) string {
	if addr == config.Default().HTTP.Listen {
		return ""
	}
	return " --server " + addr
}

func printPage(w io.Writer, page string) {
	for line := range strings.Lines(page) {
		fmt.Fprintln(w, "        |", printable(strings.TrimSuffix(line, "\n")))
	}
}

const demoInvitation = `
Your turn, with any Kafka client:

  echo '{"order_id": 7, "amount": "ten", "reason": "late"}' | kcat -P -b %[1]s -t refunds -H contract-version=1
  kcat -C -e -b %[1]s -t dead-letter.refunds -f '%%s\n  %%h\n'

The bad records of parts 2 to 4 paged their owners too, and those incidents are still open.
See them in the console at %[4]s, or run these in another terminal, where "gateway" is this program:

  gateway incidents list%[3]s
  gateway status orders%[3]s
  gateway page test payments%[3]s

Edit the contracts in %[2]s, and the gateway reloads them.
Its log and further pages continue below. Ctrl-C stops it.
`

func describeScene(number int, result demo.SceneResult) string {
	failures := ""
	if result.Failure != "" {
		failures = fmt.Sprintf(", and %d failed with %s", result.Sent-result.Acknowledged, result.Failure)
	}
	var out output
	out.blank()
	out.line("%d. %s", number, result.Title)
	out.line("   %s sent %d records to %s, %d of them bad. %d were acknowledged%s.",
		result.Producer, result.Sent, result.Topic, result.Bad, result.Acknowledged, failures)
	out.line("   %4d in %s", result.Written, result.Topic)
	out.line("   %4d in %s", result.DeadLetters, result.DeadLetterTopic)
	for _, c := range result.Causes {
		contract := "owner " + c.Owner
		if result.SpansVersions() {
			contract += ", version " + c.Version
		}
		out.row(fmt.Sprintf("        %4d %s", c.Records, c.Outcome), contract, string(c.Violation.Code), c.Violation.Message)
	}
	out.line("   Lost: %d. Bad ones let through: %d. Repeated or out of order: %d.", result.Lost, result.Leaked, result.Disordered)
	return out.String()
}
