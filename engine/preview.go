package engine

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/pipeline"
	"github.com/erdb/erdb/internal/store/membership"
	"github.com/erdb/erdb/internal/store/record"
)

// Preview is the clusters of records that have not been stored. It is not safe for concurrent use.
type Preview struct {
	// Stats has Records, Clusters and Singles set.
	Stats Stats

	input    *importInput
	clusters membership.Numbering
	closed   bool
}

// Preview returns the clusters, ids included, that Import would give records, but
// builds no index and leaves the store empty. The store must have the Auto measure
// and never have had a record; otherwise the error is ErrOptions. The caller must
// Close the result. options.Progress is not called.
func (db *DB) Preview(ctx context.Context, records iter.Seq2[Record, error], options ImportOptions) (_ *Preview, err error) {
	in, err := db.readInput(ctx, records)
	if err != nil {
		return nil, err
	}
	p := &Preview{input: in}
	err = db.core.WithWriteLock(ctx, func() error {
		return db.core.Transact(ctx, false, func(tx *mvcc.Tx) error {
			if tx.LastRecord > 0 || !pipeline.CanRun(tx.Resolver, uint64(in.rowCount)) {
				return errdefs.Optionsf("a preview needs a new store with the auto measure, and fewer than 2^31 records")
			}
			tx.Next.Schema = in.schema
			assignment, err := pipeline.Resolve(tx, pipeline.NewRows{Count: in.rowCount, Scan: in.spool.Each}, options.toProgressFunc())
			if err != nil {
				return err
			}
			p.clusters = assignment.NumberClusters()
			return mvcc.ErrNoChange
		})
	})
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	p.Stats = Stats{Records: uint64(in.rowCount), Clusters: p.clusters.Clusters, Singles: p.clusters.Singles}
	return p, nil
}

// Columns returns the names of the records' fields, in order of first arrival.
func (p *Preview) Columns() []string { return slices.Clone(p.input.schema.Columns.List) }

// HasSources reports whether any record has a source.
func (p *Preview) HasSources() bool { return len(p.input.schema.Sources.List) > 1 }

// errStopIteration ends a scan whose consumer has left its loop.
var errStopIteration = errors.New("iteration stopped")

// Records iterates over every record, in input order.
func (p *Preview) Records(ctx context.Context) iter.Seq2[Member, error] {
	return func(yield func(Member, error) bool) {
		var (
			rows         []record.Row
			recordNumber uint32
		)
		yieldRows := func() error {
			err := ctx.Err()
			decodeRecords(p.input.schema, rows, func(_ int, r Record) {
				recordNumber++
				slot, size := p.clusters.Locate(recordNumber)
				if err == nil && !yield(Member{r, Placement{ClusterID(slot.Cluster()), size, slot.Confidence()}}, nil) {
					err = errStopIteration
				}
			})
			rows = rows[:0]
			return err
		}
		err := ErrClosed
		if !p.closed {
			err = p.input.spool.Each(func(row record.Row) error {
				if rows = append(rows, row); len(rows) < computeBlockRecords(p.input.schema) {
					return nil
				}
				return yieldRows()
			})
		}
		if err == nil {
			err = yieldRows()
		}
		if err != nil && !errors.Is(err, errStopIteration) {
			yield(Member{}, err)
		}
	}
}

// Close releases the records, and removes their temporary file.
func (p *Preview) Close() error {
	p.closed = true
	return p.input.spool.Close()
}
