package cluster

import "slices"

// Node is one record of a region.
type Node struct {
	// Source, when not zero, allows at most one node of that source in a cluster.
	Source uint32
	// Marks has one entry for each veto column. Zero is blank; nodes with
	// differing marks never share a cluster.
	Marks []uint64
	// Unit, when not zero, keeps the nodes that have it together.
	Unit int32
	// Digest, a hash of the record's values, decides which members speak for a
	// large cluster, so that the order of arrival does not. Nodes with equal
	// digests should be adjacent. All may be zero.
	Digest uint32
}

// Edge is a scored pair of nodes.
type Edge struct {
	A, B  int32
	Score float32
}

// Graph is a region of records to be divided into clusters.
type Graph struct {
	Nodes []Node
	Edges []Edge
	// Same and Apart are users' decisions. They must not contradict each other.
	Same, Apart [][2]int32
	// Score scores any pair. It is asked only about pairs that have no edge.
	Score func(a, b int32) float32
	// Indirect, if set, is asked in place of Score. It gives the probability of
	// a match between two nodes that a third one links, which is high for
	// records that merely lack common fields and low for those that conflict.
	// It may go down to -1, so that one impossible pair outweighs a sure one.
	Indirect func(a, b int32) float32
}

// Linker is the default clustering policy, average linkage. Of the clusters that
// an edge connects, it always joins the two whose members match best on average,
// so one bad edge cannot chain two entities. A Linker serves one goroutine.
type Linker struct {
	Threshold float32
	// Similarity says that scores are similarities rather than probabilities.
	Similarity bool

	g          *Graph
	groups     groups
	pairs      pairScores
	edges      []Edge
	queue      offers
	effort     int // left for this region
	refused    []offer
	weighed    map[[2]int32]int32 // the size at which two roots last had an offer made
	labels     []int32
	confidence []float32
	weakest    []float32 // by node: the least sure join in which it was not of the majority
}

// The linkage of two clusters is judged on more and more of their members until
// it is far from doubtful. A rough figure would make the order of the joins, and
// so the clusters, a matter of chance.
var looks = [...]struct {
	members int32
	enough  float32 // a mean this near to 0 or 1
}{{4, 0.1}, {16, 0.3}, {mostSampled, 1}}

const (
	hastyLook, mostSampled = 6, 64
	// A join within sure of 1 does not wait for better ones.
	sure = 0.03
	// Best first, a large and noisy entity grows as many clusters, and all pairs of
	// them get weighed. So a region may use only so much effort, in pairs looked
	// up; one that must be scored counts for scoreEffort. After that, clusters
	// are joined as they come, on one look.
	effortPerNode, leastEffort, scoreEffort = 512, 1 << 19, 8
)

// Floor is the score below which an edge is not worth keeping.
func (l *Linker) Floor() float32 {
	if l.Similarity {
		return l.Threshold
	}
	return l.Threshold * l.Threshold * 0.4
}

// Settle returns each node's cluster, named by its earliest node, and the
// confidence in that placement. Both are valid until the next call.
func (l *Linker) Settle(g *Graph) (labels []int32, confidence []float32) {
	l.g = g
	l.groups.reset(g)
	l.weakest = filled(l.weakest, len(g.Nodes), 1)
	l.edges = l.edges[:0]
	for _, e := range g.Edges {
		if e.A != e.B {
			l.edges = append(l.edges, Edge{min(e.A, e.B), max(e.A, e.B), e.Score})
		}
	}
	slices.SortFunc(l.edges, byScore)
	l.pairs.reset(len(g.Nodes), l.edges)
	if len(l.weighed) > 0 {
		l.weighed = nil
	}
	strong := len(l.edges)
	for strong > 0 && l.edges[strong-1].Score < l.Threshold {
		strong--
	}
	l.effort = leastEffort + effortPerNode*len(g.Nodes)
	l.queue.edges, l.refused = l.edges[:strong], l.refused[:0]
	// A cluster that has grown may suit one that it did not before.
	for l.drain() && len(l.refused) > 0 {
		for _, o := range l.refused {
			l.queue.push(o)
		}
		l.refused = l.refused[:0]
	}
	l.report()
	return l.labels, l.confidence
}

