package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/yamlfile/policyfile"
	"contractgateway/internal/ops"
	"contractgateway/internal/web/api"
)

func newStatusCommand() *cobra.Command {
	var owner string
	var all bool
	cmd := &cobra.Command{
		Use:   "status [TOPIC|GLOB]",
		Short: "Show which topics need attention, or one topic's policy and health",
		Long: "Show which topics need attention, or one topic's policy and health.\n" +
			"A glob selects the topics that it matches. The glob of a family also shows the family as a whole.\n\n" +
			"The exit status is 1 if a topic has an open incident or cannot keep its dead letters, and 2 if health is unknown.",
		Example: "  gateway status\n  gateway status orders && dbt run\n  gateway status 'orders.*'",
		Args:    atMostOneTopic,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return statusOfAll(cmd, api.StatusRequest{Owner: owner}, all)
			}
			if policyfile.IsGlob(args[0]) {
				return statusOfAll(cmd, api.StatusRequest{Owner: owner, Topic: args[0]}, all)
			}
			if owner != "" || all {
				return usageError(cmd, errors.New("--owner and --all cannot be combined with a topic"))
			}
			status, err := call(cmd, api.GetTopicStatus, api.TopicRequest{Topic: args[0]})
			if err != nil {
				return err
			}
			return printStatus(cmd, status, status.Replica, []ops.TopicSummary{status.TopicSummary}, writeTopicStatus)
		},
	}
	cmd.Flags().StringVar(&owner, "owner", "", "show only the topics of the owner with this `NAME`")
	cmd.Flags().BoolVar(&all, "all", false, "list every topic, however many there are")
	return remote(cmd)
}

func statusOfAll(cmd *cobra.Command, request api.StatusRequest, all bool) error {
	status, err := call(cmd, api.GetStatus, request)
	if err != nil {
		return err
	}
	if request.Owner != "" && len(status.Topics)+len(status.Families) == 0 && status.RegistryDown == "" {
		return hint.With(fmt.Errorf("no topic has the owner %q", request.Owner), "see `gateway status --all` for the names")
	}
	topics := slices.Clone(status.Topics)
	for _, family := range status.Families {
		topics = append(topics, family.TopicSummary)
	}
	err = printStatus(cmd, status, status.Replica, topics, func(out *output, status ops.Status) {
		if status.Family != nil {
			writeFamilyStatus(out, status, all)
		} else {
			writeStatus(out, status, all, request.Topic != "")
		}
	})
	if err == nil && request.Topic != "" && len(status.Topics) == 0 {
		return hint.With(fmt.Errorf("no topic that %s matches has had a record, so health is unknown", request.Topic), "check the glob, and that the producers send through the gateway")
	}
	return err
}

// printStatus prints a status, and then returns the error that decides the exit status.
func printStatus[T any](cmd *cobra.Command, status T, replica ops.Replica, topics []ops.TopicSummary, write func(*output, T)) error {
	printWarnings(cmd, replica.Warnings)
	err := printResult(cmd, status, write)
	switch {
	case err != nil:
		return err
	case replica.RegistryDown != "":
		return hint.With(errors.New("the registry is down, so health is unknown: "+replica.RegistryDown),
			"records flow under the last known rules, and `overrides:` in gateway.yaml still works")
	case slices.ContainsFunc(topics, needsAttention):
		return errFindings
	case replica.Unwatched != "":
		return hint.With(errors.New("topics are not being watched, so health is unknown"), "records still flow under the rules in force; the warning above has the cause")
	}
	return nil
}

func needsAttention(topic ops.TopicSummary) bool { return topic.Condition == ops.ConditionAttention }
