package api

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"contractgateway/internal/base/quota"
)

const (
	// chunkSize is how many bytes of a body are read, and counted against the memory limit, at a time.
	chunkSize = 32 << 10
	// stallTimeout is how long one chunk may take to arrive while other uploads are waiting for memory.
	stallTimeout = 2 * time.Second

	// These are the sizes of the two memory pools for uploads. One topic may use half of each pool.
	chunkMemory    = 16 << 20
	reservedMemory = 32 << 20
)

var (
	errUploadTooLarge = newProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over %d MiB", maxPublication>>20), "send less at once")
	errUploadInflated = newProblem(http.StatusRequestEntityTooLarge, fmt.Sprintf("the body decompresses to over %d MiB", maxPublication>>20), "send less at once")
	errUploadStalled  = newProblem(http.StatusRequestTimeout, "the body arrived too slowly, and nothing was published", "send it again without pauses, or in smaller requests")
	errUploadEncoding = newProblem(http.StatusUnsupportedMediaType, "the body's Content-Encoding is not supported", "send it with gzip, or as it is")
)

// uploads limits the memory that request bodies with records can use.
//
// The first chunk of a body is not counted, so a small request never waits. The connection limit bounds those
// chunks. Each later chunk takes memory from the chunks pool as it arrives, so a stalled upload holds only
// what it has sent. If uploads waited for that pool while holding part of it, they could deadlock. So when it
// is empty, an upload instead waits once for the reserved pool, and takes enough for the rest of its body.
type uploads struct {
	chunks, reserved *quota.Quota
	waiting          atomic.Int64
}

func newUploads() *uploads {
	return &uploads{chunks: quota.New(chunkMemory, chunkMemory/2), reserved: quota.New(reservedMemory, reservedMemory/2)}
}

// upload is one request body, and the bytes that it holds in each pool.
type upload struct {
	pools            *uploads
	topic            string
	chunks, reserved int64
}

func (u *upload) release() {
	u.pools.chunks.Release(u.topic, u.chunks)
	u.pools.reserved.Release(u.topic, u.reserved)
}

// read reads and decompresses the whole body, and replaces r.Body with the copy in memory.
func (u *upload) read(ctx context.Context, w http.ResponseWriter, r *http.Request) *Problem {
	if r.ContentLength > maxPublication {
		return errUploadTooLarge
	}
	source, maxSize, gzipped := io.Reader(http.MaxBytesReader(w, r.Body, maxPublication)), int64(maxPublication), false
	switch strings.ToLower(strings.TrimSpace(r.Header.Get("Content-Encoding"))) {
	case "", "identity":
		if r.ContentLength >= 0 {
			maxSize = r.ContentLength
		}
	case "gzip", "x-gzip":
		inflated, err := gzip.NewReader(source)
		if err != nil {
			return readProblem(err, true)
		}
		source, gzipped = inflated, true
	default:
		return errUploadEncoding
	}

	var body net.Buffers
	for size := int64(0); ; size += chunkSize {
		stop := func() {}
		if size > 0 {
			if u.charge(ctx, maxSize-size) != nil {
				return errBusy
			}
			stop = u.pools.interruptIfStalled(w)
		}
		chunk, err := io.ReadAll(io.LimitReader(source, chunkSize))
		stop()
		body = append(body, chunk)
		switch {
		case err != nil:
			return readProblem(err, gzipped)
		case size+int64(len(chunk)) > maxPublication:
			return errUploadInflated
		case len(chunk) < chunkSize:
			unused := max(u.reserved-(size-u.chunks), 0)
			u.pools.reserved.Release(u.topic, unused)
			u.reserved -= unused
			r.Body = io.NopCloser(&body)
			return nil
		}
	}
}

// charge takes memory for the next chunk. If none is free, it waits until it can reserve enough for the rest of the body.
func (u *upload) charge(ctx context.Context, rest int64) error {
	if u.reserved > 0 || rest == 0 {
		return nil
	}
	if u.pools.chunks.TryAcquire(u.topic, chunkSize) {
		u.chunks += chunkSize
		return nil
	}
	u.pools.waiting.Add(1)
	defer u.pools.waiting.Add(-1)
	err := u.pools.reserved.Acquire(ctx, u.topic, rest)
	if err == nil {
		u.reserved = rest
	}
	return err
}

// interruptIfStalled makes the request's current read fail if stop is not called within
// stallTimeout and another upload is waiting for memory.
func (u *uploads) interruptIfStalled(w http.ResponseWriter) (stop func()) {
	var watching sync.WaitGroup
	stopped := make(chan struct{})
	watching.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-time.After(stallTimeout):
				if u.waiting.Load() > 0 {
					_ = http.NewResponseController(w).SetReadDeadline(time.Now()) // It fails only once the connection is closed.
				}
			}
		}
	})
	return func() {
		close(stopped)
		watching.Wait()
	}
}

func readProblem(err error, gzipped bool) *Problem {
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		return errUploadTooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errUploadStalled
	case gzipped:
		return newProblem(http.StatusBadRequest, "the body is not valid gzip: "+err.Error(), "with curl, send it by --data-binary")
	}
	return newProblem(http.StatusBadRequest, "the body is incomplete: "+err.Error(), "send it again; nothing was published")
}
