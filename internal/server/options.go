package server

import (
	"cmp"
	"errors"
	"io/fs"
	"log/slog"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/hint"
	"contractgateway/internal/config"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/state/catalog"
)

// Options says how to run one gateway.
type Options struct {
	// ConfigFile is gateway.yaml. Empty means the defaults.
	ConfigFile string
	// Each of these overrides gateway.yaml, unless it is empty. Port 0 picks free ports.
	Brokers                 []string
	Listen, HTTP, Contracts string
	Probes, Registry, Data  string
	// DefaultData is the folder for local state if neither Data nor the file names
	// one. Without DefaultData, or with Embedded, the server uses a temporary folder, which Close removes.
	DefaultData string
	// Embedded runs brokers in memory, in place of the file's kafka section. It
	// also ignores the file's registry and data, which belong to the real brokers.
	Embedded bool
	// Timing is how a change of rules is phased in. Zero means catalog.DefaultTiming.
	Timing catalog.Timing
	// WatchPace is the time between the watch's passes. Zero means the default.
	WatchPace time.Duration
	// Version is the release that telemetry names. Empty means the one in the build's information.
	Version string
	// Log may be nil.
	Log *slog.Logger

	// Only tests set the remaining fields. With each summary in the log, onCounts gets the record
	// counts since its last call. Calls do not overlap.
	onCounts func([]tally.Counts)
	pace     pace
}

// pace holds the server's waits and intervals.
type pace struct {
	// kafka and ledger are how long start-up waits for the brokers, and for the ledger.
	kafka, ledger time.Duration
	// registry is how long start-up waits for the registry, and is also the timeout for reading all rules.
	// query is the timeout for a short query, such as the check of whether the rules have changed.
	registry, query time.Duration
	// poll is the interval at which the files are checked. The registry is checked twice as often.
	// A changed file is loaded once it has not changed for quiet. A file whose size and time are
	// unchanged is still read again after reread.
	poll, quiet, reread time.Duration
	counts              time.Duration
}

var defaultPace = pace{
	kafka: 30 * time.Second, ledger: 15 * time.Second,
	registry: 30 * time.Second, query: 5 * time.Second,
	poll: time.Second, quiet: 200 * time.Millisecond, reread: 30 * time.Second,
	counts: 10 * time.Second,
}

func (o Options) withDefaults() Options {
	o.Timing = cmp.Or(o.Timing, catalog.DefaultTiming)
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	o.pace = cmp.Or(o.pace, defaultPace)
	return o
}

// settings reads the file, and then applies the options that override it.
func (o Options) settings() (c *config.Config, warnings []contract.Warning, err error) {
	c = config.Default()
	if o.ConfigFile != "" {
		if c, warnings, err = config.Load(o.ConfigFile); err != nil {
			return nil, nil, hintUnreadable(err, "give --config the path of a gateway.yaml")
		}
	}
	c.Proxy.Listen = cmp.Or(o.Listen, c.Proxy.Listen)
	c.HTTP.Listen = cmp.Or(o.HTTP, c.HTTP.Listen)
	c.HTTP.Probes = cmp.Or(o.Probes, c.HTTP.Probes)
	c.Contracts = cmp.Or(o.Contracts, c.Contracts)
	if len(o.Brokers) > 0 {
		c.Kafka.Brokers = o.Brokers
	}
	if o.Embedded {
		c.Kafka, c.Proxy.Borrow = config.Kafka{}, config.Borrow{}
		c.Registry, c.Data, o.DefaultData = "", "", ""
	}
	c.Registry = cmp.Or(config.Secret(o.Registry), c.Registry)
	c.Data = cmp.Or(o.Data, c.Data, o.DefaultData)
	return c, warnings, nil
}

var errNoBrokers = hint.With(
	errors.New("no Kafka brokers are named"),
	"pass --brokers HOST:PORT, set kafka.brokers in the --config file, or try it out with --embedded",
)

func hintUnreadable(err error, next string) error {
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return hint.With(err, next)
	}
	return err
}
