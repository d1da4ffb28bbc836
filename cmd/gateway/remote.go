package main

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/spf13/cobra"

	"contractgateway/internal/config"
	"contractgateway/internal/web/api"
)

// remote adds the flags --server and --token to a command and its subcommands.
func remote(cmd *cobra.Command) *cobra.Command {
	flags := cmd.PersistentFlags()
	flags.String("server", "http://"+config.Default().HTTP.Listen, "the `URL` of a running gateway's HTTP port")
	flags.String("token", "", "a `TOKEN` from the gateway's http.tokens; use the variable to keep it out of the process list")
	return cmd
}

// call sends one API request to the gateway that --server names.
func call[In, Out any](cmd *cobra.Command, route api.Route[In, Out], in In) (out Out, err error) {
	client, err := api.NewClient(cmd.Flag("server").Value.String(), cmd.Flag("token").Value.String())
	if err != nil {
		return out, err
	}
	return route.Call(cmd.Context(), client, in)
}

// callAndPrint sends one API request, and prints the response with printResult.
func callAndPrint[In, Out any](cmd *cobra.Command, route api.Route[In, Out], in In, write func(*output, Out)) error {
	response, err := call(cmd, route, in)
	if err != nil {
		return err
	}
	return printResult(cmd, response, write)
}

// callAndCheck is callAndPrint for a command whose exit status is 1 if the response has findings.
func callAndCheck[In, Out any](cmd *cobra.Command, route api.Route[In, Out], in In, write func(*output, Out), hasFindings func(Out) bool) error {
	response, err := call(cmd, route, in)
	if err != nil {
		return err
	}
	return cmp.Or(printResult(cmd, response, write), findingsIf(hasFindings(response)))
}

// isConflict reports whether the gateway refused a change with 409 Conflict.
func isConflict(err error) bool {
	problem, ok := errors.AsType[*api.Problem](err)
	return ok && problem.Status == http.StatusConflict
}
