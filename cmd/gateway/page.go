package main

import (
	"cmp"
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
		Short: "Test that an owner can be paged",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return hint.With(fmt.Errorf("page has no verb %q", args[0]), "to test an owner's routes, run `gateway page test OWNER`")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return missing(cmd, "a verb: test") },
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "test OWNER",
		Short: "Send a test page through each of an owner's routes",
		Long: "Send a test page through each of an owner's routes. An owner without routes uses default_owner's.\n" +
			"It is a real page, and may wake someone. Alerts are resolved at once.\n" +
			"The exit status is 1 if a route failed.",
		Example: "  gateway page test payments",
		Args:    oneName("owner"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return callAndCheck(cmd, api.TestPage, api.PageTestRequest{Owner: args[0]}, writePageTest, func(test ops.PageTest) bool {
				return slices.ContainsFunc(test.Routes, func(r pager.RouteTest) bool { return r.Failure != "" })
			})
		},
	})
	return remote(cmd)
}

func writePageTest(out *output, test ops.PageTest) {
	if len(test.Routes) > 0 && test.Routes[0].Owner != test.Owner {
		out.line("%s has no route, so its pages go to default_owner.", test.Owner)
	}
	out.row("OWNER", "ROUTE", "MIN SEVERITY", "RESULT")
	for _, r := range test.Routes {
		if r.Failure != "" {
			r.Failure = "failed: " + r.Failure
		}
		out.row(r.Owner, r.Route, string(r.MinSeverity), cmp.Or(r.Failure, "sent"))
	}
}
