package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

// edit is the changes to records that one commit makes. No key is in it twice.
type edit struct {
	schema  *catalog.Schema // that puts were encoded with
	puts    []record.Row
	deletes []Key
}

// editResult is the outcome of each of an edit's puts and deletes.
type editResult struct {
	recordNumbers []uint32
	outcomes      []outcome
	deleted       []bool
	changeCount   int
}

// bulkBytes is the size of the rows from which an edit is committed as sstables.
const bulkBytes = 8 << 20

// commitEdit is the one write path: every record, alone or among a million, is
// stored, indexed and clustered here. The caller must hold the write lock.
func (db *DB) commitEdit(ctx context.Context, e edit) (result editResult, err error) {
	size := 0
	for _, row := range e.puts {
		size += len(row)
	}
	bulk := len(e.puts)+len(e.deletes) >= db.bulkRecords || size >= bulkBytes
	err = db.transactWithRefit(ctx, bulk, func(tx *mvcc.Tx) error {
		if tx.Next.Schema, e.puts, err = mergeSchema(tx, e.schema, e.puts); err != nil {
			return err
		}
		e.schema = tx.Next.Schema
		b := &resolver.Batch{}
		if result, err = diffEdit(tx, e, b); err != nil {
			return err
		}
		if result.changeCount == 0 && tx.Next.Schema == tx.Schema {
			return mvcc.ErrNoChange
		}
		if err := tx.RefitIfDue(result.changeCount, b.Incoming); err != nil {
			return err
		}
		tx.Next.ChangeCount += uint64(result.changeCount)
		return db.applyBatch(tx, b, tx.ReindexBudget(result.changeCount))
	})
	return result, err
}

// diffEdit compares an edit with the stored records, lists the differences in b,
// and numbers the new records.
func diffEdit(tx *mvcc.Tx, e edit, b *resolver.Batch) (editResult, error) {
	result := editResult{
		recordNumbers: make([]uint32, len(e.puts)),
		outcomes:      make([]outcome, len(e.puts)),
		deleted:       make([]bool, len(e.deletes)),
	}
	keyAt := func(i int) catalog.Key {
		if i < len(e.puts) {
			return e.schema.KeyOf(e.puts[i])
		}
		return catalog.Key(e.deletes[i-len(e.puts)])
	}
	storedCount := 0
	err := tx.FindKeys(len(e.puts)+len(e.deletes), keyAt, func(i int, recordNumber uint32, old record.Row) {
		if i < len(e.puts) {
			storedCount++
		}
		switch {
		case i >= len(e.puts):
			result.deleted[i-len(e.puts)] = true
			b.Changes, b.Deleted = append(b.Changes, record.Change{Num: recordNumber, Old: old}), append(b.Deleted, recordNumber)
		case old == e.puts[i]:
			result.recordNumbers[i], result.outcomes[i] = recordNumber, unchanged
		default:
			result.recordNumbers[i], result.outcomes[i] = recordNumber, updated
			b.Changes, b.Updated = append(b.Changes, record.Change{Num: recordNumber, Old: old, New: e.puts[i]}), append(b.Updated, recordNumber)
		}
	})
	if err != nil {
		return result, err
	}
	slices.Sort(b.Deleted)
	slices.Sort(b.Updated)
	slices.SortFunc(b.Changes, func(x, y record.Change) int { return cmp.Compare(x.Num, y.Num) })
	if tx.Next.LastRecord+uint64(len(e.puts)-storedCount) > uint64(MaxRecords) {
		return result, errdefs.LimitExceeded("records in the life of a store; export it and add that to a new one", int64(MaxRecords))
	}
	if storedCount == 0 {
		b.Added = e.puts
	}
	for i, row := range e.puts {
		if result.recordNumbers[i] == 0 {
			result.recordNumbers[i], result.outcomes[i] = tx.Next.NextRecord(), added
			tx.Next.LastRecord++
			if storedCount > 0 {
				b.Added = append(b.Added, row)
			}
		}
	}
	tx.Next.RecordCount += uint64(len(b.Added) - len(b.Deleted))
	result.changeCount = len(b.Changes) + len(b.Added)
	return result, nil
}

// applyBatch writes a batch, reindexes up to reindexBudget further records, and
// repairs the clusters around both.
func (db *DB) applyBatch(tx *mvcc.Tx, b *resolver.Batch, reindexBudget int) (err error) {
	if err := tx.CompleteBatch(b, reindexBudget); err != nil {
		return err
	}
	if tx.Next.Decisions, err = tx.Members.UpdateDecisions(tx.Storage, tx.Next.Decisions, &b.Change); err != nil {
		return err
	}
	repair, err := tx.Resolve(b)
	if err != nil {
		return err
	}
	// Much of a repair is serial, so the other writes run concurrently with it.
	return par.All(len(b.Numbers) >= 4,
		repair,
		func() error { return db.searches.UpdateTables(tx.Tx, b) },
		func() error { return record.Write(tx.Storage, b.Changes, b.First, b.Added) })
}

// transactWithRefit is Transact for a write that may start a refit, and so may
// need the reindex in progress to finish first.
func (db *DB) transactWithRefit(ctx context.Context, bulk bool, write func(tx *mvcc.Tx) error) error {
	err := db.core.Transact(ctx, bulk, write)
	if !errors.Is(err, mvcc.ErrReindexPending) {
		return err
	}
	if err := db.advanceReindex(ctx, math.MaxInt); err != nil {
		return err
	}
	return db.core.Transact(ctx, bulk, write)
}

// advanceReindex reindexes and reclusters up to budget records, in as many
// commits as memory requires. The caller must hold the write lock.
func (db *DB) advanceReindex(ctx context.Context, budget int) error {
	for budget > 0 {
		current, err := db.core.ReadVersion(ctx)
		if err != nil || !current.IsReindexing() {
			return err
		}
		step := int(min(uint64(min(budget, db.core.Budget().BatchRecords())), current.ReindexBacklog()))
		err = db.core.Transact(ctx, step >= mvcc.BulkRecords, func(tx *mvcc.Tx) error { return db.applyBatch(tx, &resolver.Batch{}, step) })
		if err != nil {
			return err
		}
		budget -= step
	}
	return nil
}
