package membership

import (
	"cmp"
	"slices"

	"github.com/erdb/erdb/cluster"
	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/base/unionfind"
)

// settleByLinkage labels the nodes by the default policy, one connected region
// at a time, and then applies the constraints.
func (r *repair) settleByLinkage() error {
	if err := r.Scorer.Load(r.nums[:r.stored]); err != nil {
		return err
	}
	if err := r.listEdges(); err != nil {
		return err
	}
	region, regions := r.regions()
	nodes, nodeStarts := nummap.Partition(len(r.nums), regions, func(node int) int32 { return region[node] })
	edges, edgeStarts := nummap.Partition(len(r.edges), regions, func(e int) int32 { return region[r.edges[e].A] })

	r.labels, r.confidence = make([]int32, len(r.nums)), make([]float32, len(r.nums))
	local := make([]int32, len(r.nums))
	settlers := make([]*settler, par.Workers())
	err := par.Ranges(regions, 256, func(worker, lo, hi int) error {
		if settlers[worker] == nil {
			settlers[worker] = r.newSettler(worker, region, local)
		}
		for i := lo; i < hi; i++ {
			settlers[worker].settle(nodes[nodeStarts[i]:nodeStarts[i+1]], edges[edgeStarts[i]:edgeStarts[i+1]])
		}
		return nil
	})
	if err != nil {
		return err
	}
	if r.keepsBaseClusters() {
		r.restoreBaseClusters()
	}
	return r.applyConstraints()
}

// listEdges fills r.edges with the change's edges and the stored ones that
// still hold, and r.outer with those that leave the repair.
func (r *repair) listEdges() error {
	count := len(r.Edges)
	for i := range r.olds {
		count += len(r.olds[i].Edges)
	}
	r.edges = make([]cluster.Edge, 0, count)
	found := map[[2]int32]bool{} // edges between stored records that need no scoring
	for _, e := range r.Edges {
		edge := ordered(r.node(e.A), r.node(e.B), e.Score)
		r.edges = append(r.edges, edge)
		if int(edge.B) < r.stored {
			found[[2]int32{edge.A, edge.B}] = true
		}
	}

	var crossing, unscored []cluster.Edge
	for i := range r.olds {
		c, first := &r.olds[i], len(r.edges)
		for _, e := range c.Edges {
			a, b := r.node(e.A), r.node(e.B)
			again, againToo := nummap.Has(r.Reindexed, e.A), nummap.Has(r.Reindexed, e.B)
			switch {
			case a < 0 || again && againToo:
			case b < 0:
				if !again && !r.spoiled(e.B) {
					r.outer = append(r.outer, outerEdge{a, e.B, e.Score})
				}
			case again || againToo:
				// The other record may be the one that found this edge.
				unscored = append(unscored, ordered(a, b, 0))
			case int(b) < r.stored && r.was[b] == int32(i):
				r.edges = append(r.edges, ordered(a, b, e.Score))
			default:
				crossing = append(crossing, ordered(a, b, e.Score))
			}
		}
		if bridges := r.bridges(c); len(bridges) > 0 {
			unscored = append(unscored, bridges...)
			for _, e := range r.edges[first:] {
				found[[2]int32{e.A, e.B}] = true
			}
		}
	}
	blockPairs := r.appendBlockPairs(nil)

	// An edge that only one of its clusters lists dates from when the other was
	// large and kept none, so its record may have changed unnoticed.
	slices.SortFunc(crossing, byEnds)
	for i := 1; i < len(crossing); i++ {
		if crossing[i] == crossing[i-1] {
			r.edges = append(r.edges, crossing[i])
		}
	}

	if len(blockPairs) > 0 {
		for _, e := range r.edges[len(r.Edges):] {
			found[[2]int32{e.A, e.B}] = true
		}
	}
	unscored = append(unscored, blockPairs...)
	slices.SortFunc(unscored, byEnds)
	unscored = slices.DeleteFunc(slices.Compact(unscored), func(e cluster.Edge) bool { return found[[2]int32{e.A, e.B}] })
	err := par.Ranges(len(unscored), 256, func(worker, lo, hi int) error {
		for i, e := range unscored[lo:hi] {
			unscored[lo+i].Score = r.Scorer.Score(worker, r.nums[e.A], r.nums[e.B])
		}
		return nil
	})
	floor := r.Floor()
	r.edges = append(r.edges, slices.DeleteFunc(unscored, func(e cluster.Edge) bool { return e.Score < floor })...)
	return err
}

