package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/ops"
	"contractgateway/internal/watch/pager"
	"contractgateway/internal/web/api"
)

func newPageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "page",
		Short: "Prove that an owner can be paged",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return hint.With(fmt.Errorf("page has no verb %q", args[0]), "to test an owner's routes, run `gateway page test OWNER`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageError(cmd, errors.New("page needs a verb: test"))
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "test OWNER",
		Short: "Send a test page through each of an owner's routes",
		Long: "Send a test page through each of an owner's routes, or those of default_owner if it has none.\n" +
			"It is a real page, and may wake someone. Alerts are resolved at once.\n" +
			"The exit status is 1 if a route failed.",
		Example: "  gateway page test payments",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return usageError(cmd, errors.New("name one owner"))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			test, err := call(cmd, api.TestPage, api.PageTestRequest{Owner: args[0]})
			if err == nil {
				err = printPageTest(cmd, test)
			}
			if err == nil && slices.ContainsFunc(test.Routes, func(r pager.RouteTest) bool { return r.Failure != "" }) {
				return errFindings
			}
			return err
		},
	})
	return remote(cmd)
}

func printPageTest(cmd *cobra.Command, test ops.PageTest) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, test)
	}
	if len(test.Routes) > 0 && test.Routes[0].Owner != test.Owner {
		_, _ = fmt.Fprintf(cmd.OutOrStdout(), "%s has no route, so its pages go to default_owner.\n", printable(test.Owner))
	}
	table := newTable(cmd.OutOrStdout(), "OWNER", "ROUTE", "MIN SEVERITY", "RESULT")
	for _, r := range test.Routes {
		if r.Failure != "" {
			r.Failure = "failed: " + r.Failure
		}
		table.row(r.Owner, r.Route, string(r.MinSeverity), cmp.Or(r.Failure, "sent"))
	}
	return table.flush()
}
