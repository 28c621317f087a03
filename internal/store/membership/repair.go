package membership

import (
	"cmp"
	"errors"
	"slices"

	"github.com/erdb/erdb/cluster"
	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/store/column"
	"github.com/erdb/erdb/internal/store/feed"
	"github.com/erdb/erdb/internal/transaction"
)

// Scorer compares records. Calls with different worker numbers may overlap.
type Scorer interface {
	// Load readies records, given by ascending number, for the other methods.
	Load(nums []uint32) error
	// Score and Indirect are those of a cluster.Graph.
	Score(worker int, a, b uint32) float32
	Indirect(worker int, a, b uint32) float32
	// Digest orders records by their values, or is 0 to leave them in order of arrival.
	Digest(worker int, num uint32) uint32
	// Node returns a record's Source and Marks.
	Node(worker int, num uint32) cluster.Node
}

// Change is what one transaction does to the records. Lists of numbers ascend.
type Change struct {
	// The records numbered from First up to End are new.
	First, End uint32
	// Updated have new values and Deleted are gone.
	Updated, Deleted []uint32
	// Reindexed have had their edges found again. They include Updated.
	Reindexed []uint32
	// Decided are the decisions that the transaction adds, and Withdrawn those
	// that it removes or replaces.
	Decided, Withdrawn []*Decision
	// ValueHolders are stored records that share a must-match value with a changed one.
	ValueHolders []uint32
	// Edges join new and revisited records to others, each pair once.
	Edges []Edge
}

// Policy says how clusters are formed.
type Policy struct {
	Threshold  float32
	Similarity bool
	// LinkOnly clusters are never large: every member's source must be seen.
	LinkOnly  bool
	Decisions Decisions
	Scorer    Scorer
	// FindEqualValues, if set, returns each set of two or more indexes into
	// recordNumbers whose records have one value in a must-match column.
	FindEqualValues func(recordNumbers []uint32) ([][]int32, error)
	// Ballot, if set, has already placed the records by vote.
	Ballot *Ballot
}

func (p Policy) linker() *cluster.Linker {
	return &cluster.Linker{Threshold: p.Threshold, Similarity: p.Similarity}
}

// Floor is the least score that an edge needs.
func (p Policy) Floor() float32 { return p.linker().Floor() }

// Totals are the running counts that a repair keeps.
type Totals struct {
	// LastID is the newest cluster id, and LastEvent the newest number in the feed.
	LastID, LastEvent uint64
	// Clusters counts the live ones, and Singles those with one member.
	Clusters, Singles uint64
}

// repair is the state of one call of Repair. A node is a record's position in nums.
type repair struct {
	Change
	Policy
	store *Store
	tx    *transaction.Tx

	olds   []Cluster // by id
	blocks []oldBlock
	// seedNumbers are the stored records that the change touches, and seedSlots their slots.
	seedNumbers []uint32
	seedSlots   []Slot
	// expandsBlocks makes every member of a block a node that constraints can move.
	expandsBlocks bool
	// loose are the stored records that may leave even a block.
	loose []uint32

	nums   []uint32 // the stored records, ascending, then the new ones
	stored int      // how many of nums are stored
	nodes  nummap.Map
	was    []int32 // the position in olds of each stored node
	// nodeBlocks is what blockOf returns for each stored node, or nil without blocks.
	nodeBlocks []int32

	edges []cluster.Edge
	outer []outerEdge

	labels     []int32 // the earliest node of each node's new cluster
	confidence []float32

	// base has the earliest node of each node's base cluster, or is nil if that is labels.
	base []int32
	// related has each new cluster's Related, by label.
	related map[int32][]uint32
	// sharedValueNodes become holders if they are stored in a block.
	sharedValueNodes map[int32]bool
}

// outerEdge leads from a node to a cluster that the repair leaves alone.
type outerEdge struct {
	node  int32
	to    uint32
	score float32
}

