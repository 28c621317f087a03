package remote_test

import (
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/httpapi"
	"github.com/erdb/erdb/engine/remote"
)

func openLocal(t *testing.T, dir string) remote.Local {
	db, err := engine.Open(dir, engine.Options{Measure: engine.Jaccard, Ignore: []string{"note"}, NoSync: true})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return remote.Local{DB: db}
}

// serveOnSocket serves a new store in dir until the test ends.
func serveOnSocket(t *testing.T, dir string) *remote.Client {
	local := openLocal(t, dir)
	socket, err := remote.ListenInStore(dir)
	require.NoError(t, err)
	stopped := make(chan error, 1)
	go func() { stopped <- socket.Serve(t.Context(), remote.Handler{Store: local}, time.Minute) }()
	client, err := remote.DialStore(t.Context(), dir)
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, errors.Join(client.Close(), <-stopped))
		require.False(t, remote.IsServed(dir))
	})
	return client
}

func makeRecord(id int) engine.Record {
	return engine.Record{ID: strconv.Itoa(id), Fields: []engine.Field{{Name: "text", Value: "é\"\n w" + strconv.Itoa(id/2)}, {Name: "note"}}}
}

// yieldRecords yields the records from first up to end, then extra, then err if it is not nil.
func yieldRecords(first, end int, err error, extra ...engine.Record) iter.Seq2[engine.Record, error] {
	return func(yield func(engine.Record, error) bool) {
		for id := first; id < end; id++ {
			if !yield(makeRecord(id), nil) {
				return
			}
		}
		for _, r := range extra {
			if !yield(r, nil) {
				return
			}
		}
		if err != nil {
			yield(engine.Record{}, err)
		}
	}
}

func collect[T any](t *testing.T, items iter.Seq2[T, error]) (all []T) {
	for item, err := range items {
		require.NoError(t, err)
		all = append(all, item)
	}
	return all
}

func TestAClientReturnsWhatTheLocalStoreDoes(t *testing.T) {
	client := serveOnSocket(t, t.TempDir())
	ctx, errRead := t.Context(), errors.New("read failed")
	runCalls := func(s remote.Store) (log []any) {
		logError := func(err error) {
			rejected, isRejected := errors.AsType[*engine.RecordError](err)
			if log = append(log, err.Error(), isRejected); isRejected {
				log = append(log, rejected.Index, rejected.Earlier)
			}
			for _, target := range []error{errRead, engine.ErrInvalid, engine.ErrRepeatedID, engine.ErrNotFound, engine.ErrMassDeletion, engine.ErrOptions} {
				log = append(log, errors.Is(err, target))
			}
		}
		summary, err := s.Import(ctx, yieldRecords(0, 20, nil), engine.ImportOptions{Progress: func(done, total int) { log = append(log, done, total) }})
		require.NoError(t, err)
		log = append(log, summary, s.Columns(), s.Settings())
		for _, records := range []iter.Seq2[engine.Record, error]{
			yieldRecords(1, 20, errRead), yieldRecords(1, 20, errRead, engine.Record{}), yieldRecords(1, 20, nil, makeRecord(3)), yieldRecords(10, 20, nil),
		} {
			_, err = s.Sync(ctx, records, engine.SyncOptions{})
			logError(err)
		}
		_, err = s.Record(ctx, engine.Key{ID: "none"})
		logError(err)
		logError(s.ApplySettings(ctx, engine.Settings{Measure: engine.Dice}))
		deletedCount, err := s.Delete(ctx, engine.Key{ID: "0"}, engine.Key{ID: "none"})
		require.NoError(t, err)
		require.NoError(t, s.Recluster(ctx, engine.Tuning{Ignore: []string{}}))
		require.Empty(t, s.Settings().Ignore, "an empty list clears the setting")
		next, err := s.NetChanges(ctx, 1, func(c engine.NetChange) error { log = append(log, c); return nil })
		require.NoError(t, err)
		_, err = s.NetChanges(ctx, 0, func(engine.NetChange) error { return errRead })
		logError(err)
		for _, err := range s.Records(ctx) {
			require.NoError(t, err)
			break
		}
		var routes engine.Routes
		hits := collect(t, s.SearchAll(ctx, engine.Texts{Values: []string{"é w3"}}, engine.SearchOptions{Routes: &routes}))
		require.NotZero(t, routes)
		return append(log, deletedCount, next, hits, routes, collect(t, s.Clusters(ctx)), collect(t, s.GoldenRecords(ctx, engine.GoldenOptions{})))
	}
	require.Equal(t, runCalls(openLocal(t, t.TempDir())), runCalls(client))
}

