//go:build e2e

package storetest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// shared is the server for all of a package's tests. Each test gets a database of its own.
var shared struct {
	// running is set by Main. Without Main, nothing would stop the server.
	running bool
	once    sync.Once
	server  *Postgres
	err     error
}

// Main runs a package's tests, then stops PostgreSQL if they started it.
func Main(m *testing.M) {
	shared.running = true
	m.Run()
	if shared.server != nil {
		shared.server.remove()
	}
}

// Location names a new, empty database.
func Location(t testing.TB) string {
	t.Helper()
	if !shared.running {
		t.Fatal("call storetest.Main from TestMain")
	}
	shared.once.Do(func() { shared.server, shared.err = startPostgres() })
	must(t, shared.err)
	return shared.server.Database(t)
}

// Postgres is a PostgreSQL server on a free loopback port.
type Postgres struct {
	programs, dir string
	port          int
	// account is set only if the tests run as root, because PostgreSQL refuses to run as root.
	account   *syscall.Credential
	databases atomic.Int32
}

// StartPostgres starts a server for one test, which may stop and restart it.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	p, err := startPostgres()
	must(t, err)
	t.Cleanup(p.remove)
	return p
}

func startPostgres() (p *Postgres, err error) {
	p = new(Postgres)
	if p.programs, err = findPrograms(); err != nil {
		return nil, err
	}
	if p.dir, err = os.MkdirTemp("", "gateway-postgres-"); err != nil {
		return nil, err
	}
	initialise := func() error {
		return p.run("initdb", "--username=gateway", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
	}
	for _, step := range []func() error{p.dropRoot, p.pickPort, initialise, p.start} {
		if err := step(); err != nil {
			p.remove()
			return nil, err
		}
	}
	return p, nil
}

// findPrograms returns the folder of PostgreSQL's programs. It also looks in Debian's folder, which is not on PATH.
func findPrograms() (string, error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		initdb, err = filepath.EvalSymlinks(initdb) // Follow the link, because the other programs may have no links on PATH.
		return filepath.Dir(initdb), err
	}
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1]), nil
	}
	return "", errors.New("initdb is not on PATH; install PostgreSQL, as `make e2e` does")
}

func (p *Postgres) dropRoot() error {
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return err
	}
	uid, _ := strconv.Atoi(nobody.Uid) // Both are numbers on Unix.
	gid, _ := strconv.Atoi(nobody.Gid)
	p.account = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(p.dir, uid, gid)
}

func (p *Postgres) pickPort() error {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	p.port = listener.Addr().(*net.TCPAddr).Port
	return listener.Close()
}

func (p *Postgres) run(program string, args ...string) error {
	cmd := exec.CommandContext(context.Background(), filepath.Join(p.programs, program), append(args, "--pgdata=data")...)
	cmd.Dir, cmd.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.account}
	if out, err := cmd.CombinedOutput(); err != nil {
		log, _ := os.ReadFile(filepath.Join(p.dir, "log"))
		return fmt.Errorf("%s: %w\n%s%s", program, err, out, log)
	}
	return nil
}

func (p *Postgres) start() error {
	return p.run("pg_ctl", "start", "--wait", "--timeout=120", "--log=log",
		fmt.Sprintf("--options=-h 127.0.0.1 -p %d -k '' -c fsync=off", p.port))
}

func (p *Postgres) stop() error { return p.run("pg_ctl", "stop", "--wait", "--mode=immediate") }

func (p *Postgres) remove() {
	_ = p.stop() // It may be stopped already.
	_ = os.RemoveAll(p.dir)
}

// Start starts a stopped server on its old port.
func (p *Postgres) Start(t testing.TB) {
	t.Helper()
	must(t, p.start())
}

// Stop ends the server as a crash would.
func (p *Postgres) Stop(t testing.TB) {
	t.Helper()
	must(t, p.stop())
}

// Database creates an empty database, and returns its URL.
func (p *Postgres) Database(t testing.TB) string {
	t.Helper()
	name := fmt.Sprintf("test_%d", p.databases.Add(1))
	p.exec(t, "CREATE DATABASE "+name)
	return p.url(name)
}

func (p *Postgres) url(database string) string {
	return "postgres://gateway@" + p.Addr() + "/" + database + "?sslmode=disable"
}

func (p *Postgres) exec(t testing.TB, statement string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), p.url("postgres"))
	must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), statement)
	must(t, err)
}
