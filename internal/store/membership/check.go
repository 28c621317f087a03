package membership

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/store/feed"
	"github.com/erdb/erdb/internal/transaction"
)

// Check verifies the slots, the clusters, the decisions and the feed against
// each other and against the live records, all numbered below end. It returns
// the first fault.
func (s *Store) Check(ctx context.Context, v *transaction.View, live *roaring.Bitmap, end uint32, totals Totals, decisions Decisions) error {
	slots, count := make([]Slot, end), uint64(0)
	err := s.Slots.Scan(v, func(num uint32, slot Slot) error {
		if num >= end || !live.Contains(num) {
			return codec.Corruptf("record %d is missing, but has a place in cluster %d", num, slot.Cluster())
		}
		slots[num] = slot
		count++
		return nil
	})
	if err != nil {
		return err
	}
	if count != live.GetCardinality() {
		return codec.Corruptf("%d records are in no cluster", live.GetCardinality()-count)
	}
	if err := checkClusters(ctx, v, slots, count, totals); err != nil {
		return err
	}
	for _, d := range decisions.All() {
		if !live.Contains(d.A) || !live.Contains(d.B) || !d.holdsIn(slots) {
			return codec.Corruptf("the decision on records %d and %d does not hold", d.A, d.B)
		}
	}
	return checkFeed(ctx, v, slots, totals.LastEvent)
}

func (d *Decision) holdsIn(slots []Slot) bool {
	sharesCluster := func(other uint32) bool {
		return int(other) < len(slots) && slots[other].Cluster() == slots[d.A].Cluster()
	}
	if d.IsDetachment() {
		return !slices.ContainsFunc(d.Excluded.ToArray(), sharesCluster)
	}
	return d.Same == sharesCluster(d.B)
}

func checkClusters(ctx context.Context, v *transaction.View, slots []Slot, records uint64, totals Totals) error {
	counted := Totals{LastID: totals.LastID, LastEvent: totals.LastEvent}
	err := Scan(v, 0, func(c Cluster) (bool, error) {
		if c.ID == 0 || max(c.ID, c.Successor) > totals.LastID || c.Successor == c.ID || c.Size() == 0 && c.Successor == 0 {
			return false, codec.Corruptf("cluster %d cannot exist", c.ID)
		}
		if !c.agreesWith(slots) {
			return false, codec.Corruptf("cluster %d and its records disagree on its members", c.ID)
		}
		counted.count(c.Size())
		records -= uint64(c.Size())
		return true, ctx.Err()
	})
	if err == nil && (records != 0 || counted != totals) {
		return codec.Corruptf("the clusters do not add up to the store's totals")
	}
	return err
}

// count adds a cluster of the given size, if it has any members.
func (t *Totals) count(size int) {
	if size > 0 {
		t.Clusters++
	}
	if size == 1 {
		t.Singles++
	}
}

// agreesWith reports whether each member's slot gives this cluster and its
// size, and each edge leads to a number that has been used.
func (c *Cluster) agreesWith(slots []Slot) bool {
	size := min(c.Size(), SizeUnknown)
	if len(c.blocks) > 0 {
		size = SizeUnknown
	}
	for _, num := range c.Members() {
		if int(num) >= len(slots) || slots[num].Cluster() != c.ID || slots[num].Size() != size && (slots[num].Size() != SizeUnknown || size <= largeAbove) {
			return false
		}
	}
	for _, e := range c.Edges {
		if int(e.B) >= len(slots) {
			return false
		}
	}
	return true
}

// checkFeed replays the feed, which must leave each record that it names where it is.
func checkFeed(ctx context.Context, v *transaction.View, slots []Slot, last uint64) error {
	named, misplaced := roaring.New(), make([]bool, len(slots))
	x, err := feed.Replay(v, func(num uint32, cluster uint64) error {
		if int(num) >= len(slots) {
			return codec.Corruptf("the change feed names record %d, which was never added", num)
		}
		named.Add(num)
		misplaced[num] = cluster != slots[num].Cluster()
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	if x.Gap || x.Last != 0 && x.Last != last {
		return codec.Corruptf("the change feed does not run without a gap to number %d", last)
	}
	for num, slot := range slots {
		if misplaced[num] || slot != 0 && x.First == 1 && !named.Contains(uint32(num)) {
			return codec.Corruptf("the change feed does not lead to the cluster of record %d", num)
		}
	}
	return nil
}
