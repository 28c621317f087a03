package httpapi

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOpenAPIDescribesExactlyTheRoutes(t *testing.T) {
	var document struct {
		Paths map[string]map[string]struct {
			Security   *[]struct{}
			Parameters []struct{ Name, In string }
		}
		Components map[string]map[string]json.RawMessage
	}
	require.NoError(t, json.Unmarshal(openAPI, &document))
	s := &server{}
	routes := map[string]route{}
	for _, r := range s.routes()[len(s.pageRoutes(nil)):] {
		routes[strings.ToLower(r.method)+" "+strings.Replace(r.path, "...", "", 1)] = r
	}
	for path, operations := range document.Paths {
		for method, operation := range operations {
			name := method + " " + path
			require.Contains(t, routes, name)
			var parameters []string
			for _, p := range operation.Parameters {
				if p.In == "query" {
					parameters = append(parameters, p.Name)
				}
			}
			assert.ElementsMatch(t, routes[name].parameters, parameters, name)
			assert.Equal(t, routes[name].traits&public != 0, operation.Security != nil, name)
			delete(routes, name)
		}
	}
	assert.Empty(t, routes)
	for _, ref := range regexp.MustCompile(`"#/components/(\w+)/(\w+)"`).FindAllStringSubmatch(string(openAPI), -1) {
		assert.Contains(t, document.Components[ref[1]], ref[2])
	}
}

func TestOnlyRoutesWithoutDataGoWithoutTheToken(t *testing.T) {
	handler, err := New(nil, Options{Token: strings.Repeat("t", MinTokenLength)})
	require.NoError(t, err)
	var open []string
	for _, r := range new(server).routes() {
		if r.traits&public != 0 {
			open = append(open, r.path)
			continue
		}
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(r.method, "http://localhost"+r.path, nil))
		assert.Equal(t, http.StatusUnauthorized, w.Code, r.path)
	}
	assert.ElementsMatch(t, []string{"/{$}", "/ui/style.css", "/ui/review.css", "/ui/review.js", "/healthz", "/openapi.json"}, open)
}
