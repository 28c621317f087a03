package httpapi

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/erdb/erdb/internal/base/par"
)

// Admission control bounds the memory and the processors that requests can
// occupy. Each class of expensive request has its own queue, and a small write
// is in none of them, so it never waits behind a read.

const (
	// maxQueueLength bounds the requests that wait in one queue.
	maxQueueLength = 256
	// maxReadWait bounds the time that a read spends in a queue.
	maxReadWait = 10 * time.Second
	// retryAfterSeconds is the Retry-After of a rejected request.
	retryAfterSeconds = "5"
	// maxSmallBodyBytes is the largest body that is read without admission.
	maxSmallBodyBytes = 64 << 10
	// maxConcurrentScans also bounds the memory of scans on a machine with many processors.
	maxConcurrentScans = 4
	// maxConcurrentLargeBodies lets one body be parsed while another is committed.
	maxConcurrentLargeBodies = 2
)

var errOverloaded = errors.New("the server has too many expensive requests; try again shortly")

// admissionQueue runs a fixed number of requests at a time, in arrival order.
type admissionQueue struct {
	slots   *semaphore.Weighted
	maxWait time.Duration
	length  atomic.Int64
}

func newAdmissionQueue(concurrency int, maxWait time.Duration) *admissionQueue {
	return &admissionQueue{slots: semaphore.NewWeighted(int64(concurrency)), maxWait: maxWait}
}

// acquire waits for a slot. It returns errOverloaded if the queue is full or
// a random time of up to maxWait passes. The release function may be called more than once.
func (q *admissionQueue) acquire(ctx context.Context) (release func(), err error) {
	if !q.slots.TryAcquire(1) {
		defer q.length.Add(-1)
		if q.length.Add(1) > maxQueueLength {
			return nil, errOverloaded
		}
		// Without jitter, clients that arrived together would be rejected together, and
		// their next requests would keep arriving in bursts that delay the writes.
		ctx, cancel := context.WithTimeoutCause(ctx, q.maxWait-rand.N(q.maxWait*3/4+1), errOverloaded)
		defer cancel()
		if q.slots.Acquire(ctx, 1) != nil {
			return nil, context.Cause(ctx)
		}
	}
	return sync.OnceFunc(func() { q.slots.Release(1) }), nil
}

// admissionControl is the queues of one server.
type admissionControl struct {
	scans, lists, largeBodies, streams *admissionQueue
	workersPerScan                     int
}

// newAdmissionControl keeps one processor free of scans. Go polls the network
// promptly only on an idle processor, so a write would otherwise wait 10 ms or
// more for a scan to be preempted.
func newAdmissionControl(timeout time.Duration) *admissionControl {
	processorCount := runtime.GOMAXPROCS(0)
	scanProcessorCount := max(processorCount-1, 1)
	scanCount := min(scanProcessorCount, maxConcurrentScans)
	readWait := min(maxReadWait, timeout/2)
	return &admissionControl{
		scans:          newAdmissionQueue(scanCount, readWait),
		lists:          newAdmissionQueue(min(processorCount, 2*maxConcurrentScans), readWait),
		largeBodies:    newAdmissionQueue(maxConcurrentLargeBodies, timeout/2),
		streams:        newAdmissionQueue(maxConcurrentStreams, timeout/2),
		workersPerScan: scanProcessorCount / scanCount,
	}
}

// serve calls a route's handler once the request has been admitted. Its slots
// are released when the response starts, so a slow reader holds none.
func (c *admissionControl) serve(rt route, w http.ResponseWriter, r *http.Request) error {
	large, err := bufferSmallBody(r)
	if err != nil {
		return err
	}
	var queues []*admissionQueue
	if large {
		queues = append(queues, c.largeBodies)
	}
	if rt.traits&scansStore != 0 {
		queues = append(queues, c.scans)
		r = r.WithContext(par.WithMaxWorkers(r.Context(), c.workersPerScan))
	} else if rt.traits&returnsList != 0 {
		queues = append(queues, c.lists)
	}
	for _, queue := range queues {
		release, err := queue.acquire(r.Context())
		if err != nil {
			return err
		}
		defer release()
		w = releasingWriter{w, release}
	}
	return rt.serve(w, r)
}

// bufferSmallBody reads a body of up to maxSmallBodyBytes into memory, and
// reports whether it is larger. A slow sender of a small body then holds no
// slot, and net/http notices if the client disconnects while it is queued.
func bufferSmallBody(r *http.Request) (large bool, err error) {
	if r.ContentLength == 0 || r.ContentLength > maxSmallBodyBytes {
		return r.ContentLength != 0, nil
	}
	start, err := io.ReadAll(io.LimitReader(r.Body, maxSmallBodyBytes+1))
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(start), r.Body))
	return len(start) > maxSmallBodyBytes, classifyBodyError(err)
}

// releasingWriter calls release before the first byte of the response.
type releasingWriter struct {
	http.ResponseWriter
	release func()
}

func (w releasingWriter) Write(p []byte) (int, error) {
	w.release()
	return w.ResponseWriter.Write(p)
}

func (w releasingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
