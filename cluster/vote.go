package cluster

// Neighbour is a record within the threshold of another.
type Neighbour struct {
	Num      uint32
	Distance float64
}

// NeighbourSource finds the neighbours of stored records.
type NeighbourSource interface {
	// Nearest returns at most k other records with numbers under below (0 is
	// no bound), nearest first and ties to the earlier record.
	Nearest(num uint32, k int, below uint32) ([]Neighbour, error)
}

// Partition says which cluster each record is in.
type Partition interface {
	// ClusterOf is 0 for a record that has no cluster yet.
	ClusterOf(num uint32) (uint64, error)
	// Alone reports whether a record is the only member of its cluster.
	Alone(num uint32) (bool, error)
	// Move takes a record out of its cluster, if it has one, and puts it in
	// another; cluster 0 opens a new one. share is the part of the vote that
	// supports the move.
	Move(num uint32, cluster uint64, share float64) error
}

// Vote is the clustering policy of Cesario, Folino, Manco and Pontieri (2005).
// Each of a record's K nearest neighbours votes for its own cluster with weight
// 1/distance, and a cluster wins with more than half of the total. A neighbour
// at distance 0 decides alone, which keeps identical records together.
//
// The result depends on the order of arrival, and clusters never merge as a
// whole; Linker has neither fault.
type Vote struct{ K int }

const (
	// maxRevisions bounds the votes that one change can set off, since nothing
	// proves that moves come to rest.
	maxRevisions = 4096
	// majority is above one half by more than rounding can add to a tie.
	majority = 0.5 + 1e-9
)

// Insert gives a stored record a cluster (the paper's GENERATE-CLUSTERS for one
// tuple), and lets its neighbours vote again if it joined one (PROPAGATE). Only
// records with numbers under below take part; 0 is no bound.
func (v Vote) Insert(src NeighbourSource, p Partition, num, below uint32) error {
	b, err := v.poll(src, p, num, below)
	if err != nil {
		return err
	}
	if b.share < majority {
		return p.Move(num, 0, 1-b.share)
	}
	if err := p.Move(num, b.leader, b.share); err != nil {
		return err
	}
	return v.propagate(src, p, b.voters, 0, below)
}

// Revise lets records vote again after they have lost a neighbour. One that has
// no winner, and no neighbour left in its own cluster, opens a new cluster.
func (v Vote) Revise(src NeighbourSource, p Partition, nums []uint32, below uint32) error {
	return v.propagate(src, p, nums[:len(nums):len(nums)], len(nums), below)
}

// propagate moves each record in the queue to the winner of its vote, and then
// queues its neighbours. Without a winner a record stays put, because opening a
// cluster there can loop for ever; only the first bereaved records may do so.
func (v Vote) propagate(src NeighbourSource, p Partition, queue []uint32, bereaved int, below uint32) error {
	for i := range bereaved + maxRevisions {
		if i == len(queue) {
			break
		}
		num := queue[i]
		own, err := p.ClusterOf(num)
		if err != nil {
			return err
		}
		if own == 0 {
			continue
		}
		b, err := v.poll(src, p, num, below)
		if err != nil {
			return err
		}
		if b.share < majority {
			if i >= bereaved || b.votes[own] > 0 {
				continue
			}
			alone, err := p.Alone(num)
			if err != nil {
				return err
			}
			if alone {
				continue
			}
			b.leader, b.share = 0, 1-b.share
		}
		if b.leader == own {
			continue
		}
		if err := p.Move(num, b.leader, b.share); err != nil {
			return err
		}
		queue = append(queue, b.voters...)
	}
	return nil
}

// ballot is the outcome of one record's vote.
type ballot struct {
	voters []uint32
	votes  map[uint64]float64
	leader uint64
	share  float64 // the leader's part of all votes
}

// poll is the paper's KNEARESTNEIGHBOR and MOSTLIKELYCLASS.
func (v Vote) poll(src NeighbourSource, p Partition, num, below uint32) (ballot, error) {
	neighbours, err := src.Nearest(num, v.K, below)
	if err != nil || len(neighbours) == 0 {
		return ballot{}, err
	}
	b := ballot{votes: map[uint64]float64{}}
	total, decided := 0.0, false
	for _, n := range neighbours {
		id, err := p.ClusterOf(n.Num)
		if err != nil {
			return ballot{}, err
		}
		if id == 0 {
			continue
		}
		b.voters = append(b.voters, n.Num)
		if decided {
			continue
		}
		weight := 1.0
		if decided = n.Distance <= 0; !decided {
			weight /= n.Distance
		}
		total += weight
		if b.votes[id] += weight; b.votes[id] > b.votes[b.leader] {
			b.leader = id
		}
		b.share = b.votes[b.leader] / total
	}
	return b, nil
}
