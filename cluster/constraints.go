package cluster

import (
	"slices"

	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/base/unionfind"
)

// Constraints merge and split the base clusters that a Linker has formed from
// scores. Giving the Linker a must-link pair instead would not do: the pair's
// mean score against either cluster is low, so one record is torn from its copies.
//
// Apply merges the clusters of each class in Equal, and then runs Steps in order.
// A step divides only the clusters of its own nodes, and the result without the
// last step is the result before it was added.
type Constraints struct {
	// Node returns a node's Source, Marks and Unit.
	Node func(node int32) Node
	// Weight returns the number of records that a node represents.
	Weight func(node int32) int
	// Same lists must-link pairs that the base clusters satisfy already.
	Same [][2]int32
	// Apart lists cannot-link pairs. They hold in every merge.
	Apart [][2]int32
	// Equal lists classes of nodes that have one value in a must-match column.
	// Marks, sources and Apart override them.
	Equal [][]int32
	Steps []Step
}

// Step is a link or a detachment.
//
// A link merges the clusters of A and B. If marks, sources or cannot-link pairs
// forbid that, A and B share a cluster all the same, with every member that is
// compatible; the larger cluster's members have priority.
//
// A detachment has A equal to B. It removes A from a cluster that holds a node in
// Excluded, or from any cluster if Isolated is set, and from then on A has a
// cannot-link with each node in Excluded.
type Step struct {
	A, B     int32
	Excluded []int32
	Isolated bool
}

// maxClassClusters bounds the mutually incompatible clusters that a node of one
// Equal class is tried against.
const maxClassClusters = 64

// part is a cluster that a constraint has touched.
type part struct {
	members []int32
	weight  int
	marks   []uint64
	sources []uint32
	// rejected pairs a member with a node that a conflict kept from joining it.
	rejected [][2]int32
}

// solver is the state of one call of Apply.
type solver struct {
	*Constraints
	labels            []int32
	members, starts   []int32 // the nodes by base cluster
	parts             []*part // by node; nil until its base cluster is touched
	nodes             map[int32]Node
	apart             map[int32][]int32
	mustLink, matched unionfind.Forest // matched also unites equal values
	units             map[int32]int32  // the first node seen of each Unit
	conflictInUnit    bool
}

// Apply replaces each node's base cluster in labels by its final cluster. Both
// are named by their earliest node. It reports whether a conflict reached a Unit,
// whose members it could not place one by one.
func (c *Constraints) Apply(labels []int32) (conflictInUnit bool) {
	n := len(labels)
	s := &solver{
		Constraints: c, labels: labels, parts: make([]*part, n), mustLink: unionfind.New(n), matched: unionfind.New(n),
		nodes: map[int32]Node{}, apart: map[int32][]int32{}, units: map[int32]int32{},
	}
	s.members, s.starts = nummap.Partition(n, n, func(node int) int32 { return labels[node] })
	for _, p := range c.Same {
		s.addMustLink(p[0], p[1])
	}
	for _, p := range c.Apart {
		s.addCannotLink(p[0], p[1])
	}
	for _, class := range c.Equal {
		s.mergeClass(class)
	}
	for _, step := range c.Steps {
		if step.A == step.B {
			s.detach(step)
		} else {
			s.link(step.A, step.B)
		}
	}
	for node, p := range s.parts {
		if p != nil && p.members[0] == int32(node) {
			label := slices.Min(p.members)
			for _, member := range p.members {
				labels[member] = label
			}
		}
	}
	return s.conflictInUnit
}

func (s *solver) addMustLink(a, b int32) {
	s.mustLink.Union(a, b)
	s.matched.Union(a, b)
}

func (s *solver) addCannotLink(a, b int32) {
	s.apart[a], s.apart[b] = append(s.apart[a], b), append(s.apart[b], a)
}

