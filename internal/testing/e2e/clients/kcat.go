//go:build e2e

package clients

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
)

// Kcat is the librdkafka client, run through the kcat command.
var Kcat = Client{Name: "kcat", Produce: kcatProduce, Consume: kcatConsume}

var (
	kcat = external{
		program: "kcat",
		dial:    regexp.MustCompile(`Connecting to ipv[46]#(\S+)`),
		debug:   regexp.MustCompile(`(?m)^%7\|.*\n`),
	}
	kcatFailure = regexp.MustCompile(`Delivery failed for message: (.*)`)
	kcatDeath   = regexp.MustCompile(`(?i)fatal|Failed to produce`)
)

func kcatProduce(ctx context.Context, job ProduceJob) (Outcome, error) {
	args := append(flags(job.addTo(kcatProperties(job.Connection)), job.Headers...), "-P", "-K", `\t`, "-t", job.Topic)
	outcome, log, err := kcat.run(ctx, kcatArgs(args), job.Records)
	for _, match := range kcatFailure.FindAllStringSubmatch(log, -1) {
		outcome.Failures = append(outcome.Failures, Failure{Message: match[1]})
	}
	// kcat exits with status 1 both when a record fails and after a fatal error, so only its log tells the two
	// cases apart.
	if errors.As(err, new(*exec.ExitError)) && len(outcome.Failures) > 0 && !kcatDeath.MatchString(log) {
		err = nil
	}
	return outcome, err
}

func kcatConsume(ctx context.Context, job ConsumeJob) (Outcome, error) {
	p := kcatProperties(job.Connection)
	p["auto.offset.reset"] = "earliest"
	args := append(flags(p), "-c", strconv.Itoa(job.Count), "-f", `record\t%p\t%o\t%k\t%s\n`, "-G", job.Group, job.Topic)
	outcome, _, err := kcat.run(ctx, kcatArgs(args), nil)
	return outcome, err
}

// kcatArgs adds flags that stop kcat from reading the developer's configuration file, stop it from exiting when
// all brokers are briefly down, and make it log its connections.
func kcatArgs(args []string) []string {
	return append([]string{"-F", os.DevNull, "-E", "-d", "broker"}, args...)
}

func kcatProperties(c Connection) properties {
	p := c.properties()
	if c.CAFile != "" {
		p["ssl.ca.location"] = c.CAFile
	}
	if c.Mechanism != "" {
		p["sasl.username"], p["sasl.password"] = c.User, c.Password
	}
	return p
}
