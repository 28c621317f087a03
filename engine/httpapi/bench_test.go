package httpapi_test

import (
	"encoding/json"
	"net/http"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/httpapi"
	"github.com/erdb/erdb/internal/bench/synth"
)

// BenchmarkMatch shows what the handler adds to the library, the network aside.
func BenchmarkMatch(b *testing.B) {
	a := newAPI(b, engine.Settings{}, httpapi.Options{})
	table, err := synth.Generate("people", 2000, 1)
	require.NoError(b, err)
	records, bodies := make([]engine.Record, len(table.Rows)), make([]string, len(table.Rows))
	for i, row := range table.Rows {
		records[i].ID = strconv.Itoa(i)
		object := map[string]string{}
		for column, name := range table.Columns {
			records[i].Fields, object[name] = append(records[i].Fields, engine.Field{Name: name, Value: row[column]}), row[column]
		}
		body, err := json.Marshal(object)
		require.NoError(b, err)
		bodies[i] = string(body)
	}
	_, err = a.db.Add(b.Context(), records...)
	require.NoError(b, err)
	b.Run("library", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			if _, err := a.db.Match(b.Context(), records[i%len(records)], engine.MatchOptions{}); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("handler", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			if w := a.call("POST /v1/match", bodies[i%len(bodies)]); w.Code != http.StatusOK {
				b.Fatal(w.Body)
			}
		}
	})
}
