package bucketstore

import (
	"slices"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/pagefile"
)

const (
	// slackPages is the waste that is not worth cleaning.
	slackPages = 16
	// victimsPerPage bounds the cleaning that a commit does for each page of
	// its own, and searchPerVictim the rows that it reads to find one.
	victimsPerPage  = 4
	searchPerVictim = 16
)

// clean adds the live buckets of a few pages under half full to the commit.
func (tx *Tx) clean() error {
	capacity := uint64(tx.before.pages.PayloadSize())
	if tx.totals.pages <= 2*tx.totals.live/capacity+slackPages {
		return nil
	}
	size := 0
	for _, bitmap := range tx.bitmaps {
		size += slotHeaderSize + len(bitmap)
	}
	wanted := victimsPerPage * (1 + size/int(capacity))
	search := wanted * searchPerVictim
	var victims []pagefile.Ref
	from := tx.totals.cursor
	tx.totals.cursor = 0 // unless the scan stops before the end
	err := tx.before.rows.Scan(kv.BucketPages, from, func(page uint64, row []byte) (bool, error) {
		if search--; search < 0 || len(victims) == wanted {
			tx.totals.cursor = page
			return false, nil
		}
		use, err := decodePageUse(row)
		if 2*use.live < capacity {
			victims = append(victims, pagefile.Ref{Page: uint32(page), Commit: use.commit})
		}
		return true, err
	})
	if err != nil {
		return err
	}
	for _, ref := range victims {
		slots, err := tx.before.Slots(ref)
		if err != nil {
			return err
		}
		for _, slot := range slots {
			if _, replaced := tx.bitmaps[slot.name()]; slot.Live && !replaced {
				if err := tx.move(slot.name(), slot.pointer, &loader{pages: tx.before.pages}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// move puts the bucket that a pointer row leads to into the commit as it is.
func (tx *Tx) move(name uint64, row []byte, l *loader) error {
	bitmap, err := l.bitmap(name, row)
	if err == nil {
		tx.put(name, slices.Clone(bitmap))
	}
	return err
}

// Slot describes one slot of a page.
type Slot struct {
	Space  Space
	Key    uint64
	Offset int  // in the page's payload
	Size   int  // with the slot's header
	Live   bool // its bucket's pointer leads here

	pointer []byte
}

func (s Slot) name() uint64 { return uint64(s.Space)<<keyBits | s.Key }

// Slots lists the slots of a bucket page.
func (r *Reader) Slots(ref pagefile.Ref) ([]Slot, error) {
	payload, err := r.pages.Read(ref)
	if err != nil {
		return nil, err
	}
	var slots []Slot
	var names []uint64
	for d := codec.NewDecoder(payload); d.Len() > 0; {
		offset := len(payload) - d.Len()
		name, data := readSlot(d)
		if d.Err() != nil || len(names) > 0 && name <= names[len(names)-1] {
			return nil, r.pages.Corrupt(ref.Page, "the page is not a sequence of bucket slots")
		}
		names = append(names, name)
		slots = append(slots, Slot{Space: Space(name >> keyBits), Key: name & MaxKey, Offset: offset, Size: slotHeaderSize + len(data)})
	}
	var p pointer
	return slots, r.rows.GetMany(kv.Buckets, names, func(i int, row []byte) error {
		if row == nil {
			return nil
		}
		err := p.decode(row)
		s := &slots[i]
		if p.commit == ref.Commit && slices.Contains(p.slots, slotRef{ref.Page, uint32(s.Offset), uint32(s.Size)}) {
			s.Live, s.pointer = true, slices.Clone(row)
		}
		return err
	})
}
