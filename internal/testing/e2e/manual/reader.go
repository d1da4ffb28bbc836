package manual

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
)

// patience bounds each step. It matters only once something is wrong.
const patience = 2 * time.Minute

// The addresses that the pages give the gateway. A Reader's has free ports.
const (
	shownKafka = "127.0.0.1:9192"
	shownHTTP  = "127.0.0.1:9180"
)

// A Reader saves a page's files and types its commands, in a folder of its own.
//
// `gateway serve` and `gateway demo` keep their terminal, so the reader goes on
// in a new one, and stops them before it starts another. It passes over
// `go test`, which is what runs it.
type Reader struct {
	Dir string

	t       *testing.T
	env     []string
	replace []string
	shell   *interp.Runner
	// server is the gateway that is running, if any.
	server *server
}

// NewReader needs gateway on the PATH, which env may set. Replace holds pairs of
// a page's placeholder and what stands for it.
func NewReader(t *testing.T, env []string, replace ...string) *Reader {
	// The developer's own settings could point a command at a real system.
	own := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GATEWAY_") })
	r := &Reader{
		Dir: t.TempDir(), t: t, replace: replace,
		env: slices.Concat(own, []string{"GATEWAY_LISTEN=127.0.0.1:0", "GATEWAY_HTTP=127.0.0.1:0", "no_proxy=127.0.0.1"}, env),
	}
	t.Cleanup(r.stopServer)
	r.openTerminal()
	return r
}

func (r *Reader) openTerminal() {
	var err error
	r.shell, err = interp.New(interp.Dir(r.Dir), interp.Env(expand.ListEnviron(r.env...)),
		interp.Params("-e", "-o", "pipefail"), interp.ExecHandlers(r.intercept))
	if err != nil {
		r.t.Fatal(err)
	}
}

// Follow ends the test at the first block that does not do as its page says.
// It passes over those that are neither a file nor commands.
func (r *Reader) Follow(blocks ...Block) {
	r.t.Helper()
	for _, block := range blocks {
		if err := r.Try(block); err != nil {
			r.t.Fatal(err)
		}
	}
}

var placeholder = regexp.MustCompile(`\S*example\.com\S*|127\.0\.0\.1:91(80|92)`)

// Try is Follow for a block that may fail.
func (r *Reader) Try(block Block) error {
	if name := block.File(); name != "" {
		text, err := r.localize(block.Text)
		path := filepath.Join(r.Dir, name)
		if err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
		}
		return err
	}
	for _, step := range block.steps() {
		if err := r.take(step); err != nil {
			return fmt.Errorf("%s: %s%w", block.Place, step.script, err)
		}
	}
	return nil
}

// localize refuses a text that would still reach something that the test has not started.
func (r *Reader) localize(text string) (string, error) {
	pairs := r.replace
	if r.server != nil {
		pairs = slices.Concat(pairs, []string{shownKafka, r.server.kafka, shownHTTP, r.server.http})
	}
	text = strings.NewReplacer(pairs...).Replace(text)
	if left := placeholder.FindString(text); left != "" {
		return "", fmt.Errorf("nothing stands for %s", left)
	}
	return text, nil
}

func (r *Reader) take(s step) error {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	if strings.Contains(s.script, "# repeat until") {
		return repeat(ctx, func() error { return r.typeIn(ctx, s) })
	}
	return r.typeIn(ctx, s)
}

func (r *Reader) typeIn(ctx context.Context, s step) error {
	before := r.server
	output, err := r.run(ctx, s.script)
	// A page that shows a command's findings expects its exit status of 1.
	if status, _ := errors.AsType[interp.ExitStatus](err); err != nil && (status != 1 || s.shown == "") {
		return fmt.Errorf("%w\n%s", err, output)
	}
	if r.server != before {
		output = r.server.output()
		r.env = append(r.env, "GATEWAY_SERVER=http://"+r.server.http)
		r.openTerminal()
	}
	shown, err := r.localize(s.shown)
	if err != nil {
		return err
	}
	return Shows(output, shown)
}

func (r *Reader) run(ctx context.Context, script string) (output string, err error) {
	if script, err = r.localize(script); err != nil {
		return "", err
	}
	file, err := parseScript(script)
	if err != nil {
		return "", err
	}
	screen, err := os.Create(filepath.Join(r.t.TempDir(), "screen"))
	if err != nil {
		return "", err
	}
	defer screen.Close()
	if err := interp.StdIO(nil, screen, screen)(r.shell); err != nil {
		return "", err
	}
	err = r.shell.Run(ctx, file)
	printed, readErr := os.ReadFile(screen.Name())
	return string(printed), errors.Join(err, readErr)
}

func (r *Reader) intercept(next interp.ExecHandlerFunc) interp.ExecHandlerFunc {
	return func(ctx context.Context, args []string) error {
		switch words := byProgram(args); strings.Join(words[:min(2, len(words))], " ") {
		case "go test":
			return nil
		case "gateway serve", "gateway demo":
			return r.startServer(ctx, words)
		}
		return next(ctx, args)
	}
}

func (r *Reader) startServer(ctx context.Context, words []string) error {
	r.stopServer()
	terminal := interp.HandlerCtx(ctx)
	program, err := interp.LookPathDir(terminal.Dir, terminal.Env, words[0])
	if err != nil {
		return err
	}
	cmd := exec.Command(program, words[1:]...)
	cmd.Dir = terminal.Dir
	for name, variable := range terminal.Env.Each {
		if variable.Exported {
			cmd.Env = append(cmd.Env, name+"="+variable.String())
		}
	}
	r.server, err = startServer(ctx, cmd, filepath.Join(r.t.TempDir(), "output"))
	return err
}

// Log returns what the running gateway has printed.
func (r *Reader) Log() string { return r.server.output() }

func (r *Reader) stopServer() {
	if r.server == nil {
		return
	}
	if err := r.server.stop(); err != nil {
		r.t.Errorf("the gateway, on Ctrl-C: %v", err)
	}
	if r.t.Failed() {
		r.t.Logf("the gateway printed:\n%s", r.server.output())
	}
	r.server = nil
}

// repeat returns the last error of an attempt that had its full time.
func repeat(ctx context.Context, attempt func() error) error {
	tick := time.NewTicker(200 * time.Millisecond)
	defer tick.Stop()
	for last := attempt(); last != nil; {
		select {
		case <-ctx.Done():
			return last
		case <-tick.C:
		}
		if err := attempt(); err == nil || ctx.Err() == nil {
			last = err
		}
	}
	return nil
}
