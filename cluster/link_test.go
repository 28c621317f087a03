package cluster

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func constantScore(score float32) func(a, b int32) float32 {
	return func(_, _ int32) float32 { return score }
}

func TestLinkerSettles(t *testing.T) {
	chain := []Edge{{0, 1, 0.99}, {1, 2, 0.9}}
	for name, c := range map[string]struct {
		graph Graph
		want  []int32
	}{
		"one bad edge does not chain":  {Graph{Nodes: make([]Node, 4), Edges: []Edge{{0, 1, 0.99}, {2, 3, 0.99}, {1, 2, 0.95}}, Score: constantScore(0.01)}, []int32{0, 0, 2, 2}},
		"sparse records chain":         {Graph{Nodes: make([]Node, 3), Edges: chain, Score: constantScore(0), Indirect: constantScore(0.8)}, []int32{0, 0, 0}},
		"the better of one source":     {Graph{Nodes: []Node{{Source: 1}, {Source: 2}, {Source: 1}}, Edges: chain, Score: constantScore(1)}, []int32{0, 0, 2}},
		"a blank does not lift a veto": {Graph{Nodes: []Node{{Marks: []uint64{7}}, {Marks: []uint64{0}}, {Marks: []uint64{8}}}, Edges: chain, Score: constantScore(1)}, []int32{0, 0, 2}},
		"apart":                        {Graph{Nodes: make([]Node, 3), Edges: chain, Apart: [][2]int32{{0, 2}}, Score: constantScore(1)}, []int32{0, 0, 2}},
		"same":                         {Graph{Nodes: make([]Node, 3), Same: [][2]int32{{2, 1}}}, []int32{0, 1, 1}},
		"unit":                         {Graph{Nodes: []Node{{Unit: 4}, {}, {Unit: 4}}}, []int32{0, 1, 0}},
		"below the threshold":          {Graph{Nodes: make([]Node, 2), Edges: []Edge{{0, 1, 0.4}}}, []int32{0, 1}},
	} {
		labels, _ := (&Linker{Threshold: 0.5}).Settle(&c.graph)
		require.Equal(t, c.want, labels, name)
	}
}

func TestLinkerConfidence(t *testing.T) {
	g := Graph{Nodes: make([]Node, 4), Edges: []Edge{{0, 1, 0.99}, {1, 2, 0.6}, {0, 2, 0.6}, {2, 3, 0.3}}}
	_, confidence := (&Linker{Threshold: 0.5}).Settle(&g)
	require.InDeltaSlice(t, []float32{0.99, 0.99, 0.68, 0.7}, confidence, 1e-4)
}

func TestLinkerKeepsConstraintsInAnyEdgeOrder(t *testing.T) {
	l := Linker{Threshold: 0.5}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		n := 2 + random.Int32N(90)
		g := Graph{Score: constantScore(0.5), Apart: [][2]int32{{0, n - 1}}}
		for a := range n {
			g.Nodes = append(g.Nodes, Node{Source: random.Uint32N(6), Marks: []uint64{random.Uint64N(3)}})
			for b := max(0, a-5); b < a; b++ {
				g.Edges = append(g.Edges, Edge{a, b, float32(random.IntN(11)) / 10})
			}
		}
		labels, _ := l.Settle(&g)
		labels = slices.Clone(labels)
		require.NotEqual(t, labels[0], labels[n-1])
		for a, x := range g.Nodes {
			for b, y := range g.Nodes[:a] {
				if labels[a] == labels[b] {
					require.False(t, x.Source != 0 && x.Source == y.Source, "seed %d", seed)
					require.NotEqual(t, uint64(3), x.Marks[0]+y.Marks[0], "seed %d", seed)
				}
			}
		}
		random.Shuffle(len(g.Edges), func(i, j int) { g.Edges[i], g.Edges[j] = g.Edges[j], g.Edges[i] })
		again, _ := l.Settle(&g)
		require.Equal(t, labels, again, "seed %d", seed)
	}
}

func TestLinkerAsksLittleOfALargeEntity(t *testing.T) {
	const n = 5_000
	for score, each := range map[float32]int{1: 6, 0.6: 3 * mostSampled} {
		asked := 0
		g := Graph{Nodes: make([]Node, n), Score: func(_, _ int32) float32 { asked++; return score }}
		for i := range int32(n - 1) {
			g.Edges = append(g.Edges, Edge{i, i + 1, 1})
		}
		labels, _ := (&Linker{Threshold: 0.5}).Settle(&g)
		require.Equal(t, make([]int32, n), labels)
		require.LessOrEqual(t, asked, each*n)
	}
}

// averageLinkage joins the best two clusters, by all their pairs, while they reach a half.
func averageLinkage(scores [][]float32) []int32 {
	labels := make([]int32, len(scores))
	for i := range labels {
		labels[i] = int32(i)
	}
	for {
		sums, counts := map[[2]int32]float32{}, map[[2]int32]float32{}
		for a, row := range scores {
			for b, score := range row {
				if x, y := labels[a], labels[b]; x != y {
					sums[[2]int32{min(x, y), max(x, y)}] += score
					counts[[2]int32{min(x, y), max(x, y)}]++
				}
			}
		}
		best, bar := [2]int32{}, float32(0.5)
		for pair, sum := range sums {
			if mean := sum / counts[pair]; mean >= bar {
				best, bar = pair, mean
			}
		}
		if best == ([2]int32{}) {
			return labels
		}
		for i := range labels {
			if labels[i] == best[1] {
				labels[i] = best[0]
			}
		}
	}
}

func TestLinkerIsAverageLinkageWhereItIsInDoubt(t *testing.T) {
	l := Linker{Threshold: 0.5}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		g := Graph{Nodes: make([]Node, 2+random.IntN(90))}
		scores := make([][]float32, len(g.Nodes))
		for a := range scores {
			for b := range a {
				scores[a] = append(scores[a], 0.31+0.38*random.Float32())
				g.Edges = append(g.Edges, Edge{int32(a), int32(b), scores[a][b]})
			}
		}
		labels, _ := l.Settle(&g)
		require.Equal(t, averageLinkage(scores), labels, "seed %d", seed)
	}
}

func TestLinkerAsksInProportionOfALargeNoisyEntity(t *testing.T) {
	const n = 4000
	random, asked := rand.New(rand.NewPCG(1, 1)), 0
	g := Graph{Nodes: make([]Node, n), Score: func(_, _ int32) float32 { asked++; return 0.55 + random.Float32()/10 }}
	for i := int32(1); i < n; i++ {
		for range 10 {
			g.Edges = append(g.Edges, Edge{random.Int32N(i), i, 0.85 + random.Float32()/10})
		}
	}
	labels, _ := (&Linker{Threshold: 0.5}).Settle(&g)
	require.Equal(t, make([]int32, n), labels)
	require.Less(t, asked, 100*n)
}
