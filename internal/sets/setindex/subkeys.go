package setindex

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/transaction"
)

// subkeyFinder finds leaders through the buckets of a subkey scheme.
type subkeyFinder struct {
	*reader
	draft          *featureindex.Draft
	removed, added []featureindex.Set
	// newest holds the sketches of the rows in changed.tail, and older those of
	// the other new leaders.
	newest []sketch
	older  map[uint32]sketch
	// smallest remembers the size of the smallest set in each large bucket.
	smallest sync.Map
}

func (f *subkeyFinder) apply(removed, added []featureindex.Set) error {
	if err := cmp.Or(f.fitsBatch(removed), f.fitsBatch(added)); err != nil {
		return err
	}
	f.removed, f.added = removed, added
	if tail := f.changed.tail; f.sketches != nil {
		f.newest, f.older = make([]sketch, len(tail)), map[uint32]sketch{}
		for _, set := range added {
			if len(tail) > 0 && set.Num-tail[0].num < uint32(len(tail)) {
				f.newest[set.Num-tail[0].num] = sketchOf(set.Tokens)
			} else {
				f.older[set.Num] = sketchOf(set.Tokens)
			}
		}
	}
	return f.draft.Apply(removed, added, f.sets)
}

func (f *subkeyFinder) flush(tx *transaction.Tx) error {
	if err := f.draft.Flush(tx); err != nil || f.sketches == nil {
		return err
	}
	edit := f.sketches.Edit(tx)
	for _, set := range f.removed {
		if err := edit.Set(set.Num, sketch{}); err != nil {
			return err
		}
	}
	for _, set := range f.added {
		if err := edit.Set(set.Num, sketchOf(set.Tokens)); err != nil {
			return err
		}
	}
	return edit.Flush()
}

// sketchesOf appends the sketches of ascending leaders to dst.
func (f *subkeyFinder) sketchesOf(nums []uint32, dst []sketch) ([]sketch, error) {
	lo, hi := len(nums), len(nums) // the numbers in changed.tail
	if tail := f.changed.tail; len(tail) > 0 {
		lo, _ = slices.BinarySearch(nums, tail[0].num)
		if last := tail[len(tail)-1].num; lo < hi && nums[hi-1] > last {
			hi, _ = slices.BinarySearch(nums, last+1)
		}
	}
	start := len(dst)
	dst, err := f.sketches.Gather(f.view, nums[:lo], dst)
	if err != nil {
		return nil, err
	}
	for _, num := range nums[lo:hi] {
		dst = append(dst, f.newest[num-f.changed.tail[0].num])
	}
	if dst, err = f.sketches.Gather(f.view, nums[hi:], dst); err != nil {
		return nil, err
	}
	for i := 0; i < len(nums) && len(f.older) > 0; i++ {
		if s, changed := f.older[nums[i]]; changed {
			dst[start+i] = s
		}
	}
	return dst, nil
}

const (
	// sieveChunk is how many members of a bucket are sifted at a time. Between
	// chunks a query verifies what it has, so that it can stop early.
	sieveChunk = 256
	// maxPending bounds the candidates that wait to be read together.
	maxPending = 1 << 14
)

// sieve is one goroutine's work on some queries.
type sieve struct {
	*subkeyFinder
	memo    *memo
	pending []candidate
	sketch  sketch
	// seen holds the candidates of the query in hand.
	seen     map[uint32]struct{}
	gathered []sketch
	// needs remembers the overlap that the query needs with each small size.
	needs [256]int32
}

type candidate struct {
	query *query
	num   uint32
}

func (f *subkeyFinder) find(queries []*query, m *memo) error {
	var indexed, unindexed []*query
	var sets [][]uint32
	for _, q := range queries {
		if f.fits(len(q.tokens)) != nil {
			unindexed = append(unindexed, q)
		} else {
			indexed, sets = append(indexed, q), append(sets, q.tokens)
		}
	}
	s := sieve{subkeyFinder: f, memo: m, seen: map[uint32]struct{}{}}
	var known map[uint64]featureindex.Bucket
	if m != nil {
		known = m.buckets
	}
	if len(indexed) > 0 {
		probes, scan, err := f.draft.Probes(sets, indexed[0].rule, known)
		if err != nil {
			return err
		}
		for i, q := range indexed {
			if scan[i] {
				unindexed = append(unindexed, q)
			} else if err := s.search(q, probes[i]); err != nil {
				return err
			}
		}
	}
	if err := s.verify(); err != nil {
		return err
	}
	return f.scan(unindexed)
}

