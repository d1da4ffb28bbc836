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

// packages names the Debian package of each program that tests may lack.
var packages = map[string]string{
	"java":    "default-jdk-headless (Java 17 or later)",
	"javac":   "default-jdk-headless (Java 17 or later)",
	"mvn":     "maven",
	"kcat":    "kcat",
	"haproxy": "haproxy",

	"prometheus-alertmanager": "prometheus-alertmanager",
}

// Command is [exec.CommandContext] for a child that must not outlive the test
// process. If the program is missing, starting it says what to install.
//
// Linux ties the child to the thread that starts it, so do not start it from a
// goroutine that has called runtime.LockOSThread.
func Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.SysProcAttr = dieWithParent()
	if name, known := packages[program]; known && cmd.Err != nil {
		cmd.Err = fmt.Errorf("%w; install the package %s", cmd.Err, name)
	}
	return cmd
}

// run runs a program to its end and returns its standard output.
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

// Tail returns as much of the end of a log as is worth showing in a failure.
func Tail(log string) string {
	const maxLines, maxWidth = 40, 400
	lines := strings.Split(strings.TrimSpace(log), "\n")
	lines = lines[max(0, len(lines)-maxLines):]
	for i, line := range lines {
		lines[i] = line[:min(len(line), maxWidth)]
	}
	return strings.Join(lines, "\n")
}

// A Server is a process that a test can stop, freeze and start again on the
// same ports and files. Its methods are for one goroutine at a time.
type Server struct {
	name    string
	logPath string
	command func() *exec.Cmd
	ready   func(context.Context) error
	shared  bool // other tests rely on it, so it must not be harmed

	cmd      *exec.Cmd
	exited   chan struct{}
	stopped  bool // on purpose, unlike a crash
	logStart int  // where the latest start's output begins
}

// Start starts a server that was stopped or killed, and waits until it serves.
func (s *Server) Start(t testing.TB) {
	t.Helper()
	must(t, s.start())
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

// Wait returns the exit status of a server that was sent SIGTERM, once it has ended.
func (s *Server) Wait(t testing.TB) int {
	t.Helper()
	select {
	case <-s.exited:
	case <-time.After(Patience):
		t.Fatalf("%s still runs %s after SIGTERM", s.name, Patience)
	}
	return s.cmd.ProcessState.ExitCode()
}

// Kill is kill -9. It returns once the process is gone.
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

// Freeze sends SIGSTOP: connections stay open, but nothing answers.
func (s *Server) Freeze(t testing.TB) {
	t.Helper()
	s.signal(t, syscall.SIGSTOP)
}

// Resume sends SIGCONT.
func (s *Server) Resume(t testing.TB) {
	t.Helper()
	s.signal(t, syscall.SIGCONT)
}

// PID returns the process id of the latest start.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Log returns all that the server has printed, over all its starts.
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
			return fatal{errors.New(cmd.ProcessState.String())}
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
		t.Fatalf("%s belongs to the shared cluster; a test that harms it needs StartCluster", s.name)
	}
	if !s.Running() {
		t.Fatalf("%s is not running: %s", s.name, s.cmd.ProcessState)
	}
	must(t, s.cmd.Process.Signal(signal))
}

func (s *Server) close() {
	if s.Running() {
		_ = s.cmd.Process.Kill() // fails only if it has just ended
		<-s.exited
	}
}

// showLogIfFailed shows what was printed after the log's first skip bytes.
func (s *Server) showLogIfFailed(t testing.TB, skip int) {
	if log := s.Log()[skip:]; t.Failed() && log != "" {
		t.Logf("end of the log of %s:\n%s", s.name, Tail(log))
	}
}
