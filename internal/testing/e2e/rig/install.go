//go:build e2e

package rig

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// The Kafka versions under test.
const (
	NewestKafka = "4.4.0"
	OldestKafka = "3.9.2"
)

//go:embed pom.xml
var pom string

// Install returns a folder in the user's cache, and calls fill to populate the folder unless an earlier run did so
// for the same name and recipe. The recipe is a cache key, so it must include everything that determines the
// folder's contents. Concurrent runs wait for each other, and an interrupted installation is redone.
func Install(name, recipe string, fill func(dir string) error) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	hash := sha256.Sum256([]byte(recipe))
	dir := filepath.Join(cache, "contractgateway", fmt.Sprintf("%s-%x", name, hash[:6]))
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	unlock, err := lockedfile.MutexAt(dir + ".lock").Lock()
	if err != nil {
		return "", err
	}
	defer unlock()

	done := filepath.Join(dir, ".installed")
	if _, err := os.Stat(done); err == nil {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", fmt.Errorf("installing %s: %w", name, err)
	}
	return dir, os.WriteFile(done, nil, 0o644)
}

// KafkaClasspath installs the jars of a Kafka version (the broker, its tools, Streams and the clients), and
// returns their classpath.
func KafkaClasspath(version string) (string, error) {
	dir, err := Install("kafka-"+version, pom, func(dir string) error {
		path := filepath.Join(dir, "pom.xml")
		if err := os.WriteFile(path, []byte(pom), 0o644); err != nil {
			return err
		}
		// Kafka 3.9 depends on slf4j-reload4j, which would replace the simple logger that the rig configures.
		_, err := run("mvn", "-q", "-B", "-f", path, "dependency:copy-dependencies",
			"-Dkafka.version="+version, "-DexcludeArtifactIds=slf4j-reload4j", "-DoutputDirectory="+dir)
		return err
	})
	return filepath.Join(dir, "*"), err
}

// KafkaTools returns a new temporary folder that holds the scripts kafka-acls.sh and kafka-configs.sh.
func KafkaTools(t testing.TB) string {
	t.Helper()
	classpath, err := KafkaClasspath(NewestKafka)
	Must(t, err)
	dir := t.TempDir()
	for tool, class := range map[string]string{"kafka-acls.sh": "AclCommand", "kafka-configs.sh": "ConfigCommand"} {
		script := fmt.Sprintf("#!/bin/sh\nexec java '%s' \"$@\"\n", strings.Join(JavaArgs(classpath, "org.apache.kafka.tools."+class), "' '"))
		Must(t, os.WriteFile(filepath.Join(dir, tool), []byte(script), 0o700))
	}
	return dir
}

// InstallPython installs packages from PyPI, each given as NAME==VERSION, and
// returns the folder for PYTHONPATH.
func InstallPython(packages ...string) (string, error) {
	// Packages with compiled code work only with the Python version that installed them.
	python, err := run("python3", "--version")
	if err != nil {
		return "", err
	}
	return Install("python", fmt.Sprint(python, packages), func(dir string) error {
		_, err := run("python3", append([]string{"-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--target", dir}, packages...)...)
		return err
	})
}

// InstallNode installs packages from npm, each given as NAME@VERSION, and
// returns the folder for NODE_PATH.
func InstallNode(packages ...string) (string, error) {
	dir, err := Install("node", fmt.Sprint(packages), func(dir string) error {
		_, err := run("npm", append([]string{"install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", dir}, packages...)...)
		return err
	})
	return filepath.Join(dir, "node_modules"), err
}

// CompileJava compiles the Java files in the root of sources against [NewestKafka], and returns the classpath for
// running them.
func CompileJava(sources fs.FS) (string, error) {
	jars, err := KafkaClasspath(NewestKafka)
	if err != nil {
		return "", err
	}
	names, err := fs.Glob(sources, "*.java")
	if err != nil {
		return "", err
	}
	recipe := jars
	for _, name := range names {
		text, err := fs.ReadFile(sources, name)
		if err != nil {
			return "", err
		}
		recipe += name + string(text)
	}
	dir, err := Install("classes", recipe, func(dir string) error {
		if err := os.CopyFS(dir, sources); err != nil {
			return err
		}
		args := []string{"--release", "17", "-proc:none", "-cp", jars, "-d", dir}
		for _, name := range names {
			args = append(args, filepath.Join(dir, name))
		}
		_, err := run("javac", args...)
		return err
	})
	return dir + string(filepath.ListSeparator) + jars, err
}

// JavaArgs returns JVM options for a quick start, a small heap and logging only warnings, followed by args. These
// options are too slow for a benchmark.
func JavaArgs(classpath string, args ...string) []string {
	return append([]string{
		"-Xms128m", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Djava.net.preferIPv4Stack=true",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-Dorg.slf4j.simpleLogger.showDateTime=true",
		"-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
		"-cp", classpath,
	}, args...)
}
