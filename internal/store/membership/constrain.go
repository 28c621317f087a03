package membership

import (
	"errors"
	"slices"

	"github.com/erdb/erdb/cluster"
	"github.com/erdb/erdb/internal/base/unionfind"
)

// keepsBaseClusters reports whether the change leaves every base cluster as it is
// stored. Clustering again could give another result under a newer model, and a
// link or a detachment must move no other record.
func (r *repair) keepsBaseClusters() bool {
	return len(r.Decided)+len(r.Withdrawn) > 0 && r.First == r.End && len(r.Deleted)+len(r.loose)+len(r.Edges) == 0
}

// restoreBaseClusters sets r.labels to the stored base clusters.
func (r *repair) restoreBaseClusters() {
	earliest := map[uint32]int32{}
	for node := range int32(r.stored) {
		id := r.baseIDOf(node)
		if _, seen := earliest[id]; !seen {
			earliest[id] = node
		}
		r.labels[node] = earliest[id]
	}
}

// errConflictInBlock asks for the repair to start again with every member of its
// blocks as a node, so that the outcome does not depend on which ones stand for them.
var errConflictInBlock = errors.New("a conflict between constraints reached a block")

// applyConstraints turns the base clusters in r.labels into final clusters. If any
// constraint applies, it also sets r.base, r.related and r.sharedValueNodes.
func (r *repair) applyConstraints() (err error) {
	c := cluster.Constraints{Weight: r.computeWeight, Node: func(node int32) cluster.Node {
		n := r.Scorer.Node(0, r.nums[node])
		if r.isTied(node) {
			n.Unit = r.blockOf(node) + 1
		}
		return n
	}}
	if r.FindEqualValues != nil {
		if c.Equal, err = r.FindEqualValues(r.nums); err != nil {
			return err
		}
	}
	if r.listDecisions(&c); len(c.Equal)+len(c.Steps) == 0 {
		return nil
	}
	r.base = slices.Clone(r.labels)
	if c.Apply(r.labels) {
		return errConflictInBlock
	}

	// A base cluster's label is its earliest node, so the labels are a forest.
	connected := unionfind.Forest(slices.Clone(r.base))
	for _, step := range c.Steps {
		connected.Union(step.A, step.B)
		r.confidence[step.A], r.confidence[step.B] = 1, 1
	}
	r.sharedValueNodes = map[int32]bool{}
	for _, class := range c.Equal {
		r.recordClass(class, connected)
	}
	r.related = map[int32][]uint32{}
	for node, label := range r.labels {
		if first := connected.Find(label); int(label) == node && first != label {
			r.related[first], r.related[label] = append(r.related[first], r.nums[label]), []uint32{r.nums[first]}
		}
	}
	return nil
}

// listDecisions adds the decisions among the nodes to c.
func (r *repair) listDecisions(c *cluster.Constraints) {
	if len(r.Decisions) == 0 {
		return
	}
	var steps []*Decision
	for node, recordNumber := range r.nums[:r.stored] {
		for _, d := range r.Decisions[recordNumber] {
			switch pair := [2]int32{int32(node), r.node(d.B)}; {
			case d.A != recordNumber || pair[1] < 0:
			case d.IsDetachment() || d.MergesClusters():
				steps = append(steps, d)
			case d.Same:
				c.Same = append(c.Same, pair)
			default:
				c.Apart = append(c.Apart, pair)
			}
		}
	}
	slices.SortFunc(steps, CompareByTime)
	for _, d := range steps {
		step := cluster.Step{A: r.node(d.A), B: r.node(d.B)}
		if d.IsDetachment() {
			step.Excluded, step.Isolated = r.listExcludedNodes(d), d.Excluded.IsEmpty()
		}
		c.Steps = append(c.Steps, step)
	}
}

// listExcludedNodes returns the nodes that are, or stand for, records that a detachment excludes.
func (r *repair) listExcludedNodes(d *Decision) (nodes []int32) {
	if d.Excluded.GetCardinality() < uint64(r.stored) {
		for iterator := d.Excluded.Iterator(); iterator.HasNext(); {
			if recordNumber := iterator.Next(); recordNumber < r.First && r.node(recordNumber) >= 0 {
				nodes = append(nodes, r.node(recordNumber))
			}
		}
	} else {
		for node, recordNumber := range r.nums[:r.stored] {
			if d.Excluded.Contains(recordNumber) {
				nodes = append(nodes, int32(node))
			}
		}
	}
	for _, b := range r.blocks {
		if b.rest != nil && b.rest.Intersects(d.Excluded) {
			nodes = append(nodes, r.node(b.rest.Minimum()))
		}
	}
	return nodes
}

// fragment is the nodes that share both a base cluster and a final cluster.
type fragment struct{ base, final int32 }

// recordClass connects the nodes that have one must-match value. If they are in
// several fragments, one node of each must be a node in every later repair.
func (r *repair) recordClass(class []int32, connected unionfind.Forest) {
	fragmentOf := func(node int32) fragment { return fragment{r.base[node], r.labels[node]} }
	if !slices.ContainsFunc(class, func(node int32) bool {
		return fragmentOf(node) != fragmentOf(class[0])
	}) {
		return
	}
	holders := map[fragment]int32{}
	for _, node := range class {
		connected.Union(class[0], node)
		if _, seen := holders[fragmentOf(node)]; !seen || r.Decisions[r.nums[node]] == nil {
			holders[fragmentOf(node)] = node
		}
		if r.base[node] != r.base[class[0]] && r.labels[node] == r.labels[class[0]] {
			r.confidence[node], r.confidence[class[0]] = 1, 1
		}
	}
	for _, node := range holders {
		r.sharedValueNodes[node] = true
	}
}
