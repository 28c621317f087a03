package engine

import (
	"context"
	"log/slog"

	"github.com/erdb/erdb/internal/base/oplog"
	"github.com/erdb/erdb/internal/maintenance"
)

// UpgradeOptions configure one Upgrade.
type UpgradeOptions struct {
	// Progress, if set, is called with the number of records indexed and their
	// total. It must not call the DB.
	Progress func(done, total int)
}

// NeedsUpgrade reports whether the store's model and index were derived by
// another version of erdb, or are missing after an interrupted upgrade.
func (db *DB) NeedsUpgrade() bool { return db.core.IsOutdated() }

// Upgrade derives the model and the index again from the records, if NeedsUpgrade.
// The first call that needs them does so by itself; Upgrade chooses the moment.
//
// Records, cluster ids, confidences, decisions, settings and the change feed stay
// as they are: Recluster applies the new matcher to the clusters. It needs disk
// space for a second copy. Writes and matches wait for it, and other reads go on.
// Afterwards an earlier version of erdb may be unable to open the store.
func (db *DB) Upgrade(ctx context.Context, options UpgradeOptions) error {
	return db.core.WithWriteLockNoUpgrade(ctx, func() error { return db.runUpgrade(ctx, options.Progress) })
}

// runUpgrade needs the write lock.
func (db *DB) runUpgrade(ctx context.Context, progress func(done, total int)) (err error) {
	if db.core.IsOutdated() {
		finish := oplog.Start(db.core.Logger, slog.LevelInfo, "upgrade", "records", db.core.Latest().RecordCount)
		defer func() { finish(err) }()
	}
	return maintenance.Upgrade(ctx, db.core, db.searches, progress)
}
