package membership

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/cluster"
	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/store/column"
	"github.com/erdb/erdb/internal/store/feed"
)

// writer stores the outcome of a repair. A group is a new cluster, numbered by
// its earliest node.
type writer struct {
	*repair
	totals *Totals
	slots  *column.Edit[Slot]
	feed   *feed.Writer

	group               []int32 // of each node
	members, firstNodes []int32 // the nodes by group, and where each group starts
	shares              []cluster.Share
	firstShares         []int32
	sizes               []int
	// fragments numbers each node's fragment, and isBlock says which are stored as blocks.
	fragments    []int32
	isBlock      []bool
	hasBlock     []bool // by group
	groupRelated map[int32][]uint32
	ids          []uint64
	keeps, heirs []int32
}

func (w *writer) write() error {
	w.formGroups()
	w.formFragments()
	if err := w.nameGroups(); err != nil {
		return err
	}
	return par.All(len(w.nums) > 1024, w.writeRows, w.writeSlots, w.writeFeed)
}

func (w *writer) nodesOf(group int) []int32 {
	return w.members[w.firstNodes[group]:w.firstNodes[group+1]]
}

func (w *writer) sharesOf(group int) []cluster.Share {
	return w.shares[w.firstShares[group]:w.firstShares[group+1]]
}

// formGroups finds each group's size, and what it took from each old cluster.
func (w *writer) formGroups() {
	groups := 0
	w.group, w.groupRelated = w.labels, map[int32][]uint32{}
	for node, earliest := range w.labels {
		if int(earliest) == node {
			if related := w.related[earliest]; related != nil {
				w.groupRelated[int32(groups)] = related
			}
			w.group[node] = int32(groups)
			groups++
		} else {
			w.group[node] = w.group[earliest]
		}
	}
	w.members, w.firstNodes = nummap.Partition(len(w.nums), groups, func(node int) int32 { return w.group[node] })
	w.sizes, w.firstShares = make([]int, groups), make([]int32, groups+1)
	w.shares = make([]cluster.Share, 0, len(w.olds))
	newest := slices.Repeat([]int32{-1}, len(w.olds)) // the last share of each old cluster
	for group := range groups {
		for _, node := range w.nodesOf(group) {
			if int(node) >= w.stored {
				w.sizes[group]++
				continue
			}
			was, size := w.was[node], w.computeWeight(node)
			if newest[was] < w.firstShares[group] {
				newest[was] = int32(len(w.shares))
				w.shares = append(w.shares, cluster.Share{Old: was, Group: int32(group)})
			}
			w.shares[newest[was]].Size += size
			w.sizes[group] += size
		}
		w.firstShares[group+1] = int32(len(w.shares))
	}
}

// formFragments finds the fragments that are stored as blocks: the large ones,
// and those that a block's members are in, since they have no edges.
func (w *writer) formFragments() {
	count := len(w.sizes)
	if w.fragments = w.group; w.base != nil {
		// The fragment of a group's earliest node has the group's number.
		numbers := map[fragment]int32{}
		w.fragments = slices.Clone(w.group)
		for node, group := range w.group {
			if f := (fragment{w.base[node], group}); f.base != w.base[w.nodesOf(int(group))[0]] {
				if _, seen := numbers[f]; !seen {
					numbers[f] = int32(count)
					count++
				}
				w.fragments[node] = numbers[f]
			}
		}
	}
	w.isBlock, w.hasBlock = make([]bool, count), make([]bool, len(w.sizes))
	sizes := make([]int32, count)
	for node, f := range w.fragments {
		if sizes[f]++; sizes[f] > largeAbove && !w.LinkOnly || w.blockOf(int32(node)) >= 0 {
			w.isBlock[f], w.hasBlock[w.group[node]] = true, true
		}
	}
}

func (w *writer) isInBlock(node int32) bool { return w.isBlock[w.fragments[node]] }

// from appends, ascending, the records of a group that were in an old cluster,
// or with old -1 the new ones.
func (w *writer) from(nums []uint32, group int, old int32) []uint32 {
	nodeCount := 0
	for _, node := range w.nodesOf(group) {
		if stored := int(node) < w.stored; stored && w.was[node] == old || !stored && old < 0 {
			nums, nodeCount = append(nums, w.nums[node]), nodeCount+1
			if w.computeWeight(node) > 1 {
				nums = append(nums, w.blocks[w.blockOf(node)].rest.ToArray()...)
			}
		}
	}
	if len(nums) > nodeCount {
		return nummap.Distinct(nums)
	}
	return nums
}

