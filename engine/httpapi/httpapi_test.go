package httpapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/httpapi"
)

const token = "a-token-for-the-tests"

// api is a handler over a new store.
type api struct {
	t       testing.TB
	db      *engine.DB
	handler http.Handler
}

func newAPI(t testing.TB, settings engine.Settings, options httpapi.Options) api {
	db, err := engine.Open(filepath.Join(t.TempDir(), "store"), engine.Options{Settings: settings, NoSync: true})
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	handler, err := httpapi.New(db, options)
	require.NoError(t, err)
	return api{t, db, handler}
}

// call sends a request such as "GET /healthz", with headers as name and value.
func (a api) call(request, body string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(request, " ")
	r := httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	if host := r.Header.Get("Host"); host != "" {
		r.Host = host
	}
	w := httptest.NewRecorder()
	a.handler.ServeHTTP(w, r)
	return w
}

func (a api) ok(request, body string) string {
	a.t.Helper()
	w := a.call(request, body)
	require.Equal(a.t, http.StatusOK, w.Code, "%s: %s", request, w.Body)
	return w.Body.String()
}

func decode[T any](t testing.TB, body string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(body), &value), body)
	return value
}

type placed struct {
	ID      string `json:"id"`
	Cluster int    `json:"cluster_id"`
	Outcome string `json:"outcome"`
}

type lists struct{ Records, Matches, Members []placed }

func ids(records []placed) (ids []string) {
	for _, r := range records {
		ids = append(ids, r.ID)
	}
	return ids
}

const people = `[
	{"id": 1, "name": "Annabel Leigh", "email": "annabel@example.org", "city": "Leeds"},
	{"id": 2, "name": "Annabel Leigh", "email": "annabel@example.org", "city": "Leeds"},
	{"id": 3, "name": "Bruno Díaz", "email": "bruno@example.net", "city": "Vigo"}]`

