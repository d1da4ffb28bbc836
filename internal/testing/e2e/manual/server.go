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

// A server is a gateway in a terminal of its own.
type server struct {
	kafka, http string

	cmd    *exec.Cmd
	screen string
	exited chan error
}

// announcement is how serve and demo give their addresses.
var announcement = regexp.MustCompile(`(?s)(?:Kafka clients:|The gateway is at) (127\.0\.0\.1:\d+).*?[Cc]onsole: http://(127\.0\.0\.1:\d+)/`)

// startServer returns once cmd has printed its addresses, into the file screen.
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
	s := &server{cmd: cmd, screen: screen, exited: make(chan error, 1)}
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
	text, _ := os.ReadFile(s.screen) // It was created before the start.
	return string(text)
}

func (s *server) stop() error {
	interrupted := s.cmd.Process.Signal(os.Interrupt)
	defer time.AfterFunc(patience, func() { _ = s.cmd.Process.Kill() }).Stop() // It may have just ended.
	return errors.Join(interrupted, <-s.exited)
}
