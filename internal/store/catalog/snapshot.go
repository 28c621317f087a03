package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/store/membership"
	"github.com/erdb/erdb/internal/store/record"
	"github.com/erdb/erdb/internal/transaction"
)

// Snapshot reads the source data of one commit.
type Snapshot struct {
	*State
	View    *transaction.View
	Members *membership.Store
	Memory  Budget
}

// WithSchema returns a copy of s that decodes rows with schema.
func (s Snapshot) WithSchema(schema *Schema) Snapshot {
	state := *s.State
	state.Schema, s.State = schema, &state
	return s
}

// FindKeys calls visit, in order, for each of count keys that a stored record has.
func (s Snapshot) FindKeys(count int, keyAt func(i int) Key, visit func(i int, recordNumber uint32, row record.Row)) error {
	if s.RecordCount == 0 {
		return nil
	}
	return record.Find(s.View, count, func(i int) (uint32, string) {
		key := keyAt(i)
		source, found := s.Schema.Sources.Number(key.Source)
		if !found {
			source = MaxSources // which no record has
		}
		return source, key.ID
	}, visit)
}

// LookUp returns the number and row of each key, or ErrNotFound.
func (s Snapshot) LookUp(keys ...Key) ([]uint32, []record.Row, error) {
	recordNumbers, rows := make([]uint32, len(keys)), make([]record.Row, len(keys))
	err := s.FindKeys(len(keys), func(i int) Key { return keys[i] }, func(i int, recordNumber uint32, row record.Row) { recordNumbers[i], rows[i] = recordNumber, row })
	if missing := slices.Index(recordNumbers, 0); missing >= 0 && err == nil {
		err = fmt.Errorf("record %q: %w", keys[missing], errdefs.ErrNotFound)
	}
	return recordNumbers, rows, err
}

// FetchRows returns the rows of live records. The numbers may be unordered and repeated.
func (s Snapshot) FetchRows(recordNumbers []uint32) ([]record.Row, error) {
	return s.FetchWith(record.FetchLive, recordNumbers)
}

// FetchWith is FetchRows with another fetcher.
func (s Snapshot) FetchWith(fetch record.Fetcher, recordNumbers []uint32) ([]record.Row, error) {
	distinct := nummap.Distinct(slices.Clone(recordNumbers))
	fetched, err := fetch(s.View, distinct)
	if err != nil {
		return nil, err
	}
	rows := make([]record.Row, len(recordNumbers))
	for i, recordNumber := range recordNumbers {
		index, _ := slices.BinarySearch(distinct, recordNumber)
		rows[i] = fetched[index]
	}
	return rows, nil
}

// ScanBatches visits all records in order, in batches that fit the memory budget.
func (s Snapshot) ScanBatches(ctx context.Context, visit func(recordNumbers []uint32, rows []record.Row) error) error {
	for from := uint32(0); ctx.Err() == nil; {
		recordNumbers, rows, err := record.Scan(s.View, from, s.Memory.BatchRecords())
		if err != nil || len(recordNumbers) == 0 {
			return err
		}
		if err := visit(recordNumbers, rows); err != nil {
			return err
		}
		from = recordNumbers[len(recordNumbers)-1] + 1
	}
	return ctx.Err()
}

// Tx is an uncommitted write. Its Snapshot is the store before the write, and
// Next is the state that it will commit.
type Tx struct {
	Snapshot
	Next    *State
	Context context.Context
	Storage *transaction.Tx

	callbacks []func()
}

// NextSnapshot pairs the state after the write with the view before it.
func (tx *Tx) NextSnapshot() Snapshot {
	s := tx.Snapshot
	s.State = tx.Next
	return s
}

// OnDurable registers a callback that runs once the commit is durable, before
// readers can see it.
func (tx *Tx) OnDurable(callback func()) { tx.callbacks = append(tx.callbacks, callback) }

// RunCallbacks calls the functions registered with OnDurable.
func (tx *Tx) RunCallbacks() {
	for _, callback := range tx.callbacks {
		callback()
	}
}

// DeleteRows deletes the rows of a table whose keys satisfy shouldDelete.
func (tx *Tx) DeleteRows(table kv.Table, shouldDelete func(key uint64) bool) error {
	run := tx.Storage.Write.Run(table)
	err := tx.View.KV.Scan(table, 0, func(key uint64, _ []byte) (bool, error) {
		if shouldDelete(key) {
			run.Delete(key)
		}
		return true, nil
	})
	return errors.Join(err, run.Close())
}
