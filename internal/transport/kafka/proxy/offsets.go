package proxy

// A Produce response has one base offset for each batch, and clients count up from it. After a record has been
// dropped, counting would give records the offsets of other records, so the gateway reports a negative offset.

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// knowMinusOne lists, by the name that they give in ApiVersions (KIP-511), the
// clients that report -1 for each record of a batch whose base offset is -1.
// franz-go is not among them, because its older releases count up from -1.
var knowMinusOne = []string{"apache-kafka-java", "kafka-python"}

// noteSoftware reads the client software's name from an ApiVersions request, without consuming the request.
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