// partOf returns a node's cluster, and loads its base cluster on first use.
func (s *solver) partOf(node int32) *part {
	if s.parts[node] != nil {
		return s.parts[node]
	}
	label := s.labels[node]
	members := slices.Clone(s.members[s.starts[label]:s.starts[label+1]])
	for _, member := range members {
		n := s.Node(member)
		if n.Source != 0 || len(n.Marks) > 0 {
			s.nodes[member] = Node{Source: n.Source, Marks: slices.Clone(n.Marks)}
		}
		if first, seen := s.units[n.Unit]; seen {
			s.addMustLink(first, member)
		} else if n.Unit != 0 {
			s.units[n.Unit] = member
		}
	}
	return s.newPart(members)
}

func (s *solver) newPart(members []int32) *part {
	p := &part{members: members}
	for _, member := range members {
		n := s.nodes[member]
		s.parts[member], p.weight, p.marks = p, p.weight+s.Weight(member), fillMarks(p.marks, n.Marks)
		if n.Source != 0 {
			p.sources = append(p.sources, n.Source)
		}
	}
	return p
}

// fillMarks sets each blank of marks to the mark in other.
func fillMarks(marks, other []uint64) []uint64 {
	for column, mark := range other {
		if column == len(marks) {
			marks = append(marks, mark)
		} else if marks[column] == 0 {
			marks[column] = mark
		}
	}
	return marks
}

// MarksConflict reports whether two lists of marks differ in a column where neither is blank.
func MarksConflict(a, b []uint64) bool {
	for column, mark := range a[:min(len(a), len(b))] {
		if mark != 0 && b[column] != 0 && mark != b[column] {
			return true
		}
	}
	return false
}

func (s *solver) isCompatible(p, q *part) bool {
	if len(p.members) > len(q.members) {
		p, q = q, p
	}
	if MarksConflict(p.marks, q.marks) || slices.ContainsFunc(p.sources, func(source uint32) bool { return slices.Contains(q.sources, source) }) {
		return false
	}
	for _, member := range p.members {
		if slices.ContainsFunc(s.apart[member], func(other int32) bool { return s.parts[other] == q }) {
			return false
		}
	}
	return true
}

// merge unites two clusters, of which p may be nil.
func (s *solver) merge(p, q *part) *part {
	if p == nil {
		return q
	}
	if len(p.members) < len(q.members) {
		p, q = q, p
	}
	for _, member := range q.members {
		s.parts[member] = p
	}
	p.members, p.sources = append(p.members, q.members...), append(p.sources, q.sources...)
	p.rejected = append(p.rejected, q.rejected...)
	p.weight, p.marks = p.weight+q.weight, fillMarks(p.marks, q.marks)
	return p
}

// mergeWhole reports whether two nodes share a cluster, after merging their
// clusters if nothing forbids it.
func (s *solver) mergeWhole(a, b int32) bool {
	p, q := s.partOf(a), s.partOf(b)
	if p != q && s.isCompatible(p, q) {
		s.merge(p, q)
	}
	return s.parts[a] == s.parts[b]
}

// mergeClass unites the nodes of one Equal class, as far as they are compatible.
func (s *solver) mergeClass(class []int32) {
	// Nodes that share a base cluster come first, so that no merge separates them.
	var distinct []int32
	firstByLabel := map[int32]int32{}
	for _, node := range class {
		if first, seen := firstByLabel[s.labels[node]]; seen && s.parts[first] == s.parts[node] {
			s.matched.Union(first, node)
		} else {
			firstByLabel[s.labels[node]], distinct = node, append(distinct, node)
		}
	}
	var representatives []int32
	for _, node := range distinct {
		index := slices.IndexFunc(representatives, func(other int32) bool { return s.partOf(other) == s.partOf(node) })
		if index < 0 {
			index = slices.IndexFunc(representatives, func(other int32) bool { return s.mergeWhole(other, node) })
		}
		if index < 0 {
			index = slices.IndexFunc(representatives, func(other int32) bool { return s.mergePartially(other, node, false) })
		}
		if index >= 0 {
			s.matched.Union(representatives[index], node)
		} else if len(representatives) < maxClassClusters {
			representatives = append(representatives, node)
		}
	}
}

func (s *solver) link(a, b int32) {
	if !s.mergeWhole(a, b) {
		s.mergePartially(a, b, true)
	}
	s.addMustLink(a, b)
}

