package maintenance

import (
	"context"
	"slices"

	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

// dropEmptyColumns removes the columns that no record fills, since a name may be
// personal data: a file without a header turns its first record into names.
//
// The other columns are renumbered, which invalidates the model and the index, so
// the commit marks the store as outdated and an upgrade derives them again.
func dropEmptyColumns(ctx context.Context, db *mvcc.DB) error {
	err := db.TransactNoUpgrade(ctx, true, func(tx *mvcc.Tx) error {
		kept, err := findKeptColumns(ctx, tx.Snapshot)
		if err != nil {
			return err
		}
		if len(kept) == tx.Schema.Width() {
			return mvcc.ErrNoChange
		}
		tx.Next.Schema, tx.Next.Fingerprint = tx.Schema.SelectColumns(kept), 0
		tx.Next.ChangeCount++ // which invalidates cached scans
		return rewriteRecords(tx.Tx, kept)
	})
	if err != nil || !db.IsOutdated() {
		return err
	}
	return db.Upgrade(ctx)
}

// findKeptColumns returns, ascending, the columns that a record fills or a setting names.
func findKeptColumns(ctx context.Context, s catalog.Snapshot) (kept []int, err error) {
	var empty []int
	for column, name := range s.Schema.Columns.List {
		if !s.NamesColumn(name) {
			empty = append(empty, column)
		}
	}
	const scanRecords = 1024
	var values []string
	for from := uint32(1); len(empty) > 0; {
		recordNumbers, rows, err := record.Scan(s.View, from, scanRecords)
		if err != nil {
			return nil, err
		}
		if len(rows) == 0 || ctx.Err() != nil {
			break
		}
		for _, row := range rows {
			values = row.Values(values[:0], s.Schema.Width())
			empty = slices.DeleteFunc(empty, func(column int) bool { return values[column] != "" })
		}
		from = recordNumbers[len(rows)-1] + 1
	}
	for column := range s.Schema.Width() {
		if _, isEmpty := slices.BinarySearch(empty, column); !isEmpty {
			kept = append(kept, column)
		}
	}
	return kept, ctx.Err()
}

// rewriteRecords stores each record with only the kept columns, if that changes its row.
func rewriteRecords(tx *catalog.Tx, kept []int) error {
	var (
		values  []string
		encoded []byte
	)
	run := tx.Storage.Write.Run(kv.Records)
	return tx.ScanBatches(tx.Context, func(recordNumbers []uint32, rows []record.Row) error {
		for i, row := range rows {
			values = row.Values(values[:0], tx.Schema.Width())
			for to, from := range kept {
				values[to] = values[from]
			}
			source, id := row.Key()
			if encoded = record.Append(encoded[:0], source, id, values[:len(kept)]); string(encoded) != string(row) {
				run.Set(uint64(recordNumbers[i]), encoded)
			}
		}
		return nil
	})
}
