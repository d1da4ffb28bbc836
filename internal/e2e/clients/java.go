//go:build e2e

package clients

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"contractgateway/internal/e2e/audit"
	"contractgateway/internal/e2e/rig"
)

// Java is Apache Kafka's own client, of the newest version.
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

// JavaAdmin has Java's admin client create a topic, then describe the cluster
// and each broker's settings, which takes a connection to each. It reports one
// record per broker, with its id as the key and its address as the value.
func JavaAdmin(ctx context.Context, c Connection, topic string, partitions int) (Outcome, error) {
	return runJava(ctx, flags(javaProperties(c)), nil, "Administer", topic, strconv.Itoa(partitions))
}

func runJava(ctx context.Context, settings []string, records iter.Seq[audit.Record], command ...string) (Outcome, error) {
	classpath, err := javaClasspath()
	if err != nil {
		return Outcome{}, err
	}
	args := rig.JavaArgs(classpath, "-Dorg.slf4j.simpleLogger.log.org.apache.kafka.clients.NetworkClient=debug")
	outcome, _, err := java.run(ctx, slices.Concat(args, command, settings), records)
	return outcome, err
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
