//go:build !linux || 386 || race

package socket

// calls is empty on platforms where the package does not make raw system calls. The race detector also needs
// Go's normal calls, to see that a read happens after the write that sent its data.
type calls struct{}

func (*Conn) prepare() error                { return nil }
func (c *Conn) read(p []byte) (int, error)  { return c.tcp.Read(p) }
func (c *Conn) write(p []byte) (int, error) { return c.tcp.Write(p) }
