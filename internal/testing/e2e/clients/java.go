//go:build e2e

package clients

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"contractgateway/internal/testing/e2e/audit"
	"contractgateway/internal/testing/e2e/rig"
)

// Java is Apache Kafka's Java client, at version [rig.NewestKafka].
var Java = Client{Name: "java", Produce: javaProduce, Consume: javaConsume}

//go:embed java/*.java
var javaSources embed.FS

var (
	java = external{
		program: "java",
		dial:    regexp.MustCompile(`Initiating connection to node (\S+)`),
		debug:   regexp.MustCompile(`(?m)^.*\] DEBUG .*\n`),
	}
	javaClasspath = sync.OnceValues(func() (string, error) {
		sources, err := fs.Sub(javaSources, "java")
		if err != nil {
			return "", err
		}
		return rig.CompileJava(sources)
	})
)

func javaProduce(ctx context.Context, job ProduceJob) (Outcome, error) {
	return runJava(ctx, flags(job.addTo(javaProperties(job.Connection)), job.Headers...), job.Records, "Produce", job.Topic)
}

func javaConsume(ctx context.Context, job ConsumeJob) (Outcome, error) {
	return runJava(ctx, flags(javaProperties(job.Connection)), nil, "Consume", job.Topic, job.Group, strconv.Itoa(job.Count))
}

// JavaAdmin uses Java's admin client to create a topic, describe the cluster, and describe each broker's
// configuration, which needs a connection to every broker. The outcome has one consumed record for each broker,
// with the node id as its key and the broker's address as its value.
func JavaAdmin(ctx context.Context, c Connection, topic string, partitions int) (Outcome, error) {
	return runJava(ctx, flags(javaProperties(c)), nil, "Administer", topic, strconv.Itoa(partitions))
}

// JavaStreams runs a Kafka Streams job with the given settings until the job fails, and reports the cause as a
// [Failure]. The job copies the input topic to the output topic, and numbers each partition's records from 1 in
// the header "number".
func JavaStreams(ctx context.Context, c Connection, input, output string, settings map[string]string) (Outcome, error) {
	p := javaProperties(c)
	maps.Copy(p, settings)
	return runJava(ctx, flags(p), nil, "Sequence", input, output)
}

func runJava(ctx context.Context, settings []string, records iter.Seq[audit.Record], command ...string) (Outcome, error) {
	args, err := javaArgs(slices.Concat(command, settings)...)
	if err != nil {
		return Outcome{}, err
	}
	outcome, _, err := java.run(ctx, args, records)
	return outcome, err
}

// javaArgs returns the arguments of a JVM that runs a class and logs its connections.
func javaArgs(command ...string) ([]string, error) {
	classpath, err := javaClasspath()
	return append(rig.JavaArgs(classpath, "-Dorg.slf4j.simpleLogger.log.org.apache.kafka.clients.NetworkClient=debug"), command...), err
}

func javaProperties(c Connection) properties {
	p := c.properties()
	if c.CAFile != "" {
		p["ssl.truststore.type"], p["ssl.truststore.location"] = "PEM", c.CAFile
	}
	if c.Mechanism != "" {
		module := "scram.ScramLoginModule"
		if c.Mechanism == "PLAIN" {
			module = "plain.PlainLoginModule"
		}
		p["sasl.jaas.config"] = fmt.Sprintf("org.apache.kafka.common.security.%s required username=%q password=%q;", module, c.User, c.Password)
	}
	return p
}
