package proxy

// Kafka answers a batch with one offset, and clients count up from it. Once a
// record has been dropped, that would give records the offsets of others.

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// knowMinusOne lists, by the name that they give in ApiVersions (KIP-511), the
// clients that report -1 for each record of a batch whose base offset is -1.
// franz-go is not among them, because its older releases count up from -1.
var knowMinusOne = []string{"apache-kafka-java", "kafka-python"}

// noteSoftware looks for the client's name in an ApiVersions request, and leaves the request unread.
func (c *conn) noteSoftware(h head) {
	start, err := c.requests.Peek(min(h.size, readerSize))
	if err != nil || h.version < 3 {
		return
	}
	r := kbin.Reader{Src: start[headSize:]}
	r.NullableString() // The client id.
	skipTags(&r)
	request := kmsg.ApiVersionsRequest{Version: h.version}
	c.knowsMinusOne.Store(request.ReadFrom(r.Src) == nil && slices.Contains(knowMinusOne, request.ClientSoftwareName))
}

// unknownOffset is a base offset from which the client gets a negative offset for each record of the batch.
func (c *conn) unknownOffset(p *part) int64 {
	if c.knowsMinusOne.Load() {
		return -1
	}
	return -int64(p.count)
}
