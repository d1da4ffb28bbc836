package telemetry

import (
	"context"
	"strings"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"

	"contractgateway/internal/base/panics"
)

func (t *Telemetry) meterOrNoop() metric.Meter {
	if t == nil {
		return noop.Meter{}
	}
	return t.meter
}

// Counter makes a count that only grows.
func (t *Telemetry) Counter(name, help string) metric.Int64Counter {
	return must(t.meterOrNoop().Int64Counter(name, metric.WithDescription(help)))
}

// Total makes a counter whose value the caller keeps, for code where adding to a Counter
// would cost too much. It calls read at every scrape and export.
func (t *Telemetry) Total(name, help string, read func(report func(total int64, labels ...attribute.KeyValue))) {
	must(t.meterOrNoop().Int64ObservableCounter(name, metric.WithDescription(help),
		metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
			return panics.Run(func() {
				read(func(total int64, labels ...attribute.KeyValue) { o.Observe(total, metric.WithAttributes(labels...)) })
			})
		})))
}

// Seconds makes a histogram of durations, from a tenth of a millisecond to half a minute.
func (t *Telemetry) Seconds(name, help string) metric.Float64Histogram {
	return must(t.meterOrNoop().Float64Histogram(name, metric.WithDescription(help), metric.WithUnit("s"), metric.WithExplicitBucketBoundaries(
		.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30)))
}

// Report gives a gauge's value for one set of labels.
type Report func(value float64, labels ...attribute.KeyValue)

// Gauge makes a gauge that calls read at every scrape and export. So read must be quick, and
// must not use a database or the network. The unit is "By", "s" or empty.
func (t *Telemetry) Gauge(name, unit, help string, read func(Report)) {
	must(t.meterOrNoop().Float64ObservableGauge(name, metric.WithDescription(help), metric.WithUnit(unit),
		metric.WithFloat64Callback(func(_ context.Context, o metric.Float64Observer) error {
			return panics.Run(func() {
				read(func(value float64, labels ...attribute.KeyValue) { o.Observe(value, metric.WithAttributes(labels...)) })
			})
		})))
}

// Flag is a gauge that is 1 or 0.
func (t *Telemetry) Flag(name, help string, read func() bool) {
	t.Gauge(name, "", help, func(report Report) {
		if read() {
			report(1)
		} else {
			report(0)
		}
	})
}

// must panics if an instrument cannot be made, which happens only if its name is malformed.
func must[T any](instrument T, err error) T {
	if err != nil {
		panic(err)
	}
	return instrument
}

// Other is the label value that replaces every value beyond a Bound's limit.
const Other = "(other)"

// MaxLabel is the longest name that Kafka allows a topic.
const MaxLabel = 249

// Bound limits the cardinality of a label whose values clients choose. It admits the first Max different values.
type Bound struct {
	Max int

	mu    sync.Mutex
	known map[string]bool
}

// Label returns value if it is admitted, and else Other.
func (b *Bound) Label(value string) string {
	value = strings.ToValidUTF8(value, "\uFFFD")
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.known[value] {
		if len(b.known) >= b.Max || len(value) > MaxLabel {
			return Other
		}
		if b.known == nil {
			b.known = map[string]bool{}
		}
		b.known[value] = true
	}
	return value
}

// Has reports whether value has been admitted.
func (b *Bound) Has(value string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.known[value]
}
