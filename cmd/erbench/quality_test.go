package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
)

// resultsOf runs a verb with --json.
func resultsOf[T any](t *testing.T, args ...string) []T {
	t.Helper()
	var stdout, stderr bytes.Buffer
	require.Zero(t, run(t.Context(), append(args, "--json"), &stdout, &stderr), stderr.String())
	var results []T
	require.NoError(t, json.Unmarshal(stdout.Bytes(), &results))
	return results
}

func TestQualityScoresAgainstTheTruthGiven(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "records.csv"), []byte(`id,name,email
a,Hollis Marchetti,hollis@example.com
b,Hollis Marchetti,hollis@example.com
c,Ingrid Solheim,ingrid@example.org
`), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "truth.csv"), []byte("id,entity\na,1\nb,1\nc,1\n"), 0o600))
	results := resultsOf[qualityResult](t, "quality", dir, "--incremental")
	require.Len(t, results, 1)
	r := results[0]
	assert.InDelta(t, 1, r.Pairwise.Precision, 1e-9)
	assert.InDelta(t, 1.0/3, r.Pairwise.Recall, 1e-9)
	assert.InDelta(t, 5.0/9, r.BCubed.Recall, 1e-9)
	assert.Greater(t, r.CalibrationError, 0.15)
	assert.Equal(t, &growthResult{Agreement: 1, F1: 0.5}, r.RowByRow)
	assert.Equal(t, r.RowByRow, r.Doubling)
}

func TestQualityAnswersDoubts(t *testing.T) {
	r := resultsOf[qualityResult](t, "quality", "--family", "biographies", "--records", "400", "--answers", "3")[0]
	assert.Greater(t, r.Pairwise.F1, 0.7)
	assert.Equal(t, 3, r.Review.Answers)
	assert.InDelta(t, r.Review.F1, r.Pairwise.F1+r.Review.Gain, 1e-9)
}

func TestWellPlaced(t *testing.T) {
	c := clustering{clusters: []engine.ClusterID{1, 1, 1, 2, 3}}
	assert.Equal(t, []bool{true, true, false, false, true}, wellPlaced(c, []int{7, 7, 8, 8, 9}))
}

func TestQualityAndSpeedRefuseWrongUsage(t *testing.T) {
	for _, args := range [][]string{
		{"quality"}, {"quality", "--family", "cats"}, {"quality", "--family", "people", "--set", "cora"},
		{"speed", "--case", "flying"}, {"speed", "--records", "3"}, {"speed", "--calls", "0"},
	} {
		assert.Equal(t, 2, run(t.Context(), args, new(bytes.Buffer), new(bytes.Buffer)), args)
	}
}
