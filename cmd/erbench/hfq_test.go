package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestHFQOnABagOfWords(t *testing.T) {
	const documents, words = 300, 12
	var text strings.Builder
	fmt.Fprintf(&text, "%d\n%d\n%d\n", documents, 1000, documents*words)
	for i := range documents * words {
		fmt.Fprintln(&text, i/words+1, i*i%997+1, 2)
	}
	path := filepath.Join(t.TempDir(), "docword.test.txt")
	require.NoError(t, os.WriteFile(path, []byte(text.String()), 0o600))

	var out, problems bytes.Buffer
	args := []string{"hfq", path, "--json", "--queries", "400", "--originals", "8", "--related", "60", "--mutation", "10"}
	require.Zero(t, run(t.Context(), args, &out, &problems), problems.String())
	var report hfqReport
	require.NoError(t, json.Unmarshal(out.Bytes(), &report))
	require.Equal(t, documents, report.Records)
	coverage := map[string]float64{}
	for _, r := range report.Results {
		coverage[r.Method] = r.Coverage
	}
	for _, method := range []string{"Original", "DBRAN", "DBSM"} {
		require.InDelta(t, 60, coverage[method], 12, method)
		require.Less(t, coverage["brute force"], coverage[method]/2)
	}
	require.Greater(t, report.Store[0].ByTable, 40.0)

	require.Equal(t, 2, run(t.Context(), []string{"hfq", path, "--mutation", "101"}, io.Discard, io.Discard))
}
