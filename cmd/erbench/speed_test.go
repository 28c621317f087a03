package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEverySpeedCaseRunsAndCleansUp(t *testing.T) {
	if testing.Short() {
		t.Skip("builds ercli")
	}
	ercli, work := filepath.Join(t.TempDir(), "ercli.exe"), t.TempDir()
	out, err := exec.CommandContext(t.Context(), "go", "build", "-o", ercli, "../ercli").CombinedOutput()
	require.NoError(t, err, string(out))

	results := resultsOf[speedResult](t, "speed", "--records", "100", "--calls", "2", "--duration", "1ms", "--ercli", ercli, "--dir", work)
	require.Len(t, results, len(speedCases()))
	for _, r := range results {
		assert.Positive(t, r.Items, r.Case)
		if r.Case == "api/import" || r.Case == "cli/import" {
			assert.Greater(t, r.F1, 0.5, r.Case)
			assert.Positive(t, r.DiskBytes, r.Case)
		}
	}
	left, err := os.ReadDir(work)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestSpeedOnAUsersFile(t *testing.T) {
	var text strings.Builder
	text.WriteString("name;ID\n")
	for i := range 200 {
		fmt.Fprintf(&text, "shop %d;same\n", i)
	}
	path := filepath.Join(t.TempDir(), "shops.csv")
	require.NoError(t, os.WriteFile(path, []byte(text.String()), 0o600))

	plots := t.TempDir()
	results := resultsOf[speedResult](t, "speed", "--file", path, "--plot", plots, "--calls", "5", "--case", "api/export,http/match,api/match")
	require.Len(t, results, 3)
	assert.Equal(t, 180, results[1].Items)
	assert.Equal(t, "api/match", results[2].Against)
	assert.FileExists(t, filepath.Join(plots, "speed.png"))
}
