package review

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/membership"
)

// Pair is a scored pair of records.
type Pair struct {
	membership.Edge
	SameCluster bool
}

// FindUncertainPairs returns up to limit undecided pairs, by the expected number
// of record pairs that a decision would correct.
func FindUncertainPairs(ctx context.Context, s catalog.Snapshot, limit int) ([]Pair, error) {
	ranker, err := newPairRanker(s, limit)
	if err != nil {
		return nil, err
	}
	err = scanClusters(ctx, s, func(c clusterView) { ranker.addCluster(c) })
	return ranker.top.sorted(), err
}

// pairRanker collects the most uncertain pairs of a series of clusters.
type pairRanker struct {
	state *catalog.State
	top   topK[Pair]
	// separated has each pair of cluster ids, in both orders, that a decision keeps from merging.
	separated map[[2]uint64]bool

	// Scratch buffers for one cluster.
	internal []membership.Edge
	external []externalEdge
	nodes    []mergeNode
	merges   []mergeEdge
}

// externalEdge is an edge to another cluster.
type externalEdge struct {
	membership.Edge
	target membership.Slot
}

func newPairRanker(s catalog.Snapshot, limit int) (*pairRanker, error) {
	r := &pairRanker{state: s.State, top: topK[Pair]{limit: limit}, separated: map[[2]uint64]bool{}}
	var slots []membership.Slot
	for _, d := range s.Decisions.All() {
		if d.Same {
			continue
		}
		recordNumbers := []uint32{d.A, d.B}
		if d.IsDetachment() {
			recordNumbers = append(recordNumbers, d.Excluded.ToArray()...)
		}
		var err error
		if slots, err = s.Members.Slots.Gather(s.View, recordNumbers, slots[:0]); err != nil {
			return nil, err
		}
		for _, slot := range slots[1:] {
			r.separated[[2]uint64{slots[0].Cluster(), slot.Cluster()}], r.separated[[2]uint64{slot.Cluster(), slots[0].Cluster()}] = true, true
		}
	}
	return r, nil
}

// addCluster ranks a cluster's pairs, and returns its weakest merge edge, if any.
func (r *pairRanker) addCluster(c clusterView) (weakest membership.Edge) {
	r.internal, r.external = r.internal[:0], r.external[:0]
	for i, e := range c.Edges {
		if c.targets[i].Cluster() == c.ID {
			// A link or a must-match value has decided the pairs between base clusters.
			if !c.IsComposite() || c.BaseIDOf(e.A) == c.BaseIDOf(e.B) {
				r.internal = append(r.internal, e)
			}
		} else if c.ownsEdgeTo(c.targets[i]) && !r.separated[[2]uint64{c.ID, c.targets[i].Cluster()}] {
			r.external = append(r.external, externalEdge{e, c.targets[i]})
		}
	}
	if len(r.external) > 0 {
		r.rankMerges()
	}
	if len(r.internal) > 0 {
		weakest = r.rankSplits(c)
	}
	return weakest
}

// toProbability converts a score to a match probability. A similarity is scaled
// piecewise linearly so that the threshold maps to 0.5.
func (r *pairRanker) toProbability(score float32) float64 {
	threshold := r.state.Threshold
	if r.state.ScoresAreProbabilities() || threshold == 1 {
		return float64(score)
	}
	if excess := float64(score) - threshold; excess > 0 {
		return 0.5 + excess/(1-threshold)/2
	}
	return float64(score) / threshold / 2
}

// rankMerges adds the best edge to each neighbouring cluster.
func (r *pairRanker) rankMerges() {
	slices.SortFunc(r.external, func(a, b externalEdge) int {
		return cmp.Or(cmp.Compare(a.target.Cluster(), b.target.Cluster()), compareByScoreDescending(a.Edge, b.Edge))
	})
	for rest := r.external; len(rest) > 0; {
		best, n, sum := rest[0], 0, 0.0
		for ; n < len(rest) && rest[n].target.Cluster() == best.target.Cluster(); n++ {
			sum += r.toProbability(rest[n].Score)
		}
		r.top.add(Pair{best.Edge, false}, sum)
		rest = rest[n:]
	}
}

// rankSplits builds the cluster's single-linkage merge tree, must-link decisions
// first, and adds the merge edge with the most expected wrong pairs.
func (r *pairRanker) rankSplits(c clusterView) (weakest membership.Edge) {
	members := c.Members()
	r.nodes, r.merges = r.nodes[:0], r.merges[:0]
	for range members {
		r.nodes = append(r.nodes, mergeNode{size: 1, merge: noMerge})
	}
	for _, recordNumber := range members {
		for _, decision := range r.state.Decisions[recordNumber] {
			if decision.Same && c.BaseIDOf(decision.A) == c.BaseIDOf(decision.B) {
				r.addToMergeTree(members, membership.Edge{A: decision.A, B: decision.B, Score: 1})
			}
		}
	}
	decidedCount := len(r.merges)
	slices.SortFunc(r.internal, compareByScoreDescending)
	for _, e := range r.internal {
		r.addToMergeTree(members, e)
	}
	var best prioritised[membership.Edge]
	for _, m := range r.merges[decidedCount:] {
		// The best edge alone overestimates a merge. The mean underestimates it, since
		// not every true pair has an edge. This is the geometric mean of both errors.
		errorProbability := math.Sqrt((1 - r.toProbability(m.Score)) * (1 - m.expectedMatches/m.pairCount))
		if priority := errorProbability * m.pairCount; priority > best.priority {
			best = prioritised[membership.Edge]{m.Edge, priority}
		}
		weakest = m.Edge
	}
	if best.priority > 0 {
		r.top.add(Pair{best.item, true}, best.priority)
	}
	return weakest
}

// mergeNode is a member's node in the merge tree. Unlike in a union-find, paths
// are never compressed: merge indexes increase toward the root, so the merge that
// first connected any two members can be found.
type mergeNode struct{ parent, size, merge int32 }

// noMerge is the merge index of a root.
const noMerge = math.MaxInt32

// mergeEdge is the best edge between two groups that were united, with the number
// of pairs between them and the sum of their edges' probabilities.
type mergeEdge struct {
	membership.Edge
	pairCount, expectedMatches float64
}

// addToMergeTree adds an edge to the merge that connected its ends, or creates that merge.
func (r *pairRanker) addToMergeTree(members []uint32, e membership.Edge) {
	i, hasA := slices.BinarySearch(members, e.A)
	j, hasB := slices.BinarySearch(members, e.B)
	if !hasA || !hasB || i == j {
		return
	}
	for {
		if x, y := r.nodes[i], r.nodes[j]; x.merge > y.merge || x.merge == y.merge && x.size > y.size {
			i, j = j, i
		}
		lower := &r.nodes[i]
		if lower.merge == noMerge {
			lower.parent, lower.merge = int32(j), int32(len(r.merges))
			r.merges = append(r.merges, mergeEdge{Edge: e, pairCount: float64(lower.size) * float64(r.nodes[j].size)})
			r.nodes[j].size += lower.size
		}
		if i = int(lower.parent); i == j {
			r.merges[lower.merge].expectedMatches += r.toProbability(e.Score)
			return
		}
	}
}

func compareByScoreDescending(a, b membership.Edge) int {
	if a.Score != b.Score {
		return cmp.Compare(b.Score, a.Score)
	}
	return cmp.Or(cmp.Compare(a.A, b.A), cmp.Compare(a.B, b.B))
}
