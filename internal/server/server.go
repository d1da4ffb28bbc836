// Package server wires the gateway's parts together, starts them in order and
// stops them in reverse. It reports every mistake that it can find without Kafka
// before it opens a port. Tests run it in-process, on port 0.
package server

import (
	"context"
	"log/slog"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"contractgateway/contract"
	"contractgateway/internal/base/panics"
	"contractgateway/internal/base/telemetry"
	"contractgateway/internal/base/wait"
	"contractgateway/internal/config"
	"contractgateway/internal/health/tally"
	"contractgateway/internal/ops"
	"contractgateway/internal/state/schemas"
	"contractgateway/internal/state/store"
	"contractgateway/internal/transport/kafka"
	"contractgateway/internal/transport/kafka/embedded"
	"contractgateway/internal/transport/kafka/proxy"
	"contractgateway/internal/watch/pager"
	"contractgateway/internal/web/api"
	"contractgateway/internal/web/auth"
)

// memoryOverhead is room for what the limits do not count: rules, the ledger,
// dead letters on their way, and garbage.
const memoryOverhead = 256 << 20

// Server is a running gateway.
type Server struct {
	options Options
	log     *slog.Logger
	// settings is the configuration as it was at start-up. rules.Settings returns the latest valid gateway.yaml.
	settings *config.Config

	// data is the folder for local state.
	data  string
	store *store.Store
	rules *rules
	// schemas is nil without a Schema Registry.
	schemas *schemas.Cache
	book    tally.Aggregator
	// embedded is nil unless Options.Embedded is set.
	embedded *embedded.Broker
	kafka    *kafka.Transport
	proxy    *proxy.Proxy
	pager    *pager.Pager
	// watchFailure says why this replica cannot store its counts or judge them, or is nil.
	watchFailure func() error

	telemetry *telemetry.Telemetry
	traffic   *trafficMetrics
	// probesAddr is empty without http.probes, and api is nil during start-up.
	httpAddr, probesAddr string
	api                  atomic.Pointer[api.Handler]
	// ops holds the services that the console calls. It is nil during start-up and shutdown.
	ops atomic.Pointer[ops.Ops]
	// httpGuard decides who may use the API and the console.
	httpGuard auth.Guard

	phase atomic.Int32
	// stops has a function that undoes each step of start-up, in the order of the steps.
	stops   []func(context.Context)
	closing sync.Once
}

// Start returns once clients can connect. The context bounds start-up only.
func Start(ctx context.Context, options Options) (*Server, error) {
	options = options.withDefaults()
	rules, err := readFiles(options)
	if err != nil {
		return nil, err
	}
	s := &Server{options: options, log: options.Log, settings: rules.Settings(), rules: rules}
	if !options.Embedded && len(s.settings.Kafka.Brokers) == 0 {
		return nil, errNoBrokers
	}
	if err := checkExposure(s.settings.HTTP); err != nil {
		return nil, err
	}
	for _, step := range []func(context.Context) error{
		s.startTelemetry,
		s.openStore,
		s.openSchemas,
		s.loadRules,
		s.serveHTTP,
		s.startPager,
		s.startEmbedded,
		s.followRules,
		s.connectKafka,
		s.startWatch,
		s.startProxy,
		s.measureParts,
		s.openOps,
	} {
		if err := step(ctx); err != nil {
			s.Close()
			return nil, err
		}
	}
	s.limitMemory()
	s.phase.Store(serving)
	return s, nil
}

// Addr is the bound address that Kafka clients bootstrap from.
func (s *Server) Addr() string { return s.proxy.Addr() }

// HTTPAddr is the bound address of the HTTP port.
func (s *Server) HTTPAddr() string { return s.httpAddr }

// Brokers returns the addresses by which the gateway finds Kafka.
func (s *Server) Brokers() []string {
	if s.embedded != nil {
		return s.embedded.Addrs()
	}
	return slices.Clone(s.settings.Kafka.Brokers)
}

// Contracts returns the contracts in force, in no order.
func (s *Server) Contracts() []*contract.Contract {
	var contracts []*contract.Contract
	snapshot := s.rules.catalog.Snapshot()
	for _, topic := range slices.Concat(snapshot.WithContracts(), snapshot.Families()) {
		contracts = append(contracts, topic.Contracts()...)
	}
	return contracts
}

// Close completes the requests in flight, for at most limits.drain_timeout, and
// stops everything. Further calls wait for the first.
func (s *Server) Close() {
	s.closing.Do(func() {
		s.phase.Store(draining)
		ctx, cancel := context.WithTimeout(context.Background(), s.settings.Limits.DrainTimeout)
		defer cancel()
		for _, stop := range slices.Backward(s.stops) {
			stop(ctx)
		}
	})
}

func (s *Server) onClose(stop func()) {
	s.stops = append(s.stops, func(context.Context) { stop() })
}

// background runs a loop, which must end with its context, until Close undoes this step of start-up.
// A loop that panics starts again after a pause, and records flow meanwhile.
func (s *Server) background(loop func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		const longestPause = 30 * time.Second
		for pause := s.options.pace.poll; ; pause = min(2*pause, longestPause) {
			err := panics.Run(func() { loop(ctx) })
			if err == nil {
				return
			}
			s.log.Error("a background task has failed, and will start again", "in", pause, "cause", err)
			if !wait.For(ctx, pause) {
				return
			}
		}
	})
	s.onClose(func() {
		cancel()
		running.Wait()
	})
}

// every calls work at an interval, until Close undoes this step of start-up.
func (s *Server) every(interval time.Duration, work func(context.Context)) {
	s.background(func(ctx context.Context) {
		for wait.For(ctx, interval) {
			work(ctx)
		}
	})
}

// limitMemory sets Go's soft memory limit, so that garbage is collected before the process outgrows
// its limits. Embedded brokers keep their records on the heap, so with them no limit is set.
func (s *Server) limitMemory() {
	if limits := s.settings.Limits; os.Getenv("GOMEMLIMIT") == "" && s.embedded == nil {
		debug.SetMemoryLimit(limits.Memory + limits.MaxDecompressed + memoryOverhead)
	}
}
