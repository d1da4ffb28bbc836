package api

import (
	"mime"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"contractgateway/internal/gate"
)

// The media types of CloudEvents' structured and batched modes.
const (
	cloudEventJSON  = "application/cloudevents+json"
	cloudEventBatch = "application/cloudevents-batch+json"
)

// Resolve reads the headers that the request gives its records. It takes those of a CloudEvent from
// their HTTP binding to their Kafka binding, so that ce-type becomes ce_type.
func (in *PublishRequest) Resolve(ctx huma.Context) (problems []error) {
	contentType := ctx.Header("Content-Type")
	mediaType, _, _ := mime.ParseMediaType(contentType) // A type that cannot be read is not a CloudEvent's.
	switch {
	case mediaType == cloudEventJSON || mediaType == cloudEventBatch:
		in.headers = []gate.Header{{Key: "content-type", Value: []byte(cloudEventJSON)}}
	case ctx.Header("Ce-Specversion") != "":
		in.headers, in.binaryEvent = cloudEventAttributes(ctx), true
		if contentType != "" {
			in.headers = append(in.headers, gate.Header{Key: "content-type", Value: []byte(contentType)})
		}
	}
	for _, written := range in.Header {
		name, value, found := strings.Cut(written, ":")
		if !found || name == "" {
			return []error{&huma.ErrorDetail{Location: "query.header", Message: "write each header as NAME:VALUE"}}
		}
		in.headers = append(in.headers, gate.Header{Key: name, Value: []byte(value)})
	}
	return nil
}

func cloudEventAttributes(ctx huma.Context) (headers []gate.Header) {
	ctx.EachHeader(func(name, value string) {
		attribute, isAttribute := strings.CutPrefix(strings.ToLower(name), "ce-")
		if !isAttribute {
			return
		}
		// The binding has values percent-encoded, but some senders write a bare percent sign.
		decoded, err := url.PathUnescape(value)
		if err == nil {
			value = decoded
		}
		headers = append(headers, gate.Header{Key: "ce_" + attribute, Value: []byte(value)})
	})
	slices.SortStableFunc(headers, func(a, b gate.Header) int { return strings.Compare(a.Key, b.Key) })
	return headers
}
