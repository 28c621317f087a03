package bucketstore

import (
	"maps"
	"slices"
	"sync"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/pagefile"
)

// Tx gathers the changed buckets of one commit. Nothing is laid out before
// Flush, so the layout does not depend on the order of the calls.
type Tx struct {
	before *Reader
	rows   *kv.Write
	pages  *pagefile.Tx

	mu      sync.Mutex
	bitmaps map[uint64][]byte // by name; nil deletes

	totals totals
	uses   map[uint64]pageUse // of the pages that this commit changes
}

// Begin starts a change to the buckets that r reads.
func (r *Reader) Begin(rows *kv.Write, pages *pagefile.Tx) *Tx {
	return &Tx{before: r, rows: rows, pages: pages}
}

// Put replaces a bucket, or deletes it if ids is empty. It is safe from many
// goroutines.
func (tx *Tx) Put(s Space, key uint64, ids []uint32) error {
	name, err := nameOf(s, key)
	if err != nil {
		return err
	}
	var bitmap []byte
	if len(ids) > 0 {
		if bitmap, err = encodeBitmap(ids); err != nil {
			return err
		}
	}
	tx.put(name, bitmap)
	return nil
}

func (tx *Tx) put(name uint64, bitmap []byte) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	if tx.bitmaps == nil {
		tx.bitmaps = map[uint64][]byte{}
	}
	tx.bitmaps[name] = bitmap
}

// Flush writes the pages and the rows. Call it once, after the last Put.
func (tx *Tx) Flush() error {
	if len(tx.bitmaps) == 0 {
		return nil
	}
	var err error
	if tx.totals, err = tx.before.totals(); err != nil {
		return err
	}
	if err := tx.clean(); err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(tx.bitmaps))
	if err := tx.release(names); err != nil {
		return err
	}
	if err := tx.pack(names); err != nil {
		return err
	}
	run := tx.rows.Run(kv.BucketPages)
	for _, page := range slices.Sorted(maps.Keys(tx.uses)) {
		if use := tx.uses[page]; use.live == 0 {
			run.Delete(page)
		} else {
			run.Set(page, use.append(nil))
		}
	}
	tx.rows.SetMeta(kv.MetaBuckets, tx.totals.append(nil))
	return run.Close()
}

func (r *Reader) totals() (totals, error) {
	row, err := r.rows.Meta(kv.MetaBuckets)
	if err != nil {
		return totals{}, err
	}
	return decodeTotals(row)
}

// release marks the old slots of the named buckets dead, and frees the pages
// that this empties.
func (tx *Tx) release(names []uint64) error {
	dead := map[uint64]uint64{}
	var p pointer
	err := tx.before.rows.GetMany(kv.Buckets, names, func(_ int, row []byte) error {
		if row == nil {
			return nil
		}
		err := p.decode(row)
		for _, s := range p.slots {
			dead[uint64(s.page)] += uint64(s.size)
		}
		return err
	})
	if err != nil {
		return err
	}
	tx.uses = map[uint64]pageUse{}
	pages := slices.Sorted(maps.Keys(dead))
	return tx.before.rows.GetMany(kv.BucketPages, pages, func(i int, row []byte) error {
		page := pages[i]
		use, err := decodePageUse(row)
		if err != nil || use.live < dead[page] {
			return codec.Corruptf("the count of live bytes in page %d is wrong", page)
		}
		use.live -= dead[page]
		tx.totals.live -= dead[page]
		tx.uses[page] = use
		if use.live == 0 {
			tx.totals.pages--
			tx.pages.Free(pagefile.Ref{Page: uint32(page), Commit: use.commit})
		}
		return nil
	})
}

// pack lays the named buckets out in order. Only a bucket larger than a page
// is cut, so reading any other takes one page.
func (tx *Tx) pack(names []uint64) error {
	capacity := tx.before.pages.PayloadSize()
	pointers := make([]pointer, len(names))
	page := make([]byte, 0, capacity)
	var owners []int // of the slots in page
	finishPage := func() error {
		if len(page) == 0 {
			return nil
		}
		ref, err := tx.pages.Write(page)
		for _, i := range owners {
			p := &pointers[i]
			p.commit, p.slots[len(p.slots)-1].page = ref.Commit, ref.Page
		}
		tx.uses[uint64(ref.Page)] = pageUse{ref.Commit, uint64(len(page))}
		tx.totals.pages++
		tx.totals.live += uint64(len(page))
		page, owners = page[:0], owners[:0]
		return err
	}
	for i, name := range names {
		rest := tx.bitmaps[name]
		cut := slotHeaderSize+len(rest) > capacity
		for len(rest) > 0 {
			room := capacity - len(page) - slotHeaderSize
			if room <= 0 || room < len(rest) && !cut {
				if err := finishPage(); err != nil {
					return err
				}
				continue
			}
			n := min(room, len(rest))
			pointers[i].slots = append(pointers[i].slots, slotRef{offset: uint32(len(page)), size: uint32(slotHeaderSize + n)})
			page, owners, rest = appendSlot(page, name, rest[:n]), append(owners, i), rest[n:]
		}
	}
	if err := finishPage(); err != nil {
		return err
	}
	run := tx.rows.Run(kv.Buckets)
	var row []byte
	for i, name := range names {
		if len(pointers[i].slots) == 0 {
			run.Delete(name)
		} else {
			row = pointers[i].append(row[:0])
			run.Set(name, row)
		}
	}
	return run.Close()
}
