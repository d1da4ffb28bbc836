package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"contractgateway/internal/base/hint"
	"contractgateway/internal/base/text"
	"contractgateway/internal/config"
	"contractgateway/internal/gate"
	"contractgateway/internal/transport"
	"contractgateway/internal/transport/kafka/client"
)

const (
	defaultLast = 100_000
	pingTimeout = 10 * time.Second
)

// topicInput holds the flags of a command that can read its records from Kafka.
type topicInput struct {
	// topic is empty if the records do not come from Kafka.
	topic             string
	configFile, since string
	brokers           []string
	schemaRegistry    []string
	last              int64
	// settings is the --config file, or else the defaults. It is set by prepare.
	settings *config.Config
	// size is the number of offsets to read. It is set by read, before the first record.
	size int64
}

func addTopicFlags(cmd *cobra.Command) *topicInput {
	in, flags := new(topicInput), cmd.Flags()
	flags.StringVar(&in.topic, "topic", "", "read the records of this `TOPIC` from Kafka")
	flags.StringSliceVar(&in.brokers, "brokers", nil, "with --topic: the Kafka brokers, as a `LIST` of HOST:PORT with commas")
	flags.StringSliceVar(&in.schemaRegistry, "schema-registry", nil, "with --topic: look up schema ids in the Schema Registry at this `URL`")
	flags.StringVar(&in.configFile, "config", "", "with --topic: take brokers, Schema Registry, credentials and policy from this gateway.yaml `FILE`")
	flags.Int64Var(&in.last, "last", defaultLast, "with --topic: read about the newest `N` records, or all for 0")
	flags.StringVar(&in.since, "since", "", "with --topic: read no record before this `TIME`, such as 2h, 7d or 2026-03-01")
	return in
}

// prepare checks the flags, and loads --config. It refuses files together with --topic, and flags such as --brokers without it.
func (in *topicInput) prepare(cmd *cobra.Command, files []string) (err error) {
	if in.topic != "" && len(files) > 0 {
		return usageError(cmd, errors.New("give files or --topic, not both"))
	}
	for _, name := range []string{"brokers", "schema-registry", "config", "last", "since", "any-version"} {
		if in.topic == "" && onCommandLine(cmd.Flag(name)) {
			return usageError(cmd, fmt.Errorf("--%s needs --topic", name))
		}
	}
	if in.last < 0 {
		return usageError(cmd, errors.New("--last must be a number of records, or 0 for all"))
	}
	in.settings = config.Default()
	if in.topic != "" && in.configFile != "" {
		in.settings, _, err = config.Load(in.configFile)
	}
	return err
}

// read connects to Kafka, and calls visit for each record that the flags select.
func (in *topicInput) read(cmd *cobra.Command, visit func(*gate.Message) error) error {
	since, err := pastTime("since", in.since, time.Now())
	if err != nil {
		return err
	}
	reader, err := in.connect(cmd)
	if err != nil {
		return err
	}
	defer reader.Client.Close()
	topic, err := reader.Open(cmd.Context(), in.topic, since)
	switch {
	case errors.Is(err, transport.ErrNoStream):
		return hint.With(fmt.Errorf("there is no topic %s", text.Quote(in.topic)), "check its spelling, and that these are the right brokers")
	case errors.Is(err, transport.ErrDenied):
		return hint.With(err, "give --config a gateway.yaml whose kafka.sasl user may read the topic")
	case err != nil:
		return err
	case in.last > 0:
		topic = topic.Newest(in.last)
	}
	in.size = topic.Size()
	err = topic.ReadMessages(cmd.Context(), visit)
	if cmd.Context().Err() != nil {
		return errInterrupted
	}
	return err
}

func (in *topicInput) connect(cmd *cobra.Command) (reader client.Reader, err error) {
	addresses, err := brokerAddresses(in.brokers)
	if err != nil {
		return reader, err
	}
	kafka := in.settings.Kafka
	if len(addresses) > 0 {
		kafka.Brokers = addresses
	}
	if len(kafka.Brokers) == 0 {
		return reader, hint.With(errors.New("no Kafka brokers are named"), "pass --brokers HOST:PORT, or --config with kafka.brokers")
	}
	brokers, err := client.NewBrokers(kafka, slog.New(slog.DiscardHandler))
	if err != nil {
		return reader, err
	}
	reader, err = brokers.NewReader()
	if err != nil {
		return reader, err
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), pingTimeout)
	defer cancel()
	if err := reader.Client.Ping(ctx); err != nil {
		reader.Client.Close()
		return reader, hint.With(fmt.Errorf("cannot connect to Kafka at %s: %w", strings.Join(kafka.Brokers, ","), err),
			"check the addresses; for TLS or SASL, give --config a gateway.yaml with kafka.tls and kafka.sasl")
	}
	return reader, nil
}
