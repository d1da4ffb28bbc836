//go:build e2e

package storetest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Addr is the server's host and port.
func (p *Postgres) Addr() string { return "127.0.0.1:" + strconv.Itoa(p.port) }

// sibling prepares a folder and a port for a second server, such as a standby or PgBouncer.
func (p *Postgres) sibling(t testing.TB) *Postgres {
	t.Helper()
	dir, err := os.MkdirTemp("", "gateway-postgres-")
	must(t, err)
	other := &Postgres{programs: p.programs, dir: dir}
	t.Cleanup(other.remove)
	must(t, other.dropRoot())
	must(t, other.pickPort())
	return other
}

// StartStandby starts a server that follows p by streaming replication.
func (p *Postgres) StartStandby(t testing.TB) *Postgres {
	t.Helper()
	standby := p.sibling(t)
	must(t, standby.run("pg_basebackup", "--host=127.0.0.1", fmt.Sprint("--port=", p.port), "--username=gateway",
		"--write-recovery-conf", "--checkpoint=fast", "--no-sync"))
	standby.Start(t)
	return standby
}

// Promote makes a standby the primary.
func (p *Postgres) Promote(t testing.TB) {
	t.Helper()
	must(t, p.run("pg_ctl", "promote", "--wait"))
}

// RefuseWrites makes the server read-only without closing its connections, as fencing a primary does.
func (p *Postgres) RefuseWrites(t testing.TB) {
	t.Helper()
	p.exec(t, "ALTER SYSTEM SET default_transaction_read_only = on")
	must(t, p.run("pg_ctl", "reload"))
}

// BehindPgBouncer starts PgBouncer in transaction mode, and returns location rewritten to connect through it.
func (p *Postgres) BehindPgBouncer(t testing.TB, location string) string {
	t.Helper()
	pooler := p.sibling(t)
	must(t, os.WriteFile(filepath.Join(pooler.dir, "pgbouncer.ini"), fmt.Appendf(nil,
		"[databases]\n* = host=127.0.0.1 port=%d user=gateway\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\n"+
			"unix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n", p.port, pooler.port), 0o644))
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program = "/usr/sbin/pgbouncer" // Debian installs it here, which is not on every user's PATH.
	}
	cmd := exec.CommandContext(t.Context(), program, "--quiet", "pgbouncer.ini")
	cmd.Dir, cmd.SysProcAttr = pooler.dir, &syscall.SysProcAttr{Credential: pooler.account}
	must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test's context kills it.
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", pooler.Addr())
		if err == nil {
			must(t, conn.Close())
			return strings.Replace(location, p.Addr(), pooler.Addr(), 1)
		}
		if time.Now().After(deadline) {
			t.Fatal("PgBouncer does not listen: ", err)
		}
	}
}
