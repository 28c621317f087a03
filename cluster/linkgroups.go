package cluster

import (
	"iter"

	"github.com/erdb/erdb/internal/base/unionfind"
)

// groups is a union-find over a graph's nodes that knows which unions are
// forbidden. A group's root is its earliest node.
type groups struct {
	forest unionfind.Forest
	size   []int32
	// A group's sample is its members of least draw, listed from the root's head by next.
	draw       []uint32
	head, next []int32
	// ring links each group's members in a circle.
	ring    []int32
	nodes   []Node
	sourced []bool // the group has a node with a source
	marks   []uint64
	width   int               // marks a node
	apart   map[int32][]int32 // root to the nodes that it must not join
}

func (s *groups) reset(g *Graph) {
	n := len(g.Nodes)
	s.nodes, s.width, s.apart = g.Nodes, 0, nil
	s.forest.Reset(n)
	s.size, s.ring = filled(s.size, n, 1), filled(s.ring, n, 0)
	s.draw, s.head, s.next, s.sourced = filled(s.draw, n, 0), filled(s.head, n, 0), filled(s.next, n, -1), filled(s.sourced, n, false)
	copies := uint32(0)
	for i := range int32(n) {
		s.ring[i], s.head[i] = i, i
		if copies++; i == 0 || g.Nodes[i].Digest != g.Nodes[i-1].Digest {
			copies = 0
		}
		s.draw[i] = (g.Nodes[i].Digest + copies) * 0x9e3779b1
		s.sourced[i] = g.Nodes[i].Source != 0
		s.width = max(s.width, len(g.Nodes[i].Marks))
	}
	s.marks = filled(s.marks, n*s.width, 0)
	if len(g.Apart) > 0 {
		s.apart = map[int32][]int32{}
	}
	for _, p := range g.Apart {
		s.apart[p[0]], s.apart[p[1]] = append(s.apart[p[0]], p[1]), append(s.apart[p[1]], p[0])
	}
	var units map[int32]int32
	for i := range int32(n) {
		node := &g.Nodes[i]
		copy(s.marksOf(i), node.Marks)
		if node.Unit == 0 {
			continue
		}
		if units == nil {
			units = map[int32]int32{}
		}
		if first, ok := units[node.Unit]; ok {
			s.join(first, i)
		} else {
			units[node.Unit] = i
		}
	}
	for _, p := range g.Same {
		if a, b := s.forest.Find(p[0]), s.forest.Find(p[1]); a != b {
			s.join(a, b)
		}
	}
}

func (s *groups) marksOf(root int32) []uint64 {
	return s.marks[int(root)*s.width:][:s.width]
}

// sample yields up to n members of a group. n must not be above mostSampled.
func (s *groups) sample(root, n int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for i, left := s.head[root], n; i >= 0 && left > 0 && yield(i); i, left = s.next[i], left-1 {
			continue
		}
	}
}

// compatible reports whether vetoes, decisions and sources let two roots join.
func (s *groups) compatible(a, b int32) bool {
	for i, x := range s.marksOf(a) {
		if y := s.marksOf(b)[i]; x != 0 && y != 0 && x != y {
			return false
		}
	}
	for _, other := range s.apart[a] {
		if s.forest.Find(other) == b {
			return false
		}
	}
	return !s.sourced[a] || !s.sourced[b] || !s.shareSource(a, b)
}

func (s *groups) shareSource(a, b int32) bool {
	for x := s.ring[a]; ; x = s.ring[x] {
		for y := s.ring[b]; s.nodes[x].Source != 0; y = s.ring[y] {
			if s.nodes[x].Source == s.nodes[y].Source {
				return true
			}
			if y == b {
				break
			}
		}
		if x == a {
			return false
		}
	}
}

// join unites two roots.
func (s *groups) join(a, b int32) {
	a, b = min(a, b), max(a, b)
	left, right, link := s.head[a], s.head[b], &s.head[a]
	for range min(s.size[a]+s.size[b], mostSampled) {
		if left < 0 || right >= 0 && s.draw[right] < s.draw[left] {
			left, right = right, left
		}
		*link = left
		link, left = &s.next[left], s.next[left]
	}
	*link = -1
	s.forest.Union(a, b)
	s.size[a] += s.size[b]
	s.ring[a], s.ring[b] = s.ring[b], s.ring[a]
	s.sourced[a] = s.sourced[a] || s.sourced[b]
	for i, mark := range s.marksOf(b) {
		if mark != 0 {
			s.marksOf(a)[i] = mark
		}
	}
	if others := s.apart[b]; others != nil {
		s.apart[a] = append(s.apart[a], others...)
	}
}
