package maintenance

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"log/slog"
	"slices"

	"github.com/erdb/erdb/internal/base/oplog"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/search"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/feed"
	"github.com/erdb/erdb/internal/store/record"
)

// Compact erases the data that deletes and updates left behind, drops the feed
// events numbered up to trimChanges, and rewrites the files.
func Compact(ctx context.Context, db *mvcc.DB, searches *search.Service, trimChanges uint64) (err error) {
	finish := oplog.Start(db.Logger, slog.LevelInfo, "compaction", "records", db.Latest().RecordCount)
	defer func() { finish(err) }()
	err = db.WithWriteLock(ctx, func() error {
		if err := dropEmptyColumns(ctx, db); err != nil {
			return err
		}
		if err := erase(ctx, db, searches); err != nil {
			return err
		}
		if err := db.Latest().Resolver.Sweep(db.NewCommitFunc(ctx)); err != nil {
			return err
		}
		if trimChanges > 0 {
			err := db.Transact(ctx, true, func(tx *mvcc.Tx) error { return feed.Trim(tx.Storage, min(trimChanges, tx.LastEvent)) })
			if err != nil {
				return err
			}
		}
		return db.Store.Rewrite(ctx)
	})
	if err != nil {
		return err
	}
	return db.Store.Sweep(ctx)
}

// encodeErasureMark returns a value that changes with every update and delete,
// and not with an addition.
func encodeErasureMark(c *catalog.State) []byte {
	return binary.AppendUvarint(nil, c.ChangeCount-c.LastRecord)
}

// erase removes the live rows that hold data of deleted records or old versions.
func erase(ctx context.Context, db *mvcc.DB, searches *search.Service) error {
	due, err := db.Read(ctx, func(s mvcc.Snapshot) (bool, error) {
		mark, err := s.View.KV.Meta(kv.MetaErased)
		return s.ChangeCount != s.LastRecord && !bytes.Equal(mark, encodeErasureMark(s.State)), err
	})
	if err != nil || !due {
		return err
	}
	if err := replaceModel(ctx, db); err != nil {
		return err
	}
	if err := searches.EraseQueries(ctx); err != nil {
		return err
	}
	return db.Transact(ctx, true, func(tx *mvcc.Tx) error {
		tx.Storage.Write.SetMeta(kv.MetaErased, encodeErasureMark(tx.State))
		if err := errors.Join(eraseSources(tx.Tx), feed.EraseTombstones(tx.Storage)); err != nil {
			return err
		}
		return tx.Resolver.Purge(tx.Tx)
	})
}

// eraseSources blanks the name of each source that has no record left.
func eraseSources(tx *catalog.Tx) error {
	all := tx.Schema.Sources.List
	if len(all) == 1 {
		return nil
	}
	used := make([]string, len(all))
	err := tx.ScanBatches(tx.Context, func(_ []uint32, rows []record.Row) error {
		for _, row := range rows {
			if source, _ := row.Key(); int(source) < len(all) {
				used[source] = all[source]
			}
		}
		return nil
	})
	if !slices.Equal(used, all) {
		tx.Next.Schema = &catalog.Schema{Columns: tx.Schema.Columns, Sources: catalog.NewNames(used), Epoch: tx.Schema.Epoch}
	}
	return err
}

// replaceModel fits the model, if there is one, to the live records and reindexes
// them all. Unlike a refit it leaves the clusters unchanged, so the next refit
// stays due when it was, or at once if this interrupts one.
func replaceModel(ctx context.Context, db *mvcc.DB) error {
	before, err := db.ReadVersion(ctx)
	if err != nil || before.ModelVersion == 0 {
		return err
	}
	if err := reindexWithoutClustering(ctx, db); err != nil {
		return err
	}
	err = db.Transact(ctx, false, func(tx *mvcc.Tx) error {
		err := tx.Refit(0, resolver.Incoming{})
		if tx.Next.NextFitAt = tx.NextFitAt; before.IsReindexing() {
			tx.Next.NextFitAt = 0
		}
		return err
	})
	if err != nil {
		return err
	}
	return reindexWithoutClustering(ctx, db)
}

// reindexWithoutClustering moves the reindex cursor to its end, changing only the index.
func reindexWithoutClustering(ctx context.Context, db *mvcc.DB) error {
	for {
		current, err := db.ReadVersion(ctx)
		if err != nil || !current.IsReindexing() {
			return err
		}
		err = db.Transact(ctx, current.ReindexBacklog() >= mvcc.BulkRecords, func(tx *mvcc.Tx) error {
			b := &resolver.Batch{}
			if err := tx.CompleteBatch(b, tx.Memory.BatchRecords()); err != nil {
				return err
			}
			return tx.Resolver.Index(tx.Tx, b)
		})
		if err != nil {
			return err
		}
	}
}
