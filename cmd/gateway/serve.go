package main

import (
	"encoding/json"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"contractgateway/internal/server"
)

// serving is what `serve --json` prints once clients can connect.
type serving struct {
	Listen    string   `json:"listen"`
	HTTP      string   `json:"http"`
	Console   string   `json:"console"`
	Brokers   []string `json:"brokers"`
	Contracts int      `json:"contracts"`
}

func newServeCommand() *cobra.Command {
	options := server.Options{DefaultData: "gateway-data", Version: version}
	var brokers []string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the gateway",
		Long: "Run the gateway in front of a Kafka cluster. Changes to the contracts and to the policy in the\n" +
			"--config file apply while it runs. On SIGTERM or Ctrl-C it finishes the requests in flight and stops.",
		Example: "  gateway serve --brokers localhost:9092 --contracts contracts/\n  gateway serve --config gateway.yaml",
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.Brokers, err = brokerAddresses(brokers); err != nil {
				return err
			}
			if err := checkListenFlags(cmd); err != nil {
				return err
			}
			options.Log = newLogger(cmd, slog.LevelInfo)
			return serve(cmd, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.ConfigFile, "config", "", "read settings and policy from this `FILE`")
	flags.StringSliceVar(&brokers, "brokers", nil, "the Kafka brokers, as a `LIST` of HOST:PORT with commas")
	flags.BoolVar(&options.Embedded, "embedded", false, "run brokers in memory, for trying things out")
	addListenFlags(cmd, &options.Listen, &options.HTTP)
	flags.StringVar(&options.Probes, "probes", "", "a second `HOST:PORT` that serves only health and metrics, which needs no tokens")
	addLogFlags(cmd)
	flags.StringVar(&options.Contracts, "contracts", "", "apply the contracts in this `DIR` each time that they change; not with PostgreSQL")
	flags.StringVar(&options.Registry, "registry", "", "the registry's `URL`, postgres://... or sqlite:PATH (default SQLite under --data)")
	flags.StringVar(&options.Data, "data", "", "the `DIR` for local state (default "+options.DefaultData+", or a temporary one with --embedded)")
	cmd.MarkFlagsMutuallyExclusive("brokers", "embedded")
	return cmd
}

func serve(cmd *cobra.Command, options server.Options) error {
	ctx := cmd.Context()
	gateway, err := server.Start(ctx, options)
	if err != nil {
		return unlessStopped(cmd, err)
	}
	defer gateway.Close()
	status := describeServer(gateway)
	if status.Contracts == 0 {
		options.Log.Warn("there is no contract; publish some with `gateway apply DIR`, or name their folder with --contracts")
	}
	if wantsJSON(cmd) { // The JSON is on one line, so that a script can wait for that line.
		err = json.NewEncoder(cmd.OutOrStdout()).Encode(status)
	} else {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Ready. Kafka clients: %s  HTTP: %s  Contracts: %d\nConsole: %s\n",
			status.Listen, status.HTTP, status.Contracts, status.Console)
	}
	if err != nil {
		return err
	}
	<-ctx.Done()
	options.Log.Info("stopping once the requests in flight are answered")
	return nil
}

func describeServer(gateway *server.Server) serving {
	return serving{gateway.Addr(), gateway.HTTPAddr(), gateway.ConsoleURL(), gateway.Brokers(), len(gateway.Contracts())}
}

// unlessStopped returns err, or nil if a signal has stopped the command, since the signal then caused the error.
func unlessStopped(cmd *cobra.Command, err error) error {
	if cmd.Context().Err() != nil {
		return nil
	}
	return err
}
