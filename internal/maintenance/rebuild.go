package maintenance

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/pipeline"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/membership"
	"github.com/erdb/erdb/internal/store/record"
	"github.com/erdb/erdb/internal/transaction"
)

// RebuildReport is engine.RebuildReport, which documents the fields.
type RebuildReport struct {
	Records, Clusters                    uint64
	Decisions                            int
	Damage                               []string
	LostRecords                          uint64
	LostDecisions, Unplaced              int
	LostSettings, LostNames, LostChanges bool
}

// Rebuild writes a new store in directory to, from the readable source data in
// directory from. db must not have a Store. fallback is used if the stored
// settings are lost.
func Rebuild(ctx context.Context, db *mvcc.DB, from, to string, fallback *catalog.Settings) (RebuildReport, error) {
	r := &rebuilder{ctx: ctx, db: db, fallback: fallback}
	err := par.Guard(func() error {
		return transaction.Salvage(ctx, from, to, db.StorageOptions(), isSalvaged, r.completeStore)
	})
	if err != nil {
		return RebuildReport{}, err
	}
	return r.RebuildReport, nil
}

// isSalvaged selects the rows that a rebuild copies. The model is among them so
// that a valid store gives the same answers afterwards.
func isSalvaged(table kv.Table, key uint64) bool {
	switch table {
	case kv.Records, kv.Tombstones, kv.Memberships, kv.Clusters, kv.Feed, kv.Decisions, kv.Models:
		return true
	}
	return table == kv.Meta && slices.Contains([]kv.MetaKey{kv.MetaSettings, kv.MetaSchema, kv.MetaCounts, kv.MetaFingerprint}, kv.MetaKey(key))
}

// rebuilder turns salvaged rows into a store.
type rebuilder struct {
	RebuildReport
	ctx      context.Context
	db       *mvcc.DB
	fallback *catalog.Settings
	// affected are the records to cluster again once all are indexed.
	affected *roaring.Bitmap
}

func (r *rebuilder) completeStore(store *transaction.Store, faults []error) error {
	r.db.Store = store
	for _, fault := range faults {
		r.Damage = append(r.Damage, fault.Error())
	}
	for _, step := range []func() error{r.reconcileState, r.fitMissingModel, r.indexRecords, r.clusterAffected} {
		if err := par.Guard(step); err != nil {
			return err
		}
	}
	final := r.db.Latest()
	r.Records, r.Clusters, r.Decisions = final.RecordCount, final.Clusters, final.Decisions.Count()
	return nil
}

// reconcileState commits the first state that package mvcc can load.
func (r *rebuilder) reconcileState() error {
	storage, err := r.db.Store.Begin(true)
	if err != nil {
		return err
	}
	defer storage.Abort()
	s, err := r.loadSurvivingState(storage.View)
	if err != nil {
		return err
	}
	tx := &catalog.Tx{Snapshot: r.db.NewCatalogSnapshot(storage.View, s), Next: s, Context: r.ctx, Storage: storage}
	live, err := r.findLiveRecords(tx)
	if err != nil {
		return err
	}
	restored, err := r.db.Members.Restore(storage, live, s.NextRecord(), &s.Totals)
	if err != nil {
		return err
	}
	r.affected, r.Unplaced, r.LostChanges = restored.Unsettled, restored.Unplaced, restored.FeedDropped
	expectedCount := s.RecordCount
	s.LastRecord, s.RecordCount = uint64(restored.End-1), live.GetCardinality()
	r.LostRecords = max(uint64(len(restored.Lost)), expectedCount-min(expectedCount, s.RecordCount))
	// After corruption there may be data to erase, whatever the change count was.
	s.ChangeCount = max(s.ChangeCount, s.LastRecord) + min(uint64(len(r.Damage)), 1)
	r.affected.AddRange(s.ReindexCursor, s.ReindexCursor+s.ReindexBacklog())
	s.ClearReindex()
	if err := errors.Join(r.filterDecisions(tx, live), r.filterModels(tx)); err != nil {
		return err
	}
	r.affected.And(live)
	if err := s.Save(storage, &catalog.State{}); err != nil {
		return err
	}
	return storage.Commit(nil)
}

// loadSurvivingState reads the settings, schema and counters, with defaults for those that are lost.
func (r *rebuilder) loadSurvivingState(v *transaction.View) (*catalog.State, error) {
	s, err := mvcc.LoadState(v)
	if err != nil {
		return nil, err
	}
	if stored, err := v.KV.Meta(kv.MetaSettings); err != nil || stored != nil {
		return s, err
	}
	s.Settings, r.LostSettings = r.fallback, len(r.Damage) > 0
	return s, resolver.ApplyDefaults(s.Settings)
}