func TestARequestThatIsCutShortChangesNothing(t *testing.T) {
	local := openLocal(t, t.TempDir())
	_, err := local.Import(t.Context(), yieldRecords(0, 4, nil), engine.ImportOptions{})
	require.NoError(t, err)
	call := func(method, body string) string {
		w := httptest.NewRecorder()
		remote.Handler{Store: local}.ServeHTTP(w, httptest.NewRequest(http.MethodPost, remote.Path+method, strings.NewReader(body)))
		return w.Body.String()
	}
	const request = `0 {"MaxDeletePercent":100} {"id":"0","fields":[["text"],"x"]} true`
	for length := range len(request) {
		require.Contains(t, call("Sync", request[:length]), "cannot read the request")
	}
	require.Len(t, collect(t, local.Records(t.Context())), 4)
	require.Contains(t, call("Sync", request), `"deleted":3`)
	for _, method := range []string{"Close", "Backup", "Columns"} {
		require.Contains(t, call(method, ""), "has no method")
	}
}

func TestTheSocketHasThePermissionsOfTheStore(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs file modes, and a socket address for a long path")
	}
	dir := filepath.Join(t.TempDir(), strings.Repeat("long", 30))
	require.NoError(t, os.Mkdir(dir, 0o755))
	client := serveOnSocket(t, dir)
	info, err := os.Stat(filepath.Join(dir, "ERDB.sock"))
	require.NoError(t, err)
	require.Equal(t, os.ModeSocket|0o600, info.Mode())
	require.NoError(t, client.Check(t.Context()))
}

func TestAClientNeedsTheTokenAndKeepsToTheLimits(t *testing.T) {
	const token = "a-token-for-the-tests"
	handler, err := httpapi.New(openLocal(t, t.TempDir()).DB, httpapi.Options{Token: token, MaxBodyBytes: 1 << 10})
	require.NoError(t, err)
	server := httptest.NewServer(handler)
	defer server.Close()
	_, err = remote.Dial(t.Context(), server.URL, "")
	require.ErrorContains(t, err, "401")
	client, err := remote.Dial(t.Context(), server.URL+"/", token)
	require.NoError(t, err)
	defer func() { require.NoError(t, client.Close()) }()

	summary, err := client.Import(t.Context(), yieldRecords(0, 100, nil), engine.ImportOptions{})
	require.NoError(t, err)
	require.Equal(t, 100, summary.Added)
	large := engine.Record{ID: "large", Fields: []engine.Field{{Name: "text", Value: strings.Repeat("x", 500<<10)}}}
	_, err = client.Import(t.Context(), yieldRecords(0, 0, nil, large), engine.ImportOptions{})
	require.ErrorIs(t, err, engine.ErrLimit)

	ctx, cancel := context.WithCancel(t.Context())
	_, err = client.Sync(ctx, func(yield func(engine.Record, error) bool) {
		yield(makeRecord(0), nil)
		cancel()
		yield(engine.Record{}, io.ErrUnexpectedEOF)
	}, engine.SyncOptions{MaxDeletePercent: 100})
	require.Error(t, err)
	require.Len(t, collect(t, client.Records(t.Context())), 100)
}
