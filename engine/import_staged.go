package engine

import (
	"context"
	"errors"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/pipeline"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/record"
)

// errNeedsBatches means that an input does not qualify for a staged load. Nothing has been written.
var errNeedsBatches = errors.New("the input must be committed in batches")

// maxStoredPerNew is the ratio of stored to new records up to which resolving all
// of them again costs about as little as adding the new ones in batches.
const maxStoredPerNew = 2

// importInStages commits the rows of in through the pipeline, or returns errNeedsBatches.
func (db *DB) importInStages(ctx context.Context, in *importInput, options ImportOptions) (summary Summary, err error) {
	total := in.rowCount
	err = db.core.WithWriteLock(ctx, func() error {
		current, err := db.core.ReadVersion(ctx)
		if err != nil {
			return err
		}
		minNewCount := max(1, int(current.RecordCount/maxStoredPerNew))
		if total < minNewCount || !pipeline.CanRun(current.Resolver, current.LastRecord+uint64(total)) {
			return errNeedsBatches
		}
		bulk := current.LastRecord > 0 || total >= db.bulkRecords || in.totalBytes >= bulkBytes
		return db.core.Transact(ctx, bulk, func(tx *mvcc.Tx) error {
			hasTables, err := db.searches.HasTables(tx.View)
			switch {
			case err != nil:
				return err
			// Another writer may have changed the schema, or a failed commit turned out durable.
			case hasTables || in.schema.Epoch != tx.Schema.Epoch || !in.schema.Extends(tx.Schema) || tx.LastRecord != current.LastRecord:
				return errNeedsBatches
			}
			unchanged, err := in.findUnchangedRows(tx, total-minNewCount)
			if err != nil {
				return err
			}
			tx.Next.Schema = in.schema
			summary.Unchanged = int(unchanged.GetCardinality())
			summary.Added = total - summary.Unchanged
			return pipeline.Load(tx, in.selectNewRows(summary.Added, unchanged), options.toProgressFunc())
		})
	})
	if err != nil {
		return Summary{}, err
	}
	return summary, nil
}

func (o ImportOptions) toProgressFunc() pipeline.ProgressFunc {
	if o.StageProgress == nil {
		return nil
	}
	return func(stage pipeline.Stage, fraction float64) { o.StageProgress(stage.String(), fraction) }
}

// findUnchangedRows returns the indexes of the rows that are stored already. It
// returns errNeedsBatches if there are over maxCount, or if any row is an update.
func (in *importInput) findUnchangedRows(tx *mvcc.Tx, maxCount int) (*roaring.Bitmap, error) {
	unchanged := roaring.New()
	if tx.RecordCount == 0 {
		return unchanged, nil
	}
	var (
		rows       []record.Row
		firstIndex int
		batchBytes int64
	)
	lookUpRows := func() error {
		hasUpdate := false
		err := tx.FindKeys(len(rows), func(i int) catalog.Key { return in.schema.KeyOf(rows[i]) }, func(i int, _ uint32, stored record.Row) {
			unchanged.AddInt(firstIndex + i)
			hasUpdate = hasUpdate || stored != rows[i]
		})
		if err == nil && (hasUpdate || unchanged.GetCardinality() > uint64(maxCount)) {
			return errNeedsBatches
		}
		rows, firstIndex, batchBytes = rows[:0], firstIndex+len(rows), 0
		return errors.Join(err, tx.Context.Err())
	}
	err := in.spool.Each(func(row record.Row) error {
		// Small batches find an update early.
		if rows, batchBytes = append(rows, row), batchBytes+catalog.EstimateBatchBytes(len(row)); batchBytes < tx.Memory.BatchBytes()/8 {
			return nil
		}
		return lookUpRows()
	})
	if err != nil {
		return nil, err
	}
	return unchanged, lookUpRows()
}

// selectNewRows returns the count rows whose indexes are not in unchanged.
func (in *importInput) selectNewRows(count int, unchanged *roaring.Bitmap) pipeline.NewRows {
	rows := pipeline.NewRows{Count: count, Scan: in.spool.Each, Release: in.spool.Close}
	if !unchanged.IsEmpty() {
		rows.Scan = func(visit func(row record.Row) error) error {
			index := -1
			return in.spool.Each(func(row record.Row) error {
				if index++; unchanged.ContainsInt(index) {
					return nil
				}
				return visit(row)
			})
		}
	}
	return rows
}
