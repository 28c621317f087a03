package membership

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/cluster"
	"github.com/erdb/erdb/internal/base/par"
)

const (
	// largeAbove is the size past which a base cluster becomes a block, and
	// thawAt the size at which a block has its edges scored again.
	largeAbove = 250
	thawAt     = 64
	// standIns is how many members stand for a block in a repair.
	standIns = 16
)

// oldBlock is a block as it takes part in a repair.
type oldBlock struct {
	old    int32 // the index of its cluster in repair.olds
	baseID uint32
	// nodes lists the members that become nodes, ascending.
	nodes []uint32
	// stable is the members that are neither deleted nor loose.
	stable *roaring.Bitmap
	// rest is the stable members that have no decision, which move only together.
	// It is nil if the block has thawed: then every member is an ordinary node.
	rest *roaring.Bitmap
}

// loadBlocks fills r.blocks. seeds must become nodes.
func (r *repair) loadBlocks(seeds []uint32) error {
	if !slices.ContainsFunc(r.olds, func(c Cluster) bool { return len(c.blocks) > 0 }) {
		return nil
	}
	deleted, updated, loose, decided := roaring.BitmapOf(r.Deleted...), roaring.BitmapOf(r.Updated...), roaring.BitmapOf(r.loose...), roaring.New()
	for recordNumber := range r.Decisions {
		decided.Add(recordNumber)
	}
	needed := roaring.Or(roaring.BitmapOf(seeds...), decided)
	for i := range r.olds {
		for _, stored := range r.olds[i].blocks {
			components := []*roaring.Bitmap{roaring.AndNot(stored.members, deleted)}
			mayHaveSplit := r.Ballot == nil && (stored.members.Intersects(deleted) || stored.members.Intersects(updated))
			if mayHaveSplit && roaring.AndNot(components[0], loose).GetCardinality() > thawAt {
				var err error
				if components, err = r.findComponents(components[0]); err != nil {
					return err
				}
			}
			for _, live := range components {
				b := oldBlock{old: int32(i), baseID: stored.baseID, stable: roaring.AndNot(live, loose)}
				if b.stable.GetCardinality() > thawAt {
					if b.rest = roaring.New(); !r.expandsBlocks {
						b.rest = roaring.AndNot(b.stable, decided)
					}
				}
				// Without a holder, only a look at every member can tell which values remain.
				if b.rest == nil || r.expandsBlocks || len(components) > 1 || slices.ContainsFunc(stored.holders, func(holder uint32) bool { return !b.rest.Contains(holder) }) {
					b.nodes = live.ToArray()
				} else {
					chosen := roaring.And(live, needed)
					chosen.AddMany(slices.Concat(stored.holders, sampleEvenly(b.rest, standIns)))
					b.nodes = chosen.ToArray()
				}
				r.blocks = append(r.blocks, b)
			}
		}
	}
	return nil
}

// sampleEvenly returns, ascending, up to count members at equal distances. count must be at least 2.
func sampleEvenly(members *roaring.Bitmap, count uint64) []uint32 {
	n := members.GetCardinality()
	if n <= count {
		return members.ToArray()
	}
	sample := make([]uint32, count)
	for i := range count {
		sample[i], _ = members.Select(uint32(i * (n - 1) / (count - 1))) // the rank is below n
	}
	return sample
}

// findComponents divides a block into the sets that scores at or above the
// threshold connect. A deleted or updated member may have been their only bridge.
// A block of more than maxScanned members is searched only if a sample of that
// size is disconnected.
func (r *repair) findComponents(members *roaring.Bitmap) ([]*roaring.Bitmap, error) {
	const maxScanned = 2048
	components, err := r.searchComponents(sampleEvenly(members, maxScanned))
	if err != nil || len(components) == 1 {
		return []*roaring.Bitmap{members}, err
	}
	if members.GetCardinality() > maxScanned {
		return r.searchComponents(members.ToArray())
	}
	return components, nil
}

