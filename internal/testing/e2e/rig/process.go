//go:build e2e

package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// packages maps each program that the tests need to the Debian package that provides it.
var packages = map[string]string{
	"java":    "default-jdk-headless (Java 17 or later)",
	"javac":   "default-jdk-headless (Java 17 or later)",
	"mvn":     "maven",
	"kcat":    "kcat",
	"haproxy": "haproxy",

	"prometheus-alertmanager": "prometheus-alertmanager",
}

// Command is like [exec.CommandContext], but on Linux the child is killed when the test process exits. If the
// program is missing, the error from starting it names the package to install.
//
// Linux ties the child to the thread that starts it, so do not start the child from a goroutine that has called
// runtime.LockOSThread.
func Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.SysProcAttr = dieWithParent()
	name, known := packages[program]
	if known && cmd.Err != nil {
		cmd.Err = fmt.Errorf("%w; install the package %s", cmd.Err, name)
	}
	return cmd
}

// run runs a program to completion and returns its standard output.
func run(program string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := Command(context.Background(), program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", program, err, Tail(string(out)+stderr.String()))
	}
	return string(out), nil
}

// Tail returns the last lines of a log, with long lines cut short, for a failure message.
func Tail(log string) string {
	const maxLines, maxWidth = 40, 400
	lines := strings.Split(strings.TrimSpace(log), "\n")
	lines = lines[max(0, len(lines)-maxLines):]
	for i, line := range lines {
		lines[i] = line[:min(len(line), maxWidth)]
	}
	return strings.Join(lines, "\n")
}

// A Server is a process that a test can stop, freeze and start again with the same ports and files. Its methods
// are not safe for concurrent use.
type Server struct {
	name    string
	logPath string
	command func() *exec.Cmd
	ready   func(context.Context) error
	shared  bool // other tests use the server, so no test may stop or freeze it

	cmd      *exec.Cmd
	exited   chan struct{}
	stopped  bool // the test stopped the server on purpose
	logStart int  // the offset in the log at which the latest process's output begins
}

// Start starts a server that was stopped or killed, and waits until it is ready.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	Must(t, s.start())
}

// Stop sends SIGTERM, waits for the server to end, and returns its exit status.
func (s *Server) Stop(t testing.TB) int {
	t.Helper()
	s.Terminate(t)
	return s.Wait(t)
}

// Terminate sends SIGTERM, and does not wait.
func (s *Server) Terminate(t testing.TB) {
	t.Helper()
	s.Resume(t)
	s.signal(t, syscall.SIGTERM)
	s.stopped = true
}

// Wait waits for a server to exit after SIGTERM, and returns its exit status.
func (s *Server) Wait(t testing.TB) int {
	t.Helper()
	select {
	case <-s.exited:
	case <-time.After(Timeout):
		t.Fatalf("%s still runs %s after SIGTERM", s.name, Timeout)
	}
	return s.cmd.ProcessState.ExitCode()
}

// Kill sends SIGKILL, and waits until the process has exited.
func (s *Server) Kill(t testing.TB) {
	t.Helper()
	s.signal(t, syscall.SIGKILL)
	s.stopped = true
	<-s.exited
}

// Restart stops the server gracefully and starts it again.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Stop(t)
	s.Start(t)
}

// Freeze sends SIGSTOP. The server's connections stay open, but it sends no responses.
func (s *Server) Freeze(t testing.TB) {
	t.Helper()
	s.signal(t, syscall.SIGSTOP)
}

// Resume sends SIGCONT.
func (s *Server) Resume(t testing.TB) {
	t.Helper()
	s.signal(t, syscall.SIGCONT)
}

// UseBinary makes the server run the program at path when it is next started.
func (s *Server) UseBinary(path string) {
	command := s.command
	s.command = func() *exec.Cmd {
		cmd := command()
		cmd.Path = path
		return cmd
	}
}

// PID returns the id of the server's most recent process.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Log returns everything that the server has printed, including before any restarts.
func (s *Server) Log() string {
	text, _ := os.ReadFile(s.logPath) // there is no file before the first start
	return string(text)
}

// Running reports whether the process exists, frozen or not.
func (s *Server) Running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return s.cmd != nil
	}
}

// startForTest starts the server for the first time, and kills it when the test ends.
func (s *Server) startForTest(t testing.TB) {
	t.Helper()
	t.Cleanup(func() {
		s.close()
		s.showLogIfFailed(t, 0)
	})
	s.Start(t)
}

func (s *Server) start() error {
	if s.Running() {
		return fmt.Errorf("%s is already running", s.name)
	}
	log, err := os.OpenFile(s.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	s.logStart = len(s.Log())
	cmd, exited := s.command(), make(chan struct{})
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("starting %s: %w", s.name, err)
	}
	s.cmd, s.exited, s.stopped = cmd, exited, false
	go func() {
		_ = cmd.Wait() // the status is read from ProcessState
		close(exited)
	}()

	err = poll(s.name+" to start", func(ctx context.Context) error {
		if !s.Running() {
			return permanentError{errors.New(cmd.ProcessState.String())}
		}
		return s.ready(ctx)
	})
	if err != nil {
		return fmt.Errorf("%w\n%s", err, Tail(s.Log()))
	}
	return nil
}

func (s *Server) signal(t testing.TB, signal os.Signal) {
	t.Helper()
	if s.shared {
		t.Fatalf("%s belongs to the shared cluster; a test that stops or freezes it needs StartCluster", s.name)
	}
	if !s.Running() {
		t.Fatalf("%s is not running: %s", s.name, s.cmd.ProcessState)
	}
	Must(t, s.cmd.Process.Signal(signal))
}

func (s *Server) close() {
	if s.Running() {
		_ = s.cmd.Process.Kill() // fails only if the process has just exited
		<-s.exited
	}
}

// showLogIfFailed prints the end of the server's log if the test has failed. It ignores the first skip bytes of
// the log.
func (s *Server) showLogIfFailed(t testing.TB, skip int) {
	log := s.Log()[skip:]
	if t.Failed() && log != "" {
		t.Logf("end of the log of %s:\n%s", s.name, Tail(log))
	}
}
