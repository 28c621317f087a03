package engine_test

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/internal/bench/synth"
)

const (
	entityCasesPath = "testdata/hardcases.txt"
	// valueCasesPath has the cases that depend on the meaning of addresses, lists, identifiers, quantities and names.
	valueCasesPath = "testdata/hardcases_values.txt"
)

// A hardCase is a few rows on which any careful reader would agree.
type hardCase struct {
	name     string
	columns  []string
	rows     [][]string
	entities []string
}

// readHardCases reads a file in which "@ a|b" names the columns of the cases
// below it, "= name" starts a case and "entity|a|b" is a row. A row whose
// entity is "?" may go anywhere.
func readHardCases(t *testing.T, path string) []hardCase {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var cases []hardCase
	var columns []string
	for line := range strings.Lines(string(text)) {
		line = strings.TrimRight(line, "\r\n")
		if header, ok := strings.CutPrefix(line, "@ "); ok {
			columns = strings.Split(header, "|")
		} else if name, ok := strings.CutPrefix(line, "= "); ok {
			cases = append(cases, hardCase{name: name, columns: columns})
		} else if line != "" {
			c, cells := &cases[len(cases)-1], strings.Split(line, "|")
			require.Len(t, cells, 1+len(columns), line)
			c.entities, c.rows = append(c.entities, cells[0]), append(c.rows, cells[1:])
		}
	}
	require.NotEmpty(t, cases)
	return cases
}

// clusterRows loads rows into a new store with no options.
func clusterRows(t *testing.T, columns []string, rows [][]string) []engine.ClusterID {
	t.Helper()
	records := make([]engine.Record, len(rows))
	for i, row := range rows {
		records[i].ID = strconv.Itoa(i)
		for j, value := range row {
			records[i].Fields = append(records[i].Fields, engine.Field{Name: columns[j], Value: value})
		}
	}
	db := openStore(t, t.TempDir(), engine.Options{})
	_, err := db.Import(t.Context(), streamOf(records), engine.ImportOptions{})
	require.NoError(t, err)
	return labelsOf(t, db)
}

func (c hardCase) check(t *testing.T, clusters []engine.ClusterID) {
	t.Helper()
	for i, a := range c.entities {
		for j, b := range c.entities[:i] {
			if a != "?" && b != "?" && (a == b) != (clusters[i] == clusters[j]) {
				assert.Failf(t, "wrong clusters", "%s: %s %q and %q", c.name, map[bool]string{true: "split", false: "merged"}[a == b], c.rows[j], c.rows[i])
				return
			}
		}
	}
}

func TestHardCasesAlone(t *testing.T) {
	for i, c := range slices.Concat(readHardCases(t, entityCasesPath), readHardCases(t, valueCasesPath)) {
		if testing.Short() && i%8 != 0 {
			continue
		}
		t.Run(c.name, func(t *testing.T) { c.check(t, clusterRows(t, c.columns, c.rows)) })
	}
}

func TestHardCasesInACrowd(t *testing.T) {
	if testing.Short() {
		t.Skip("loads thousands of records")
	}
	crowd, err := synth.Generate("people", 5000, 1)
	require.NoError(t, err)
	cases := slices.DeleteFunc(readHardCases(t, entityCasesPath), func(c hardCase) bool { return !slices.Equal(c.columns, crowd.Columns) })
	require.NotEmpty(t, cases)
	rows := crowd.Rows
	for _, c := range cases {
		rows = append(rows, c.rows...)
	}
	clusters := clusterRows(t, crowd.Columns, rows)[len(crowd.Rows):]
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.check(t, clusters) })
		clusters = clusters[len(c.rows):]
	}
}

func TestHardCasesAmongSimilarRows(t *testing.T) {
	for i, c := range readHardCases(t, valueCasesPath) {
		if testing.Short() && i%8 != 0 {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			c.check(t, clusterRows(t, c.columns, slices.Concat(c.rows, generateSimilarRows(c, 250, 1))))
		})
	}
}
