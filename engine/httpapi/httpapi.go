// Package httpapi serves a store over HTTP: a JSON API, its OpenAPI description,
// Prometheus metrics, and a page on which people review doubtful pairs.
//
// The page uses relative links, so a host can mount the handler under any
// prefix that ends in a slash:
//
//	handler, err := httpapi.New(db, httpapi.Options{})
//	mux.Handle("/erdb/", http.StripPrefix("/erdb", handler))
//
// With zero Options it answers only on loopback addresses.
package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/erdb/erdb/engine"
)

// The limits of zero Options, and the least length of a token.
const (
	DefaultMaxBodyBytes = 16 << 20
	DefaultTimeout      = time.Minute
	MinTokenLength      = 16
)

// Options configure a handler. The zero value works.
type Options struct {
	// Token, if set, must come with every request for data, as
	// "Authorization: Bearer TOKEN". Without one, only requests to a loopback
	// address are answered.
	Token string
	// Hosts lists the names that clients may use for the server, beside
	// "localhost" and IP addresses. Refusing others stops a web page from
	// reaching the server through a DNS name of its own.
	Hosts []string
	// Trusted says that the host application checks who is asking and under
	// what name, so the handler needs no Token or Hosts on any address.
	Trusted bool

	// MaxBodyBytes bounds a request's body, or each record of an import.
	MaxBodyBytes int64
	// Timeout bounds the sending of a body and the work on it, a backup's
	// excepted, and then again the reading of the answer. For an import, an
	// export or maintenance it bounds only each wait for the client.
	Timeout time.Duration
	// BackupDir is the folder in which a request may make a backup, under a name
	// of the server's choosing. Empty refuses backups.
	BackupDir string

	// Title names the store in its report.
	Title string
	// Log gets the failures that are not the client's fault. It is never given
	// a request's URL or body. Nil discards them.
	Log *slog.Logger
}

type server struct {
	db        *engine.DB
	options   Options
	mux       *http.ServeMux
	origins   *http.CrossOriginProtection
	metrics   *metrics
	admission *admissionControl

	backingUp sync.Mutex
}

// Validate returns the engine.ErrOptions that New would, without needing a store.
func (o Options) Validate() error {
	switch {
	case o.Token != "" && len(o.Token) < MinTokenLength:
		return fmt.Errorf("%w: a token needs at least %d characters", engine.ErrOptions, MinTokenLength)
	case strings.ContainsFunc(o.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return fmt.Errorf("%w: a token must be printable ASCII without spaces", engine.ErrOptions)
	case o.MaxBodyBytes < 0 || o.Timeout < 0:
		return fmt.Errorf("%w: a limit must not be negative", engine.ErrOptions)
	}
	return nil
}

// New returns the handler for db, which the caller closes after serving.
func New(db *engine.DB, options Options) (http.Handler, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	options.MaxBodyBytes = cmp.Or(options.MaxBodyBytes, DefaultMaxBodyBytes)
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	s := &server{db: db, options: options, mux: http.NewServeMux(), origins: http.NewCrossOriginProtection(), metrics: newMetrics(db)}
	s.admission = newAdmissionControl(options.Timeout)

	methods := map[string][]string{}
	for _, r := range s.routes() {
		s.mux.Handle(r.method+" "+r.path, s.handler(r))
		methods[r.path] = append(methods[r.path], r.method)
	}
	for path, allowed := range methods {
		s.mux.Handle(path, s.handler(route{traits: public, serve: func(w http.ResponseWriter, _ *http.Request) error {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			return refusef(http.StatusMethodNotAllowed, "method_not_allowed", "this path takes %s", strings.Join(allowed, " or "))
		}}))
	}
	s.mux.Handle("/", s.handler(route{traits: public, serve: func(http.ResponseWriter, *http.Request) error {
		return refusef(http.StatusNotFound, "no_such_path", "there is no such path; /openapi.json lists them")
	}}))
	return s, nil
}

// recordPathPrefix precedes a record's id in a path.
const recordPathPrefix = "/v1/records/"

// ServeHTTP escapes a record's id before routing. ServeMux would otherwise clean
// ids such as ".." and "a/../b", and redirect the request to another record.
func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if id, ok := strings.CutPrefix(r.URL.Path, recordPathPrefix); ok && strings.ContainsAny(id, "./") {
		r = r.Clone(r.Context())
		r.URL.RawPath = recordPathPrefix + strings.ReplaceAll(url.PathEscape(id), ".", "%2E")
	}
	s.mux.ServeHTTP(w, r)
}

// route is one method on one path.
type route struct {
	method, path string
	serve        func(w http.ResponseWriter, r *http.Request) error
	traits       traits
	// parameters are the names that the query may use.
	parameters []string
}

type traits uint8

const (
	// public shows nothing of the store, and so needs no token.
	public traits = 1 << iota
	// untimed takes as long as the store is large.
	untimed
	// scansStore reads every record or cluster.
	scansStore
	// returnsList may build a response of thousands of records.
	returnsList
	// mayUseIndex cancels scansStore for a search that the store's index answers.
	mayUseIndex
	// streams has bodies and a duration of any length. See stream.go.
	streams
)