// mergePartially puts two nodes of incompatible clusters in one, with each other
// member that is compatible. The remaining members of each cluster stay together.
// Unless force is set, it changes nothing if the two nodes are incompatible.
func (s *solver) mergePartially(a, b int32, force bool) (merged bool) {
	if s.parts[b].weight > s.parts[a].weight {
		a, b = b, a
	}
	seeds := s.matched
	if force {
		seeds = s.mustLink
	}
	for _, node := range s.units {
		s.conflictInUnit = s.conflictInUnit || s.parts[node] == s.parts[a] || s.parts[node] == s.parts[b]
	}
	rejected := slices.Concat(s.parts[a].rejected, s.parts[b].rejected)
	sides := [2]fragments{s.splitAround(a, seeds), s.splitAround(b, seeds)}
	remainders := [2]*part{sides[0].seed, sides[1].seed}
	var result *part
	if force || s.isCompatible(sides[0].seed, sides[1].seed) {
		s.overrideMarks(sides[1].seed, sides[0].seed.marks)
		result, remainders = s.merge(sides[0].seed, sides[1].seed), [2]*part{}
	}
	for priority := range sides[0].rest {
		for side := range sides {
			for _, p := range sides[side].rest[priority] {
				if result != nil && s.isCompatible(result, p) {
					result = s.merge(result, p)
				} else {
					remainders[side] = s.merge(remainders[side], p)
				}
			}
		}
	}
	for side, node := range [2]int32{a, b} {
		if result != nil && remainders[side] != nil {
			rejected = append(rejected, [2]int32{node, slices.Min(remainders[side].members)})
		}
	}
	// The member that kept an earlier node out may have left.
	for _, pair := range rejected {
		if result == nil || !s.mergeWhole(pair[0], pair[1]) {
			s.parts[pair[0]].rejected = append(s.parts[pair[0]].rejected, pair)
		}
	}
	return result != nil
}

// overrideMarks replaces the marks of p that conflict with marks: a link overrides
// a veto between its own two records.
func (s *solver) overrideMarks(p *part, marks []uint64) {
	for column, mark := range marks {
		if mark == 0 || column >= len(p.marks) || p.marks[column] == 0 {
			continue
		}
		p.marks[column] = mark
		for _, member := range p.members {
			s.nodes[member].Marks[column] = mark
		}
	}
}

// fragments is a cluster divided into the sets that a partial merge moves whole.
type fragments struct {
	seed *part
	// rest[0] has the must-link sets that share a must-match value with the seed,
	// and rest[1] the other sets that links or equal values unite.
	rest [2][]*part
}

// splitAround divides a node's cluster. The seed is the node's set in seeds.
func (s *solver) splitAround(node int32, seeds unionfind.Forest) (f fragments) {
	type key struct{ priority, root int32 }
	const seedPriority = -1
	var keys []key
	sets := map[key][]int32{}
	for _, member := range slices.Sorted(slices.Values(s.parts[node].members)) {
		k := key{1, s.matched.Find(member)}
		if seeds.Find(member) == seeds.Find(node) {
			k = key{priority: seedPriority}
		} else if k.root == s.matched.Find(node) {
			k = key{0, s.mustLink.Find(member)}
		}
		if sets[k] == nil {
			keys = append(keys, k)
		}
		sets[k] = append(sets[k], member)
	}
	for _, k := range keys {
		if p := s.newPart(sets[k]); k.priority == seedPriority {
			f.seed = p
		} else {
			f.rest[k.priority] = append(f.rest[k.priority], p)
		}
	}
	return f
}

func (s *solver) detach(step Step) {
	p, mustLeave := s.partOf(step.A), step.Isolated
	for _, other := range step.Excluded {
		s.addCannotLink(step.A, other)
		mustLeave = mustLeave || s.parts[other] == p
	}
	if !mustLeave {
		return
	}
	var leaving, staying []int32
	for _, member := range p.members {
		if s.mustLink.Find(member) == s.mustLink.Find(step.A) {
			leaving = append(leaving, member)
		} else {
			staying = append(staying, member)
		}
	}
	s.newPart(leaving)
	s.newPart(staying).rejected = p.rejected
}