// Repair settles the clusters around a change and writes them, the slots and
// the feed. Publish the returned edit once the transaction is durable.
func (s *Store) Repair(tx *transaction.Tx, c Change, p Policy, totals *Totals) (*column.Edit[Slot], error) {
	r := &repair{Change: c, Policy: p, store: s, tx: tx, loose: c.Reindexed}
	err := r.computeClusters()
	if errors.Is(err, errConflictInBlock) {
		r = &repair{Change: c, Policy: p, store: s, tx: tx, loose: c.Reindexed, expandsBlocks: true}
		err = r.computeClusters()
	}
	if err != nil {
		return nil, err
	}
	w := &writer{repair: r, totals: totals, slots: s.Slots.Edit(tx), feed: feed.NewWriter(tx, totals.LastEvent)}
	return w.slots, w.write()
}

// computeClusters loads the clusters around the change and labels their nodes. It writes nothing.
func (r *repair) computeClusters() error {
	if r.Ballot != nil {
		r.loose = r.Ballot.moved(r.First)
	}
	if err := r.loadClusters(); err != nil {
		return err
	}
	r.loosenDecided()
	if err := r.listNodes(); err != nil {
		return err
	}
	if r.Ballot != nil {
		return r.settleByBallot()
	}
	return r.settleByLinkage()
}

// seeds lists the stored records that the change touches.
func (r *repair) seeds() []uint32 {
	nums := slices.Concat(r.Deleted, r.Updated, r.loose, r.ValueHolders)
	for _, d := range slices.Concat(r.Decided, r.Withdrawn) {
		nums = append(nums, d.A, d.B)
	}
	for _, e := range r.Edges {
		if e.A < r.First {
			nums = append(nums, e.A)
		}
		if e.B < r.First {
			nums = append(nums, e.B)
		}
	}
	if r.Ballot != nil {
		nums = append(nums, r.Ballot.witnesses...)
	}
	return nummap.Distinct(nums)
}

// loosenDecided adds to r.loose the records of each changed decision that can
// change a base cluster: a cannot-link, or a link of format 1.
func (r *repair) loosenDecided() {
	var recordNumbers []uint32
	for _, d := range r.Decided {
		if !d.Same && !d.IsDetachment() && r.findBaseID(d.A) == r.findBaseID(d.B) {
			recordNumbers = append(recordNumbers, d.A, d.B)
		}
	}
	for _, d := range r.Withdrawn {
		if !d.IsDetachment() && !d.MergesClusters() {
			recordNumbers = append(recordNumbers, d.A, d.B)
		}
	}
	if len(recordNumbers) == 0 {
		return
	}
	loose, seen := slices.Clone(r.loose), map[uint32]bool{}
	for _, recordNumber := range recordNumbers {
		if seen[recordNumber] || nummap.Has(r.Deleted, recordNumber) {
			continue
		}
		// A link of format 1 would hold a loose record in its block.
		for _, linked := range r.Decisions.Linked(recordNumber) {
			loose, seen[linked] = append(loose, linked), true
		}
	}
	r.loose = nummap.Distinct(loose)
}

// findBaseID returns the stored base cluster of a record in r.seedNumbers.
func (r *repair) findBaseID(recordNumber uint32) uint32 {
	index, _ := slices.BinarySearch(r.seedNumbers, recordNumber)
	if old := r.oldOf(r.seedSlots[index].Cluster()); old >= 0 {
		return r.olds[old].BaseIDOf(recordNumber)
	}
	return 0
}

// baseIDOf returns the stored base cluster of a stored node.
func (r *repair) baseIDOf(node int32) uint32 { return r.olds[r.was[node]].BaseIDOf(r.nums[node]) }

// loadClusters reads the clusters that the change touches, and then their
// neighbours: across an edge that the change spoils, and across a strong one,
// which a record that loses its place may now follow.
func (r *repair) loadClusters() (err error) {
	r.seedNumbers = r.seeds()
	if r.seedSlots, err = r.loadClustersOf(r.seedNumbers); err != nil {
		return err
	}
	var further []uint32
	for i := range r.olds {
		c := &r.olds[i]
		for _, e := range c.Edges {
			if (e.Score >= r.Threshold || r.spoiled(e.A)) && !nummap.Has(c.members, e.B) {
				further = append(further, e.B)
			}
		}
	}
	_, err = r.loadClustersOf(further)
	return err
}

