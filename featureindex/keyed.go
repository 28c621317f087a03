package featureindex

import (
	"runtime"
	"slices"

	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/transaction"
)

// Keyed is the scheme for records that bring their own codes. Work stays
// bounded under any skew because a bucket forgets all but its newest members.
type Keyed struct {
	Postings
	// Window is how many members of a bucket a record meets. Zero is all of them.
	Window int
}

// Keys lists codes, each with the record that it belongs to.
type Keys struct {
	Codes []uint64
	Nums  []uint32
}

// Mates holds the members of the bucket behind each of a list of keys.
type Mates struct {
	spans  []span
	arenas []arena
}

type arena struct {
	ids []uint32
	_   [64]byte // keeps workers off each other's cache lines
}

// span is a run of ids in one worker's arena.
type span struct {
	at          uint32
	size, arena uint16
}

func newMates(keys int) *Mates {
	return &Mates{spans: make([]span, keys), arenas: make([]arena, par.Workers())}
}

// Of returns, ascending, the members that the i-th key met. A record that is
// alone in its bucket met none.
func (m *Mates) Of(i int) []uint32 {
	s := m.spans[i]
	return m.arenas[s.arena].ids[s.at:][:s.size]
}

// Append appends what Of returns for the keys from lo up to hi. It first reads
// from each list in a tight loop, so that their cache misses overlap.
func (m *Mates) Append(dst []uint32, lo, hi int) []uint32 {
	warm := uint32(0)
	for _, s := range m.spans[lo:hi] {
		if ids := m.arenas[s.arena].ids; int(s.at) < len(ids) {
			warm += ids[s.at]
		}
	}
	runtime.KeepAlive(warm)
	for i := lo; i < hi; i++ {
		dst = append(dst, m.Of(i)...)
	}
	return dst
}

// keep copies ids into a worker's arena and returns where they start.
func (m *Mates) keep(worker int, ids []uint32) int {
	a := &m.arenas[worker]
	at := len(a.ids)
	if at+len(ids) > cap(a.ids) {
		a.ids = slices.Grow(a.ids, max(at+len(ids), len(m.spans)/2))
	}
	a.ids = append(a.ids, ids...)
	return at
}

// Find returns the newest members of the bucket of each code. Window must be set.
func (k Keyed) Find(v *transaction.View, codes []uint64) (*Mates, error) {
	groups, err := Group(codes)
	if err != nil {
		return nil, err
	}
	m := newMates(len(codes))
	return m, k.Read(v, groups.Codes, func(worker, i int, b Bucket) error {
		ids := b.IDs[max(0, len(b.IDs)-k.Window):]
		s := span{at: uint32(m.keep(worker, ids)), size: uint16(len(ids)), arena: uint16(worker)}
		for _, at := range groups.Positions(i) {
			m.spans[at] = s
		}
		return nil
	})
}

// Replace withdraws the keys from the posted-th on, and then posts those before
// it. Under a Window, it returns what each posted key met: the members of its
// bucket that arrived nearest to it, this batch's included.
func (k Keyed) Replace(tx *transaction.Tx, keys Keys, posted int) (*Mates, error) {
	groups, err := Group(keys.Codes)
	if err != nil {
		return nil, err
	}
	var m *Mates
	if k.Window > 0 {
		m = newMates(posted)
	}
	// One tight loop overlaps the cache misses of finding each key's record.
	owners := make([]uint32, len(keys.Codes))
	err = par.Ranges(len(owners), 1<<16, func(_, lo, hi int) error {
		for i, at := range groups.order[lo:hi] {
			owners[lo+i] = keys.Nums[at]
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	scratch := make([]struct {
		nums, merged []uint32
		_            [64]byte // keeps workers off each other's cache lines
	}, par.Workers())
	distinct := func(worker int, nums []uint32) []uint32 {
		for i := 1; i < len(nums); i++ {
			if nums[i-1] >= nums[i] {
				scratch[worker].nums = nummap.Distinct(append(scratch[worker].nums[:0], nums...))
				return scratch[worker].nums
			}
		}
		return nums
	}
	return m, k.Update(tx, groups.Codes, func(worker, i int, b *Bucket) error {
		positions, owners := groups.Positions(i), owners[groups.starts[i]:groups.starts[i+1]]
		if int(positions[len(positions)-1]) >= posted {
			n, _ := slices.BinarySearch(positions, uint32(posted))
			gone := distinct(worker, owners[n:])
			b.IDs = slices.DeleteFunc(b.IDs, func(id uint32) bool { return nummap.Has(gone, id) })
			positions, owners = positions[:n], owners[:n]
		}
		if nums := distinct(worker, owners); len(nums) == 0 || len(b.IDs) == 0 || nums[0] > b.IDs[len(b.IDs)-1] {
			b.IDs = append(b.IDs, nums...)
		} else {
			scratch[worker].merged = union(scratch[worker].merged[:0], b.IDs, nums)
			b.IDs = append(b.IDs[:0], scratch[worker].merged...)
		}
		if m == nil || len(b.IDs) < 2 || len(positions) == 0 {
			return nil
		}
		start := m.keep(worker, b.IDs)
		for j, at := range positions {
			from := 0
			if len(b.IDs) > k.Window {
				self, _ := slices.BinarySearch(b.IDs, owners[j])
				from, _ = k.FindWindow(self, len(b.IDs))
			}
			m.spans[at] = span{at: uint32(start + from), size: uint16(min(len(b.IDs), k.Window)), arena: uint16(worker)}
		}
		b.IDs = slices.Delete(b.IDs, 0, k.countEvicted(len(b.IDs)))
		return nil
	})
}

// FindWindow returns the range of a bucket's memberCount members that the one at index sees.
func (k Keyed) FindWindow(index, memberCount int) (lo, hi int) {
	lo = max(0, min(index-k.Window/2, memberCount-k.Window))
	return lo, min(lo+k.Window, memberCount)
}

// countEvicted returns how many of its oldest members a bucket drops. That rewrites
// its page, so it waits until the inline ids would have had to move there anyway.
func (k Keyed) countEvicted(memberCount int) int {
	if excess := memberCount - k.Window; k.Window > 0 && excess > k.Inline {
		return excess
	}
	return 0
}
