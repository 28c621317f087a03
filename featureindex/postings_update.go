package featureindex

import (
	"bytes"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/erdb/erdb/bucketstore"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

const (
	// parts is how many ranges of codes a large update works on side by side.
	// It divides minRows, so no row lies in two parts.
	parts = 4
)

// Update calls change with the bucket of each code, and stores what it leaves
// there. The codes must be ascending and distinct. Calls with different worker
// numbers may overlap. A transaction may update a Postings only once.
func (p Postings) Update(tx *transaction.Tx, codes []uint64, change func(worker, i int, b *Bucket) error) error {
	if len(codes) == 0 {
		return nil
	}
	old, err := readLayout(tx.KV, p.Meta)
	if err != nil {
		return err
	}
	grown := old.grownFor(len(codes))
	whole := tx.Write.Bulk() && p.Table.CanDrop() && old.bytes > 0 && uint64(len(codes)) >= old.rows/2 && old.generation < lastGeneration
	if whole {
		grown.generation++
		if err := tx.Write.DropBelow(p.Table, grown.key(0)); err != nil {
			return err
		}
	}
	count := 1
	if len(codes) > parallelCodes {
		count = parts
	}
	var growth atomic.Int64
	err = par.Ranges(count, 1, func(worker, part, _ int) error {
		from, to := uint64(part)<<CodeBits/uint64(count), uint64(part+1)<<CodeBits/uint64(count)
		lo, _ := slices.BinarySearch(codes, from)
		hi, _ := slices.BinarySearch(codes, to)
		u := updater{
			Postings: p, tx: tx, old: old, grown: grown,
			run: tx.Write.Run(p.Table), block: blocks.Get().(*block),
			change: func(i int, b *Bucket) error { return change(worker, lo+i, b) },
		}
		defer u.release()
		var rows []uint64
		if whole {
			rows = old.between(from, to)
		} else {
			rows = union(nil, old.rowsOf(nil, codes[lo:hi]), old.splits(grown, from, to))
		}
		err := u.update(codes[lo:hi], rows)
		growth.Add(u.growth)
		return errors.Join(err, u.run.Close())
	})
	grown.bytes = uint64(max(0, int64(old.bytes)+growth.Load()))
	tx.Write.SetMeta(p.Meta, grown.encode())
	return err
}

// updater rewrites the rows of one range of codes.
type updater struct {
	Postings
	*block
	tx         *transaction.Tx
	old, grown layout
	run        *kv.Run
	change     func(i int, b *Bucket) error
	growth     int64
}

func (u *updater) update(codes, rows []uint64) error {
	const blockRows = 512
	done := 0
	for part := range slices.Chunk(rows, blockRows) {
		_, end := u.old.row(part[len(part)-1])
		n, _ := slices.BinarySearch(codes[done:], end)
		u.firsts = append(u.firsts[:0], part...)
		if err := u.fetch(u.tx.View, u.old, u.block, codes[done:done+n]); err != nil {
			return err
		}
		start, i := 0, 0
		for r, key := range part {
			_, end := u.old.row(key)
			at := start
			u.out = u.out[:0]
			for ; i < n && codes[done+i] < end; i++ {
				u.out = append(u.out, u.data[at:u.found[i].at]...)
				at = int(u.found[i].at + u.found[i].size)
				if err := u.rewrite(i, done+i, codes[done+i]); err != nil {
					return err
				}
			}
			u.out = append(u.out, u.data[at:u.ends[r]]...)
			if err := u.store(key, end, u.data[start:u.ends[r]]); err != nil {
				return err
			}
			start = u.ends[r]
		}
		done += n
	}
	return nil
}

// rewrite changes the block's i-th bucket and appends its entry to u.out.
func (u *updater) rewrite(i, position int, code uint64) error {
	paged, err := u.load(i)
	if err != nil {
		return err
	}
	if err := u.change(position, &u.bucket); err != nil {
		return err
	}
	ids, flags := u.bucket.IDs, uint64(0)
	switch n := len(paged); {
	case len(ids) <= u.Inline:
		if n > 0 {
			err = u.tx.BucketWrite.Put(bucketstore.Subkeys, u.pageKey(code), nil)
		}
	case n <= len(ids) && len(ids)-n <= u.Inline && slices.Equal(ids[:n], paged):
		ids, flags = ids[n:], flagPaged
	default:
		err = u.tx.BucketWrite.Put(bucketstore.Subkeys, u.pageKey(code), ids)
		ids, flags = nil, flagPaged
	}
	if u.bucket.Split {
		flags |= flagSplit
	}
	if len(ids) > 0 || flags != 0 {
		u.gaps = codec.AppendGaps(u.gaps[:0], ids)
		u.out = appendEntry(u.out, code, flags, u.gaps)
	}
	return err
}

// store replaces the row was, which held the codes [key, end), by u.out, cut
// into the rows of the grown table.
func (u *updater) store(key, end uint64, was []byte) error {
	rest, inPlace := u.out, u.grown.generation == u.old.generation
	u.growth += int64(len(rest) - len(was))
	for first := true; first || len(rest) > 0; first = false {
		code := key
		if !first {
			code = entryCode(rest)
		}
		row, rowEnd := u.grown.row(code)
		n := len(rest)
		if rowEnd < end {
			var err error
			if n, err = skipBelow(rest, rowEnd); err != nil {
				return err
			}
		}
		switch {
		case inPlace && first && bytes.Equal(rest[:n], was):
		case n > 0:
			u.run.Set(u.grown.key(row), rest[:n])
		case inPlace:
			u.run.Delete(u.grown.key(row))
		}
		rest = rest[n:]
	}
	return nil
}
