//go:build unix

package main

import (
	"encoding/csv"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// An add of a file without ids is stopped again and again, each time once it has
// written more. The store must hold a prefix of the file, and the same command
// must finish it.
func TestAStoppedAddLeavesAPrefix(t *testing.T) {
	rows, signals := 6000, []os.Signal{os.Kill, os.Interrupt, os.Kill, os.Kill}
	if testing.Short() {
		rows, signals = 2000, signals[:1]
	}
	dir := t.TempDir()
	ercli := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "ercli", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "TMPDIR="+dir, "GORACE=atexit_sleep_ms=0")
		return cmd
	}
	var input strings.Builder
	input.WriteString("text\n")
	for i := range rows {
		fmt.Fprintf(&input, "row%d of%d\n", i, i/2)
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "in.csv"), []byte(input.String()), 0o600))
	add := []string{"add", "store", "in.csv", "--measure", "jaccard", "--memory", "1MB"}
	stored := func() int {
		output, err := ercli("check", "store").CombinedOutput()
		require.NoError(t, err, "%s", output)
		output, err = ercli("export", "store").Output()
		require.NoError(t, err)
		table, err := csv.NewReader(strings.NewReader(string(output))).ReadAll()
		require.NoError(t, err)
		for i := 1; i < len(table); i++ {
			require.Contains(t, table[i], fmt.Sprintf("row%d of%d", i-1, (i-1)/2))
		}
		return max(len(table)-1, 0)
	}

	had := 0
	for _, signal := range signals {
		cmd := ercli(add...)
		logged := newLogBytes(t, dir)
		require.NoError(t, cmd.Start())
		exited := make(chan error, 1)
		go func() { exited <- cmd.Wait() }()
		for logged() < 32<<10 && len(exited) == 0 {
			time.Sleep(time.Millisecond)
		}
		_ = cmd.Process.Signal(signal) // it may have finished
		if err := <-exited; err != nil && signal == os.Interrupt {
			require.Equal(t, exitInterrupted, cmd.ProcessState.ExitCode())
		}
		now := stored()
		require.GreaterOrEqual(t, now, had)
		had = now
		t.Logf("%v at %d of %d rows", signal, now, rows)
	}
	require.NoError(t, ercli(add...).Run())
	require.Equal(t, rows, stored())
}

// newLogBytes returns a function that measures the logs made from now on.
func newLogBytes(t *testing.T, dir string) func() int64 {
	sizes := func() map[string]int64 {
		names, err := filepath.Glob(filepath.Join(dir, "store", "*", "*.log"))
		require.NoError(t, err)
		sizes := map[string]int64{}
		for _, name := range names {
			if info, err := os.Stat(name); err == nil {
				sizes[name] = info.Size()
			}
		}
		return sizes
	}
	old := sizes()
	return func() (total int64) {
		for name, size := range sizes() {
			total += size - old[name]
		}
		return total
	}
}
