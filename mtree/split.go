package mtree

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// Split is a way to choose the two routing objects for the halves of a full node.
type Split uint8

const (
	// MinMaxRadius (mM_RAD) tries every pair, and takes the one that makes the
	// larger radius least.
	MinMaxRadius Split = iota
	// Random takes any two. The node seeds the choice, so it is repeatable.
	Random
)

// minShare is the least part of a node's bytes that each half gets.
const minShare = 0.3

// divide cuts n in two, and returns the routing entries of the halves. An entry
// goes to the nearer routing object, as far as the halves' sizes allow.
func (t *Tree) divide(n *node) [2]entry {
	promoted, distances := t.promote(n)
	order := make([]int, len(n.entries))
	for i := range order {
		order[i] = i
	}
	lean := func(i int) float64 { return distances[0][i] - distances[1][i] }
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(lean(a), lean(b)) })

	total := n.size() - headerSize
	least := max(int(minShare*float64(total)), total-(t.file.PayloadSize()-headerSize))
	cut := 0
	for taken := 0; ; cut++ {
		size, side := n.entrySize(&n.entries[order[cut]]), lean(order[cut])
		belongs := side < 0 || side == 0 && 2*taken < total
		if taken >= least && (!belongs || total-taken-size < least) {
			break
		}
		taken += size
	}

	var halves [2]entry
	for h, members := range [][]int{order[:cut], order[cut:]} {
		half := &node{level: n.level}
		for _, i := range members {
			e := n.entries[i]
			e.toParent = float32(distances[h][i])
			half.entries = append(half.entries, e)
		}
		halves[h] = entry{object: n.entries[promoted[h]].object, radius: half.extent(), node: half}
	}
	return halves
}

// promote picks two entries, and returns every entry's distance to each.
func (t *Tree) promote(n *node) (promoted [2]int, distances [2][]float64) {
	count := len(n.entries)
	if t.split == Random {
		rng := rand.New(rand.NewPCG(xxhash.Sum64(n.entries[count-1].object), uint64(count)))
		promoted[0] = rng.IntN(count)
		promoted[1] = (promoted[0] + 1 + rng.IntN(count-1)) % count
		for h, p := range promoted {
			distances[h] = make([]float64, count)
			for i, e := range n.entries {
				if i != p {
					distances[h][i] = t.metric(n.entries[p].object, e.object)
				}
			}
		}
		return promoted, distances
	}

	between := make([][]float64, count)
	for a := range between {
		between[a] = make([]float64, count)
		for b := range a {
			between[a][b] = t.metric(n.entries[a].object, n.entries[b].object)
			between[b][a] = between[a][b]
		}
	}
	// Under a bounded metric most pairs tie; the one nearest its entries wins.
	bestRadius, bestSum := math.Inf(1), 0.0
	for a := range between {
		for b := range a {
			radius, sum := 0.0, 0.0
			for i := 0; i < count && radius <= bestRadius; i++ {
				d := min(between[a][i], between[b][i])
				radius, sum = max(radius, d+float64(n.entries[i].radius)), sum+d
			}
			if radius < bestRadius || radius == bestRadius && sum < bestSum {
				promoted, bestRadius, bestSum = [2]int{a, b}, radius, sum
			}
		}
	}
	return promoted, [2][]float64{between[promoted[0]], between[promoted[1]]}
}
