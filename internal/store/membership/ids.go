package membership

import (
	"math"
	"slices"

	"github.com/erdb/erdb/cluster"
	"github.com/erdb/erdb/internal/base/nummap"
)

// nameGroups gives each group its cluster id, and updates the totals.
func (w *writer) nameGroups() error {
	formerIDs := w.listFormerIDs()
	w.keeps, w.heirs = cluster.Inherit(w.rankShares(formerIDs), len(w.olds), len(w.sizes))
	w.ids = make([]uint64, len(w.sizes))
	if err := w.reviveIDs(formerIDs); err != nil {
		return err
	}
	for group, kept := range w.keeps {
		if kept >= 0 {
			w.ids[group] = w.olds[kept].ID
		} else if w.ids[group] == 0 {
			w.totals.LastID++
			w.ids[group] = w.totals.LastID
		}
		if w.sizes[group] == 1 {
			w.totals.Singles++
		}
	}
	for i := range w.olds {
		if w.olds[i].Size() == 1 {
			w.totals.Singles--
		}
	}
	w.totals.Clusters += uint64(len(w.sizes) - len(w.olds))
	return nil
}

// formerID is the cluster that a node was in before a link that is now withdrawn.
type formerID struct {
	node int32
	id   uint64
	// otherID is the former cluster of the link's other record.
	otherID uint64
}

// listFormerIDs returns the former ids from each withdrawn link whose records have separated.
func (w *writer) listFormerIDs() (formerIDs []formerID) {
	var nodeByBaseID map[uint32]int32
	// A deleted record is represented by another member of its base cluster.
	findNode := func(recordNumber uint32) int32 {
		if node := w.node(recordNumber); node >= 0 {
			return node
		}
		if nodeByBaseID == nil {
			nodeByBaseID = map[uint32]int32{}
			for node := range int32(w.stored) {
				nodeByBaseID[w.baseIDOf(node)] = node
			}
		}
		if node, found := nodeByBaseID[w.findBaseID(recordNumber)]; found {
			return node
		}
		return -1
	}
	for _, d := range w.Withdrawn {
		if d.FormerIDs[0] == d.FormerIDs[1] {
			continue
		}
		nodes := [2]int32{findNode(d.A), findNode(d.B)}
		if min(nodes[0], nodes[1]) >= 0 && w.group[nodes[0]] == w.group[nodes[1]] {
			continue
		}
		for i, node := range nodes {
			if node >= 0 {
				formerIDs = append(formerIDs, formerID{node, d.FormerIDs[i], d.FormerIDs[1-i]})
			}
		}
	}
	return formerIDs
}

// rankShares returns w.shares with the sizes that decide who keeps an id. A group
// keeps its former id whatever its size, and a detached record never keeps one.
func (w *writer) rankShares(formerIDs []formerID) []cluster.Share {
	if len(formerIDs)+len(w.Decided) == 0 {
		return w.shares
	}
	ranked := slices.Clone(w.shares)
	setSize := func(node int32, size int) {
		group := w.group[node]
		index := slices.IndexFunc(w.sharesOf(int(group)), func(s cluster.Share) bool { return s.Old == w.was[node] })
		ranked[int(w.firstShares[group])+index].Size = size
	}
	for _, f := range formerIDs {
		switch w.olds[w.was[f.node]].ID {
		case f.id:
			setSize(f.node, math.MaxInt)
		case f.otherID:
			setSize(f.node, 0)
		}
	}
	for _, d := range w.Decided {
		if d.IsDetachment() {
			setSize(w.node(d.A), 0)
		}
	}
	return ranked
}

// reviveIDs gives each group that inherits no id its former one, if that is retired.
func (w *writer) reviveIDs(formerIDs []formerID) error {
	var ids []uint64
	for _, f := range formerIDs {
		ids = append(ids, f.id)
	}
	ids = nummap.Distinct(ids)
	clusters, err := Fetch(w.tx.View, ids)
	if err != nil {
		return err
	}
	isTaken := make([]bool, len(ids))
	for _, f := range formerIDs {
		index, _ := slices.BinarySearch(ids, f.id)
		group := w.group[f.node]
		if w.keeps[group] < 0 && w.ids[group] == 0 && !isTaken[index] && clusters[index].Size() == 0 && f.id <= w.totals.LastID {
			w.ids[group], isTaken[index] = f.id, true
		}
	}
	return nil
}

// retired reports whether no group kept an old cluster's id.
func (w *writer) retired(old int) bool {
	return w.heirs[old] < 0 || w.keeps[w.heirs[old]] != int32(old)
}
