package maintenance

import (
	"context"
	"errors"

	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/pipeline"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/search"
	"github.com/erdb/erdb/internal/store/feed"
)

// Upgrade derives the model, the index and the similarity tables of an outdated
// store again from its records, and changes no source data. progress, if not nil,
// receives the number of records indexed and their total. The caller must hold
// the write lock.
//
// It switches to a copy of the files without derived data, so no old row is
// decoded. The fingerprint is written last: an interrupted upgrade leaves an
// outdated store, and the next one starts again.
func Upgrade(ctx context.Context, db *mvcc.DB, searches *search.Service, progress func(done, total int)) error {
	// A transaction recovers from a failed commit, which may have completed an upgrade.
	if err := db.TransactNoUpgrade(ctx, false, func(*mvcc.Tx) error { return mvcc.ErrNoChange }); err != nil || !db.IsOutdated() {
		return err
	}
	state := db.Latest().State
	if progress == nil {
		progress = func(int, int) {}
	}
	progress(0, int(state.RecordCount))
	if err := db.Store.RewriteWithout(ctx, resolver.IsDerivedRow); err != nil {
		return err
	}
	current, err := db.Environment.New(state.Settings)
	if err != nil {
		return err
	}
	// Readers keep the outdated resolver until the last commit publishes this one.
	commit := func(bulk bool, write func(tx *mvcc.Tx) error) error {
		return db.TransactNoUpgrade(ctx, bulk, func(tx *mvcc.Tx) error {
			tx.Resolver = current
			err := write(tx)
			current = tx.Resolver
			return err
		})
	}
	if err := commit(false, func(tx *mvcc.Tx) error { return errors.Join(fitNewModel(tx), searches.ResetTables(tx.Tx)) }); err != nil {
		return err
	}
	hasTables, err := db.Read(ctx, func(s mvcc.Snapshot) (bool, error) { return searches.HasTables(s.View) })
	if err != nil {
		return err
	}
	total := int(state.RecordCount)
	// Only batches can fill the similarity tables.
	if total > 0 && !hasTables && pipeline.CanRun(current, state.LastRecord) {
		err = commit(true, func(tx *mvcc.Tx) error {
			return pipeline.Index(tx, func(_ pipeline.Stage, fraction float64) { progress(int(fraction*float64(total)), total) })
		})
	} else {
		indexedCount := 0
		err = scanIndexBatches(ctx, db, current, func(b *resolver.Batch) error {
			err := commit(len(b.Rows) >= mvcc.BulkRecords, func(tx *mvcc.Tx) error {
				return errors.Join(tx.Index(b), searches.UpdateTables(tx.Tx, b))
			})
			if indexedCount += len(b.Rows); err == nil {
				progress(indexedCount, total)
			}
			return err
		})
	}
	if err != nil {
		return err
	}
	err = commit(false, func(tx *mvcc.Tx) error {
		tx.Next.Fingerprint = resolver.ComputeFingerprint(tx.Settings)
		return feed.StoreStalePositions(tx.Storage)
	})
	if err != nil {
		return err
	}
	return db.Store.SweepIfIdle()
}

// fitNewModel gives tx a model, if its measure has one, without marking any
// record for reindexing. The next refit stays due when it was. If one was in
// progress it is due at once, since its previous model is gone.
func fitNewModel(tx *mvcc.Tx) (err error) {
	if tx.RecordCount == 0 {
		tx.Next.ModelVersion = 0
		tx.Next.ClearReindex()
		return nil
	}
	tx.Resolver, err = tx.Resolver.Fit(tx.Tx, 0, resolver.Incoming{})
	tx.Next.NextFitAt = tx.NextFitAt
	if tx.Next.ModelVersion != tx.ModelVersion && tx.IsReindexing() {
		tx.Next.NextFitAt = 0
		tx.Next.ClearReindex()
	}
	return err
}
