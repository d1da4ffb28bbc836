package socket

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/nettest"
)

func pair() (near, far net.Conn, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, nil, err
	}
	defer listener.Close()
	if near, err = net.Dial("tcp", listener.Addr().String()); err != nil {
		return nil, nil, nil, err
	}
	if far, err = listener.Accept(); err != nil {
		return nil, nil, nil, err
	}
	return Wrap(near), Wrap(far), func() { near.Close(); far.Close() }, nil
}

func connected(t *testing.T) (near, far net.Conn) {
	near, far, stop, err := pair()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	return near, far
}

func TestItIsAConn(t *testing.T) { nettest.TestConn(t, pair) }

func TestOnlyTheLastDeadlineCounts(t *testing.T) {
	past, future := time.Unix(1, 0), time.Now().Add(time.Hour)
	for name, view := range map[string]func(net.Conn) net.Conn{"wrapped": func(c net.Conn) net.Conn { return c }, "unwrapped": Unwrap} {
		t.Run(name, func(t *testing.T) {
			near, far := connected(t)
			// It is more than the kernel holds, so the write has to wait.
			sent := bytes.Repeat([]byte("0123456"), 2<<20)
			for _, c := range []net.Conn{near, far} {
				if err := errors.Join(c.SetDeadline(past), c.SetDeadline(future)); err != nil {
					t.Fatal(err)
				}
			}
			written := make(chan error, 1)
			go func() {
				_, err := view(near).Write(sent)
				written <- errors.Join(err, near.(*Conn).CloseWrite())
			}()
			got, err := io.ReadAll(view(far))
			err = errors.Join(err, <-written)
			if err != nil || !bytes.Equal(got, sent) {
				t.Fatalf("got %d bytes of %d, and %v", len(got), len(sent), err)
			}
			if err := errors.Join(near.SetDeadline(past), near.SetDeadline(past.Add(time.Second))); err != nil {
				t.Fatal(err)
			}
			if _, err := view(near).Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("past its deadline, a read gives %v", err)
			}
		})
	}
}

func TestAResetIsReportedAsByNet(t *testing.T) {
	near, far := connected(t)
	if err := errors.Join(Unwrap(far).(*net.TCPConn).SetLinger(0), far.Close()); err != nil {
		t.Fatal(err)
	}
	_, err := near.Read(make([]byte, 1))
	if failed, ok := errors.AsType[*net.OpError](err); !ok || failed.Op != "read" || !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("the read gives %v", err)
	}
	if _, err := near.Write([]byte("x")); !errors.Is(err, syscall.EPIPE) {
		t.Errorf("the write gives %v", err)
	}
	if _, err := far.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a read after Close gives %v", err)
	}
}

func TestATransferAllocatesNothing(t *testing.T) {
	near, far := connected(t)
	message := make([]byte, 100)
	allocations := testing.AllocsPerRun(100, func() {
		_, written := near.Write(message)
		_, read := io.ReadFull(far, message)
		if err := errors.Join(near.SetDeadline(time.Now().Add(time.Hour)), written, read); err != nil {
			t.Fatal(err)
		}
	})
	if allocations != 0 {
		t.Errorf("got %v allocations", allocations)
	}
}