// newRowEncoder returns a function that encodes a group. Its row is valid until the next call.
func (w *writer) newRowEncoder() func(group int) ([]byte, error) {
	// Each edge has two ends and each outer edge one. A group lists the ends at
	// its nodes, but an edge within it only once.
	ends, firstEnds := nummap.Partition(2*len(w.edges)+len(w.outer), len(w.sizes), func(end int) int32 {
		if end >= 2*len(w.edges) {
			if node := w.outer[end-2*len(w.edges)].node; !w.isInBlock(node) {
				return w.group[node]
			}
			return -1
		}
		e := w.edges[end/2]
		a, b := w.group[e.A], w.group[e.B]
		switch {
		case w.isInBlock(e.A) || w.isInBlock(e.B) || a == b && end%2 == 1:
			return -1
		case end%2 == 1:
			return b
		}
		return a
	})
	var (
		row []byte
		c   Cluster
	)
	return func(group int) (_ []byte, err error) {
		w.fillMembers(&c, group)
		for _, end := range ends[firstEnds[group]:firstEnds[group+1]] {
			c.Edges = append(c.Edges, w.edgeAt(int(end)))
		}
		row, err = c.appendRow(row[:0])
		return row, err
	}
}

func (w *writer) writeRows() (errs error) {
	run, encodeRow := w.tx.Write.Run(kv.Clusters), w.newRowEncoder()
	put := func(group int) {
		row, err := encodeRow(group)
		errs = errors.Join(errs, err)
		run.Set(w.ids[group], row)
	}
	// Rows are written by ascending id, and a revived id may precede an old one.
	var created []int
	for group, kept := range w.keeps {
		if kept < 0 {
			created = append(created, group)
		}
	}
	slices.SortFunc(created, func(a, b int) int { return cmp.Compare(w.ids[a], w.ids[b]) })
	for i, heir := range w.heirs {
		for ; len(created) > 0 && w.ids[created[0]] < w.olds[i].ID; created = created[1:] {
			put(created[0])
		}
		if w.retired(i) {
			w.writeRetired(run, i)
		} else {
			put(int(heir))
		}
	}
	for _, group := range created {
		put(group)
	}
	return errors.Join(errs, run.Close())
}

// writeRetired points a retired cluster to its successor, or deletes it if it has none.
func (w *writer) writeRetired(run *kv.Run, old int) {
	if successor := w.heirs[old]; successor >= 0 {
		run.Set(w.olds[old].ID, appendRetired(nil, w.ids[successor]))
	} else {
		run.Delete(w.olds[old].ID)
	}
}

// fillMembers sets c to a group without its edges, reusing the memory of c.
func (w *writer) fillMembers(c *Cluster, group int) {
	nodes := w.nodesOf(group)
	*c = Cluster{members: c.members[:0], Edges: c.Edges[:0], Related: w.groupRelated[int32(group)]}
	if w.base != nil && (c.Related != nil || slices.ContainsFunc(nodes, func(node int32) bool { return w.fragments[node] != int32(group) })) {
		c.baseIDs = []uint32{}
	}
	var blockNodes map[int32][]int32 // by fragment
	if w.hasBlock[group] {
		blockNodes = map[int32][]int32{}
	}
	for _, node := range nodes {
		if w.isInBlock(node) {
			blockNodes[w.fragments[node]] = append(blockNodes[w.fragments[node]], node)
		} else if c.members = append(c.members, w.nums[node]); c.baseIDs != nil {
			c.baseIDs = append(c.baseIDs, w.nums[w.base[node]])
		}
	}
	if w.hasBlock[group] {
		for _, f := range slices.Sorted(maps.Keys(blockNodes)) {
			c.blocks = append(c.blocks, w.buildBlock(blockNodes[f]))
		}
	}
}

func (w *writer) edgeAt(end int) Edge {
	if end >= 2*len(w.edges) {
		e := w.outer[end-2*len(w.edges)]
		return Edge{w.nums[e.node], e.to, e.score}
	}
	e := w.edges[end/2]
	if end%2 == 1 {
		e.A, e.B = e.B, e.A
	}
	return Edge{w.nums[e.A], w.nums[e.B], e.Score}
}

