package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/bench/synth"
	"github.com/erdb/erdb/internal/sets/setindex"
	"github.com/erdb/erdb/internal/sets/setsim"
)

// invoke runs erbench, and requires an exit code. It returns both outputs.
func invoke(t *testing.T, code int, args ...string) (string, string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	require.Equal(t, code, run(t.Context(), args, &stdout, &stderr), stderr.String())
	return stdout.String(), stderr.String()
}

func invokeJSON[Row any](t *testing.T, line string) (rows []Row) {
	t.Helper()
	stdout, _ := invoke(t, 0, append(strings.Fields(line), "--json")...)
	require.NoError(t, json.Unmarshal([]byte(stdout), &rows))
	return rows
}

func TestWrongUsageOfThePaperVerbs(t *testing.T) {
	for line, want := range map[string]string{
		"nonsense":                    "unknown command",
		"gen cats":                    "not a kind of data",
		"gen people --size 4":         "are for 'gen paper'",
		"gen paper --domain 12":       "--domain must be over",
		"gen paper -n 5 --clusters 6": "--clusters must be",
		"gen -n 0":                    "--records must be",
		"gen -n 3 -o x.pdf":           "-o takes",
		"io --records 100":            "do not fill a window",
		"io --index btree":            "not an index",
		"io --threshold 2":            "--threshold",
		"fprate --size 0":             "set size",
	} {
		_, stderr := invoke(t, 2, strings.Fields(line)...)
		require.Contains(t, stderr, want, line)
	}
	invoke(t, 1, "io", filepath.Join(t.TempDir(), "absent.csv"))
}

func TestGenWritesWhatQualityReads(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "paper")
	invoke(t, 0, "gen", "paper", "-n", "300", "--clusters", "40", "-o", dir)
	tables, err := synth.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, tables[0].Rows, 300)
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(tables[0].Entity))), 40)

	first, _ := invoke(t, 0, "gen", "-n", "20")
	again, _ := invoke(t, 0, "gen", "people", "-n", "20", "--seed", "1")
	other, _ := invoke(t, 0, "gen", "-n", "20", "--seed", "2")
	require.Equal(t, first, again)
	require.NotEqual(t, first, other)
}

func TestGeneratedTuplesHaveTheStatedNeighbours(t *testing.T) {
	rule := setsim.Rule{Threshold: setsim.Threshold{Num: 4, Den: 5}}
	pairs, _ := compareDirectly(bankTuples(3000, 1).texts, rule)
	require.InDelta(t, 8, float64(pairs)/3000, 1)

	data := paperTuples(paperShape{size: 10, domain: 1000, clusters: 50, count: 500}, 1)
	_, found := compareDirectly(data.texts, rule)
	founders := 0
	for i, neighbours := range found.neighbours {
		if !slices.ContainsFunc(neighbours, func(n setindex.Neighbour) bool { return int(n.Num) <= i }) {
			founders++
		}
	}
	require.Equal(t, 50, founders, "every other tuple is near an earlier one")
	require.InDelta(t, 10, float64(len(strings.Fields(strings.Join(data.texts, " "))))/500, 1)
}

func TestIOShowsTheTreeGrowingAndTheHashFlat(t *testing.T) {
	rows := invokeJSON[map[string]json.RawMessage](t, "io --records 650 --window 200 --sample 20")
	require.Len(t, rows, 4*3)
	value := func(row int, key string) (number float64) {
		require.NoError(t, json.Unmarshal(rows[row][key], &number))
		return number
	}
	require.JSONEq(t, `"mtree"`, string(rows[11]["index"]))
	require.EqualValues(t, 600, value(11, "records"))
	require.Less(t, value(2, "distances"), 2*value(0, "distances"))
	require.Greater(t, value(11, "distances"), 2*value(9, "distances"))
	require.InDelta(t, value(5, "page_reads"), value(5, "page_file_reads")+value(5, "pebble_block_reads"), 1e-6)
	require.Positive(t, value(5, "pebble_block_reads"))
	require.Positive(t, value(5, "page_writes"))
}

func TestIOLeavesOutAnIndexThatCannotHoldAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "long.txt")
	invoke(t, 0, "gen", "paper", "-n", "20", "--size", "40", "-o", path)
	stdout, stderr := invoke(t, 0, "io", path, "--window", "10")
	require.Contains(t, stderr, "leaving out significant: tuple 1")
	require.Contains(t, stdout, "mtree")
}

func TestFPRate(t *testing.T) {
	dir := t.TempDir()
	rows := invokeJSON[rateRow](t, "fprate --records 600 --domain 100 --size 5,10 --plot "+dir)
	require.Len(t, rows, 8)
	for _, r := range rows {
		if r.Index != setindex.MinHash {
			require.Zero(t, r.FNRate, r.Index)
			require.Equal(t, rows[r.Size/10*4].Measure, r.Measure, r.Index)
		}
	}
	short, long := rows[3], rows[7]
	require.Equal(t, asPrinted, short.Index)
	require.Greater(t, short.FPRate, rows[1].FPRate, "rounding down makes more keys of one item")
	require.Greater(t, short.FPRate, 10*long.FPRate)
	_, err := os.Stat(filepath.Join(dir, "fprate.png"))
	require.NoError(t, err)
}
