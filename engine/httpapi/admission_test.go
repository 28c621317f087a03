package httpapi

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
)

func newTestServer(t *testing.T, settings engine.Settings) *server {
	db, err := engine.Open(t.TempDir(), engine.Options{Settings: settings, NoSync: true})
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	handler, err := New(db, Options{})
	require.NoError(t, err)
	s := handler.(*server)
	require.Equal(t, http.StatusOK, sendRequest(s, "POST /v1/records", `{"id": 1, "name": "Ann Lee"}`).Code)
	return s
}

func sendRequest(s *server, request, body string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(request, " ")
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body)))
	return w
}

// occupySlots takes every slot of a queue.
func occupySlots(q *admissionQueue) (release func()) {
	count := int64(0)
	for q.slots.TryAcquire(1) {
		count++
	}
	return func() { q.slots.Release(count) }
}

func requireOverloaded(t *testing.T, w *httptest.ResponseRecorder, request string) {
	t.Helper()
	require.Equal(t, http.StatusServiceUnavailable, w.Code, request)
	require.Equal(t, retryAfterSeconds, w.Header().Get("Retry-After"), request)
	require.Contains(t, w.Body.String(), `"overloaded"`, request)
}

const searchBody = `{"text": "ann lee"}`

func TestFullScanQueueRejectsScansAndAdmitsWrites(t *testing.T) {
	s := newTestServer(t, engine.Settings{})
	s.admission.scans.maxWait = time.Minute
	release := occupySlots(s.admission.scans)
	var clients sync.WaitGroup
	for range maxQueueLength {
		clients.Go(func() { assert.Equal(t, http.StatusOK, sendRequest(s, "POST /v1/search", searchBody).Code) })
	}
	require.Eventually(t, func() bool { return s.admission.scans.length.Load() == maxQueueLength }, time.Minute, time.Millisecond)

	for _, request := range []string{"POST /v1/search", "POST /v1/find", "POST /ui/find", "GET /report", "GET /ui/overview", "GET /v1/survey"} {
		requireOverloaded(t, sendRequest(s, request, searchBody), request)
	}
	for _, request := range []string{"POST /v1/records", "POST /v1/match", "GET /v1/records/2", "GET /v1/changes", "GET /healthz", "DELETE /v1/records/2"} {
		require.Equal(t, http.StatusOK, sendRequest(s, request, `{"id": 2, "name": "Bo Chan"}`).Code, request)
	}
	release()
	clients.Wait()
	require.Zero(t, s.admission.scans.length.Load())
}

func TestIndexedSearchDoesNotWaitForScans(t *testing.T) {
	s := newTestServer(t, engine.Settings{Measure: engine.Jaccard})
	s.admission.scans.maxWait = time.Millisecond
	defer occupySlots(s.admission.scans)()
	for _, query := range []string{"", "?threshold=0.9", "?measure=jaccard&threshold=0.8&k=1"} {
		require.Equal(t, http.StatusOK, sendRequest(s, "POST /v1/search"+query, searchBody).Code, query)
	}
	for _, query := range []string{"?threshold=0.1", "?k=5", "?measure=dice", "?tokens=qgram:3"} {
		requireOverloaded(t, sendRequest(s, "POST /v1/search"+query, searchBody), query)
	}
}

func TestLargeBodiesAreAdmittedAFewAtATime(t *testing.T) {
	s := newTestServer(t, engine.Settings{})
	s.admission.largeBodies.maxWait = time.Millisecond
	small := `{"id": 2, "name": "Bo Chan"}`
	sendChunked := func(body string) *httptest.ResponseRecorder {
		r, w := httptest.NewRequest(http.MethodPost, "http://localhost/v1/records", strings.NewReader(body)), httptest.NewRecorder()
		r.ContentLength = -1
		s.ServeHTTP(w, r)
		return w
	}
	large := strings.Repeat(" ", maxSmallBodyBytes) + small
	release := occupySlots(s.admission.largeBodies)
	requireOverloaded(t, sendRequest(s, "POST /v1/records", large), "with Content-Length")
	requireOverloaded(t, sendChunked(large), "chunked")
	require.Equal(t, http.StatusOK, sendChunked(small).Code)
	release()
	for range 2 * maxConcurrentLargeBodies {
		require.Equal(t, http.StatusOK, sendChunked(large).Code)
	}
}

func TestCancelledRequestLeavesTheQueue(t *testing.T) {
	q := newAdmissionQueue(1, time.Minute)
	defer occupySlots(q)()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := q.acquire(ctx)
	require.ErrorIs(t, err, context.Canceled)
	require.Zero(t, q.length.Load())
}
