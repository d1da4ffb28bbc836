//go:build e2e

package clients

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/rig"
)

// An external client runs in a child process. It reads records from
// standard input, and reports on standard output, in lines of tab-separated fields:
//
//	in:   KEY VALUE
//	out:  failed KEY MESSAGE
//	out:  record PARTITION OFFSET KEY VALUE
type external struct {
	program string
	// dial matches a log line about a connection attempt, and captures the address.
	dial *regexp.Regexp
	// debug matches the debug log lines, which are enabled only to learn those addresses and are removed from
	// error messages.
	debug *regexp.Regexp
}

// run returns the client's outcome and its log.
func (e external) run(ctx context.Context, args []string, records iter.Seq[audit.Record]) (Outcome, string, error) {
	var stdout, stderr strings.Builder
	cmd := rig.Command(ctx, e.program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return Outcome{}, "", err
	}
	if err := cmd.Start(); err != nil {
		return Outcome{}, "", err
	}
	writeErr := feed(stdin, records)
	exitErr := cmd.Wait()

	outcome, parseErr := parseReport(stdout.String())
	outcome.Dialled = dialled(e.dial, stderr.String())
	log := e.debug.ReplaceAllString(stderr.String(), "")
	if err := cmp.Or(ctx.Err(), exitErr, writeErr, parseErr); err != nil {
		return outcome, log, fmt.Errorf("%s: %w\n%s", e.program, err, rig.Tail(log))
	}
	return outcome, log, nil
}

// dialled returns the distinct addresses that the pattern dial captures in a log.
func dialled(dial *regexp.Regexp, log string) (addrs []string) {
	for _, match := range dial.FindAllStringSubmatch(log, -1) {
		addrs = append(addrs, match[1])
	}
	slices.Sort(addrs)
	return slices.Compact(addrs)
}

func feed(stdin io.WriteCloser, records iter.Seq[audit.Record]) error {
	defer stdin.Close()
	if records == nil {
		return nil
	}
	// The writes are unbuffered, so that the client has each record before the iterator produces the next record.
	for record := range records {
		if _, err := fmt.Fprintf(stdin, "%s\t%s\n", record.Key, record.Value); err != nil {
			return err
		}
	}
	return nil
}

func parseReport(report string) (outcome Outcome, err error) {
	for line := range strings.Lines(report) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), "\t", 5)
		switch {
		case fields[0] == "failed" && len(fields) == 3:
			outcome.Failures = append(outcome.Failures, Failure{Key: fields[1], Message: fields[2]})
		case fields[0] == "record" && len(fields) == 5:
			record := &kgo.Record{Key: []byte(fields[3]), Value: []byte(fields[4])}
			if _, err := fmt.Sscan(fields[1]+" "+fields[2], &record.Partition, &record.Offset); err != nil {
				return outcome, fmt.Errorf("output %q: %w", line, err)
			}
			outcome.Consumed = append(outcome.Consumed, record)
		default:
			return outcome, fmt.Errorf("unexpected output %q", line)
		}
	}
	return outcome, nil
}

// properties holds client settings under the property names that Java and librdkafka have in common.
type properties map[string]string

func (c Connection) properties() properties {
	protocol := "PLAINTEXT"
	if c.CAFile != "" {
		protocol = "SSL"
	}
	p := properties{"bootstrap.servers": c.Bootstrap}
	if c.Mechanism != "" {
		protocol, p["sasl.mechanism"] = "SASL_"+protocol, c.Mechanism
	}
	p["security.protocol"] = protocol
	return p
}

// addTo adds the job's producer settings to p, and returns p.
func (job ProduceJob) addTo(p properties) properties {
	if job.Codec != "" {
		p["compression.type"] = job.Codec
	}
	if job.Acks != "" {
		p["acks"] = job.Acks
	}
	if job.Idempotent {
		p["enable.idempotence"] = "true"
	}
	if job.BatchBytes > 0 {
		p["batch.size"] = strconv.Itoa(job.BatchBytes)
	}
	maps.Copy(p, job.Properties)
	return p
}

// flags returns command-line arguments: -X NAME=VALUE for each property, and -H NAME=VALUE for each header.
func flags(p properties, headers ...kgo.RecordHeader) []string {
	var args []string
	for name, value := range p {
		args = append(args, "-X", name+"="+value)
	}
	for _, header := range headers {
		args = append(args, "-H", header.Key+"="+string(header.Value))
	}
	return args
}