func (s *server) routes() []route {
	const get, post = http.MethodGet, http.MethodPost
	pair := []string{"left", "left_source", "right", "right_source"}
	return slices.Concat(s.pageRoutes(pair), s.listBulkRoutes(), []route{
		{get, "/healthz", asJSON(s.health), public, nil},
		{get, "/openapi.json", serveOpenAPI, public, nil},
		{get, "/metrics", s.metrics.serve, 0, nil},

		{post, "/v1/records", asJSON(s.addRecords), 0, []string{"source"}},
		{get, "/v1/records", asJSON(s.getRecord), 0, []string{"id", "source"}},
		{http.MethodDelete, "/v1/records", asJSON(s.deleteRecord), 0, []string{"id", "source"}},
		{get, "/v1/records/{id...}", asJSON(s.getRecord), 0, []string{"source"}},
		{http.MethodDelete, "/v1/records/{id...}", asJSON(s.deleteRecord), 0, []string{"source"}},
		{post, "/v1/match", asJSON(s.match), 0, []string{"source", "threshold", "k"}},
		{post, "/v1/search", asJSON(s.search), scansStore | mayUseIndex | returnsList, []string{"threshold", "k", "measure", "tokens"}},
		{post, "/v1/find", asJSON(s.find), scansStore, []string{"limit"}},
		{get, "/v1/clusters/{id}", asJSON(s.getCluster), returnsList, []string{"offset", "limit"}},
		{get, "/v1/changes", asJSON(s.changes), returnsList, []string{"since", "limit"}},

		{get, "/v1/explain", asJSON(s.explain), 0, pair},
		{post, "/v1/link", asJSON(s.serveDecision(engine.DecisionRequest{Same: true})), 0, nil},
		{post, "/v1/unlink", asJSON(s.serveDecision(engine.DecisionRequest{})), 0, nil},
		{post, "/v1/detach", asJSON(s.serveDecision(engine.DecisionRequest{Detached: true})), 0, nil},
		{post, "/v1/forget", asJSON(s.serveDecision(engine.DecisionRequest{Withdraw: true})), 0, nil},
		{post, "/v1/labels", asJSON(s.applyLabels), untimed, nil},
		{post, "/v1/thresholds", asJSON(s.evaluateThresholds), scansStore, nil},
		{get, "/v1/pairs", asJSON(s.listPairs), scansStore, []string{"offset", "limit"}},
		{get, "/v1/conflicts", asJSON(s.listConflicts), scansStore, []string{"limit"}},
		{get, "/v1/decisions", asJSON(s.decisions), returnsList, nil},
		{get, "/v1/doubts", asJSON(s.doubts), scansStore, []string{"limit"}},

		{get, "/v1/stats", asJSON(s.stats), 0, nil},
		{get, "/v1/model", asJSON(s.model), 0, nil},
		{get, "/v1/survey", asJSON(s.survey), scansStore, []string{"limit"}},
		{post, "/v1/backup", asJSON(s.backup), untimed, nil},
	})
}

// handler wraps a route in the checks, limits and accounting that all share.
func (s *server) handler(rt route) http.Handler {
	name, observe := strings.TrimSpace(rt.method+" "+rt.path), s.metrics.observer(rt)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		header := w.Header()
		header.Set("Cache-Control", "no-store")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		status := http.StatusOK
		if err := s.run(rt, w, r, start); err != nil {
			refused := asRefusal(err)
			if status = refused.status; errors.Is(err, errOverloaded) {
				header.Set("Retry-After", retryAfterSeconds)
			} else if status >= http.StatusInternalServerError {
				s.options.Log.Error("request failed", "route", name, "error", err)
			}
			if status != http.StatusUnauthorized || !sendTokenPrompt(w, r, rt) {
				refused.write(w)
			}
		}
		observe(status, time.Since(start))
	})
}

func (s *server) run(rt route, w http.ResponseWriter, r *http.Request, start time.Time) error {
	if rt.traits&streams != 0 {
		return s.runStream(rt, w, r)
	}
	// A writer that has no deadlines leaves them to the host's server.
	connection, deadline := http.NewResponseController(w), start.Add(s.options.Timeout)
	ctx := r.Context()
	if rt.traits&untimed == 0 {
		_ = connection.SetWriteDeadline(deadline.Add(s.options.Timeout))
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	if r.ContentLength != 0 {
		_ = connection.SetReadDeadline(deadline)
	}
	if err := s.admit(w, r, rt.traits&public != 0); err != nil {
		return err
	}
	if r.ContentLength > s.options.MaxBodyBytes {
		return &http.MaxBytesError{Limit: s.options.MaxBodyBytes}
	}
	r = r.WithContext(ctx)
	r.Body = http.MaxBytesReader(w, r.Body, s.options.MaxBodyBytes)
	if rt.traits&public != 0 {
		return rt.serve(w, r)
	}
	if err := parseQuery(r, rt.parameters); err != nil {
		return err
	}
	if rt.traits&mayUseIndex != 0 && isIndexedSearch(s.db.Settings(), r) {
		rt.traits &^= scansStore
	}
	return s.admission.serve(rt, w, r)
}

// Serve answers requests on l until ctx is done. Then it stops listening, and
// returns once the requests in progress have been answered.
func Serve(ctx context.Context, l net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(l) }()
	var err error
	select {
	case err = <-stopped:
	case <-ctx.Done():
	}
	return errors.Join(err, server.Shutdown(context.WithoutCancel(ctx)))
}
