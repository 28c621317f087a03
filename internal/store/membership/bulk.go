package membership

import (
	"math"
	"slices"

	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/store/feed"
	"github.com/erdb/erdb/internal/transaction"
)

// A bulk load runs the two halves of Repair separately, so that only one partition's
// edges are ever in memory: ClusterComponents for each partition, and then one
// Replacement for the ids, the slots and the feed.

// Assignment is the cluster of each record, indexed by record number.
type Assignment struct {
	// earliest is the lowest record number in the cluster, or 0 for a number not in use.
	earliest   []int32
	confidence []float32
	// hasBlock is set for the earliest record of a cluster whose row has a block.
	hasBlock []bool
}

// NewAssignment returns an empty assignment of the record numbers below endNumber.
func NewAssignment(endNumber uint32) Assignment {
	return Assignment{make([]int32, endNumber), make([]float32, endNumber), make([]bool, endNumber)}
}

// ClusterComponents clusters the records with the given ascending numbers, and
// writes their entries of a. No edge, link or must-match value may leave them. If
// emitRow is not nil, it receives each cluster's earliest record and encoded row.
func ClusterComponents(recordNumbers []uint32, edges []Edge, p Policy, a Assignment, emitRow func(earliest uint32, row []byte)) error {
	n := len(recordNumbers)
	r := &repair{
		Change: Change{First: math.MaxUint32, End: math.MaxUint32, Edges: edges}, Policy: p,
		nums: recordNumbers, stored: n, was: make([]int32, n),
	}
	r.nodes.Reserve(n, uint32(len(a.earliest)))
	for node, recordNumber := range recordNumbers {
		r.nodes.Set(recordNumber, node)
	}
	if err := r.settleByLinkage(); err != nil {
		return err
	}
	for node, recordNumber := range recordNumbers {
		a.earliest[recordNumber], a.confidence[recordNumber] = int32(recordNumbers[r.labels[node]]), r.confidence[node]
	}
	if emitRow == nil {
		return nil
	}
	r.stored = 0 // a row does not depend on the members' previous clusters
	w := &writer{repair: r}
	w.formGroups()
	w.formFragments()
	encodeRow := w.newRowEncoder()
	for group := range w.sizes {
		row, err := encodeRow(group)
		if err != nil {
			return err
		}
		earliest := recordNumbers[w.nodesOf(group)[0]]
		a.hasBlock[earliest] = w.hasBlock[group]
		emitRow(earliest, row)
	}
	return nil
}

// Numbering is an Assignment with the ids that a first load gives its clusters.
type Numbering struct {
	Totals
	ids, sizes []int32 // by record number, and by id
	confidence []float32
}

// NumberClusters numbers the clusters by their earliest records. It takes over the arrays of a.
func (a Assignment) NumberClusters() Numbering {
	n := Numbering{ids: a.earliest, sizes: []int32{0}, confidence: a.confidence}
	for recordNumber, earliest := range a.earliest {
		switch {
		case earliest == 0:
		case int(earliest) == recordNumber:
			n.ids[recordNumber], n.sizes = int32(len(n.sizes)), append(n.sizes, 1)
		default:
			n.ids[recordNumber] = n.ids[earliest]
			n.sizes[n.ids[earliest]]++
		}
	}
	for _, size := range n.sizes {
		n.count(int(size))
	}
	return n
}

// Locate returns the slot and the cluster size of a record.
func (n *Numbering) Locate(recordNumber uint32) (slot Slot, size int) {
	id := n.ids[recordNumber]
	return newSlot(uint64(id), int(n.sizes[id]), n.confidence[recordNumber]), int(n.sizes[id])
}

// Replacement replaces every cluster of a store. Ids are inherited, and the feed
// is written, as in a repair.
type Replacement struct{ writer }

