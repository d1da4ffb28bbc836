package proxy

// Produce requests have the same fields from version 3 to 12. From version 9 on, lengths are compact and each
// structure ends in tagged fields (KIP-482).

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
)

const (
	compactProduceVersion = 9
	// maxBatches bounds the partitions of one request.
	maxBatches = 20_000
	// maxTopicName is Kafka's own limit.
	maxTopicName = 249
)

// envelope is a Produce request without its batches. Its bytes point into the frame.
type envelope struct {
	clientID []byte
	acks     int16
	// topicsAt is where the list of topics starts in the frame.
	topicsAt int
}

// slot is one partition's entry in a request: topic name, partition and batch. Its bytes point into the frame.
type slot struct {
	name      []byte
	partition int32
	data      []byte
}

// wireReader reads a Produce request with either compact or fixed-size lengths.
type wireReader struct {
	kbin.Reader
	compact bool
}

// length reads the length of a string or, if wide is set, of a byte array or list. It returns -1 for null.
func (r *wireReader) length(wide bool) int {
	switch {
	case r.compact:
		return int(r.Uvarint()) - 1
	case wide:
		return int(r.Int32())
	default:
		return int(r.Int16())
	}
}

func (r *wireReader) nullable(wide bool) []byte {
	if size := r.length(wide); size != -1 {
		return r.Span(size)
	}
	return nil
}

// count reads the length of a list that cannot be null.
func (r *wireReader) count() int {
	count := r.length(true)
	if count < 0 || count > len(r.Src) {
		r.Span(-1) // This marks the reader as failed.
		return 0
	}
	return count
}

func (r *wireReader) tags() {
	if r.compact {
		skipTags(&r.Reader)
	}
}

func skipTags(r *kbin.Reader) {
	for count := r.Uvarint(); count > 0 && r.Ok(); count-- {
		r.Uvarint()
		r.Span(int(r.Uvarint()))
	}
}

// decode parses frame into the request's envelope and batches, and sorts the batches by topic and partition.
func (r *produceRequest) decode(frame []byte) error {
	w := wireReader{Reader: kbin.Reader{Src: frame[requestHeaderSize:]}}
	r.clientID = w.nullable(false) // The client id is never compact.
	w.compact = r.version >= compactProduceVersion
	w.tags()
	w.nullable(false) // The transactional id.
	r.acks = w.Int16()
	w.Int32() // The timeout.
	r.topicsAt = len(frame) - len(w.Src)

	for topics := w.count(); topics > 0 && w.Ok(); topics-- {
		name := w.Span(w.length(false))
		if len(name) > maxTopicName {
			return fmt.Errorf("a topic's name has %d bytes, over Kafka's limit of %d", len(name), maxTopicName)
		}
		for partitions := w.count(); partitions > 0 && w.Ok(); partitions-- {
			if len(r.batches) == maxBatches {
				return fmt.Errorf("it has over %d partitions; lower the producer's request size", maxBatches)
			}
			r.addBatch(slot{name: name, partition: w.Int32(), data: w.nullable(true)})
			w.tags()
		}
		w.tags()
	}
	w.tags()
	if !w.Ok() || len(w.Src) > 0 {
		return errors.New("its lengths do not add up")
	}

	slices.SortFunc(r.batches, compareBatches)
	for i := 1; i < len(r.batches); i++ {
		p := r.batches[i]
		if compareBatches(r.batches[i-1], p) == 0 {
			return fmt.Errorf("it lists partition %d of topic %q twice", p.partition, p.name)
		}
	}
	return nil
}

func compareBatches(a, b *partitionBatch) int {
	return cmp.Or(bytes.Compare(a.name, b.name), cmp.Compare(a.partition, b.partition))
}

// encode returns the request with only the given batches. It refers to their bytes without copying them.
func (r *produceRequest) encode(frame []byte, batches []*partitionBatch) net.Buffers {
	var (
		compact = r.version >= compactProduceVersion
		pieces  net.Buffers
		piece   = bytes.Clone(frame[:r.topicsAt])
	)
	length := func(n int, wide bool) {
		switch {
		case compact:
			piece = kbin.AppendUvarint(piece, uint32(n+1))
		case wide:
			piece = kbin.AppendInt32(piece, int32(n))
		default:
			piece = kbin.AppendInt16(piece, int16(n))
		}
	}
	noTags := func() {
		if compact {
			piece = append(piece, 0)
		}
	}
	groups := byTopic(batches, func(a, b *partitionBatch) bool { return bytes.Equal(a.name, b.name) })
	length(len(groups), true)
	for _, group := range groups {
		length(len(group[0].name), false)
		piece = append(piece, group[0].name...)
		length(len(group), true)
		for _, p := range group {
			piece = kbin.AppendInt32(piece, p.partition)
			if p.data == nil {
				length(-1, true)
			} else {
				length(len(p.data), true)
				pieces, piece = append(pieces, piece, p.data), nil
			}
			noTags()
		}
		noTags()
	}
	noTags()
	pieces = append(pieces, piece)

	size := -lengthSize
	for _, piece := range pieces {
		size += len(piece)
	}
	binary.BigEndian.PutUint32(pieces[0], uint32(size))
	return pieces
}

// byTopic splits sorted batches into one group for each topic.
func byTopic(batches []*partitionBatch, same func(a, b *partitionBatch) bool) (groups [][]*partitionBatch) {
	for start, end := 0, 1; start < len(batches); end++ {
		if end == len(batches) || !same(batches[start], batches[end]) {
			groups, start = append(groups, batches[start:end]), end
		}
	}
	return groups
}