func TestLifeOfARecord(t *testing.T) {
	a := newAPI(t, engine.Settings{}, httpapi.Options{})
	assert.JSONEq(t, `{"matches": [], "unknown_fields": ["name"]}`, a.ok("POST /v1/match", `{"name": "Ann"}`))
	added := decode[lists](t, a.ok("POST /v1/records", people)).Records
	require.Equal(t, []placed{{"1", 1, "added"}, {"2", 1, "added"}, {"3", 2, "added"}}, added)

	assert.Equal(t, placed{ID: "3", Cluster: 2}, decode[placed](t, a.ok("GET /v1/records/3", "")))
	assert.Equal(t, []string{"1", "2"}, ids(decode[lists](t, a.ok("GET /v1/clusters/1", "")).Members))
	assert.Equal(t, []string{"2"}, ids(decode[lists](t, a.ok("GET /v1/clusters/1?offset=1&limit=5", "")).Members))
	query := `{"Name": "Annabel Leigh", "email": "annabel@example.org", "city": "Leeds"}`
	assert.Equal(t, []string{"1"}, ids(decode[lists](t, a.ok("POST /v1/match?k=1", query)).Matches))
	assert.Equal(t, []string{"3"}, ids(decode[lists](t, a.ok("POST /v1/find", `{"text": "DIAZ bru"}`)).Records))

	assert.Equal(t, []string{"3"}, ids(decode[lists](t, a.ok("POST /v1/search?threshold=0.2", `{"text": "bruno díaz vigo"}`)).Matches))
	for _, path := range []string{"/", "/report", "/ui/overview", "/ui/cluster/1", "/ui/pair?left=1&right=3"} {
		w := a.call("GET "+path, "")
		assert.Equal(t, http.StatusOK, w.Code, path)
		assert.Contains(t, w.Header().Get("Content-Security-Policy"), "default-src 'none'", path)
	}
	assert.Contains(t, a.ok("GET /v1/survey", ""), `"largest":[{"cluster_id":1,"size":2`)
	assert.Contains(t, a.ok("GET /v1/model", ""), `"email"`)

	together := func(request, body string) bool {
		return decode[struct{ Together bool }](t, a.ok(request, body)).Together
	}
	assert.True(t, together("GET /v1/explain?left=1&right=2", ""))
	assert.False(t, together("POST /v1/unlink", `{"left": 1, "right": "2", "author": "ana", "time": "2026-03-01T10:00:00Z"}`))
	assert.Contains(t, a.call("POST /v1/forget", `{"left": 1, "right": 2, "if_time": ""}`).Body.String(), "stale_decision")
	assert.JSONEq(t, `{"decisions": [{"left": {"id": "1"}, "right": {"id": "2"}, "same": false, "author": "ana", "time": "2026-03-01T10:00:00Z"}]}`, a.ok("GET /v1/decisions", ""))
	assert.Equal(t, http.StatusConflict, a.call("POST /v1/link", `{"left": 1, "right": 2}`).Code)
	assert.True(t, together("POST /v1/forget", `{"left": {"id": "1"}, "right": {"id": "2"}}`))
	assert.True(t, together("POST /v1/link", `{"left": 1, "right": 3}`))

	assert.JSONEq(t, `{"deleted": {"id": "3"}}`, a.ok("DELETE /v1/records/3", ""))
	assert.Equal(t, http.StatusNotFound, a.call("GET /v1/records/3", "").Code)
	assert.Contains(t, a.ok("GET /metrics", ""), "\nerdb_records 2\n")
	assert.Contains(t, a.ok("GET /metrics", ""), `erdb_http_requests_total{code="404",method="GET",route="/v1/records/{id...}"} 1`)

	type page struct {
		Changes []engine.Change
		Next    uint64
		More    bool
	}
	var paged []engine.Change
	for p := (page{More: true}); p.More; {
		p = decode[page](t, a.ok(fmt.Sprintf("GET /v1/changes?limit=2&since=%d", p.Next), ""))
		paged = append(paged, p.Changes...)
	}
	assert.Greater(t, len(paged), 4)
	assert.Equal(t, decode[page](t, a.ok("GET /v1/changes", "")).Changes, paged)
}

func TestValuesKeepTheirSpelling(t *testing.T) {
	a := newAPI(t, engine.Settings{}, httpapi.Options{})
	a.ok("POST /v1/records", `{"id": 12345678901234567890, "price": 1.50, "e": 1E3, "ok": true, "none": null,
		"home": {"city": "<b>Leeds</b>"}, "tags": ["a", 2], "confidence": "high"}`)
	assert.JSONEq(t, `{"id": "12345678901234567890", "price": "1.50", "e": "1E3", "ok": "true", "home.city": "<b>Leeds</b>",
		"tags": "a; 2", "shadowed": {"confidence": "high"}, "cluster_id": 1, "cluster_size": 1, "confidence": 1}`,
		a.ok("GET /v1/records/12345678901234567890", ""))
}

func TestAnyIDCanBeAddressed(t *testing.T) {
	a := newAPI(t, engine.Settings{}, httpapi.Options{})
	for _, id := range []string{"a/b", "a//b/", "..", "50%", "a b?c#d", "x:y", "é"} {
		a.ok("POST /v1/records", fmt.Sprintf(`{"id": %q, "name": "Ann"}`, id))
		path := strings.ReplaceAll(url.PathEscape(id), ".", "%2E")
		assert.Equal(t, id, decode[placed](t, a.ok("GET /v1/records/"+path, "")).ID)
	}
}

