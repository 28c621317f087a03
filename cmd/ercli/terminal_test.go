package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// onTerminal runs a command as if both its outputs were a terminal.
func onTerminal(t *testing.T, colour bool, args ...string) string {
	t.Helper()
	screen, err := os.Create(filepath.Join(t.TempDir(), "screen"))
	require.NoError(t, err)
	c := console{File: screen, terminal: true, colour: colour, width: 100}
	(&app{stdout: c, stderr: c}).run(t.Context(), args)
	require.NoError(t, screen.Close())
	shown, err := os.ReadFile(screen.Name())
	require.NoError(t, err)
	return string(shown)
}

func TestTerminalShowsTablesAndEscapesText(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("in.csv", []byte("id,na\x1bme\n1,ann\x1b[2J\nx\u009b,bo\n"), 0o600))
	require.Contains(t, onTerminal(t, false, "dedupe", "in.csv", "--store", "store"), "id       na\\x1bme    cluster_id")
	for _, args := range [][]string{
		{"export", "store"},
		{"export", "store", "--format", "csv"},
		{"explain", "store", "1", "x\u009b"},
		{"explain", "store", "1", "x\u009b", "--json"},
		{"inspect", "store"},
		{"inspect", "store", "model"},
		{"inspect", "store", "record", "1"},
		{"changes", "store"},
		{"export", "no\x1bstore"},
	} {
		shown := onTerminal(t, false, args...)
		require.Regexp(t, `\\x1b|\\u001b|\\u009b`, shown, args)
		require.NotRegexp(t, "[\x1b\u009b]", shown, args)
	}
	require.Contains(t, onTerminal(t, true, "export", "nowhere"), "\x1b[1;31mercli:")
}
