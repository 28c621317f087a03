package mvcc

import (
	"errors"
	"slices"

	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/store/record"
)

// ErrReindexPending asks the caller to finish the reindex in progress and retry,
// because a store keeps only two models.
var ErrReindexPending = errors.New("a reindex is still in progress")

// ReindexBudget is how many records a write of changeCount changes may reindex.
func (tx *Tx) ReindexBudget(changeCount int) int {
	return resolver.ComputeReindexBudget(tx.Next.RecordCount, changeCount)
}

// RefitIfDue starts a refit if changeCount more changes, a new column or drift
// make one due. Only drift cannot wait for a long reindex in progress.
func (tx *Tx) RefitIfDue(changeCount int, describeIncoming func() resolver.Incoming) error {
	isDue := tx.Resolver.NeedsFit(tx.Tx, changeCount)
	if isDue && !tx.Next.IsReindexing() {
		return tx.Refit(changeCount, describeIncoming())
	}
	hasDrifted, err := tx.Resolver.DetectDrift(tx.Tx, changeCount, describeIncoming)
	switch {
	case err != nil:
		return err
	case !isDue && !hasDrifted:
		return nil
	case !tx.Next.IsReindexing():
		return tx.Refit(changeCount, describeIncoming())
	case hasDrifted, tx.Next.ReindexBacklog() <= uint64(tx.ReindexBudget(changeCount)):
		return ErrReindexPending
	}
	tx.Next.NextFitAt = 0
	return nil
}

// Refit fits a new model and marks every stored record for reindexing.
// changeCount counts the changes that the model already allows for.
func (tx *Tx) Refit(changeCount int, incoming resolver.Incoming) (err error) {
	if tx.Next.ClearReindex(); tx.RecordCount > 0 {
		tx.Next.ReindexCursor, tx.Next.ReindexEnd = 1, uint64(tx.NextRecord())
	}
	tx.Resolver, err = tx.Resolver.Fit(tx.Tx, changeCount, incoming)
	return err
}

// CompleteBatch advances the reindex cursor by up to reindexBudget records, and
// sets the fields of b that list the records to index: those that the cursor
// passed, the updated ones and the new ones.
func (tx *Tx) CompleteBatch(b *resolver.Batch, reindexBudget int) error {
	b.First, b.End = tx.NextRecord(), tx.Next.NextRecord()
	var passed []record.Change
	if next := tx.Next; next.IsReindexing() && reindexBudget > 0 {
		recordNumbers, rows, err := record.Scan(tx.View, uint32(next.ReindexCursor), min(reindexBudget, tx.Memory.BatchRecords()))
		if err != nil {
			return err
		}
		next.ReindexCursor = next.ReindexEnd
		if len(recordNumbers) > 0 {
			next.ReindexCursor = min(next.ReindexEnd, uint64(recordNumbers[len(recordNumbers)-1])+1)
		}
		for i, recordNumber := range recordNumbers {
			if uint64(recordNumber) < next.ReindexCursor && !nummap.Has(b.Updated, recordNumber) && !nummap.Has(b.Deleted, recordNumber) {
				passed = append(passed, record.Change{Num: recordNumber, New: rows[i]})
			}
		}
	}
	b.Numbers, b.Rows = make([]uint32, 0, len(passed)+len(b.Changes)+len(b.Added)), nil
	for changes := b.Changes; len(changes)+len(passed) > 0; {
		list := &changes
		if len(changes) == 0 || len(passed) > 0 && passed[0].Num < changes[0].Num {
			list = &passed
		}
		if c := (*list)[0]; c.New != "" {
			b.Numbers, b.Rows = append(b.Numbers, c.Num), append(b.Rows, c.New)
		}
		*list = (*list)[1:]
	}
	b.Reindexed = slices.Clip(b.Numbers)
	for recordNumber := b.First; recordNumber < b.End; recordNumber++ {
		b.Numbers = append(b.Numbers, recordNumber)
	}
	if b.Rows == nil {
		b.Rows = b.Added
	} else {
		b.Rows = append(b.Rows, b.Added...)
	}
	return nil
}