// drain takes the offers best first, and reports whether any led to a join. One
// whose clusters have changed is weighed again and goes back in the queue.
func (l *Linker) drain() (joined bool) {
	bar := l.Threshold
	if l.Similarity {
		bar *= 0.75
	}
	for o, ok := l.queue.pop(); ok; o, ok = l.queue.pop() {
		a, b := l.groups.forest.Find(o.A), l.groups.forest.Find(o.B)
		if a == b || !l.groups.compatible(a, b) {
			continue
		}
		size := l.groups.size[a] + l.groups.size[b]
		stale := size != o.size
		if stale {
			if l.offered(a, b, size) {
				continue
			}
			o.Score, o.size = l.linkage(a, b), size
		}
		switch {
		case o.Score < bar:
			l.refused = append(l.refused, o)
		case stale && o.Score < 1-sure && l.effort > 0:
			l.queue.push(o)
		default:
			l.doubt(a, b, o.Score)
			l.groups.join(a, b)
			joined = true
		}
	}
	return joined
}

// offered reports whether two clusters have an offer already, by another of the
// edges between them. For small ones a second costs less than finding out.
func (l *Linker) offered(a, b, size int32) bool {
	if size <= 6 {
		return false
	}
	key := [2]int32{min(a, b), max(a, b)}
	if l.weighed[key] == size {
		return true
	}
	if l.weighed == nil {
		l.weighed = map[[2]int32]int32{}
	}
	l.weighed[key] = size
	return false
}

// linkage is the mean score between samples of two clusters.
func (l *Linker) linkage(a, b int32) float32 {
	if l.effort <= 0 {
		return l.meanScore(a, b, hastyLook)
	}
	var mean float32
	for _, look := range looks {
		mean = l.meanScore(a, b, look.members)
		if min(mean, 1-mean) <= look.enough || max(l.groups.size[a], l.groups.size[b]) <= look.members {
			break
		}
	}
	return mean
}

func (l *Linker) meanScore(a, b, members int32) float32 {
	var sum, count float32
	for x := range l.groups.sample(a, members) {
		for y := range l.groups.sample(b, members) {
			sum, count = sum+l.score(x, y), count+1
		}
	}
	return sum / count
}

func (l *Linker) score(a, b int32) float32 {
	a, b = min(a, b), max(a, b)
	s, ok := l.pairs.get(a, b)
	if l.effort--; !ok {
		l.effort -= scoreEffort
		switch s = 0; {
		case l.g.Indirect != nil:
			s = l.g.Indirect(a, b)
		case l.g.Score != nil:
			s = l.g.Score(a, b)
		}
		l.pairs.set(a, b, s)
	}
	return s
}

// doubt notes a join against the members of the smaller side, or of both.
func (l *Linker) doubt(a, b int32, linkage float32) {
	sizeA, sizeB := l.groups.size[a], l.groups.size[b]
	if sizeA+sizeB > 2 && !l.Similarity { // several pairs that agree are surer than their mean
		linkage = max(linkage, 1-2*(1-linkage)*(1-linkage))
	}
	for _, root := range [2]int32{a, b} {
		if l.groups.size[root] > min(sizeA, sizeB) {
			continue
		}
		for i := l.groups.ring[root]; ; i = l.groups.ring[i] {
			if l.weakest[i] = min(l.weakest[i], linkage); i == root {
				break
			}
		}
	}
}

// rivalry is the factor by which winning or losing the one place that a source
// has in a cluster changes the odds of an edge.
const rivalry = 4

func scaleOdds(p, factor float32) float32 { return p * factor / (p*factor + 1 - p) }

// report names the clusters. A member's confidence is that of its weakest join;
// a lone record's is the chance that its best edge is false.
func (l *Linker) report() {
	n := len(l.g.Nodes)
	l.labels, l.confidence = filled(l.labels, n, 0), filled(l.confidence, n, 1)
	for i := range l.labels {
		l.labels[i], l.confidence[i] = l.groups.forest.Find(int32(i)), l.weakest[i]
		if l.g.Nodes[i].Source != 0 && !l.Similarity {
			l.confidence[i] = scaleOdds(l.weakest[i], rivalry)
		}
	}
	for _, e := range l.edges {
		a, b := l.labels[e.A], l.labels[e.B]
		if a == b || min(l.groups.size[a], l.groups.size[b]) > 1 {
			continue
		}
		if !l.groups.compatible(a, b) {
			e.Score = min(scaleOdds(e.Score, 1.0/rivalry), 0.5)
		}
		for _, root := range [2]int32{a, b} {
			if l.groups.size[root] == 1 {
				l.confidence[root] = min(l.confidence[root], 1-e.Score)
			}
		}
	}
	for _, p := range l.g.Same {
		l.confidence[p[0]], l.confidence[p[1]] = 1, 1
	}
}

// filled returns n copies of v, reusing the memory of s.
func filled[T any](s []T, n int, v T) []T {
	s = slices.Grow(s[:0], n)[:n]
	for i := range s {
		s[i] = v
	}
	return s
}
