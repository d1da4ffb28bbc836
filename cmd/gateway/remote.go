package main

import (
	"errors"
	"net/http"

	"github.com/spf13/cobra"

	"contractgateway/internal/config"
	"contractgateway/internal/web/api"
)

// remote gives a command, and its subcommands, the flags that call needs.
func remote(cmd *cobra.Command) *cobra.Command {
	flags := cmd.PersistentFlags()
	flags.String("server", "http://"+config.Default().HTTP.Listen, "the `URL` of a running gateway's HTTP port")
	flags.String("token", "", "a `TOKEN` from its http.tokens; the variable keeps it out of the process list")
	return cmd
}

// call uses a route of the gateway that a remote command's flags name.
func call[In, Out any](cmd *cobra.Command, route api.Route[In, Out], in In) (out Out, err error) {
	client, err := api.NewClient(cmd.Flag("server").Value.String(), cmd.Flag("token").Value.String())
	if err != nil {
		return out, err
	}
	return route.Call(cmd.Context(), client, in)
}

// conflicts reports whether the gateway refused a change for what it would do.
func conflicts(err error) bool {
	problem, ok := errors.AsType[*api.Problem](err)
	return ok && problem.Status == http.StatusConflict
}
