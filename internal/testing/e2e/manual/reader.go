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

// stepTimeout limits each command on a page. It expires only when something is broken.
const stepTimeout = 2 * time.Minute

// The gateway addresses that the documentation shows. A Reader replaces them with the free ports of the gateway
// that it started.
const (
	shownKafka = "127.0.0.1:9192"
	shownHTTP  = "127.0.0.1:9180"
)

// A Reader follows a documentation page: it saves the page's files in a temporary folder, and runs the page's
// commands there.
//
// `gateway serve` and `gateway demo` do not exit, so the Reader runs them in the background and continues in a new
// shell. It stops a running gateway before it starts another. It skips `go test` commands, because the Reader
// itself runs under `go test`.
type Reader struct {
	Dir string

	t       *testing.T
	env     []string
	replace []string
	shell   *interp.Runner
	// server is the gateway that is running, if any.
	server *server
}

// NewReader returns a Reader whose commands get the extra environment variables in env. The gateway binary must be
// on the PATH, which env may set. The replace arguments are pairs of a placeholder on the page and the text to use
// in its place.
func NewReader(t *testing.T, env []string, replace ...string) *Reader {
	// The developer's GATEWAY_ variables could point a command at a real system.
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

// Follow saves or runs each block, and fails the test at the first block that does not behave as the page says. It
// skips blocks that hold neither a file nor commands.
func (r *Reader) Follow(blocks ...Block) {
	r.t.Helper()
	for _, block := range blocks {
		if err := r.Try(block); err != nil {
			r.t.Fatal(err)
		}
	}
}

var placeholder = regexp.MustCompile(`\S*example\.com\S*|127\.0\.0\.1:91(80|92)`)

// Try is like Follow for one block, but returns an error instead of failing the test.
func (r *Reader) Try(block Block) error {
	name := block.File()
	if name != "" {
		text, err := r.localize(block.Text)
		path := filepath.Join(r.Dir, name)
		if err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
		}
		return err
	}
	for _, step := range block.steps() {
		if err := r.runStep(step); err != nil {
			return fmt.Errorf("%s: %s%w", block.Place, step.script, err)
		}
	}
	return nil
}

// localize replaces the page's placeholders and addresses in text. It returns an error if an example address
// remains, so that a command cannot reach a server that the test did not start.
func (r *Reader) localize(text string) (string, error) {
	pairs := r.replace
	if r.server != nil {
		pairs = slices.Concat(pairs, []string{shownKafka, r.server.kafka, shownHTTP, r.server.http})
	}
	text = strings.NewReplacer(pairs...).Replace(text)
	left := placeholder.FindString(text)
	if left != "" {
		return "", fmt.Errorf("nothing stands for %s", left)
	}
	return text, nil
}

func (r *Reader) runStep(s step) error {
	ctx, cancel := context.WithTimeout(r.t.Context(), stepTimeout)
	defer cancel()
	if strings.Contains(s.script, "# repeat until") {
		return repeat(ctx, func() error { return r.runOnce(ctx, s) })
	}
	return r.runOnce(ctx, s)
}

func (r *Reader) runOnce(ctx context.Context, s step) error {
	before := r.server
	output, err := r.run(ctx, s.script)
	// Exit status 1 is allowed when the page shows the command's output, because commands use that status to
	// report findings.
	status, _ := errors.AsType[interp.ExitStatus](err)
	if err != nil && (status != 1 || s.shown == "") {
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
		words := normalizeProgram(args)
		switch strings.Join(words[:min(2, len(words))], " ") {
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

// repeat calls attempt until it succeeds or ctx ends. It then returns the error of the last attempt that ctx did
// not cut short.
func repeat(ctx context.Context, attempt func() error) error {
	tick := time.NewTicker(200 * time.Millisecond)
	defer tick.Stop()
	for last := attempt(); last != nil; {
		select {
		case <-ctx.Done():
			return last
		case <-tick.C:
		}
		err := attempt()
		if err == nil || ctx.Err() == nil {
			last = err
		}
	}
	return nil
}
