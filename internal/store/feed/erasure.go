package feed

import (
	"encoding/binary"
	"sort"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/cespare/xxhash/v2"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

// Once a deleted record's tombstone is erased, no event can name it. A follower
// whose position lies between the record's addition and its deletion holds the
// record and can never be told to drop it, so that position is stale.
//
// A follower that replays the feed after the erasure passes the same positions
// without learning of the record. It resumes from a cursor instead: an alias of
// the position that is valid only until the next erasure.

// minCursor is above every event number, and leaves all cursors below 2^53,
// which JSON readers hold exactly.
const minCursor = 1 << 52

// staleRanges is the stale positions, as ascending half-open ranges.
type staleRanges struct {
	ranges []positionRange
	// salt offsets the cursors. It changes with the ranges.
	salt uint64
}

type positionRange struct{ start, end uint64 }

func (s staleRanges) contains(position uint64) bool {
	i := sort.Search(len(s.ranges), func(i int) bool { return s.ranges[i].end > position })
	return i < len(s.ranges) && s.ranges[i].start <= position
}

func (s staleRanges) encodeCursor(position uint64) uint64 {
	return minCursor + (position+s.salt)%minCursor
}

func (s staleRanges) decodeCursor(cursor uint64) uint64 { return (cursor - s.salt) % minCursor }

// readStalePositions returns the encoded ranges, or nil if nothing was ever erased.
func readStalePositions(v *transaction.View) ([]byte, error) {
	if row, err := v.KV.Meta(kv.MetaStalePositions); err != nil || row != nil {
		return row, err
	}
	// A compaction in format 1 erased tombstones without writing the row.
	if mark, err := v.KV.Meta(kv.MetaErased); err != nil || mark == nil {
		return nil, err
	}
	return computeStalePositions(v, true, nil, 0)
}

// StoreStalePositions writes the row that a store compacted in format 1 lacks.
// Without it, every Reader first scans the whole feed twice.
func StoreStalePositions(tx *transaction.Tx) error {
	row, err := readStalePositions(tx.View)
	if row != nil {
		tx.Write.SetMeta(kv.MetaStalePositions, row)
	}
	return err
}

func loadStaleRanges(v *transaction.View) (s staleRanges, err error) {
	row, err := readStalePositions(v)
	if err != nil {
		return s, err
	}
	s.salt = xxhash.Sum64(row)
	d := codec.NewDecoder(row)
	for end := uint64(0); d.Len() > 0; {
		start := end + d.Uvarint()
		end = start + d.Uvarint()
		s.ranges = append(s.ranges, positionRange{start, end})
	}
	return s, d.Finish()
}

// EraseTombstones deletes the keys of all deleted records, and stores the positions
// that this makes stale. tx must append no event.
func EraseTombstones(tx *transaction.Tx) error {
	row, err := computeStalePositions(tx.View, false, nil, 0)
	if err != nil {
		return err
	}
	tx.Write.SetMeta(kv.MetaStalePositions, row)
	run := tx.Write.Run(kv.Tombstones)
	return tx.KV.Scan(kv.Tombstones, 0, func(recordNumber uint64, _ []byte) (bool, error) {
		run.Delete(recordNumber)
		return true, nil
	})
}

// AppendRepairs appends the events of a rebuild to a feed whose newest event is
// numbered last, and returns the new last number. It stores the positions that are
// stale because a record has been erased, or has been lost together with its key.
func AppendRepairs(tx *transaction.Tx, last uint64, events []Event) (uint64, error) {
	w := NewWriter(tx, last)
	for _, e := range events {
		w.Append(e)
	}
	last, err := w.Close()
	if err != nil {
		return 0, err
	}
	row, err := computeStalePositions(tx.View, true, events, last)
	tx.Write.SetMeta(kv.MetaStalePositions, row)
	return last, err
}

// computeStalePositions returns the encoded ranges, which are never nil. appended
// is the uncommitted events that follow those of v, and ends at number last.
func computeStalePositions(v *transaction.View, keepsTombstones bool, appended []Event, last uint64) ([]byte, error) {
	scan := func(visit func(number uint64, e Event) error) error {
		_, err := scanEvents(v, visit)
		for i := 0; i < len(appended) && err == nil; i++ {
			err = visit(last-uint64(len(appended)-1-i), appended[i])
		}
		return err
	}
	erased, added := roaring.New(), roaring.New()
	err := scan(func(_ uint64, e Event) error {
		switch e.Kind {
		case Deleted:
			erased.AddMany(e.Nums)
		case Created, Joined:
			added.AddMany(e.Nums)
		}
		return nil
	})
	if err == nil && keepsTombstones {
		err = v.KV.Scan(kv.Tombstones, 0, func(recordNumber uint64, _ []byte) (bool, error) {
			erased.Remove(uint32(recordNumber))
			return true, nil
		})
	}
	row := []byte{}
	if err != nil || erased.IsEmpty() {
		return row, err
	}
	// held is the erased records that a follower has at the current position. It
	// starts with those whose addition has been trimmed.
	held, start, end := roaring.AndNot(erased, added), uint64(1), uint64(0)
	err = scan(func(number uint64, e Event) error {
		wasStale := !held.IsEmpty()
		for _, recordNumber := range e.Nums {
			if e.Kind == Deleted {
				held.Remove(recordNumber)
			} else if erased.Contains(recordNumber) {
				held.Add(recordNumber)
			}
		}
		if isStale := !held.IsEmpty(); isStale && !wasStale {
			start = number
		} else if wasStale && !isStale {
			row = binary.AppendUvarint(binary.AppendUvarint(row, start-end), number-start)
			end = number
		}
		return nil
	})
	return row, err
}
