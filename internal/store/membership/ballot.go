package membership

import (
	"maps"
	"slices"

	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/transaction"
)

// opened is the first of the labels that a ballot gives to new clusters.
const opened = 1 << 62

// Ballot is the cluster.Partition that the vote policy works on: the stored
// memberships under one transaction's moves. Repair then makes them durable.
type Ballot struct {
	store *Store
	view  *transaction.View
	first uint32

	moves map[uint32]move
	sizes map[uint64]int
	// witnesses has a stored member of each cluster that the vote has seen.
	witnesses []uint32
	opened    uint64
}

type move struct {
	cluster uint64
	share   float32
}

// NewBallot starts a vote in which the change's new, revisited and deleted
// records have no cluster.
func (s *Store) NewBallot(v *transaction.View, c Change) (*Ballot, error) {
	b := &Ballot{store: s, view: v, first: c.First, moves: map[uint32]move{}, sizes: map[uint64]int{}}
	for _, num := range slices.Concat(c.Reindexed, c.Deleted) {
		if err := b.place(num, move{}); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// ClusterOf implements cluster.Partition.
func (b *Ballot) ClusterOf(num uint32) (uint64, error) {
	if m, moved := b.moves[num]; moved || num >= b.first {
		return m.cluster, nil
	}
	slots, sizes, err := b.store.Locate(b.view, []uint32{num})
	if err != nil {
		return 0, err
	}
	id := slots[0].Cluster()
	if _, seen := b.sizes[id]; !seen {
		b.sizes[id], b.witnesses = sizes[0], append(b.witnesses, num)
	}
	return id, nil
}

// Alone implements cluster.Partition.
func (b *Ballot) Alone(num uint32) (bool, error) {
	id, err := b.ClusterOf(num)
	return b.sizes[id] == 1, err
}

// Move implements cluster.Partition.
func (b *Ballot) Move(num uint32, cluster uint64, share float64) error {
	if cluster == 0 {
		cluster = opened + b.opened
		b.opened++
	}
	return b.place(num, move{cluster, float32(share)})
}

func (b *Ballot) place(num uint32, to move) error {
	from, err := b.ClusterOf(num)
	b.sizes[from]--
	b.sizes[to.cluster]++
	b.moves[num] = to
	return err
}

// moved lists the records below first that the vote placed.
func (b *Ballot) moved(first uint32) []uint32 {
	return nummap.Distinct(slices.DeleteFunc(slices.Collect(maps.Keys(b.moves)), func(num uint32) bool { return num >= first }))
}

// settleByBallot labels the nodes as the vote left them.
func (r *repair) settleByBallot() error {
	slots, err := r.store.live(r.tx.View, r.nums[:r.stored])
	if err != nil {
		return err
	}
	r.labels, r.confidence = make([]int32, len(r.nums)), make([]float32, len(r.nums))
	earliest := map[uint64]int32{}
	for node, num := range r.nums {
		m, moved := r.Ballot.moves[num]
		if !moved {
			m = move{slots[node].Cluster(), float32(slots[node].Confidence())}
		}
		if _, seen := earliest[m.cluster]; !seen {
			earliest[m.cluster] = int32(node)
		}
		r.labels[node], r.confidence[node] = earliest[m.cluster], m.share
	}
	return nil
}
