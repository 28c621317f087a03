package hfq

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/bits-and-blooms/bitset"

	"github.com/erdb/erdb/internal/sets/join"
	"github.com/erdb/erdb/internal/sets/setsim"
)

// Method is a way to choose pivots. Two queries are friends if they are similar
// enough, and a query with more than MinFriends of them is a core.
type Method string

// The methods.
const (
	// BruteForce takes the cores with the most friends, up to Options.Max.
	BruteForce Method = "brute"
	// DBSCAN takes every core, a cluster at a time in turn.
	DBSCAN Method = "dbscan"
	// DBRAN takes one core at random from each cluster.
	DBRAN Method = "dbran"
	// DBSM replaces similar cores of a cluster by their shared tokens wherever
	// that gives their friends no more candidates.
	DBSM Method = "dbsm"
)

// ParseMethod reads a method's name in any letter case.
func ParseMethod(name string) (Method, error) {
	m := Method(strings.ToLower(name))
	if !slices.Contains([]Method{BruteForce, DBSCAN, DBRAN, DBSM}, m) {
		return "", fmt.Errorf("unknown method %q: use dbsm, dbran, dbscan or brute", name)
	}
	return m, nil
}

// MaxQueries is the most past queries that Choose looks at. Of more it takes an
// evenly spaced sample, since friendships grow with the square of the number.
const MaxQueries = 20_000

// Options steer Choose.
type Options struct {
	Method     Method
	Friends    setsim.Threshold // the least similarity of two friends
	MinFriends int
	Max        int    // the most pivots to return; 0 is no limit
	Seed       uint64 // for DBRAN

	// DBSM counts candidates in tables of Rows rows, for searches at Threshold.
	Threshold setsim.Threshold
	Rows      Rows
	// Patience is how many merges with its nearest partners a core may be refused
	// before it stops asking. 0 tries every pair.
	Patience int
	// Lean makes DBSM leave out the pivots whose past queries all have an earlier pivot.
	Lean bool
}

// DefaultPatience is the usual Options.Patience.
const DefaultPatience = 2

// Pivot is a chosen high-frequency query.
type Pivot struct {
	Tokens []uint32
	// Queries counts the past queries that it stands for: itself and its friends,
	// or those of all the cores merged into it.
	Queries int
}

// Choose picks pivots for past queries, the most useful first.
func (d *Data) Choose(ctx context.Context, queries [][]uint32, o Options) ([]Pivot, error) {
	g, err := newGraph(ctx, sample(queries), setsim.Rule{Measure: d.measure, Threshold: o.Friends})
	if err != nil {
		return nil, err
	}
	clusters := g.clusters(o.MinFriends)
	var chosen []*core
	switch o.Method {
	case BruteForce:
		chosen = slices.Concat(clusters...)
		slices.SortStableFunc(chosen, byQueries)
	case DBSCAN:
		for len(clusters) > 0 {
			for i, cluster := range clusters {
				chosen, clusters[i] = append(chosen, cluster[0]), cluster[1:]
			}
			clusters = slices.DeleteFunc(clusters, func(cluster []*core) bool { return len(cluster) == 0 })
		}
	case DBRAN:
		rng := rand.New(rand.NewPCG(o.Seed, 0))
		for _, cluster := range clusters {
			chosen = append(chosen, cluster[rng.IntN(len(cluster))])
		}
	case DBSM:
		if chosen, err = d.mergeClusters(ctx, g, clusters, o); err != nil {
			return nil, err
		}
	default:
		_, err := ParseMethod(string(o.Method))
		return nil, err
	}
	pivots := make([]Pivot, min(len(chosen), cmp.Or(o.Max, len(chosen))))
	for i := range pivots {
		pivots[i] = Pivot{chosen[i].tokens, chosen[i].queries}
	}
	return pivots, nil
}

// sample returns at most MaxQueries of the queries, evenly spaced.
func sample[T any](queries []T) []T {
	if len(queries) <= MaxQueries {
		return queries
	}
	some := make([]T, MaxQueries)
	for i := range some {
		some[i] = queries[int64(i)*int64(len(queries))/MaxQueries]
	}
	return some
}

// graph is the distinct past queries and their friendships.
type graph struct {
	sets    [][]uint32
	repeats []int            // how often each was asked
	circles []*bitset.BitSet // each query and its friends
}

// core is a high-frequency query, or a merge of some.
type core struct {
	tokens  []uint32
	circle  *bitset.BitSet
	queries int // in the circle, repeats included
}

func byQueries(a, b *core) int { return cmp.Compare(b.queries, a.queries) }

func newGraph(ctx context.Context, queries [][]uint32, friends setsim.Rule) (*graph, error) {
	all, err := join.LoadSets(ctx, queries)
	if err != nil {
		return nil, err
	}
	g := &graph{}
	all.Distinct(func(items []uint32) {
		if set := queries[items[0]]; len(set) > 0 {
			g.sets, g.repeats = append(g.sets, set), append(g.repeats, len(items))
		}
	})
	for i := range g.sets {
		g.circles = append(g.circles, bitset.New(uint(len(g.sets))).Set(uint(i)))
	}
	distinct, err := join.LoadSets(ctx, g.sets)
	if err != nil {
		return nil, err
	}
	_, err = distinct.Join(ctx, friends, join.Auto, func(p join.Pair) error {
		g.circles[p.Left].Set(uint(p.Right))
		g.circles[p.Right].Set(uint(p.Left))
		return nil
	})
	return g, err
}

// weigh counts the queries in a circle, repeats included.
func (g *graph) weigh(circle *bitset.BitSet) (queries int) {
	for i := range circle.EachSet() {
		queries += g.repeats[i]
	}
	return queries
}

// clusters is DBSCAN: it groups the cores that friendships between cores
// connect. Larger clusters come first, and in each the cores with more friends.
func (g *graph) clusters(minFriends int) [][]*core {
	unvisited := bitset.New(uint(len(g.sets)))
	for i, circle := range g.circles {
		// A query is not its own friend, but its repeats are.
		unvisited.SetTo(uint(i), g.weigh(circle)-1 > minFriends)
	}
	type cluster struct {
		cores   []*core
		queries int
	}
	var found []cluster
	for first, ok := unvisited.NextSet(0); ok; first, ok = unvisited.NextSet(first) {
		var c cluster
		unvisited.Clear(first)
		for queue := []uint{first}; len(queue) > 0; queue = queue[1:] {
			i := queue[0]
			c.cores = append(c.cores, &core{g.sets[i], g.circles[i], g.weigh(g.circles[i])})
			c.queries += g.repeats[i]
			queue = slices.AppendSeq(queue, g.circles[i].Intersection(unvisited).EachSet())
			unvisited.InPlaceDifference(g.circles[i])
		}
		slices.SortStableFunc(c.cores, byQueries)
		found = append(found, c)
	}
	slices.SortStableFunc(found, func(a, b cluster) int { return cmp.Compare(b.queries, a.queries) })
	clusters := make([][]*core, len(found))
	for i, c := range found {
		clusters[i] = c.cores
	}
	return clusters
}
