//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// startDedupe runs ercli with its files, temporary or not, in a fresh folder.
func startDedupe(t *testing.T, args ...string) (cmd *exec.Cmd, stdin io.WriteCloser, stdout io.ReadCloser) {
	t.Helper()
	cmd = exec.CommandContext(t.Context(), "ercli", append([]string{"dedupe", "-"}, args...)...)
	stdin, stdout = startWithInput(t, cmd)
	return cmd, stdin, stdout
}

// startWithInput starts cmd in a new directory and writes 200 rows to its standard input.
func startWithInput(t *testing.T, cmd *exec.Cmd) (stdin io.WriteCloser, stdout io.ReadCloser) {
	t.Helper()
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "TMPDIR="+cmd.Dir, "GORACE=atexit_sleep_ms=0")
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err = cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	// More than a pipe holds: once this is written, the command is at work.
	_, err = fmt.Fprintln(stdin, "id,name,note")
	for i := 0; i < 200 && err == nil; i++ {
		_, err = fmt.Fprintf(stdin, "%d,n%d,%s\n", i, i, strings.Repeat("x", 2000))
	}
	require.NoError(t, err)
	return stdin, stdout
}

func requireNothingLeft(t *testing.T, dir string) {
	t.Helper()
	left, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestInterruptLeavesNothing(t *testing.T) {
	cmd, _, _ := startDedupe(t, "-o", "out.csv")
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	require.Error(t, cmd.Wait())
	require.Equal(t, exitInterrupted, cmd.ProcessState.ExitCode())
	requireNothingLeft(t, cmd.Dir)
}

func TestClosedPipeLeavesNothing(t *testing.T) {
	cmd, stdin, stdout := startDedupe(t, "--columns", "name")
	require.NoError(t, stdin.Close())
	_, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, stdout.Close())
	require.NoError(t, cmd.Wait())
	requireNothingLeft(t, cmd.Dir)
}

func TestIgnoredHangupStaysIgnored(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "nohup", "ercli", "dedupe", "-", "--columns", "name")
	stdin, stdout := startWithInput(t, cmd)
	require.NoError(t, cmd.Process.Signal(syscall.SIGHUP))
	require.NoError(t, stdin.Close())
	output, err := io.ReadAll(stdout)
	require.NoError(t, err)
	require.NoError(t, cmd.Wait())
	require.Equal(t, 201, strings.Count(string(output), "\n"))
}
