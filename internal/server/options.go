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
	// These beat the file unless they are empty. Port 0 picks free ports.
	Brokers                 []string
	Listen, HTTP, Contracts string
	Probes, Registry, Data  string
	// DefaultData is the folder for local state if neither Data nor the file names
	// one. Without it, or with Embedded, that is a temporary one which Close removes.
	DefaultData string
	// Embedded runs brokers in memory, in place of the file's kafka section. It
	// also sets aside the file's registry and data, which belong to the real brokers.
	Embedded bool
	// Timing is how a change of rules is phased in. Zero means catalog.DefaultTiming.
	Timing catalog.Timing
	// WatchPace is the time between the watch's passes. Zero means the usual one.
	WatchPace time.Duration
	// Version is the release that telemetry names. Empty means the one in the build's information.
	Version string
	// Log may be nil.
	Log *slog.Logger

	// The rest is zero but in tests. onCounts gets what became of the records
	// since its last call, with each summary in the log. Calls do not overlap.
	onCounts func([]tally.Counts)
	pace     pace
}

// pace holds the server's waits and intervals.
type pace struct {
	// kafka and ledger are how long start-up waits for each.
	kafka, ledger time.Duration
	// registry is how long it waits for that, and bounds a reading of all rules.
	// query bounds the question whether they have changed.
	registry, query time.Duration
	// poll is the time between looks at the files, and twice that between
	// looks at the registry. Changed files must then stay the same for quiet,
	// and those that look the same get a closer look after reread.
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

// settings reads the file, and lays the options over it.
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
