package bucketstore

import (
	"context"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/pagefile"
)

// Pages calls visit for each page that holds buckets, with its live bytes.
func (r *Reader) Pages(visit func(ref pagefile.Ref, live int) error) error {
	return r.rows.Scan(kv.BucketPages, 0, func(page uint64, row []byte) (bool, error) {
		use, err := decodePageUse(row)
		if err != nil {
			return false, err
		}
		return true, visit(pagefile.Ref{Page: uint32(page), Commit: use.commit}, int(use.live))
	})
}

// Holds says whether a page holds buckets.
func (r *Reader) Holds(page uint32) (bool, error) {
	row, err := r.rows.Get(kv.BucketPages, uint64(page))
	return row != nil, err
}

// Check reads every bucket, and verifies the counts of live bytes against the
// pointers. It returns the first fault.
func (r *Reader) Check(ctx context.Context) error {
	live := map[pagefile.Ref]int{}
	l := loader{pages: r.pages}
	err := r.rows.Scan(kv.Buckets, 0, func(name uint64, row []byte) (bool, error) {
		if _, err := l.ids(name, row); err != nil {
			return false, err
		}
		for _, s := range l.pointer.slots {
			live[pagefile.Ref{Page: s.page, Commit: l.pointer.commit}] += int(s.size)
		}
		return true, ctx.Err()
	})
	if err != nil {
		return err
	}
	stored, err := r.totals()
	if err != nil {
		return err
	}
	counted := totals{cursor: stored.cursor}
	err = r.Pages(func(ref pagefile.Ref, bytes int) error {
		if bytes == 0 || bytes != live[ref] {
			return r.pages.Corrupt(ref.Page, "the count of live bytes differs from what the pointers lead to")
		}
		counted.pages++
		counted.live += uint64(bytes)
		return nil
	})
	if err == nil && (counted != stored || counted.pages != uint64(len(live))) {
		return codec.Corruptf("the totals of the bucket pages are wrong")
	}
	return err
}

// CopyTo puts about limit bytes of buckets into tx, which belongs to another
// store. Pass 0 as from, and then each next, for as long as there is more.
func (r *Reader) CopyTo(tx *Tx, from uint64, limit int) (next uint64, more bool, err error) {
	l := loader{pages: r.pages}
	err = r.rows.Scan(kv.Buckets, from, func(name uint64, row []byte) (bool, error) {
		if limit <= 0 {
			next, more = name, true
			return false, nil
		}
		err := tx.move(name, row, &l)
		limit -= slotHeaderSize + len(l.data)
		return true, err
	})
	return next, more, err
}
