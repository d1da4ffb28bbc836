// Package tools writes the shell commands with which an administrator changes
// Kafka's ACLs and topic settings. It runs none of them.
package tools

import "strings"

// Shell is what Kafka's command-line tools need to reach the cluster.
type Shell struct {
	Brokers []string
	// Secured says that the brokers use TLS or SASL, so the tools need a properties file to connect.
	Secured bool
}

// Command returns a command line for one of Kafka's tools, quoted for a POSIX shell.
func (s Shell) Command(tool string, arguments ...string) string {
	words := []string{tool, "--bootstrap-server", strings.Join(s.Brokers, ",")}
	if s.Secured {
		words = append(words, "--command-config", "admin.properties")
	}
	words = append(words, arguments...)
	for i, word := range words {
		if strings.ContainsFunc(word, special) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// AlterTopic returns the command that gives a topic settings, each written as key=value.
func (s Shell) AlterTopic(topic string, settings ...string) string {
	return s.Command("kafka-configs.sh", "--alter", "--entity-type", "topics", "--entity-name", topic, "--add-config", strings.Join(settings, ","))
}

// Grant returns the command that allows a principal some operations. resources are arguments such as --topic NAME.
func (s Shell) Grant(principal string, operations []string, resources ...string) string {
	arguments := []string{"--add", "--allow-principal", principal}
	for _, operation := range operations {
		arguments = append(arguments, "--operation", operation)
	}
	return s.Command("kafka-acls.sh", append(arguments, resources...)...)
}

// special reports whether a character may have a special meaning to a shell.
func special(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("-_.,:=/@", r)
}