func (s *sieve) search(q *query, probes []featureindex.Probe) error {
	if len(s.seen) > sieveChunk { // clearing costs as much as the map ever held
		s.seen = map[uint32]struct{}{}
	}
	clear(s.seen)
	clear(s.needs[:])
	s.sketch = sketchOf(q.tokens)
	slices.SortStableFunc(probes, func(a, b featureindex.Probe) int { return cmp.Compare(b.Reach, a.Reach) })
	for _, p := range probes {
		// No member that counts here can do better than best.
		best := hit{overlap: p.Reach, size: p.Reach}
		large := len(p.IDs) > sieveChunk
		if large && s.sketches != nil {
			size, err := s.smallestIn(p)
			if err != nil {
				return err
			}
			if best.size = max(best.size, size); !q.rule.Matches(best.overlap, best.size, len(q.tokens)) {
				continue
			}
		}
		end, _ := slices.BinarySearch(p.IDs, q.below)
		for nums := range slices.Chunk(p.IDs[:end], sieveChunk) {
			if best.num = nums[0]; !q.wants(best) {
				break
			}
			if err := s.sift(q, nums, p.Reach); err != nil {
				return err
			}
			if large && q.k > 0 && len(s.seen) >= q.keep || len(s.pending) > maxPending {
				if err := s.verify(); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// gather sets s.gathered to the sketches of ascending leaders. With no cache a
// sketch costs a read just as a set does, so it is made from the set, which may
// be needed next.
func (s *sieve) gather(nums []uint32) (err error) {
	if s.gathered = s.gathered[:0]; !s.config.NoCache {
		s.gathered, err = s.sketchesOf(nums, s.gathered)
		return err
	}
	rows, err := s.rowsVia(s.memo, nums)
	for i := range rows {
		s.gathered = append(s.gathered, sketchOf(rows[i].tokens))
	}
	return err
}

// smallestIn is what lets a query stop early among rows that differ only in a
// serial number, where every member of a huge bucket ties.
func (s *sieve) smallestIn(p featureindex.Probe) (int, error) {
	if size, known := s.smallest.Load(p.Code); known {
		return size.(int), nil
	}
	size := math.MaxInt32
	for nums := range slices.Chunk(p.IDs, sieveChunk) {
		if err := s.gather(nums); err != nil {
			return 0, err
		}
		for i := range s.gathered {
			size = min(size, int(s.gathered[i].size))
		}
	}
	s.smallest.Store(p.Code, size)
	return size, nil
}

// sift passes on the members of a bucket that their sketches do not rule out.
func (s *sieve) sift(q *query, nums []uint32, reach int) error {
	if s.sketches == nil {
		for _, num := range nums {
			s.admit(q, num)
		}
		return nil
	}
	if err := s.gather(nums); err != nil {
		return err
	}
	for i, num := range nums {
		member := &s.gathered[i]
		h := hit{num: num, overlap: min(reach, member.overlapBound(&s.sketch)), size: int(member.size)}
		if h.size == 0 {
			return codec.Corruptf("record %d is indexed but has no signature", num)
		}
		if h.overlap >= s.need(q, h.size) && q.wants(h) {
			s.admit(q, num)
		}
	}
	return nil
}

func (s *sieve) need(q *query, size int) int {
	if size >= len(s.needs) {
		return q.rule.Overlap(size, len(q.tokens))
	}
	if s.needs[size] == 0 {
		s.needs[size] = int32(q.rule.Overlap(size, len(q.tokens)))
	}
	return int(s.needs[size])
}

func (s *sieve) admit(q *query, num uint32) {
	if _, seen := s.seen[num]; seen {
		return
	}
	s.seen[num] = struct{}{}
	if changed := s.changed.at(num); changed != nil {
		q.verify(changed)
	} else {
		s.pending = append(s.pending, candidate{q, num})
	}
}

// verify reads the sets of the pending candidates, and compares them.
func (s *sieve) verify() error {
	if len(s.pending) == 0 {
		return nil
	}
	nums := make([]uint32, len(s.pending))
	for i, c := range s.pending {
		nums[i] = c.num
	}
	rows, err := s.rowsVia(s.memo, distinct(nums))
	if err != nil {
		return err
	}
	for _, c := range s.pending {
		c.query.verify(rowOf(rows, c.num))
	}
	s.pending = s.pending[:0]
	return nil
}

func (f *subkeyFinder) check() error {
	count := 0
	err := f.subkeysIn(f.state.side).Check(f.view, func(visit func([]featureindex.Set) error) error {
		return f.eachLeaderBatch(func(sets []featureindex.Set) error {
			for i := 0; i < len(sets) && f.sketches != nil; i++ {
				stored, err := f.sketches.Gather(f.view, []uint32{sets[i].Num}, nil)
				if err != nil {
					return err
				}
				if count++; stored[0] != sketchOf(sets[i].Tokens) {
					return codec.Corruptf("record %d has the wrong signature", sets[i].Num)
				}
			}
			return visit(sets)
		})
	})
	if err != nil || f.sketches == nil {
		return err
	}
	return f.sketches.Scan(f.view, func(uint32, sketch) error {
		if count--; count < 0 {
			return codec.Corruptf("there are more signatures than indexed records")
		}
		return nil
	})
}
