package manual

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"time"
)

// A server is a gateway process that runs in the background.
type server struct {
	kafka, http string

	cmd        *exec.Cmd
	outputPath string
	exited     chan error
}

// announcement matches the lines in which `gateway serve` and `gateway demo` print their Kafka and HTTP addresses.
var announcement = regexp.MustCompile(`(?s)(?:Kafka clients:|The gateway is at) (127\.0\.0\.1:\d+).*?[Cc]onsole: http://(127\.0\.0\.1:\d+)/`)

// startServer starts cmd with its output going to the file outputPath, and waits until the gateway has printed its
// addresses.
func startServer(ctx context.Context, cmd *exec.Cmd, screen string) (*server, error) {
	file, err := os.Create(screen)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	cmd.Stdout, cmd.Stderr = file, file
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s := &server{cmd: cmd, outputPath: screen, exited: make(chan error, 1)}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		s.exited <- cmd.Wait()
		cancel()
	}()
	err = repeat(ctx, func() error {
		addresses := announcement.FindStringSubmatch(s.output())
		if addresses == nil {
			return errors.New("the gateway gave no addresses")
		}
		s.kafka, s.http = addresses[1], addresses[2]
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", errors.Join(err, s.stop()), s.output())
	}
	return s, nil
}

func (s *server) output() string {
	text, _ := os.ReadFile(s.outputPath) // startServer created the file, so it exists.
	return string(text)
}

func (s *server) stop() error {
	interrupted := s.cmd.Process.Signal(os.Interrupt)
	defer time.AfterFunc(stepTimeout, func() { _ = s.cmd.Process.Kill() }).Stop() // Kill fails only if the process has just exited.
	return errors.Join(interrupted, <-s.exited)
}
