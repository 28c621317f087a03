package featureindex

import (
	"errors"
	"sync/atomic"

	"github.com/erdb/erdb/bucketstore"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

// MaxRewriteRanges is the maximum number of equal ranges of codes that a Rewrite
// can be written in. Any smaller power of two also keeps each row in one range.
const MaxRewriteRanges = minRows

// Rewrite replaces all buckets of an index with sorted ones, without reading the old ids.
type Rewrite struct {
	index     Keyed
	tx        *transaction.Tx
	layout    layout
	byteCount atomic.Uint64
}

// BeginRewrite empties the index, and sizes it for postingCount postings. Unless
// the index was empty, tx must be a bulk transaction. It must not also call Update.
func (k Keyed) BeginRewrite(tx *transaction.Tx, postingCount int) (*Rewrite, error) {
	const bytesPerPosting = 8
	old, err := readLayout(tx.KV, k.Meta)
	if err != nil {
		return nil, err
	}
	r := &Rewrite{index: k, tx: tx, layout: layout{rows: max(minRows, uint64(postingCount)*bytesPerPosting/rowBytes), generation: old.generation}}
	if old.bytes == 0 {
		return r, nil
	}
	if r.layout.generation++; r.layout.generation > lastGeneration {
		return nil, errors.New("the index has no generation number left; rebuild the store")
	}
	return r, errors.Join(k.deletePagedBuckets(tx), k.deleteRows(tx, r.layout.key(0)))
}

// deleteRows deletes all rows of the table, whose keys are below endKey.
func (p Postings) deleteRows(tx *transaction.Tx, endKey uint64) error {
	if p.Table.CanDrop() {
		return tx.Write.DropBelow(p.Table, endKey)
	}
	run := tx.Write.Run(p.Table)
	err := tx.KV.Scan(p.Table, 0, func(key uint64, _ []byte) (bool, error) {
		run.Delete(key)
		return true, nil
	})
	return errors.Join(err, run.Close())
}

func (p Postings) deletePagedBuckets(tx *transaction.Tx) error {
	if p.Inline == Unpaged {
		return nil
	}
	return tx.KV.Scan(p.Table, 0, func(_ uint64, row []byte) (bool, error) {
		for len(row) > 0 {
			e, err := readEntry(row)
			if err == nil && e.flags&flagPaged != 0 {
				err = tx.BucketWrite.Put(bucketstore.Subkeys, p.pageKey(e.code), nil)
			}
			if err != nil {
				return false, err
			}
			row = row[e.size:]
		}
		return true, nil
	})
}

// Finish stores the layout. Call it once every RangeWriter is closed.
func (r *Rewrite) Finish() {
	r.layout.bytes = r.byteCount.Load()
	r.tx.Write.SetMeta(r.index.Meta, r.layout.encode())
}

// RangeWriter writes the buckets of one range of codes. Each serves one goroutine.
type RangeWriter struct {
	rewrite *Rewrite
	run     *kv.Run
	// row holds the entries so far of the codes from firstCode up to endCode.
	row, gaps          []byte
	firstCode, endCode uint64
	byteCount          int
}

// NewRangeWriter starts a range of codes.
func (r *Rewrite) NewRangeWriter() *RangeWriter {
	return &RangeWriter{rewrite: r, run: r.tx.Write.Run(r.index.Table)}
}

// Add writes a bucket. Its code must be above the previous one, and its ids must ascend.
func (w *RangeWriter) Add(code uint64, ids []uint32) (err error) {
	if code >= w.endCode {
		w.flushRow()
		w.firstCode, w.endCode = w.rewrite.layout.row(code)
	}
	index, flags := &w.rewrite.index, uint64(0)
	if ids = ids[index.countEvicted(len(ids)):]; len(ids) > index.Inline {
		err = w.rewrite.tx.BucketWrite.Put(bucketstore.Subkeys, index.pageKey(code), ids)
		ids, flags = nil, flagPaged
	}
	w.gaps = codec.AppendGaps(w.gaps[:0], ids)
	w.row = appendEntry(w.row, code, flags, w.gaps)
	return err
}

func (w *RangeWriter) flushRow() {
	if len(w.row) > 0 {
		w.run.Set(w.rewrite.layout.key(w.firstCode), w.row)
		w.byteCount, w.row = w.byteCount+len(w.row), w.row[:0]
	}
}

// Close ends the range.
func (w *RangeWriter) Close() error {
	w.flushRow()
	w.rewrite.byteCount.Add(uint64(w.byteCount))
	return w.run.Close()
}
