package membership

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

// Decision is a user's link or cannot-link between records A and B, with A < B,
// or the detachment of one record, with A == B. It is immutable once stored.
type Decision struct {
	A, B uint32
	Same bool
	// Time is in microseconds since 1970. It is 0 for a decision of format 1.
	Time   int64
	Author string
	// FormerIDs are the clusters that A and B were in before a link.
	FormerIDs [2]uint64
	// Excluded is the records that a detached record must not share a cluster with.
	Excluded *roaring.Bitmap
}

// IsDetachment reports whether d is about one record.
func (d *Decision) IsDetachment() bool { return d.A == d.B }

// MergesClusters reports whether d is a link of two clusters. A link of format 1
// unites only its two records, before the base clusters are formed.
func (d *Decision) MergesClusters() bool { return d.Same && d.Time != 0 }

// Other returns the record of d that is not recordNumber, if it has two.
func (d *Decision) Other(recordNumber uint32) uint32 { return d.A ^ d.B ^ recordNumber }

func (d *Decision) key() uint64 { return uint64(d.A)<<32 | uint64(d.B) }

// CompareByTime orders decisions from the oldest to the newest.
func CompareByTime(x, y *Decision) int {
	return cmp.Or(cmp.Compare(x.Time, y.Time), cmp.Compare(x.key(), y.key()))
}

func (d *Decision) encode() ([]byte, error) {
	row := []byte{0}
	if d.Same {
		row[0] = 1
	}
	if d.Time == 0 {
		return row, nil
	}
	row = codec.AppendString(binary.AppendUvarint(row, uint64(d.Time)), d.Author)
	switch {
	case d.IsDetachment():
		return appendBitmap(row, d.Excluded)
	case d.Same:
		row = binary.AppendUvarint(binary.AppendUvarint(row, d.FormerIDs[0]), d.FormerIDs[1])
	}
	return row, nil
}

func decodeDecision(key uint64, row []byte) (*Decision, error) {
	decoder := codec.NewDecoder(row)
	kind := decoder.Byte()
	d := &Decision{A: uint32(key >> 32), B: uint32(key), Same: kind == 1}
	if decoder.Len() > 0 {
		d.Time, d.Author = int64(decoder.Uvarint()), decoder.String()
		if d.IsDetachment() {
			d.Excluded = decodeBitmap(decoder, decoder.Take(decoder.Len()))
		} else if d.Same {
			d.FormerIDs = [2]uint64{decoder.Uvarint(), decoder.Uvarint()}
		}
	}
	if decoder.Finish() != nil || kind > 1 || d.A > d.B || d.Time < 0 || d.IsDetachment() && (d.Same || d.Time == 0) {
		return nil, codec.Corruptf("the decision on records %d and %d is malformed", d.A, d.B)
	}
	return d, nil
}

// Decisions lists each decision under each of its records, by ascending other
// record. People make them, so they are few enough to keep in memory. A Decisions
// is never changed once built.
type Decisions map[uint32][]*Decision

// ReadDecisions loads them all.
func ReadDecisions(v *transaction.View) (Decisions, error) {
	all := Decisions{}
	// The order of the keys leaves every list sorted.
	return all, v.KV.Scan(kv.Decisions, 0, func(key uint64, row []byte) (bool, error) {
		d, err := decodeDecision(key, row)
		if err != nil {
			return false, err
		}
		if all[d.A] = append(all[d.A], d); !d.IsDetachment() {
			all[d.B] = append(all[d.B], d)
		}
		return true, nil
	})
}

// All lists the decisions, by their records' numbers.
func (ds Decisions) All() []*Decision {
	var all []*Decision
	for _, recordNumber := range slices.Sorted(maps.Keys(ds)) {
		for _, d := range ds[recordNumber] {
			if d.A == recordNumber {
				all = append(all, d)
			}
		}
	}
	return all
}

// Pairs is All without the detachments.
func (ds Decisions) Pairs() []*Decision {
	return slices.DeleteFunc(ds.All(), (*Decision).IsDetachment)
}

// Count returns the number of decisions.
func (ds Decisions) Count() (count int) {
	for recordNumber, list := range ds {
		for _, d := range list {
			if d.A == recordNumber {
				count++
			}
		}
	}
	return count
}