func TestARecordSentBackIsUnchanged(t *testing.T) {
	for name, c := range map[string]struct {
		settings     engine.Settings
		query, given string
	}{
		"plain":           {engine.Settings{}, "", `{"id": "7", "name": "Ann", "score": "3", "source": "web"}`},
		"capital id":      {engine.Settings{}, "", `{"ID": "7", "name": "Ann"}`},
		"id column":       {engine.Settings{IDColumn: "no"}, "", `{"no": "7", "id": "other", "name": "Ann"}`},
		"id for a column": {engine.Settings{IDColumn: "no"}, "", `{"id": "7", "name": "Ann"}`},
		"source column":   {engine.Settings{SourceColumn: "from"}, "", `{"id": "7", "from": "crm", "source": "web"}`},
		"column source":   {engine.Settings{SourceColumn: "source"}, "", `{"id": "7", "source": "crm"}`},
		"source by query": {engine.Settings{}, "?source=crm", `{"id": "7", "name": "Ann"}`},
		"link only":       {engine.Settings{LinkOnly: true}, "", `{"id": "7", "source": "crm", "name": "Ann"}`},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAPI(t, c.settings, httpapi.Options{})
			a.ok("POST /v1/records"+c.query, c.given)
			columns := a.db.Columns()
			assert.Equal(t, []placed{{"7", 1, "unchanged"}}, decode[lists](t, a.ok("POST /v1/records", a.ok("GET /v1/records/7", ""))).Records)
			assert.Equal(t, columns, a.db.Columns())
		})
	}
}

func TestBadRequestsAreToldWhyAndChangeNothing(t *testing.T) {
	a := newAPI(t, engine.Settings{}, httpapi.Options{MaxBodyBytes: 4096})
	a.ok("POST /v1/records?source=crm", people)
	a.ok("POST /v1/records?source=shop", people)
	before := a.ok("GET /v1/changes", "")
	for _, c := range []struct {
		request, body string
		status        int
		says          string
	}{
		{"POST /v1/records", ``, 400, "empty"},
		{"POST /v1/records", `[{"id": "8"},`, 400, "not valid JSON at byte"},
		{"POST /v1/records", `[{"id": "8"}, 3]`, 400, "record 2: invalid record: it must be a JSON object"},
		{"POST /v1/records", `[{"id": "8"}, {"name": "Ann"}]`, 400, "record 2: invalid record: it has no id"},
		{"POST /v1/records", `[{"id": "8"}, {"id": 8}]`, 400, "records 1 and 2: repeated id"},
		{"POST /v1/records", `{"id": "8", "a": 1, "a": 2}`, 400, "duplicate"},
		{"POST /v1/records", "{\"id\": \"\xff\"}", 400, "UTF-8"},
		{"POST /v1/records", `{"id": "8"} {"id": "9"}`, 400, "one array"},
		{"POST /v1/records", `{"id": "8", "a": ` + strings.Repeat("[", 99), 413, "nested"},
		{"POST /v1/records", `{"id": "8", "a": "` + strings.Repeat("x", 5000) + `"}`, 413, "4096 bytes"},
		{"POST /v1/match", `[{"name": "Ann"}]`, 400, "not an array"},
		{"POST /v1/match?threshold=NaN", `{}`, 400, "threshold"},
		{"POST /v1/match?k=0", `{}`, 400, "k must be"},
		{"POST /v1/match?treshold=1", `{}`, 400, "unknown parameter"},
		{"POST /v1/find", `{"txt": "a"}`, 400, `{"text"`},
		{"POST /v1/link", `{"left": "crm:1"}`, 400, "two records"},
		{"POST /v1/link", `{"left": "crm:1", "right": "crm:9"}`, 404, "not found"},
		{"POST /v1/link", `{"left": "crm:1", "right": "crm:1"}`, 409, "both ids"},
		{"GET /v1/records/1", ``, 409, "SOURCE:ID"},
		{"DELETE /v1/records/1", ``, 409, "SOURCE:ID"},
		{"DELETE /v1/records/1?source=web", ``, 404, "not found"},
		{"GET /v1/clusters/x", ``, 400, "whole number"},
		{"GET /v1/clusters/18446744073709551615", ``, 404, "not found"},
		{"GET /v1/changes?since=-1", ``, 400, "since must be"},
		{"GET /v1/explain?left=crm:1", ``, 400, "two records"},
		{"GET /v1/link", ``, 405, "takes POST"},
		{"GET /v2", ``, 404, "openapi.json"},
	} {
		w := a.call(c.request, c.body)
		assert.Equal(t, c.status, w.Code, "%s %.40s", c.request, c.body)
		assert.Contains(t, decode[struct{ Error string }](t, w.Body.String()).Error, c.says)
	}
	assert.Equal(t, before, a.ok("GET /v1/changes", ""))
}