// findLiveRecords returns the live record numbers, and extends the schema to
// cover their columns and sources. It deletes a record that is present only
// because its deletion was lost: it has a tombstone, or a later record has its key.
func (r *rebuilder) findLiveRecords(tx *catalog.Tx) (*roaring.Bitmap, error) {
	live, deleted := roaring.New(), roaring.New()
	err := tx.View.KV.Scan(kv.Tombstones, 0, func(recordNumber uint64, _ []byte) (bool, error) {
		deleted.Add(uint32(recordNumber))
		tx.LastRecord = max(tx.LastRecord, recordNumber)
		return true, nil
	})
	if err != nil {
		return nil, err
	}
	recordByKeyHash := map[[16]byte]uint32{}
	columns, sources := slices.Clone(tx.Schema.Columns.List), slices.Clone(tx.Schema.Sources.List)
	err = tx.ScanBatches(r.ctx, func(recordNumbers []uint32, rows []record.Row) error {
		for i, row := range rows {
			source, id := row.Key()
			columns, sources = r.padNames(columns, row.Width(), "column"), r.padNames(sources, int(source)+1, "source")
			live.Add(recordNumbers[i])
			if len(r.Damage) > 0 {
				sum := sha256.Sum256(record.Append(nil, source, id, nil))
				deleted.Add(recordByKeyHash[[16]byte(sum[:])])
				recordByKeyHash[[16]byte(sum[:])] = recordNumbers[i]
			}
		}
		tx.LastRecord = max(tx.LastRecord, uint64(recordNumbers[len(recordNumbers)-1]))
		return nil
	})
	if err != nil {
		return nil, err
	}
	tx.Schema = &catalog.Schema{Columns: catalog.NewNames(columns), Sources: catalog.NewNames(sources)}
	live.AndNot(deleted)
	return live, tx.DeleteRows(kv.Records, func(recordNumber uint64) bool { return deleted.Contains(uint32(recordNumber)) })
}

// padNames extends names to length with placeholders.
func (r *rebuilder) padNames(names []string, length int, kind string) []string {
	for len(names) < length {
		names, r.LostNames = append(names, fmt.Sprintf("lost_%s_%d", kind, len(names)+1)), true
	}
	return names
}

// filterDecisions drops the decisions about lost records. After corruption the
// others are applied again.
func (r *rebuilder) filterDecisions(tx *catalog.Tx, live *roaring.Bitmap) error {
	var lost []*membership.Decision
	for _, p := range tx.Decisions.All() {
		if !live.Contains(p.A) || !live.Contains(p.B) {
			lost = append(lost, p)
		}
		if len(r.Damage) > 0 {
			r.affected.AddMany([]uint32{p.A, p.B})
		}
	}
	r.LostDecisions = len(lost)
	_, err := tx.Decisions.Edit(tx.Storage, nil, lost)
	return err
}

// filterModels keeps only the current model, and that only if it is readable, has
// this version's fingerprint and still fits the columns.
func (r *rebuilder) filterModels(tx *catalog.Tx) error {
	if _, err := r.db.Environment.Load(tx.Snapshot, nil); errors.Is(err, codec.ErrCorrupt) || resolver.IsOutdated(tx.State) || r.LostNames || r.LostSettings {
		tx.ModelVersion = 0
	} else if err != nil {
		return err
	}
	tx.Fingerprint = resolver.ComputeFingerprint(tx.Settings)
	return tx.DeleteRows(kv.Models, func(version uint64) bool { return version != tx.ModelVersion })
}

func (r *rebuilder) fitMissingModel() error {
	return r.db.Transact(r.ctx, false, func(tx *mvcc.Tx) (err error) {
		if tx.ModelVersion > 0 || tx.RecordCount == 0 {
			return mvcc.ErrNoChange
		}
		tx.Resolver, err = tx.Resolver.Fit(tx.Tx, 0, resolver.Incoming{})
		return err
	})
}

// indexRecords adds every record to the id index and to the resolver's.
func (r *rebuilder) indexRecords() error {
	if v := r.db.Latest(); v.RecordCount > 0 && pipeline.CanRun(v.Resolver, v.LastRecord) {
		return r.db.Transact(r.ctx, true, func(tx *mvcc.Tx) error { return pipeline.Index(tx, nil) })
	}
	return scanIndexBatches(r.ctx, r.db, r.db.Latest().Resolver, func(b *resolver.Batch) error {
		return r.db.Transact(r.ctx, true, func(tx *mvcc.Tx) error {
			if _, err := record.IDs.Replace(tx.Storage, computeIDKeys(b.Numbers, b.Rows), len(b.Rows)); err != nil {
				return err
			}
			return tx.Index(b)
		})
	})
}

// scanIndexBatches visits all records as additions, in batches that fit one commit of index.
func scanIndexBatches(ctx context.Context, db *mvcc.DB, index resolver.Indexer, visit func(b *resolver.Batch) error) error {
	return db.View(ctx, func(s mvcc.Snapshot) error {
		return s.ScanBatches(ctx, func(recordNumbers []uint32, all []record.Row) error {
			for _, rows := range index.SplitBatch(s.Settings, s.Schema, all) {
				if err := visit(&resolver.Batch{Added: rows, Numbers: recordNumbers[:len(rows)], Rows: rows}); err != nil {
					return err
				}
				recordNumbers = recordNumbers[len(rows):]
			}
			return nil
		})
	})
}

// clusterAffected finds the edges of the affected records again, and repairs their clusters.
func (r *rebuilder) clusterAffected() error {
	for recordNumbers := range slices.Chunk(r.affected.ToArray(), r.db.Budget().BatchRecords()) {
		err := r.db.Transact(r.ctx, len(recordNumbers) >= mvcc.BulkRecords, func(tx *mvcc.Tx) (err error) {
			b := &resolver.Batch{First: tx.NextRecord(), End: tx.NextRecord(), Reindexed: recordNumbers, Numbers: recordNumbers}
			if b.Rows, err = record.FetchLive(tx.View, recordNumbers); err != nil {
				return err
			}
			repair, err := tx.Resolve(b)
			if err != nil {
				return err
			}
			return repair()
		})
		if err != nil {
			return err
		}
	}
	return nil
}
