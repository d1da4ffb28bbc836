//go:build !linux || 386 || race

package socket

// calls is empty where a program cannot make these system calls itself. The race
// detector needs Go's own too, to see that a read comes after the write that it reads.
type calls struct{}

func (*Conn) prepare() error                { return nil }
func (c *Conn) read(p []byte) (int, error)  { return c.tcp.Read(p) }
func (c *Conn) write(p []byte) (int, error) { return c.tcp.Write(p) }
