package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/health/incident"
	"contractgateway/internal/ops"
	"contractgateway/internal/web/api"
)

var incidentCommand = numbered{"an", "incident"}.command

func newIncidentsCommand() *cobra.Command {
	cmd := newIncidentsListCommand()
	cmd.Use, cmd.Short = "incidents", "List, show, acknowledge and mute incidents"
	cmd.Long = cmd.Short + ". Without a verb, it lists the open incidents.\nAn incident resolves by itself, once all its findings have cleared."
	cmd.Example = "  gateway incidents list --owner payments\n  gateway incidents show 12\n  gateway incidents mute 12 --for 2h"
	cmd.AddCommand(
		newIncidentsListCommand(),
		incidentCommand("show", "Show an incident's findings, history and deliveries", func(cmd *cobra.Command, id int64) error {
			return callAndPrint(cmd, api.GetIncident, api.IncidentRequest{ID: id}, writeIncidentReport)
		}),
		incidentCommand("ack", "Acknowledge an incident, to show that you are working on it", changeIncident(api.AcknowledgeIncident)),
		newIncidentsMuteCommand(),
		incidentCommand("unmute", "End a mute early", changeIncident(api.UnmuteIncident)),
	)
	return remote(cmd)
}

func newIncidentsListCommand() *cobra.Command {
	var request api.ListIncidentsRequest
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the open incidents, newest first",
		Long:  "List the open incidents, newest first. The exit status is 1 if one is listed.",
		Args:  noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			write := func(out *output, list ops.Incidents) { writeIncidents(out, list, request.All) }
			return callAndCheck(cmd, api.ListIncidents, request, write, func(list ops.Incidents) bool {
				return slices.ContainsFunc(list.Incidents, func(i incident.Incident) bool { return i.Resolved.IsZero() })
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Topic, "topic", "", "list only the incidents of this `TOPIC`, which may be a glob")
	flags.StringVar(&request.Owner, "owner", "", "list only the incidents of this `OWNER`")
	flags.BoolVar(&request.All, "all", false, "also list resolved incidents")
	flags.IntVar(&request.Limit, "limit", 100, "list at most this `NUMBER` of incidents, up to 1000")
	return cmd
}

func newIncidentsMuteCommand() *cobra.Command {
	var request api.MuteIncidentRequest
	var until string
	cmd := incidentCommand("mute", "Hold back an incident's pages for a time", func(cmd *cobra.Command, id int64) (err error) {
		request.ID = id
		if until != "" {
			if request.Body.Until, err = time.Parse(time.RFC3339, until); err != nil {
				return hint.With(fmt.Errorf("--until %q is not a time with a zone", until), "write it like 2026-03-02T09:00:00+01:00, or use --for 2h")
			}
		}
		return callAndPrint(cmd, api.MuteIncident, request, writeIncidentState)
	})
	cmd.Use += " --for DURATION|--until TIME"
	cmd.Flags().StringVar(&request.Body.For, "for", "", "how long the mute lasts, as a `DURATION` such as 2h or 3d")
	cmd.Flags().StringVar(&until, "until", "", "when the mute ends, as a `TIME` such as 2026-03-02T09:00:00+01:00")
	return cmd
}

func changeIncident(route api.Route[api.IncidentRequest, incident.Incident]) func(*cobra.Command, int64) error {
	return func(cmd *cobra.Command, id int64) error {
		return callAndPrint(cmd, route, api.IncidentRequest{ID: id}, writeIncidentState)
	}
}