// BeginReplacement gives an id to each cluster of a, whose arrays it takes over.
// The records numbered from firstNew on are new, and no stored one may be missing.
func (s *Store) BeginReplacement(tx *transaction.Tx, a Assignment, firstNew uint32, p Policy, totals *Totals) (*Replacement, error) {
	r := &repair{Change: Change{First: firstNew, End: uint32(len(a.earliest))}, Policy: p, store: s, tx: tx}
	r.olds = make([]Cluster, 0, min(totals.Clusters, uint64(firstNew)))
	oldIndexes, err := r.loadAllClusters()
	if err != nil {
		return nil, err
	}
	// Convert the arrays in place: first their values to nodes, and then their indexes.
	r.nums = make([]uint32, 0, len(a.earliest))
	for recordNumber, earliest := range a.earliest {
		switch {
		case earliest == 0:
			continue
		case int(earliest) == recordNumber:
			a.earliest[recordNumber] = int32(len(r.nums))
		default:
			a.earliest[recordNumber] = a.earliest[earliest]
		}
		r.nums = append(r.nums, uint32(recordNumber))
	}
	for node, recordNumber := range r.nums {
		a.earliest[node], a.confidence[node] = a.earliest[recordNumber], a.confidence[recordNumber]
		if recordNumber < firstNew {
			if oldIndexes[recordNumber] < 0 {
				return nil, codec.Corruptf("record %d is in no cluster", recordNumber)
			}
			oldIndexes[node], r.stored = oldIndexes[recordNumber], node+1
		}
	}
	r.labels, r.confidence = a.earliest[:len(r.nums)], a.confidence[:len(r.nums)]
	r.was = oldIndexes[:r.stored]
	replacement := &Replacement{writer{repair: r, totals: totals, slots: s.Slots.Edit(tx), feed: feed.NewWriter(tx, totals.LastEvent)}}
	replacement.formGroups()
	replacement.hasBlock = make([]bool, len(replacement.sizes))
	for group := range replacement.hasBlock {
		replacement.hasBlock[group] = a.hasBlock[r.nums[replacement.nodesOf(group)[0]]]
	}
	return replacement, replacement.nameGroups()
}

// loadAllClusters fills r.olds, without edges. It returns the index in r.olds of
// each stored record's cluster, or -1.
func (r *repair) loadAllClusters() ([]int32, error) {
	oldIndexes := slices.Repeat([]int32{-1}, int(r.First))
	return oldIndexes, Scan(r.tx.View, 0, func(c Cluster) (bool, error) {
		members := c.Members()
		for _, recordNumber := range members {
			if recordNumber >= r.First {
				return false, codec.Corruptf("cluster %d holds record %d, which was never added", c.ID, recordNumber)
			}
			oldIndexes[recordNumber] = int32(len(r.olds))
		}
		if len(members) > 0 {
			r.olds = append(r.olds, Cluster{ID: c.ID, members: members})
		}
		return true, nil
	})
}

// FindID returns the id of a record's new cluster. If the store had no records,
// ids ascend with the clusters' earliest records.
func (r *Replacement) FindID(recordNumber uint32) uint64 {
	node := int(recordNumber) - int(r.First) + r.stored
	if recordNumber < r.First {
		node, _ = slices.BinarySearch(r.nums[:r.stored], recordNumber)
	}
	return r.ids[r.group[node]]
}

// Write stores the clusters, the slots and the feed. scanRows must pass the rows
// that ClusterComponents emitted to its argument, by ascending id.
func (r *Replacement) Write(scanRows func(put func(id uint64, row []byte)) error) error {
	writeRows := func() error {
		run, oldIndex := r.tx.Write.Run(kv.Clusters), 0
		retireBelow := func(id uint64) {
			for ; oldIndex < len(r.olds) && r.olds[oldIndex].ID < id; oldIndex++ {
				if r.retired(oldIndex) {
					r.writeRetired(run, oldIndex)
				}
			}
		}
		err := scanRows(func(id uint64, row []byte) {
			retireBelow(id)
			run.Set(id, row)
		})
		if err != nil {
			return err
		}
		retireBelow(math.MaxUint64)
		return run.Close()
	}
	return par.All(len(r.nums) > 1024, writeRows, r.writeSlots, r.writeFeed)
}
