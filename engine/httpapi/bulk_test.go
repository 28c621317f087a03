package httpapi_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/httpapi"
)

const snapshotLines = `{"id": 1, "name": "ann lee", "note": "old"}
{"id": 2, "name": "ann lee", "note": "newer"}

{"id": 3, "name": "bo yew"}
`

func newBulkAPI(t *testing.T) api {
	a := newAPI(t, engine.Settings{Measure: engine.Jaccard, Columns: []string{"name"}}, httpapi.Options{MaxBodyBytes: 80})
	require.JSONEq(t, `{"added": 3, "updated": 0, "unchanged": 0, "deleted": 0}`, a.ok("POST /v1/import?source=crm", snapshotLines))
	return a
}

func TestImportAndExportStream(t *testing.T) {
	a := newBulkAPI(t)
	exported := a.ok("GET /v1/export", "")
	require.Equal(t, 3, strings.Count(exported, `"source":"crm"`))
	require.True(t, strings.HasSuffix(a.ok("GET /v1/net-changes", ""), `{"source":"crm","id":"3","cluster_id":2}`+"\n"+`{"next":2}`+"\n"))

	firstLine, _, _ := strings.Cut(snapshotLines, "\n")
	for body, expected := range map[string]string{
		firstLine:                    `"code":"mass_deletion"`,
		"":                           `"code":"mass_deletion"`,
		snapshotLines + `{"id": 4`:   `"code":"invalid_record","index":3`,
		snapshotLines + `[{"id":4}]`: `"code":"invalid_record","index":3`,
		snapshotLines + firstLine:    `"code":"repeated_id","index":3`,
		snapshotLines + `{"id": 4, "name": "` + strings.Repeat("x", 80) + `"}`: `"code":"over_limit","index":3`,
	} {
		require.Contains(t, a.call("POST /v1/import?source=crm&sync=true", body).Body.String(), expected)
	}
	w := httptest.NewRecorder()
	truncated := io.MultiReader(strings.NewReader(firstLine+"\n"), iotest.ErrReader(io.ErrUnexpectedEOF))
	a.handler.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "http://localhost/v1/import?source=crm&sync=true&max_delete_percent=100", truncated))
	require.Equal(t, http.StatusBadRequest, w.Code)
	require.Equal(t, exported, a.ok("GET /v1/export", ""))

	require.Contains(t, a.ok("POST /v1/import?source=crm&sync=true&max_delete_percent=70", firstLine), `"deleted":2`)
	require.Contains(t, a.ok("GET /v1/net-changes?since=2", ""), `{"source":"crm","id":"3","previous_cluster_id":2}`)
	require.Contains(t, a.ok("POST /v1/compact", ""), `"records":1`)
	require.Equal(t, http.StatusGone, a.call("GET /v1/net-changes?since=2", "").Code)
}

func TestGoldenRecordsOverHTTP(t *testing.T) {
	a := newBulkAPI(t)
	const query = "?survivorship=note=longest&survivorship=*=most-frequent&provenance=true"
	one := a.ok("GET /v1/clusters/1/golden"+query, "")
	require.Contains(t, one, `"note":"newer"`)
	require.Contains(t, one, `"note":[{"source":"crm","id":"2"}]`)
	require.True(t, strings.HasPrefix(a.ok("GET /v1/golden"+query, ""), one))
	require.Equal(t, http.StatusBadRequest, a.call("GET /v1/golden?survivorship=note=best", "").Code)
	require.Equal(t, http.StatusNotFound, a.call("GET /v1/clusters/9/golden", "").Code)
}

func TestBatchMatchAndRecluster(t *testing.T) {
	a := newBulkAPI(t)
	const queries = `[{"name": "bo yew"}, {"name": "ann lee may"}]`
	countMatches := func() (counts []int) {
		for _, result := range decode[struct{ Results []struct{ Matches []any } }](t, a.ok("POST /v1/match/batch", queries)).Results {
			counts = append(counts, len(result.Matches))
		}
		return counts
	}
	require.Equal(t, []int{1, 0}, countMatches())
	require.Contains(t, a.ok("POST /v1/recluster", `{"threshold": 0.6}`), `"threshold":0.6`)
	require.Equal(t, []int{1, 2}, countMatches())
	require.Equal(t, http.StatusBadRequest, a.call("POST /v1/recluster", `{"limit": 1}`).Code)
}