// LatestTime returns the Time of the newest decision, or 0.
func (ds Decisions) LatestTime() (latest int64) {
	for _, list := range ds {
		for _, d := range list {
			latest = max(latest, d.Time)
		}
	}
	return latest
}

func (ds Decisions) search(a, b uint32) (index int, found bool) {
	return slices.BinarySearchFunc(ds[a], b, func(d *Decision, b uint32) int { return cmp.Compare(d.Other(a), b) })
}

// Between returns the decision on two records, the detachment of a if b equals a, or nil.
func (ds Decisions) Between(a, b uint32) *Decision {
	if index, found := ds.search(a, b); found {
		return ds[a][index]
	}
	return nil
}

// Excludes reports whether record a was detached from record b.
func (ds Decisions) Excludes(a, b uint32) bool {
	d := ds.Between(a, a)
	return d != nil && d.Excluded.Contains(b)
}

// Linked returns, ascending, recordNumber and every record that a chain of links leads to.
func (ds Decisions) Linked(recordNumber uint32) []uint32 {
	found, seen := []uint32{recordNumber}, map[uint32]bool{recordNumber: true}
	for i := 0; i < len(found); i++ {
		for _, d := range ds[found[i]] {
			if other := d.Other(found[i]); d.Same && !seen[other] {
				found, seen[other] = append(found, other), true
			}
		}
	}
	slices.Sort(found)
	return found
}

// Edit stores, and returns, the decisions without those in drop and with those
// in add. A decision in add replaces the one on the same records.
func (ds Decisions) Edit(tx *transaction.Tx, add, drop []*Decision) (Decisions, error) {
	if len(add)+len(drop) == 0 {
		return ds, nil
	}
	next, copied, rows := maps.Clone(ds), map[uint32]bool{}, map[uint64]*Decision{}
	for i, d := range slices.Concat(drop, add) {
		isAdded := i >= len(drop)
		if rows[d.key()] = nil; isAdded {
			rows[d.key()] = d
		}
		for _, recordNumber := range slices.Compact([]uint32{d.A, d.B}) {
			list := next[recordNumber]
			if !copied[recordNumber] {
				list, copied[recordNumber] = slices.Clone(list), true
			}
			index, found := next.search(recordNumber, d.Other(recordNumber))
			if found {
				list = slices.Delete(list, index, index+1)
			}
			if isAdded {
				list = slices.Insert(list, index, d)
			}
			if next[recordNumber] = list; len(list) == 0 {
				delete(next, recordNumber)
			}
		}
	}
	run := tx.Write.Run(kv.Decisions)
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		if rows[key] == nil {
			run.Delete(key)
			continue
		}
		row, err := rows[key].encode()
		if err != nil {
			return nil, err
		}
		run.Set(key, row)
	}
	return next, run.Close()
}

// UpdateDecisions stores, and returns, the decisions that follow a change to
// records. It drops those on deleted records and lists them in c.Withdrawn.
//
// A detachment must outlast the records that it excludes. When one of them is
// updated or deleted, the other members of its cluster become excluded too.
func (s *Store) UpdateDecisions(tx *transaction.Tx, ds Decisions, c *Change) (Decisions, error) {
	if len(ds) == 0 || len(c.Deleted)+len(c.Updated) == 0 {
		return ds, nil
	}
	var extended, dropped []*Decision
	deleted := roaring.BitmapOf(c.Deleted...)
	changed := roaring.Or(deleted, roaring.BitmapOf(c.Updated...))
	for recordNumber, list := range ds {
		for _, d := range list {
			switch {
			case d.A != recordNumber:
			case deleted.Contains(d.A) || deleted.Contains(d.B):
				dropped = append(dropped, d)
			case d.IsDetachment() && d.Excluded.Intersects(changed):
				members, err := s.ListClusterMembers(tx.View, roaring.And(d.Excluded, changed).ToArray())
				if err != nil {
					return nil, err
				}
				next := *d
				next.Excluded = roaring.AndNot(roaring.Or(d.Excluded, members), deleted)
				next.Excluded.RunOptimize()
				extended = append(extended, &next)
			}
		}
	}
	slices.SortFunc(dropped, CompareByTime)
	c.Withdrawn = append(c.Withdrawn, dropped...)
	return ds.Edit(tx, extended, dropped)
}
