package httpapi

import (
	"bytes"
	_ "embed"
	"math"
	"net/http"
	"strings"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/internal/view"
	"github.com/erdb/erdb/engine/report"
)

var (
	//go:embed review.js
	reviewScript string
	//go:embed review.css
	reviewStyle string
)

const (
	reportPath = "/report"
	htmlType   = "text/html; charset=utf-8"
	// pagePolicy allows the page's own files, and HTML only through the one
	// Trusted Types policy that its script makes.
	pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; base-uri 'none'; " +
		"form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types erdb"
)

// pageRoutes serve the review page: a shell that holds nothing of the store, and
// the parts that its script puts in it. They are no part of the API.
func (s *server) pageRoutes(pair []string) []route {
	const get = http.MethodGet
	store := view.Store{DB: s.db, Live: true}
	return []route{
		{get, "/{$}", asHTML(func(*http.Request) (view.Shell, error) { return view.Shell{}, nil }), public, nil},
		{get, "/ui/style.css", asset("text/css", view.Style), public, nil},
		{get, "/ui/review.css", asset("text/css", reviewStyle), public, nil},
		{get, "/ui/review.js", asset("text/javascript", reviewScript), public, nil},
		{get, reportPath, s.report, scansStore, nil},

		{get, "/ui/status", asJSON(s.readPageStatus), 0, nil},
		{get, "/ui/overview", asHTML(func(r *http.Request) (view.Overview, error) { return store.Overview(r.Context()) }), scansStore, nil},
		{get, "/ui/decisions", asHTML(func(r *http.Request) (view.Decisions, error) {
			page, err := readPageNumber(r)
			if err != nil {
				return view.Decisions{}, err
			}
			return store.Decisions(r.Context(), page)
		}), returnsList, []string{"page"}},
		{get, "/ui/pair", asHTML(func(r *http.Request) (view.Question, error) {
			x, err := s.pair(r)
			if err != nil {
				return view.Question{}, err
			}
			return store.Question(r.Context(), x)
		}), 0, pair},
		{get, "/ui/cluster/{id}", asHTML(func(r *http.Request) (view.Cluster, error) {
			id, err := clusterID(r)
			if err != nil {
				return view.Cluster{}, err
			}
			page, err := readPageNumber(r)
			if err != nil {
				return view.Cluster{}, err
			}
			return store.Cluster(r.Context(), id, page)
		}), returnsList, []string{"page"}},
		{http.MethodPost, "/ui/find", asHTML(func(r *http.Request) (view.Found, error) {
			text, err := readText(r)
			if err != nil {
				return view.Found{}, err
			}
			return store.Find(r.Context(), text)
		}), scansStore, nil},
	}
}

func readPageNumber(r *http.Request) (int, error) { return whole(r, "page", 1, 1, math.MaxInt32) }

// pageStatus is what the page's script must know about the store.
type pageStatus struct {
	// Notice says why the store takes no decisions, if it takes none.
	Notice string `json:"notice,omitempty"`
	Empty  bool   `json:"empty"`
}

func (s *server) readPageStatus(r *http.Request) (pageStatus, error) {
	stats, err := s.db.Stats(r.Context())
	status := pageStatus{Empty: stats.Records == 0}
	switch {
	case s.db.IsReadOnly():
		status.Notice = "This store is served read-only. You can look, but not decide."
	case s.db.Settings().Policy == engine.Vote:
		status.Notice = "This store uses the vote policy, which takes no decisions."
	}
	return status, err
}

// sendTokenPrompt answers a browser that opens the report without a token, which it
// cannot send there, with the review page. It reports whether r was such a request.
func sendTokenPrompt(w http.ResponseWriter, r *http.Request, rt route) bool {
	if rt.path != reportPath || !strings.Contains(r.Header.Get("Accept"), "text/html") {
		return false
	}
	body, err := view.Render(view.Shell{})
	if err == nil {
		w.Header().Set("Content-Security-Policy", pagePolicy)
		w.Header().Set("Content-Type", htmlType)
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = w.Write(body) // it fails only if the client has gone
	}
	return err == nil
}

func asset(mediaType, content string) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, _ *http.Request) error {
		send(w, mediaType+"; charset=utf-8", []byte(content))
		return nil
	}
}

func asHTML[V view.View](build func(r *http.Request) (V, error)) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		v, err := build(r)
		if err != nil {
			return err
		}
		body, err := view.Render(v)
		if err == nil {
			w.Header().Set("Content-Security-Policy", pagePolicy)
			w.Header().Set("Referrer-Policy", "same-origin")
			send(w, htmlType, body)
		}
		return err
	}
}

func (s *server) report(w http.ResponseWriter, r *http.Request) error {
	var body bytes.Buffer
	err := report.Write(r.Context(), &body, s.db, s.options.Title)
	if err == nil {
		w.Header().Set("Content-Security-Policy", view.Report{}.Policy()+"; frame-ancestors 'none'")
		send(w, htmlType, body.Bytes())
	}
	return err
}
