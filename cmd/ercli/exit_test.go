package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
)

func TestSignalOrClosedPipeDoesNotHideAFailure(t *testing.T) {
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	closedPipe := &fs.PathError{Op: "write", Path: "stdout", Err: closedPipeErrors[0]}
	for _, c := range []struct {
		ctx     context.Context
		err     error
		status  int
		message string
	}{
		{interrupted, fmt.Errorf("reading: %w", context.Canceled), exitInterrupted, "interrupted"},
		{interrupted, errors.Join(context.Canceled, engine.ErrDiskFull), exitFailure, "no space left"},
		{interrupted, engine.ErrDiskFull, exitFailure, "no space left"},
		{t.Context(), errors.Join(closedPipe, context.Canceled), 0, "^$"},
		{t.Context(), errors.Join(closedPipe, engine.ErrDiskFull), exitFailure, "no space left"},
	} {
		stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
		require.NoError(t, err)
		a := &app{stderr: newConsole(stderr)}
		require.Equal(t, c.status, a.reportExit(c.ctx, "ercli", failure{c.err}), c.err)
		require.NoError(t, stderr.Close())
		message, err := os.ReadFile(stderr.Name())
		require.NoError(t, err)
		require.Regexp(t, c.message, string(message))
	}
}