func (w *writer) buildBlock(nodes []int32) block {
	b := block{members: roaring.New()}
	if w.base != nil {
		b.baseID = w.nums[w.base[nodes[0]]]
	}
	var holders []uint32 // by veto column
	for _, node := range nodes {
		recordNumber := w.nums[node]
		if b.members.Add(recordNumber); w.computeWeight(node) > 1 {
			b.members.Or(w.blocks[w.blockOf(node)].rest)
		}
		if w.sharedValueNodes[node] {
			b.holders = append(b.holders, recordNumber)
		}
		if w.Ballot != nil {
			continue
		}
		marks := w.Scorer.Node(0, recordNumber).Marks
		holders = append(holders, make([]uint32, len(marks)-len(holders))...)
		for column, mark := range marks {
			// A holder that has a decision makes every member a node in each repair.
			if mark != 0 && (holders[column] == 0 || w.Decisions[recordNumber] == nil) {
				holders[column] = recordNumber
			}
		}
	}
	b.members.RunOptimize()
	b.holders = nummap.Distinct(append(b.holders, slices.DeleteFunc(holders, func(num uint32) bool { return num == 0 })...))
	return b
}

func (w *writer) writeSlots() error {
	for _, num := range w.Deleted {
		if err := w.slots.Set(num, 0); err != nil {
			return err
		}
	}
	moved := map[int32]uint64{} // the blocks whose rest has a new id
	for node, num := range w.nums {
		group := w.group[node]
		if w.isTied(int32(node)) {
			if w.ids[group] != w.olds[w.was[node]].ID {
				moved[w.blockOf(int32(node))] = w.ids[group]
			}
			continue
		}
		size := w.sizes[group]
		if w.hasBlock[group] {
			size = SizeUnknown
		}
		if err := w.slots.Set(num, newSlot(w.ids[group], size, w.confidence[node])); err != nil {
			return err
		}
	}
	for b, id := range moved {
		nums := w.blocks[b].rest.ToArray()
		slots, err := w.store.live(w.tx.View, nums)
		for i := 0; i < len(nums) && err == nil; i++ {
			err = w.slots.Set(nums[i], newSlot(id, SizeUnknown, float32(slots[i].Confidence())))
		}
		if err != nil {
			return err
		}
	}
	return w.slots.Flush()
}

// writeFeed reports the change so that replaying it gives the new memberships:
// deletions and updates, then each group's gains, then the retired ids.
func (w *writer) writeFeed() (err error) {
	if err := errors.Join(w.report(feed.Deleted, w.Deleted), w.report(feed.Updated, w.Updated)); err != nil {
		return err
	}
	var nums []uint32
	for group, id := range w.ids {
		exists := w.keeps[group] >= 0
		for _, s := range w.sharesOf(group) {
			kind := feed.Moved
			switch {
			case s.Old == w.keeps[group]:
				continue
			case !exists:
				kind, exists = feed.Split, true
			case w.retired(int(s.Old)) && w.heirs[s.Old] == s.Group:
				kind = feed.Merged
			}
			nums = w.from(nums[:0], group, s.Old)
			w.feed.Append(feed.Event{Kind: kind, Cluster: id, Other: w.olds[s.Old].ID, Nums: nums})
		}
		if nums = w.from(nums[:0], group, -1); len(nums) > 0 {
			kind := feed.Created
			if exists {
				kind = feed.Joined
			}
			w.feed.Append(feed.Event{Kind: kind, Cluster: id, Nums: nums})
		}
	}
	for i, heir := range w.heirs {
		if w.retired(i) {
			e := feed.Event{Kind: feed.Retired, Cluster: w.olds[i].ID}
			if heir >= 0 {
				e.Other = w.ids[heir]
			}
			w.feed.Append(e)
		}
	}
	w.totals.LastEvent, err = w.feed.Close()
	return err
}

// report lists stored records under the clusters that they were in.
func (w *writer) report(kind feed.Kind, nums []uint32) error {
	if len(nums) == 0 {
		return nil
	}
	slots, err := w.store.live(w.tx.View, nums)
	byCluster := map[uint64][]uint32{}
	for i, slot := range slots {
		byCluster[slot.Cluster()] = append(byCluster[slot.Cluster()], nums[i])
	}
	for _, id := range slices.Sorted(maps.Keys(byCluster)) {
		w.feed.Append(feed.Event{Kind: kind, Cluster: id, Nums: byCluster[id]})
	}
	return err
}
