package httpapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/httpapi"
)

func TestIDsThatLookLikePathsAreAddressable(t *testing.T) {
	a := newAPI(t, engine.Settings{}, httpapi.Options{})
	a.ok("POST /v1/records", `{"id": "b", "name": "Bo Chan"}`)
	for _, id := range []string{".", "..", "a/../b", "./b", "a//b", "/b", "b/"} {
		for _, address := range []string{"/" + id, "/" + url.PathEscape(id), "?id=" + url.QueryEscape(id)} {
			a.ok("POST /v1/records", fmt.Sprintf(`{"id": %q, "name": "Ann Lee"}`, id))
			require.Equal(t, id, decode[placed](t, a.ok("GET /v1/records"+address, "")).ID)
			a.ok("DELETE /v1/records"+address, "")
			require.Equal(t, http.StatusNotFound, a.call("GET /v1/records"+address, "").Code)
		}
	}
	a.ok("GET /v1/records/b", "")
	require.Equal(t, http.StatusBadRequest, a.call("DELETE /v1/records", "").Code)
}

func TestOpenAPIDescribesEveryStatisticAndTheRequiredID(t *testing.T) {
	a := newAPI(t, engine.Settings{Measure: engine.Jaccard, Index: engine.MinHash}, httpapi.Options{})
	type schema struct {
		Required   []string
		Properties map[string]json.RawMessage
	}
	document := decode[struct {
		Paths map[string]map[string]struct {
			Responses map[string]struct {
				Content map[string]struct{ Schema schema }
			}
		}
		Components struct{ Schemas map[string]schema }
	}](t, a.ok("GET /openapi.json", ""))
	described := document.Paths["/v1/stats"]["get"].Responses["200"].Content["application/json"].Schema.Properties
	for name := range decode[map[string]any](t, a.ok("GET /v1/stats", "")) {
		require.Contains(t, described, name)
	}
	require.Equal(t, []string{"id"}, document.Components.Schemas["NewRecord"].Required)
	require.Equal(t, http.StatusBadRequest, a.call("POST /v1/records", `{"name": "Ann Lee"}`).Code)
}
