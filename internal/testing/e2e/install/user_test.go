//go:build e2e

package install

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"contractgateway/internal/testing/e2e/rig"
)

const nobody = 65534

// user is an unprivileged user whose home folder holds a gateway binary and no configuration.
type user struct{ home, gateway string }

func newUser(t *testing.T) *user {
	// The unprivileged user cannot enter t.TempDir, and may be unable to enter root's TMPDIR.
	home, err := os.MkdirTemp("/tmp", "gateway-user-")
	rig.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(home) })
	if os.Geteuid() == 0 {
		rig.Must(t, os.Chown(home, nobody, nobody))
	}
	u := &user{home: home}
	if id := u.run(t, "id", "-u"); id == "0\n" {
		t.Fatal("the user is root")
	}
	return u
}

func (u *user) command(t *testing.T, program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*rig.Timeout)
	t.Cleanup(cancel)
	cmd := rig.Command(ctx, program, args...)
	cmd.Dir = u.home
	cmd.Env = []string{"HOME=" + u.home, "TMPDIR=" + u.home, "PATH=" + filepath.Dir(u.gateway) + ":/usr/bin:/bin"}
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, new(syscall.SysProcAttr))
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

func (u *user) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	return output(t, u.command(t, program, args...))
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var log strings.Builder
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, rig.Tail(string(out)+log.String()))
	}
	return string(out)
}

// start runs the gateway until it prints a line that contains ready. It returns
// the address for clients, the output so far, and a function that presses Ctrl-C.
func (u *user) start(t *testing.T, ready string, args ...string) (addr, printed string, interrupt func()) {
	ports := rig.ReservePorts(t)
	cmd := u.command(t, u.gateway, append(args, "--http", ports.Addr(0), "--listen", ports.Addr(1))...)
	var log strings.Builder
	cmd.Stderr = &log
	stdout, err := cmd.StdoutPipe()
	rig.Must(t, err)
	rig.Must(t, cmd.Start())
	for lines := bufio.NewScanner(stdout); !strings.Contains(printed, ready); printed += lines.Text() + "\n" {
		if !lines.Scan() {
			t.Fatalf("%s ended with %v after printing:\n%s%s", args[0], cmd.Wait(), printed, rig.Tail(log.String()))
		}
	}
	return ports.Addr(1), printed, func() {
		if err := errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()); err != nil {
			t.Errorf("%s on Ctrl-C: %v\n%s", args[0], err, rig.Tail(log.String()))
		}
	}
}

func (u *user) checkDemo(t *testing.T) {
	_, printed, interrupt := u.start(t, "Ctrl-C", "demo")
	defer interrupt()
	for _, want := range []string{"Lost: 0. Bad ones let through: 0.", "wrong_type", "Resolved: incident"} {
		if !strings.Contains(printed, want) {
			t.Errorf("the demo did not print %q:\n%s", want, printed)
		}
	}
}

// serve sends a good and a bad record through a gateway that uses the default data folder.
func (u *user) serve(t *testing.T, kafka *rig.Cluster) {
	topic := rig.Name("orders")
	kafka.CreateTopic(t, topic, 1, nil)
	// The contract names a time zone, which the binary must find without a Go installation.
	text := "{topic: " + topic + ", version: 1, owner: payments, fields: {amount: number}, freshness: {every: 1h, active: {days: mon-fri, timezone: Europe/Berlin}}}"
	u.run(t, "sh", "-c", `mkdir contracts && echo "$0" >contracts/orders.yaml`, text)
	addr, _, interrupt := u.start(t, "Console:", "serve", "--brokers", kafka.Bootstrap(rig.Plaintext), "--contracts", "contracts")
	defer interrupt()

	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.DefaultProduceTopic(topic), kgo.RecordDeliveryTimeout(rig.Timeout))
	rig.Must(t, err)
	defer client.Close()
	const good, bad = `{"amount":10}`, `{"amount":"ten"}`
	for _, value := range []string{bad, good} {
		record := &kgo.Record{Value: []byte(value), Headers: []kgo.RecordHeader{{Key: "contract-version", Value: []byte("1")}}}
		rig.Must(t, client.ProduceSync(t.Context(), record).FirstErr())
	}
	for name, want := range map[string]string{topic: good, "dead-letter." + topic: bad} {
		var got []string
		for _, record := range kafka.Read(t, name) {
			got = append(got, string(record.Value))
		}
		// A retry may repeat a dead letter.
		if want == bad {
			got = slices.Compact(got)
		}
		if !slices.Equal(got, []string{want}) {
			t.Errorf("%s holds %q, want %s", name, got, want)
		}
	}
	u.run(t, "ls", "gateway-data/registry.db", "gateway-data/rules.json")
}

// checkCompletion types partial commands and Tab into an interactive bash, and checks the completed lines.
func (u *user) checkCompletion(t *testing.T, script string) {
	u.run(t, "sh", "-c", "mkdir rules && touch rules.txt orders.yaml orders.txt")
	keys := "for f in {/usr,/usr/local,/opt/homebrew}/share/bash-completion/bash_completion; do [ -e $f ] && . $f; done\n" +
		". " + script + "\n"
	var want string
	for typed, completed := range map[string]string{
		"gateway dlq rep":               "gateway dlq replay",
		"gateway serve --emb":           "gateway serve --embedded",
		"gateway serve --log-level w":   "gateway serve --log-level warn",
		"gateway serve --contracts rul": "gateway serve --contracts rules/",
		"gateway lint ord":              "gateway lint orders.yaml",
		"gateway status ord":            "gateway status ord",
	} {
		const toStart = "\x01"
		keys, want = keys+typed+"\t"+toStart+"echo \n", want+completed+"\n"
	}
	cmd := u.command(t, "bash", "--norc", "-i")
	cmd.Stdin = strings.NewReader(keys)
	cmd.SysProcAttr.Setsid = true // Bash must not take over the developer's terminal.
	if got := output(t, cmd); got != want {
		t.Errorf("bash, which needs the package bash-completion, made\n%swant\n%s", got, want)
	}
}
