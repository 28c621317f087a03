package membership

import (
	"errors"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/store/feed"
	"github.com/erdb/erdb/internal/transaction"
)

// Restored is what Restore had to do.
type Restored struct {
	// End is above every record number that anything mentions.
	End uint32
	// Lost are the records that have a cluster but no longer exist.
	Lost []uint32
	// Unplaced counts the live records whose cluster nothing remembered.
	Unplaced int
	// Unsettled are the live records whose clusters have lost their edges.
	Unsettled *roaring.Bitmap
	// FeedDropped says that the feed no longer led to the clusters.
	FeedDropped bool
}

// restorer is the state of one call of Restore.
type restorer struct {
	Restored
	tx     *transaction.Tx
	live   *roaring.Bitmap
	totals *Totals

	told   []uint64 // each record's cluster as the feed has it
	homes  []uint64 // and by the best witness
	slots  []Slot   // as stored
	events []feed.Event
}

// Restore makes salvaged slots, clusters and feed agree with each other and
// with the live records. A record's cluster is taken from its slot, or else from
// the cluster that lists it, or else from the feed. Whole clusters are kept as
// they are. It raises totals to what it finds, and recounts them.
func (s *Store) Restore(tx *transaction.Tx, live *roaring.Bitmap, end uint32, totals *Totals) (Restored, error) {
	r := &restorer{tx: tx, live: live, totals: totals, Unsettled: roaring.New()}
	r.reach(end - 1)
	if err := r.listen(s); err != nil {
		return Restored{}, err
	}
	r.End = uint32(len(r.homes))
	edit := s.Slots.Edit(tx)
	if err := r.writeClusters(r.place()); err != nil {
		return Restored{}, err
	}
	for num, slot := range r.slots {
		if err := edit.Set(uint32(num), slot); err != nil {
			return Restored{}, err
		}
	}
	return r.Restored, errors.Join(edit.Flush(), r.writeFeed())
}

// reach makes room for a record number.
func (r *restorer) reach(num uint32) {
	if more := int(num) + 1 - len(r.homes); more > 0 {
		r.told, r.homes = append(r.told, make([]uint64, more)...), append(r.homes, make([]uint64, more)...)
		r.slots = append(r.slots, make([]Slot, more)...)
	}
}

// listen hears the witnesses, the least trusted first.
func (r *restorer) listen(s *Store) error {
	hear := func(num uint32, cluster uint64) {
		r.reach(num)
		r.homes[num], r.totals.LastID = cluster, max(r.totals.LastID, cluster)
	}
	x, err := feed.Replay(r.tx.View, func(num uint32, cluster uint64) error {
		hear(num, cluster)
		r.told[num] = cluster
		return nil
	})
	if err != nil {
		return err
	}
	r.FeedDropped = x.Gap || x.Last != 0 && x.Last < r.totals.LastEvent
	r.totals.LastEvent = max(r.totals.LastEvent, x.Last)
	err = Scan(r.tx.View, 0, func(c Cluster) (bool, error) {
		r.totals.LastID = max(r.totals.LastID, c.ID, c.Successor)
		for _, num := range c.Members() {
			hear(num, c.ID)
		}
		return true, nil
	})
	if err != nil {
		return err
	}
	err = s.Slots.Scan(r.tx.View, func(num uint32, slot Slot) error {
		hear(num, slot.Cluster())
		r.slots[num] = slot
		return nil
	})
	for num, told := range r.told {
		if told != r.homes[num] && (told != 0 || x.First == 1) {
			r.FeedDropped = true
		}
	}
	return err
}

// place settles each record's home, and returns the size of every cluster.
func (r *restorer) place() (sizes []uint32) {
	for i, home := range r.homes {
		switch num := uint32(i); {
		case r.live.Contains(num) && home == 0:
			r.totals.LastID++
			r.Unplaced++
			r.homes[num] = r.totals.LastID
			r.events = append(r.events, feed.Event{Kind: feed.Created, Cluster: r.totals.LastID, Nums: []uint32{num}})
		case !r.live.Contains(num) && home != 0:
			r.Lost, r.homes[num], r.slots[num] = append(r.Lost, num), 0, 0
			r.events = append(r.events, feed.Event{Kind: feed.Deleted, Cluster: home, Nums: []uint32{num}})
		}
	}
	sizes = make([]uint32, r.totals.LastID+1)
	for _, home := range r.homes {
		sizes[home]++
	}
	sizes[0], r.totals.Clusters, r.totals.Singles = 0, 0, 0
	for _, size := range sizes {
		r.totals.count(int(size))
	}
	return sizes
}

// writeClusters rewrites, without edges, each cluster whose row is not right.
func (r *restorer) writeClusters(sizes []uint32) error {
	broken := map[uint64][]uint32{} // with their members
	err := Scan(r.tx.View, 0, func(c Cluster) (bool, error) {
		whole := c.Size() == int(sizes[c.ID]) && c.agreesWith(r.slots) &&
			!slices.ContainsFunc(c.Edges, func(e Edge) bool { return r.homes[e.B] == 0 })
		if whole {
			sizes[c.ID] = 0
		} else {
			broken[c.ID] = nil
		}
		return true, nil
	})
	if err != nil {
		return err
	}
	for num, home := range r.homes {
		if sizes[home] > 0 {
			broken[home] = append(broken[home], uint32(num))
		}
	}
	run := r.tx.Write.Run(kv.Clusters)
	for _, id := range slices.Sorted(maps.Keys(broken)) {
		members := broken[id]
		if len(members) == 0 {
			run.Delete(id)
			r.events = append(r.events, feed.Event{Kind: feed.Retired, Cluster: id})
			continue
		}
		run.Set(id, appendSmall(nil, members, nil))
		r.Unsettled.AddMany(members)
		for _, num := range members {
			r.slots[num] = newSlot(id, len(members), float32(r.slots[num].Confidence()))
		}
	}
	return run.Close()
}

func (r *restorer) writeFeed() (err error) {
	if r.FeedDropped {
		r.totals.LastEvent, err = feed.Discard(r.tx, r.totals.LastEvent)
		return err
	}
	r.totals.LastEvent, err = feed.AppendRepairs(r.tx, r.totals.LastEvent, r.events)
	return err
}
