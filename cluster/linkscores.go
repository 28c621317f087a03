package cluster

import "math/bits"

const (
	// denseNodes is the largest region whose pair scores are kept in a matrix.
	denseNodes = 64
	// unscored is below any score.
	unscored = -2
)

// pairScores holds the scores known so far, for pairs with a below b. A large
// region is asked for millions, mostly past the processor's cache, so it has an
// open-addressed table that costs one miss where a map costs three.
type pairScores struct {
	n      int32
	dense  []float32
	sparse []Edge // B is 0 in a free slot; the length is a power of two
	count  int
}

func (p *pairScores) reset(n int, edges []Edge) {
	p.n, p.sparse, p.count = int32(n), nil, 0
	if n > denseNodes {
		p.sparse = make([]Edge, 4<<bits.Len(uint(len(edges))))
	} else {
		p.dense = filled(p.dense, n*n, unscored)
	}
	for _, e := range edges {
		p.set(e.A, e.B, e.Score)
	}
}

// slot returns where a pair is, or would go.
func (p *pairScores) slot(a, b int32) *Edge {
	mask := uint64(len(p.sparse) - 1)
	for at := (uint64(a)<<32 | uint64(b)) * 0x9e3779b97f4a7c15 >> bits.LeadingZeros64(mask); ; at = (at + 1) & mask {
		if e := &p.sparse[at]; e.B == 0 || e.A == a && e.B == b {
			return e
		}
	}
}

func (p *pairScores) get(a, b int32) (score float32, known bool) {
	if p.sparse != nil {
		e := p.slot(a, b)
		return e.Score, e.B != 0
	}
	score = p.dense[a*p.n+b]
	return score, score != unscored
}

func (p *pairScores) set(a, b int32, score float32) {
	if p.sparse == nil {
		p.dense[a*p.n+b] = score
		return
	}
	*p.slot(a, b) = Edge{a, b, score}
	if p.count++; 3*p.count > 2*len(p.sparse) {
		full := p.sparse
		p.sparse = make([]Edge, 2*len(full))
		for _, e := range full {
			if e.B != 0 {
				*p.slot(e.A, e.B) = e
			}
		}
	}
}
