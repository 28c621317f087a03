package httpapi

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"time"
)

// A route with the trait streams has no limit on its duration or on the size of its
// bodies. Options.Timeout bounds each wait for the client instead, and
// Options.MaxBodyBytes each record.

const (
	jsonLinesType = "application/jsonl"
	// maxConcurrentStreams bounds the streams in progress, each of which holds a snapshot or an import.
	maxConcurrentStreams = 8
	streamBufferBytes    = 64 << 10
)

func (s *server) runStream(rt route, w http.ResponseWriter, r *http.Request) error {
	connection := &streamConnection{ResponseWriter: w, body: r.Body, controller: http.NewResponseController(w), timeout: s.options.Timeout}
	if r.ContentLength != 0 {
		connection.extendReadDeadline() // net/http reads the body of a rejected request
	}
	if err := s.admit(w, r, false); err != nil {
		return err
	}
	if err := parseQuery(r, rt.parameters); err != nil {
		return err
	}
	release, err := s.admission.streams.acquire(r.Context())
	if err != nil {
		return err
	}
	defer release()
	if r.ContentLength != 0 {
		r = r.WithContext(r.Context())
		r.Body = io.NopCloser(connection)
	}
	if err = rt.serve(connection, r); err != nil && connection.hasWritten {
		if rejection := asRefusal(err); rejection.status >= http.StatusInternalServerError && r.Context().Err() == nil {
			s.options.Log.Error("request failed", "route", rt.method+" "+rt.path, "error", err)
		}
		// The status has gone, so only a broken connection can tell the client that the body is incomplete.
		panic(http.ErrAbortHandler)
	}
	return err
}

// streamConnection gives each read and write of a stream its own deadline.
type streamConnection struct {
	http.ResponseWriter
	body       io.Reader
	controller *http.ResponseController
	timeout    time.Duration

	readErr    error
	hasWritten bool
}

func (c *streamConnection) extendReadDeadline() {
	_ = c.controller.SetReadDeadline(time.Now().Add(c.timeout)) // without deadlines, they are left to the host's server
}

// Read sets no deadline after the body's end, where one would cancel the request.
func (c *streamConnection) Read(p []byte) (n int, err error) {
	if c.readErr == nil {
		c.extendReadDeadline()
		n, c.readErr = c.body.Read(p)
	}
	return n, c.readErr
}

func (c *streamConnection) Write(p []byte) (int, error) {
	_ = c.controller.SetWriteDeadline(time.Now().Add(c.timeout))
	c.hasWritten = true
	return c.ResponseWriter.Write(p)
}

func (c *streamConnection) Unwrap() http.ResponseWriter { return c.ResponseWriter }

// streamJSONLines serves the values that produce passes to write, one a line. An error
// that comes before the buffer first fills is still an ordinary error response.
func streamJSONLines(produce func(r *http.Request, write func(value any) error) error) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Content-Type", jsonLinesType)
		buffer := bufio.NewWriterSize(w, streamBufferBytes)
		if err := produce(r, json.NewEncoder(buffer).Encode); err != nil {
			return err
		}
		return buffer.Flush()
	}
}

// limitBody serves a route that may take long but has an ordinary body.
func (s *server) limitBody(serve func(http.ResponseWriter, *http.Request) error) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		r.Body = http.MaxBytesReader(w, r.Body, s.options.MaxBodyBytes)
		return serve(w, r)
	}
}