func (r *repair) spoiled(num uint32) bool {
	return nummap.Has(r.Reindexed, num) || nummap.Has(r.Deleted, num)
}

// loadClustersOf adds the records' clusters, and those related to them, to
// r.olds, and returns the records' slots. A record that is gone is passed over: an
// edge to a member of a block can outlive it.
func (r *repair) loadClustersOf(nums []uint32) ([]Slot, error) {
	slots, err := r.store.Slots.Gather(r.tx.View, nums, make([]Slot, 0, len(nums)))
	if err != nil {
		return nil, err
	}
	ids := make([]uint64, 0, len(slots))
	for _, slot := range slots {
		if slot != 0 && r.oldOf(slot.Cluster()) < 0 {
			ids = append(ids, slot.Cluster())
		}
	}
	clusters, err := Fetch(r.tx.View, nummap.Distinct(ids))
	if err != nil {
		return nil, err
	}
	// Merge from the back, keeping r.olds in id order.
	i := len(r.olds) - 1
	r.olds = append(r.olds, clusters...)
	for j := len(clusters) - 1; j >= 0; {
		if i >= 0 && r.olds[i].ID > clusters[j].ID {
			r.olds[i+j+1] = r.olds[i]
			i--
		} else {
			r.olds[i+j+1] = clusters[j]
			j--
		}
	}
	var related []uint32
	for i := range clusters {
		related = append(related, clusters[i].Related...)
	}
	if len(related) > 0 {
		_, err = r.loadClustersOf(related)
	}
	return slots, err
}

// oldOf returns a cluster's position in r.olds, or -1.
func (r *repair) oldOf(id uint64) int32 {
	at, found := slices.BinarySearchFunc(r.olds, id, func(c Cluster, id uint64) int { return cmp.Compare(c.ID, id) })
	if !found {
		return -1
	}
	return int32(at)
}

// listNodes chooses the records to cluster.
func (r *repair) listNodes() error {
	if err := r.loadBlocks(r.seedNumbers); err != nil {
		return err
	}
	count := int(r.End - r.First)
	for i := range r.olds {
		count += len(r.olds[i].members)
	}
	r.nums = make([]uint32, 0, count)
	for i := range r.olds {
		for _, num := range r.olds[i].members {
			if !nummap.Has(r.Deleted, num) {
				r.nums = append(r.nums, num)
			}
		}
	}
	for _, b := range r.blocks {
		r.nums = append(r.nums, b.nodes...)
	}
	r.nums = nummap.Distinct(r.nums)
	if r.stored = len(r.nums); r.stored > 0 && r.nums[r.stored-1] >= r.First {
		return codec.Corruptf("a cluster holds record %d, which was never added", r.nums[r.stored-1])
	}
	r.nodes.Reserve(r.stored, r.First)
	for node, num := range r.nums {
		r.nodes.Set(num, node)
	}
	r.was = make([]int32, r.stored)
	for i := range r.olds {
		for _, num := range r.olds[i].members {
			if node := r.nodes.Get(num); node >= 0 {
				r.was[node] = int32(i)
			}
		}
	}
	if len(r.blocks) > 0 {
		r.nodeBlocks = slices.Repeat([]int32{-1}, r.stored)
	}
	for i, b := range r.blocks {
		for _, num := range b.nodes {
			node := r.nodes.Get(num)
			if r.was[node] = b.old; b.rest != nil && b.stable.Contains(num) {
				r.nodeBlocks[node] = int32(i)
			}
		}
	}
	for _, num := range r.seedNumbers {
		if r.nodes.Get(num) < 0 && !nummap.Has(r.Deleted, num) {
			return codec.Corruptf("record %d is not in its cluster", num)
		}
	}
	for num := r.First; num < r.End; num++ {
		r.nums = append(r.nums, num)
	}
	return nil
}

// node returns a record's position in r.nums, or -1.
func (r *repair) node(num uint32) int32 {
	if num >= r.First && num < r.End {
		return int32(r.stored) + int32(num-r.First)
	}
	return r.nodes.Get(num)
}