func TestAccess(t *testing.T) {
	open := newAPI(t, engine.Settings{}, httpapi.Options{Hosts: []string{"erdb.test"}})
	closed, trusted := open, open
	closed.handler, _ = httpapi.New(open.db, httpapi.Options{Token: token})
	trusted.handler, _ = httpapi.New(open.db, httpapi.Options{Trusted: true})
	const write, bearer = "POST /v1/records", "Bearer " + token
	for i, c := range []struct {
		api
		request string
		headers []string
		status  int
	}{
		{open, write, []string{"Host", "[::1]:80"}, 200},
		{open, write, []string{"Host", "ERDB.test:8080"}, 200},
		{open, write, []string{"Origin", "http://localhost"}, 200},
		{open, write, []string{"Origin", "http://localhost:81"}, 403},
		{open, write, []string{"Origin", "null"}, 403},
		{open, write, []string{"Sec-Fetch-Site", "same-site"}, 403},
		{open, "GET /v1/stats", []string{"Host", "other.test"}, 403},
		{open, "GET /v1/stats", []string{"Host", "localhost.other.test"}, 403},
		{open, "GET /v1/stats", []string{"Host", "192.0.2.1"}, 403},
		{closed, "GET /healthz", nil, 200},
		{closed, write, nil, 401},
		{closed, write, []string{"Authorization", bearer + "x"}, 401},
		{closed, write, []string{"Authorization", bearer, "Host", "192.0.2.1"}, 200},
		{closed, write, []string{"Authorization", bearer, "Host", "other.test"}, 403},
		{trusted, write, []string{"Host", "other.test"}, 200},
		{trusted, write, []string{"Origin", "http://other.test"}, 403},
	} {
		assert.Equal(t, c.status, c.call(c.request, "[]", c.headers...).Code, "case %d", i)
	}

	// The request only claims to have arrived on this address.
	ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)})
	w := httptest.NewRecorder()
	open.handler.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, "http://localhost/v1/stats", nil))
	assert.Equal(t, http.StatusForbidden, w.Code)

	_, err := httpapi.New(open.db, httpapi.Options{Token: "short"})
	assert.ErrorIs(t, err, engine.ErrOptions)
}

func TestBackupGoesWhereTheServerSays(t *testing.T) {
	assert.Equal(t, http.StatusForbidden, newAPI(t, engine.Settings{}, httpapi.Options{}).call("POST /v1/backup", "").Code)

	dir, elsewhere := filepath.Join(t.TempDir(), "backups"), filepath.Join(t.TempDir(), "elsewhere")
	a := newAPI(t, engine.Settings{}, httpapi.Options{BackupDir: dir})
	a.ok("POST /v1/records", people)
	assert.Equal(t, http.StatusBadRequest, a.call("POST /v1/backup", fmt.Sprintf(`{"dir": %q}`, elsewhere)).Code)
	assert.Equal(t, http.StatusBadRequest, a.call("POST /v1/backup?dir="+url.QueryEscape(elsewhere), "").Code)
	assert.NoDirExists(t, elsewhere)

	name := decode[struct{ Name string }](t, a.ok("POST /v1/backup", "")).Name
	assert.NotContains(t, a.ok("POST /v1/backup", "{}"), name)
	copied, err := engine.Open(filepath.Join(dir, name), engine.Options{ReadOnly: true})
	require.NoError(t, err)
	_, err = copied.Record(t.Context(), engine.Key{ID: "3"})
	assert.NoError(t, err)
	assert.NoError(t, copied.Close())
}

