//go:build !linux || 386

package socket

// calls is empty where a program cannot make these system calls itself.
type calls struct{}

func (*Conn) prepare() error                { return nil }
func (c *Conn) read(p []byte) (int, error)  { return c.tcp.Read(p) }
func (c *Conn) write(p []byte) (int, error) { return c.tcp.Write(p) }