// bridges lists pairs of the members that a deleted or updated one had edges
// to. It may have been all that connected them: copies link only to a few others.
func (r *repair) bridges(c *Cluster) (pairs []cluster.Edge) {
	const reach = 4
	if len(r.Deleted)+len(r.Updated) == 0 {
		return nil
	}
	leaves := func(num uint32) bool { return nummap.Has(r.Deleted, num) || nummap.Has(r.Updated, num) }
	var bereft []uint32
	for _, e := range c.Edges {
		switch a, b := leaves(e.A), leaves(e.B); {
		case a == b || !nummap.Has(c.members, e.B):
		case a:
			bereft = append(bereft, e.B)
		default:
			bereft = append(bereft, e.A)
		}
	}
	bereft = nummap.Distinct(bereft)
	for i, a := range bereft {
		for _, b := range bereft[max(0, i-reach):i] {
			pairs = append(pairs, ordered(r.node(a), r.node(b), 0))
		}
	}
	return pairs
}

func ordered(a, b int32, score float32) cluster.Edge {
	return cluster.Edge{A: min(a, b), B: max(a, b), Score: score}
}

func byEnds(a, b cluster.Edge) int { return cmp.Or(cmp.Compare(a.A, b.A), cmp.Compare(a.B, b.B)) }

// regions numbers the sets of nodes that edges, blocks or links of format 1 connect.
func (r *repair) regions() (region []int32, count int) {
	forest := unionfind.New(len(r.nums))
	for _, e := range r.edges {
		forest.Union(e.A, e.B)
	}
	firstOfBlock := map[int32]int32{}
	for node, num := range r.nums[:r.stored] {
		if b := r.blockOf(int32(node)); b >= 0 {
			if _, seen := firstOfBlock[b]; !seen {
				firstOfBlock[b] = int32(node)
			}
			forest.Union(firstOfBlock[b], int32(node))
		}
		for _, d := range r.Decisions[num] {
			if other := r.node(d.Other(num)); d.Same && !d.MergesClusters() && other >= 0 {
				forest.Union(int32(node), other)
			}
		}
	}
	return forest.IntoComponents()
}

// settler hands regions to the policy, for one worker.
type settler struct {
	*repair
	worker int
	linker *cluster.Linker
	graph  cluster.Graph
	// region and local give each node's region, and its position there.
	region, local     []int32
	current, earliest []int32
	order             []uint64
}

func (r *repair) newSettler(worker int, region, local []int32) *settler {
	s := &settler{repair: r, worker: worker, linker: r.linker(), region: region, local: local}
	num := func(node int32) uint32 { return r.nums[s.current[node]] }
	s.graph.Score = func(a, b int32) float32 { return r.Scorer.Score(worker, num(a), num(b)) }
	if !r.Similarity {
		s.graph.Indirect = func(a, b int32) float32 { return r.Scorer.Indirect(worker, num(a), num(b)) }
	}
	return s
}

func (s *settler) settle(nodes, edges []int32) {
	s.sortByDigest(nodes)
	g := &s.graph
	s.current, g.Nodes, g.Edges, g.Same, g.Apart = nodes, g.Nodes[:0], g.Edges[:0], g.Same[:0], g.Apart[:0]
	for i, node := range nodes {
		s.local[node] = int32(i)
	}
	for i, node := range nodes {
		var n cluster.Node
		if len(nodes) > 1 {
			n = s.Scorer.Node(s.worker, s.nums[node])
		}
		if len(s.order) > 0 {
			n.Digest = uint32(s.order[i] >> 32)
		}
		n.Unit = s.blockOf(node) + 1
		g.Nodes = append(g.Nodes, n)
		for _, d := range s.Decisions[s.nums[node]] {
			switch other := s.node(d.Other(s.nums[node])); {
			case other < 0 || s.region[other] != s.region[node] || other >= node || d.MergesClusters():
			case d.Same:
				g.Same = append(g.Same, [2]int32{s.local[other], int32(i)})
			default:
				g.Apart = append(g.Apart, [2]int32{s.local[other], int32(i)})
			}
		}
	}
	for _, at := range edges {
		e := s.edges[at]
		g.Edges = append(g.Edges, cluster.Edge{A: s.local[e.A], B: s.local[e.B], Score: e.Score})
	}
	labels, confidence := s.linker.Settle(g)
	s.earliest = append(s.earliest[:0], nodes...)
	for i, node := range nodes {
		s.earliest[labels[i]] = min(s.earliest[labels[i]], node)
	}
	for i, node := range nodes {
		s.labels[node], s.confidence[node] = s.earliest[labels[i]], confidence[i]
	}
}

// sortByDigest keeps the order of arrival from deciding which members the
// policy samples. A region of a few nodes is not sampled.
func (s *settler) sortByDigest(nodes []int32) {
	const few = 7
	if s.order = s.order[:0]; len(nodes) <= few {
		return
	}
	for _, node := range nodes {
		s.order = append(s.order, uint64(s.Scorer.Digest(s.worker, s.nums[node]))<<32|uint64(node))
	}
	slices.Sort(s.order)
	for i, word := range s.order {
		nodes[i] = int32(uint32(word))
	}
}