func TestLogsHoldNoRecordText(t *testing.T) {
	var log strings.Builder
	a := newAPI(t, engine.Settings{}, httpapi.Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	a.call("GET /v1/records/Annabel", "")
	assert.Empty(t, log.String())
	require.NoError(t, a.db.Close())
	for _, request := range []string{"GET /healthz", "GET /v1/records/Annabel", "POST /v1/records"} {
		assert.Equal(t, http.StatusServiceUnavailable, a.call(request, people).Code)
	}
	assert.Equal(t, 3, strings.Count(log.String(), "request failed"))
	assert.NotContains(t, log.String(), "Annabel")
}

// serve runs a handler on loopback. stop returns what Serve did.
func serve(t *testing.T, handler http.Handler) (address string, stop func() error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- httpapi.Serve(ctx, l, handler) }()
	return l.Addr().String(), func() error { cancel(); return <-done }
}

// begin sends the head of a POST, and waits until the handler asks for its body.
func begin(t *testing.T, address string, length int) net.Conn {
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	fmt.Fprintf(conn, "POST /v1/records HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", length)
	_, err = io.ReadFull(conn, make([]byte, len("HTTP/1.1 100 Continue\r\n\r\n")))
	require.NoError(t, err)
	return conn
}

func TestShutdownDrainsRequests(t *testing.T) {
	a := newAPI(t, engine.Settings{}, httpapi.Options{})
	address, stop := serve(t, a.handler)
	conn, stopped := begin(t, address, len(people)), make(chan error, 1)
	go func() { stopped <- stop() }()
	require.Eventually(t, func() bool {
		other, err := net.Dial("tcp", address)
		return err != nil || other.Close() != nil
	}, time.Minute, time.Millisecond)
	assert.Empty(t, stopped)
	fmt.Fprint(conn, people)
	answer, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.Contains(t, string(answer), "200 OK")
	require.NoError(t, <-stopped)
	a.ok("GET /v1/records/3", "")
}

func TestASlowBodyIsCutOff(t *testing.T) {
	address, stop := serve(t, newAPI(t, engine.Settings{}, httpapi.Options{Timeout: 300 * time.Millisecond}).handler)
	answer, err := io.ReadAll(begin(t, address, 10))
	require.NoError(t, err)
	assert.Contains(t, string(answer), "408 Request Timeout")
	require.NoError(t, stop())
}

func TestConcurrentClientsLoseNoWrite(t *testing.T) {
	const clients, each = 16, 5
	a := newAPI(t, engine.Settings{}, httpapi.Options{})
	var wg sync.WaitGroup
	for client := range clients {
		wg.Go(func() {
			for i := range each {
				record := fmt.Sprintf(`{"id": "%d-%d", "name": "person %d", "extra%d": "x"}`, client, i, i, client%3)
				assert.Equal(t, http.StatusOK, a.call("POST /v1/records", record).Code)
				assert.Equal(t, http.StatusOK, a.call("POST /v1/match", record).Code)
			}
		})
	}
	wg.Wait()
	assert.EqualValues(t, clients*each, decode[engine.Stats](t, a.ok("GET /v1/stats", "")).Records)
}

func FuzzBodies(f *testing.F) {
	for _, seed := range []string{people, `{"id": "1", "a": {"b": [1, {"c": null}]}}`, `{"left": 1, "right": {"id": "2"}}`, `{"text": "é"}`, `[[`} {
		f.Add(seed)
	}
	a := newAPI(f, engine.Settings{}, httpapi.Options{})
	a.ok("POST /v1/records", people)
	f.Fuzz(func(t *testing.T, body string) {
		for _, request := range []string{"POST /v1/match", "POST /v1/find", "POST /v1/forget"} {
			w := a.call(request, body)
			require.Less(t, w.Code, http.StatusInternalServerError, w.Body)
			require.True(t, json.Valid(w.Body.Bytes()))
		}
	})
}
