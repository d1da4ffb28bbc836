package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/config"
)

// addListenFlags adds --listen and --http. Both default to "", so that the addresses in gateway.yaml apply.
func addListenFlags(cmd *cobra.Command, listen, http *string) {
	defaults := config.Default()
	cmd.Flags().StringVar(listen, "listen", "", "the `HOST:PORT` that Kafka clients bootstrap from (default "+defaults.Proxy.Listen+")")
	cmd.Flags().StringVar(http, "http", "", "the `HOST:PORT` for the console, the API, health and metrics (default "+defaults.HTTP.Listen+")")
}

func checkListenFlags(cmd *cobra.Command) error {
	for _, name := range []string{"listen", "http", "probes"} {
		address, _ := cmd.Flags().GetString(name) // The address is empty if the command has no such flag.
		if _, _, ok := config.SplitAddress(address); !ok && address != "" {
			return hint.With(fmt.Errorf("--%s must be HOST:PORT, but is %q", name, address),
				"write it like 127.0.0.1:9192, or 0.0.0.0:9192 for every interface")
		}
	}
	return nil
}

func brokerAddresses(list []string) ([]string, error) {
	var brokers []string
	for i, address := range list {
		address = strings.TrimSpace(address)
		if address == "" {
			continue
		}
		// The error does not quote the address, which could be a URL with a password.
		if host, port, ok := config.SplitAddress(address); !ok || host == "" || port == 0 {
			return nil, hint.With(fmt.Errorf("address %d of --brokers is not HOST:PORT", i+1),
				"write it like kafka-0.example.com:9092, with no scheme")
		}
		brokers = append(brokers, address)
	}
	return brokers, nil
}
