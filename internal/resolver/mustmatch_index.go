package resolver

import (
	"context"
	"slices"
	"sync"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

// mustMatchIndex maps each value of a must-match column to all records that have
// it. It depends on no model, so it is exact whatever the blocking plan does.
var mustMatchIndex = featureindex.Keyed{Table: kv.MustMatch, Meta: kv.MetaMustMatch, Inline: featureindex.Unpaged}

// maxValueHolders is how many records with a value a write loads. A repair finds
// the others through their clusters; more than one allows for hash collisions.
const maxValueHolders = 32

// FindHolders returns, ascending, up to limit of the newest stored records in the
// bucket of each value of rows, leaving out those that isExcluded selects. A hash
// collision may add a record that has another value.
func (m *MustMatch) FindHolders(s catalog.Snapshot, rows []record.Row, limit int, isExcluded func(recordNumber uint32) bool) ([]uint32, error) {
	var keys featureindex.Keys
	for _, row := range rows {
		m.appendKeys(&keys, 0, row)
	}
	var (
		mutex   sync.Mutex
		holders []uint32
	)
	err := mustMatchIndex.Read(s.View, nummap.Distinct(keys.Codes), func(_, _ int, b featureindex.Bucket) error {
		mutex.Lock()
		defer mutex.Unlock()
		for i, end := len(b.IDs)-1, len(holders)+limit; i >= 0 && len(holders) < end; i-- {
			if !isExcluded(b.IDs[i]) {
				holders = append(holders, b.IDs[i])
			}
		}
		return nil
	})
	return nummap.Distinct(holders), err
}

// IndexMustMatch applies a batch to the index of must-match values.
func IndexMustMatch(tx *catalog.Tx, b *Batch) error {
	m := NewMustMatch(tx.Next, nil)
	if m == nil {
		return nil
	}
	var keys featureindex.Keys
	for i, recordNumber := range b.Numbers {
		m.appendKeys(&keys, recordNumber, b.Rows[i])
	}
	insertCount := len(keys.Codes)
	for _, c := range b.Changes {
		m.appendKeys(&keys, c.Num, c.Old)
	}
	if len(keys.Codes) == 0 {
		return nil
	}
	_, err := mustMatchIndex.Replace(tx.Storage, keys, insertCount)
	return err
}

// ClearMustMatchIndex empties the index, for a reindex under other columns to fill.
func ClearMustMatchIndex(tx *catalog.Tx) error {
	var keys featureindex.Keys
	err := mustMatchIndex.Scan(tx.View, func(code uint64, b featureindex.Bucket) error {
		keys.Codes, keys.Nums = append(keys.Codes, slices.Repeat([]uint64{code}, len(b.IDs))...), append(keys.Nums, b.IDs...)
		return nil
	})
	if err == nil && len(keys.Codes) > 0 {
		_, err = mustMatchIndex.Replace(tx.Storage, keys, 0)
	}
	return err
}

// ResolveMustMatch sets b.ValueHolders, and returns the FindEqualValues of the
// batch's membership.Policy, or nil if the store has no must-match column.
func ResolveMustMatch(tx *catalog.Tx, model Inspector, b *Batch) (func(recordNumbers []uint32) ([][]int32, error), error) {
	m := NewMustMatch(tx.Next, model)
	if m == nil {
		return nil, nil
	}
	var decided []uint32
	for _, d := range slices.Concat(b.Decided, b.Withdrawn) {
		decided = append(decided, d.A, d.B)
	}
	rows, err := tx.FetchRows(decided)
	if err != nil {
		return nil, err
	}
	isChanged := func(recordNumber uint32) bool {
		return nummap.Has(b.Reindexed, recordNumber) || nummap.Has(b.Deleted, recordNumber)
	}
	if b.ValueHolders, err = m.FindHolders(tx.Snapshot, append(rows, b.Rows...), maxValueHolders, isChanged); err != nil {
		return nil, err
	}
	return func(recordNumbers []uint32) (classes [][]int32, err error) {
		rows, err := fetchAfterBatch(tx.Snapshot, b, recordNumbers)
		for _, group := range m.GroupRows(rows) {
			classes = append(classes, group.Indexes)
		}
		return classes, err
	}, IndexMustMatch(tx, b)
}

// fetchAfterBatch returns the rows that ascending, live records have once b is written.
func fetchAfterBatch(s catalog.Snapshot, b *Batch, recordNumbers []uint32) ([]record.Row, error) {
	stored, err := record.FetchLive(s.View, slices.DeleteFunc(slices.Clone(recordNumbers), func(recordNumber uint32) bool { return nummap.Has(b.Numbers, recordNumber) }))
	if err != nil {
		return nil, err
	}
	rows := make([]record.Row, len(recordNumbers))
	for i, recordNumber := range recordNumbers {
		if index, inBatch := slices.BinarySearch(b.Numbers, recordNumber); inBatch {
			rows[i] = b.Rows[index]
		} else {
			rows[i], stored = stored[0], stored[1:]
		}
	}
	return rows, nil
}

// CheckMustMatchIndex verifies that the index has exactly the values of the records.
// During a reindex it may lack some.
func CheckMustMatchIndex(ctx context.Context, s catalog.Snapshot) error {
	audit, expectedCount := featureindex.Audit{Postings: mustMatchIndex.Postings}, uint64(0)
	if m := NewMustMatch(s.State, nil); m != nil {
		err := s.ScanBatches(ctx, func(recordNumbers []uint32, rows []record.Row) error {
			var keys featureindex.Keys
			for i, row := range rows {
				m.appendKeys(&keys, recordNumbers[i], row)
			}
			expectedCount += uint64(len(keys.Codes))
			return audit.Expect(s.View, keys)
		})
		if err != nil {
			return err
		}
	}
	if audit.FoundCount() != expectedCount && !s.IsReindexing() {
		return codec.Corruptf("the must-match index lacks %d values", expectedCount-audit.FoundCount())
	}
	return audit.Finish(s.View)
}
