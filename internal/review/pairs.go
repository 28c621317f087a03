package review

import (
	"cmp"
	"slices"

	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/membership"
)

// ReadPairs returns the stored edges of the next few clusters from firstID on,
// each edge once, and the id to continue from. It returns none only at the end.
func ReadPairs(s catalog.Snapshot, firstID uint64) (pairs []Pair, nextID uint64, err error) {
	const minPairCount = 1 << 14
	var (
		targets []uint32
		slots   []membership.Slot
	)
	err = membership.Scan(s.View, firstID, func(c membership.Cluster) (_ bool, err error) {
		nextID, targets = c.ID+1, targets[:0]
		for _, e := range c.Edges {
			targets = append(targets, e.B)
		}
		if slots, err = s.Members.Slots.Gather(s.View, targets, slots[:0]); err != nil {
			return false, err
		}
		start := len(pairs)
		for i, e := range c.Edges {
			// An edge between clusters is listed in both, and one to a block may be stale.
			if sameCluster := slots[i].Cluster() == c.ID; sameCluster || slots[i] != 0 && e.A < e.B {
				pairs = append(pairs, Pair{membership.Edge{A: min(e.A, e.B), B: max(e.A, e.B), Score: e.Score}, sameCluster})
			}
		}
		slices.SortFunc(pairs[start:], func(x, y Pair) int { return cmp.Or(cmp.Compare(x.A, y.A), cmp.Compare(x.B, y.B)) })
		return len(pairs) < minPairCount, nil
	})
	return slices.CompactFunc(pairs, func(x, y Pair) bool { return x.A == y.A && x.B == y.B }), nextID, err
}
