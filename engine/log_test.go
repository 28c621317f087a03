package engine_test

import (
	"bytes"
	"log/slog"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/internal/bench/simfs"
)

func TestLoggerReportsSlowOperationsWithoutRecordData(t *testing.T) {
	var log bytes.Buffer
	ctx, fs := t.Context(), simfs.New()
	options := engine.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}
	requireLogged := func(pattern string) {
		t.Helper()
		require.Regexp(t, pattern, log.String())
		require.NotContains(t, log.String(), "secret")
		log.Reset()
	}
	db := openStore(t, "db", engine.InMiniature(options, fs))
	secret := engine.Record{ID: "secretid", Fields: []engine.Field{{Name: "secretcolumn", Value: "secretvalue"}}}
	mustAdd(t, db, secret, textRecord("kept", "ann lee"))
	requireLogged(`level=INFO msg="fit finished" records=2 .*duration=`)

	crashed := fs.Crash(100, 0)
	fs.SetHook(func(op simfs.Op) error {
		if op.Changes {
			return syscall.EIO
		}
		return nil
	})
	require.Error(t, deleting(secret)(db))
	fs.SetHook(nil)
	require.NoError(t, deleting(secret)(db))
	requireLogged(`level=WARN msg="recovery finished" cause=.*input/output error.*duration=`)

	require.NoError(t, db.Compact(ctx, engine.CompactOptions{})) // drops a column, and so upgrades
	requireLogged(`(?s)msg="upgrade finished" records=1 duration=.*msg="compaction finished" records=1 duration=`)
	require.NoError(t, db.Close())

	require.NoError(t, openStore(t, "db", engine.InMiniature(options, fs)).Close())
	requireLogged(`^$`)
	require.NoError(t, openStore(t, "db", engine.InMiniature(options, crashed)).Close())
	requireLogged(`level=WARN msg="recovery finished" cause="the store was not closed".*duration=`)
}
