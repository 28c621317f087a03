package setindex

import (
	"cmp"
	"encoding/binary"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/transaction"
	"github.com/erdb/erdb/mtree"
	"github.com/erdb/erdb/pagefile"
)

// treeFinder finds leaders through an M-tree under Jaccard distance. An object
// is the gaps between a set's tokens, as varints.
type treeFinder struct {
	*reader
	tree *mtree.Tree
}

func newTreeFinder(r *reader) *treeFinder {
	split := mtree.MinMaxRadius
	if r.config.Index == MTreeRandom {
		split = mtree.Random
	}
	metric := func(a, b []byte) float64 {
		r.distances.Add(1)
		return jaccardDistance(overlapOf(a, b))
	}
	tree := mtree.Open(r.view.Pages, r.state.root, metric, split)
	if !r.config.NoMemo {
		tree.Keep(memoBytes / r.view.Pages.PageSize())
	}
	return &treeFinder{r, tree}
}

// maxTreeTokens is the size of set that fits a node whatever its token numbers:
// a gap takes four bytes at most, but for the 16 or fewer that reach 2^28.
func maxTreeTokens(pageSize int) int {
	const pageOverhead = 64 // no less than a page's header
	return min(mtree.MaxObject(cmp.Or(pageSize, 4096)-pageOverhead)-16, 1<<14-16) / 4
}

func jaccardDistance(overlap, n, m int) float64 {
	union := n + m - overlap
	return float64(union-overlap) / float64(max(union, 1))
}

// overlapOf returns the overlap and the sizes of two objects.
func overlapOf(a, b []byte) (overlap, n, m int) {
	var x, y uint64
	for {
		stepA, stepB := x <= y, y <= x
		if stepA && len(a) == 0 || stepB && len(b) == 0 {
			return overlap, n + varints(a), m + varints(b)
		}
		if stepA {
			x, a = nextToken(x, a)
			n++
		}
		if stepB {
			y, b = nextToken(y, b)
			m++
		}
		if x == y {
			overlap++
		}
	}
}

func nextToken(last uint64, gaps []byte) (uint64, []byte) {
	gap, size := binary.Uvarint(gaps)
	if size <= 0 {
		return last, nil
	}
	return last + gap, gaps[size:]
}

func varints(b []byte) (count int) {
	for _, c := range b {
		count += int(^c >> 7)
	}
	return count
}

func (f *treeFinder) apply(removed, added []featureindex.Set) error {
	for _, set := range removed {
		found, err := f.tree.Delete(set.Num, codec.AppendGaps(nil, set.Tokens))
		if err != nil {
			return err
		}
		if !found {
			return codec.Corruptf("record %d is missing from the M-tree", set.Num)
		}
	}
	for _, set := range added {
		if err := f.tree.Insert(set.Num, codec.AppendGaps(nil, set.Tokens)); err != nil {
			return err
		}
	}
	return nil
}

func (f *treeFinder) find(queries []*query, known *memo) error {
	var nums []uint32
	for _, q := range queries {
		object, radius := codec.AppendGaps(nil, q.tokens), 1-q.rule.Threshold.Float()
		err := f.tree.Search(object, radius, func(m mtree.Match, other []byte) float64 {
			// The tree's distance is rounded, and the decision must not be.
			if overlap, n, size := overlapOf(object, other); q.rule.Matches(overlap, n, size) {
				q.offer(hit{num: m.ID, overlap: overlap, size: size})
			}
			if q.full() {
				worst := q.hits[q.keep-1]
				return jaccardDistance(worst.overlap, worst.size, len(q.tokens))
			}
			return radius
		})
		if err != nil {
			return err
		}
		for _, h := range q.hits {
			nums = append(nums, h.num)
		}
	}
	rows, err := f.rowsVia(known, distinct(nums))
	if err != nil {
		return err
	}
	for _, q := range queries {
		for i, h := range q.hits {
			q.hits[i].group = rowOf(rows, h.num).group
		}
	}
	return nil
}

func (f *treeFinder) flush(tx *transaction.Tx) (err error) {
	f.state.root, err = f.tree.Flush(tx.PageWrite)
	return err
}

func (f *treeFinder) check() error {
	var want, have tally
	err := f.scanLeaders(func(leader *row) { want.add(leader.num, codec.AppendGaps(nil, leader.tokens)) })
	if err != nil {
		return err
	}
	err = f.tree.Check(func(pagefile.Ref) error { return nil }, func(id uint32, object []byte) error {
		have.add(id, object)
		return nil
	})
	if err == nil && have != want {
		return codec.Corruptf("the M-tree does not hold the records' sets: it has %d of %d", have.count, want.count)
	}
	return err
}
