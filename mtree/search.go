package mtree

import (
	"cmp"
	"container/heap"
	"slices"
)

// Match is an object that a search found.
type Match struct {
	ID       uint32
	Distance float64
}

func compareMatches(a, b Match) int {
	return cmp.Or(cmp.Compare(a.Distance, b.Distance), cmp.Compare(a.ID, b.ID))
}

// Range returns the objects within radius of query, nearest first and then by id.
func (t *Tree) Range(query []byte, radius float64) ([]Match, error) {
	var found []Match
	err := t.Search(query, radius, func(m Match, _ []byte) float64 {
		if m.Distance <= radius {
			found = append(found, m)
		}
		return radius
	})
	slices.SortFunc(found, compareMatches)
	return found, err
}

// Nearest returns the first k of what Range would. The radius may be infinite.
func (t *Tree) Nearest(query []byte, k int, radius float64) ([]Match, error) {
	if k <= 0 {
		return nil, nil
	}
	var found []Match
	err := t.Search(query, radius, func(m Match, _ []byte) float64 {
		if at, _ := slices.BinarySearchFunc(found, m, compareMatches); m.Distance <= radius && at < k {
			found = slices.Insert(found[:min(len(found), k-1)], at, m)
		}
		if len(found) == k {
			return found[k-1].Distance
		}
		return radius
	})
	return found, err
}

// Search calls visit with every object within radius of query, most promising
// subtrees first, and goes on with the radius that visit returns. It also visits
// objects that only rounding could put outside, and leaves those to visit.
func (t *Tree) Search(query []byte, radius float64, visit func(m Match, object []byte) (radius float64)) error {
	if t.empty() {
		return nil
	}
	var spare node
	queue := &subtrees{{link: t.root, level: anyLevel, distance: noParent}}
	for queue.Len() > 0 {
		next := heap.Pop(queue).(subtree)
		if beyond(next.distance, next.radius+radius) {
			continue
		}
		n, err := t.read(next.link, next.level, &spare)
		if err != nil {
			return err
		}
		for i := range n.entries {
			e := &n.entries[i]
			if e.excluded(next.distance, radius) {
				continue
			}
			switch d := t.metric(query, e.object); {
			case beyond(d, radius+float64(e.radius)):
			case n.level == 0:
				radius = visit(Match{ID: e.id, Distance: d}, e.object)
			default:
				heap.Push(queue, subtree{link: e.link, level: n.level - 1, distance: d, radius: float64(e.radius)})
			}
		}
	}
	return nil
}

// subtree is a node to visit, whose routing object lies at distance from the query.
type subtree struct {
	link
	level            int
	distance, radius float64
}

// subtrees is a heap, by how near the query each one's ball comes.
type subtrees []subtree

func (s subtrees) Len() int      { return len(s) }
func (s subtrees) Swap(i, j int) { s[i], s[j] = s[j], s[i] }
func (s *subtrees) Push(x any)   { *s = append(*s, x.(subtree)) }

func (s subtrees) Less(i, j int) bool {
	return s[i].distance-s[i].radius < s[j].distance-s[j].radius
}

func (s *subtrees) Pop() any {
	last := (*s)[len(*s)-1]
	*s = (*s)[:len(*s)-1]
	return last
}
