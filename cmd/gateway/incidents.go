package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/web/api"
)

var incidentCommand = numbered{"an", "incident"}.command

func newIncidentsCommand() *cobra.Command {
	cmd := newIncidentsListCommand()
	cmd.Use, cmd.Short = "incidents", "List, show, acknowledge and mute incidents"
	cmd.Long = cmd.Short + ". Alone, it lists them.\nAn incident resolves by itself, once all its findings have cleared."
	cmd.Example = "  gateway incidents list --owner payments\n  gateway incidents show 12\n  gateway incidents mute 12 --for 2h"
	cmd.AddCommand(
		newIncidentsListCommand(),
		incidentCommand("show", "Show an incident's findings, history and deliveries", func(cmd *cobra.Command, id int64) error {
			report, err := call(cmd, api.GetIncident, api.IncidentRequest{ID: id})
			if err != nil {
				return err
			}
			return printIncidentReport(cmd, report)
		}),
		incidentCommand("ack", "Say that you are on an incident", changeIncident(api.AcknowledgeIncident)),
		newIncidentsMuteCommand(),
		incidentCommand("unmute", "End a mute early", changeIncident(api.UnmuteIncident)),
	)
	return remote(cmd)
}

func newIncidentsListCommand() *cobra.Command {
	var asked api.ListIncidentsRequest
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the open incidents, newest first",
		Long:  "List the open incidents, newest first. The exit status is 1 if one is listed.",
		Args:  noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			list, err := call(cmd, api.ListIncidents, asked)
			if err != nil {
				return err
			}
			if err := printIncidents(cmd, list, asked.All); err != nil {
				return err
			}
			for _, i := range list.Incidents {
				if i.Resolved.IsZero() {
					return errFindings
				}
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&asked.Topic, "topic", "", "only those of this `TOPIC`")
	flags.StringVar(&asked.Owner, "owner", "", "only those of this `OWNER`")
	flags.BoolVar(&asked.All, "all", false, "the resolved ones too")
	flags.IntVar(&asked.Limit, "limit", 100, "at most this `NUMBER`, up to 1000")
	return cmd
}

func newIncidentsMuteCommand() *cobra.Command {
	var asked api.MuteIncidentRequest
	var until string
	cmd := incidentCommand("mute", "Hold back an incident's pages for a time", func(cmd *cobra.Command, id int64) (err error) {
		asked.ID = id
		if until != "" {
			if asked.Body.Until, err = time.Parse(time.RFC3339, until); err != nil {
				return hint.With(fmt.Errorf("--until %q is not a time with a zone", until), "write it like 2026-03-02T09:00:00+01:00, or use --for 2h")
			}
		}
		muted, err := call(cmd, api.MuteIncident, asked)
		if err != nil {
			return err
		}
		return printIncidentState(cmd, muted)
	})
	cmd.Use += " --for DURATION|--until TIME"
	cmd.Flags().StringVar(&asked.Body.For, "for", "", "how long it lasts, as a `DURATION` such as 2h or 3d")
	cmd.Flags().StringVar(&until, "until", "", "when it ends, as a `TIME` such as 2026-03-02T09:00:00+01:00")
	return cmd
}

func changeIncident(route api.Route[api.IncidentRequest, incident.Incident]) func(*cobra.Command, int64) error {
	return func(cmd *cobra.Command, id int64) error {
		changed, err := call(cmd, route, api.IncidentRequest{ID: id})
		if err != nil {
			return err
		}
		return printIncidentState(cmd, changed)
	}
}
