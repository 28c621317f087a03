package cluster

import "container/heap"

// offer proposes to join the clusters of two nodes. Its score is their linkage
// when they had size members between them.
type offer struct {
	Edge
	size int32
}

// byScore orders edges best first.
func byScore(x, y Edge) int {
	switch {
	case x.Score > y.Score:
		return -1
	case x.Score < y.Score:
		return 1
	case x.A != y.A:
		return int(x.A - y.A)
	}
	return int(x.B - y.B)
}

// offers yields the best offer first. Most are never put back, so the edges stay
// in their sorted list and only the others are in a heap.
type offers struct {
	edges []Edge
	again offerHeap
}

func (q *offers) pop() (o offer, ok bool) {
	switch {
	case len(q.again) > 0 && (len(q.edges) == 0 || byScore(q.again[0].Edge, q.edges[0]) < 0):
		last := len(q.again) - 1
		o, q.again[0] = q.again[0], q.again[last]
		if q.again = q.again[:last]; last > 0 {
			heap.Fix(&q.again, 0)
		}
	case len(q.edges) > 0:
		o, q.edges = offer{q.edges[0], 2}, q.edges[1:]
	default:
		return o, false
	}
	return o, true
}

func (q *offers) push(o offer) {
	q.again = append(q.again, o)
	heap.Fix(&q.again, len(q.again)-1)
}

// offerHeap is used only through heap.Fix, which boxes nothing.
type offerHeap []offer

func (h offerHeap) Len() int           { return len(h) }
func (h offerHeap) Less(i, j int) bool { return byScore(h[i].Edge, h[j].Edge) < 0 }
func (h offerHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *offerHeap) Push(o any)        { *h = append(*h, o.(offer)) }
func (h *offerHeap) Pop() any          { *h = (*h)[:len(*h)-1]; return nil }
