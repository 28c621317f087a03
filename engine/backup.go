package engine

import (
	"context"

	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/transaction"
)

// Backup copies the last commit into a new store in dir, which must be missing
// or empty. Reads and writes go on meanwhile. Checksums are verified on the
// way, and dir becomes a store only once the copy is whole and durable.
func (db *DB) Backup(ctx context.Context, dir string) error {
	return db.core.View(ctx, func(s mvcc.Snapshot) error { return s.View.Backup(ctx, dir) })
}

// Backup is DB.Backup for the store in the directory from, which another process
// may have open and be writing to.
func Backup(ctx context.Context, from, to string) error {
	return par.Guard(func() error { return transaction.Backup(ctx, from, to, transaction.Options{}) })
}
