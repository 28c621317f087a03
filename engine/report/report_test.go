package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/engine/report"
	"github.com/erdb/erdb/internal/bench/synth"
)

func reportOn(t *testing.T, settings engine.Settings, columns []string, rows [][]string) string {
	db, err := engine.Open(t.TempDir(), engine.Options{Settings: settings, NoSync: true})
	require.NoError(t, err)
	defer func() { require.NoError(t, db.Close()) }()
	records := make([]engine.Record, len(rows))
	for i, row := range rows {
		records[i].ID = fmt.Sprint("r", i)
		for column, value := range row {
			records[i].Fields = append(records[i].Fields, engine.Field{Name: columns[column], Value: value})
		}
	}
	_, err = db.Add(t.Context(), records...)
	require.NoError(t, err)
	var page strings.Builder
	require.NoError(t, report.Write(t.Context(), &page, db, "Customers"))
	assert.NotRegexp(t, `<script|<link|<a |src=|url\(|style=|NaN|Inf\b|ZgotmplZ`, page.String())
	return page.String()
}

func TestReportStandsAloneAndRepeats(t *testing.T) {
	table, err := synth.Generate("people", 400, 1)
	require.NoError(t, err)
	page := reportOn(t, engine.Settings{}, table.Columns, table.Rows)
	for _, part := range []string{"<dd>400</dd>", "Cluster sizes", "Taken for", "Least certain clusters", "Largest clusters", "Before any evidence", "<mark>"} {
		assert.Contains(t, page, part)
	}
	assert.Equal(t, page, reportOn(t, engine.Settings{}, table.Columns, table.Rows))
}

func TestEmptyStore(t *testing.T) {
	assert.Contains(t, reportOn(t, engine.Settings{}, nil, nil), "<dd>0</dd>")
}

func TestHugeValuesAndClustersLeaveItSmall(t *testing.T) {
	rows := make([][]string, 300)
	for i := range rows {
		rows[i] = []string{"Ann Lee", strings.Repeat("long ", 2000)}
	}
	page := reportOn(t, engine.Settings{Measure: engine.Jaccard, Columns: []string{"name"}}, []string{"name", "note"}, rows)
	assert.Contains(t, page, "Not shown: 292 records")
	assert.Less(t, len(page), 50_000)
}
