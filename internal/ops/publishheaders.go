package ops

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"contractgateway/contract"
	"contractgateway/internal/gate"
)

const (
	// maxPublishedHeaders and maxHeaderBytes limit the headers that a Publication gives each of its records.
	maxPublishedHeaders, maxHeaderBytes = 64, 16 << 10
	// maxAllHeaderBytes limits those headers over all its records, because Kafka stores them with each.
	maxAllHeaderBytes = 4 << 20
)

func (p Publication) headerBytes() (size int) {
	for _, h := range p.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}

// recordHeaders returns the headers of each record: the caller's own, and then those that name the version and the producer.
func (p Publication) recordHeaders() ([]gate.Header, error) {
	if len(p.Headers) > maxPublishedHeaders || p.headerBytes() > maxHeaderBytes {
		return nil, Refuse(Invalid, fmt.Errorf("the records would have over %d headers, or over %d KiB of them", maxPublishedHeaders, maxHeaderBytes>>10),
			"send fewer or shorter ones"+nothingPublished)
	}
	headers := slices.Clone(p.Headers)
	for _, own := range [][2]string{{gate.VersionHeader, p.Version}, {gate.ProducerHeader, p.Producer}} {
		if slices.ContainsFunc(p.Headers, func(h gate.Header) bool { return strings.EqualFold(h.Key, own[0]) }) {
			return nil, Refuse(Invalid, errors.New("the parameter header names "+own[0]), "send that as a header of the request"+nothingPublished)
		}
		if own[1] != "" {
			headers = append(headers, gate.Header{Key: own[0], Value: []byte(own[1])})
		}
	}
	return slices.Clip(headers), nil
}

func isAttribute(header string) bool { return strings.HasPrefix(header, "ce_") }

// declaresAttributes reports whether a contract describes CloudEvents in binary mode.
func declaresAttributes(c *contract.Contract) bool {
	return isAttribute(c.EventType.Header) || slices.ContainsFunc(c.Headers, func(f *contract.Field) bool { return isAttribute(f.Name) })
}

// dropAttributes is for the several records in one CloudEvent's data. Consumers would take records with one ce_id for duplicates.
func dropAttributes(sent []*gate.Message) {
	headers := slices.DeleteFunc(slices.Clone(sent[0].Headers), func(h gate.Header) bool { return isAttribute(h.Key) || h.Key == "content-type" })
	for _, m := range sent {
		m.Headers = slices.Clip(headers)
	}
}