// searchComponents is a breadth-first search that scores each reached record
// against those not yet reached. The first pivot usually reaches nearly all. Proving
// two large sets disconnected is quadratic, so after maxScoreCount scores a
// component ends at maxIdlePivots pivots in a row that reach nothing, and the
// records beyond maxComponents components form one more.
func (r *repair) searchComponents(unreached []uint32) (components []*roaring.Bitmap, err error) {
	const maxScoreCount, maxIdlePivots, maxComponents = 1 << 16, 32, 64
	if err := r.Scorer.Load(unreached); err != nil {
		return nil, err
	}
	scoreCount, isReached := 0, make([]bool, len(unreached))
	for len(unreached) > 0 {
		if scoreCount > maxScoreCount && len(components) >= maxComponents {
			return append(components, roaring.BitmapOf(unreached...)), nil
		}
		reached := []uint32{unreached[0]}
		unreached = unreached[1:]
		for i, idleCount := 0, 0; i < len(reached) && len(unreached) > 0 && (scoreCount <= maxScoreCount || idleCount < maxIdlePivots); i++ {
			err := par.Ranges(len(unreached), 256, func(worker, lo, hi int) error {
				for j := lo; j < hi; j++ {
					isReached[j] = r.Scorer.Score(worker, reached[i], unreached[j]) >= r.Threshold
				}
				return nil
			})
			if err != nil {
				return nil, err
			}
			scoreCount, idleCount = scoreCount+len(unreached), idleCount+1
			remaining := unreached[:0]
			for j, recordNumber := range unreached {
				if isReached[j] {
					reached, idleCount = append(reached, recordNumber), 0
				} else {
					remaining = append(remaining, recordNumber)
				}
			}
			unreached = remaining
		}
		components = append(components, roaring.BitmapOf(reached...))
	}
	return components, nil
}

// appendBlockPairs appends the pairs to score in place of the edges that blocks
// did not keep: all pairs within a thawed block, and a few between a block and
// each other record of its base cluster or of a withdrawn decision.
func (r *repair) appendBlockPairs(pairs []cluster.Edge) []cluster.Edge {
	const pairsPerRecord = 3
	if len(r.blocks) == 0 {
		return pairs
	}
	largest, anchors := map[uint32]int32{}, make([][]uint32, len(r.blocks))
	for i, b := range r.blocks {
		if other, seen := largest[b.baseID]; !seen || b.stable.GetCardinality() > r.blocks[other].stable.GetCardinality() {
			largest[b.baseID] = int32(i)
		}
		stable := roaring.And(b.stable, roaring.BitmapOf(b.nodes...))
		if anchors[i] = sampleEvenly(stable, pairsPerRecord); b.rest != nil {
			continue
		}
		thawed := stable.ToArray()
		for j, recordNumber := range thawed {
			for _, other := range thawed[:j] {
				pairs = append(pairs, ordered(r.node(recordNumber), r.node(other), 0))
			}
		}
	}
	appendAnchorPairs := func(node, block int32) {
		for _, anchor := range anchors[block] {
			if r.node(anchor) != node {
				pairs = append(pairs, ordered(node, r.node(anchor), 0))
			}
		}
	}
	for node, recordNumber := range r.nums[:r.stored] {
		target, found := largest[r.baseIDOf(int32(node))]
		own := r.blockOf(int32(node))
		if found && own != target && (own < 0 || slices.Contains(anchors[own], recordNumber)) {
			appendAnchorPairs(int32(node), target)
		}
	}
	for _, d := range r.Withdrawn {
		for _, recordNumber := range [2]uint32{d.A, d.B} {
			if target, found := largest[r.findBaseID(d.Other(recordNumber))]; found && !d.Same && r.node(recordNumber) >= 0 {
				appendAnchorPairs(r.node(recordNumber), target)
			}
		}
	}
	return pairs
}

// blockOf returns the index in r.blocks of the block that a node stays in, or -1.
func (r *repair) blockOf(node int32) int32 {
	if int(node) >= len(r.nodeBlocks) {
		return -1
	}
	return r.nodeBlocks[node]
}

// isTied reports whether a node stands for the rest of its block.
func (r *repair) isTied(node int32) bool {
	b := r.blockOf(node)
	return b >= 0 && r.blocks[b].rest.Contains(r.nums[node])
}

// computeWeight returns the number of records that a node represents. The first
// member of a block's rest, which is always a node, represents all of the rest.
func (r *repair) computeWeight(node int32) int {
	if !r.isTied(node) {
		return 1
	}
	if rest := r.blocks[r.blockOf(node)].rest; rest.Minimum() == r.nums[node] {
		return int(rest.GetCardinality())
	}
	return 0
}
