package hfq

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/sets/join"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/sets/token"
)

var half, fourFifths = setsim.Threshold{Num: 1, Den: 2}, setsim.Threshold{Num: 4, Den: 5}

// newTestData also returns a function that turns texts into the data's sets.
// Tokens that the data lacks keep their numbers only within one call.
func newTestData(t *testing.T, m setsim.Measure, lines ...string) (*Data, func(...string) [][]uint32) {
	records, err := join.Load(t.Context(), token.Scheme{}, join.Lines(lines))
	require.NoError(t, err)
	data, err := NewData(records, m)
	require.NoError(t, err)
	return data, func(texts ...string) [][]uint32 {
		sets, _ := number(records, token.Scheme{}, slices.Collect(slices.Chunk(texts, 1)))
		return sets
	}
}

// variant is one of a few themes, with some words dropped and some added.
func variant(rng *rand.Rand) string {
	var words []string
	theme := rng.IntN(4)
	for i := range 8 {
		if rng.IntN(8) > 0 {
			words = append(words, fmt.Sprint("w", theme*6+i))
		}
	}
	for range rng.IntN(3) {
		words = append(words, fmt.Sprint("w", rng.IntN(60)))
	}
	return strings.Join(words, " ")
}

func variants(rng *rand.Rand, n int) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = variant(rng)
	}
	return texts
}

func choose(t *testing.T, data *Data, queries [][]uint32, o Options) []Pivot {
	o.Friends, o.Threshold, o.Rows = half, fourFifths, DefaultRows
	pivots, err := data.Choose(t.Context(), queries, o)
	require.NoError(t, err)
	return pivots
}

func TestACoreHasMoreThanMinFriendsBesidesItself(t *testing.T) {
	data, numbers := newTestData(t, setsim.Jaccard, "a")
	queries := numbers("a b", "a b", "a b", "", "", "", "", "x")
	require.Equal(t, []Pivot{{queries[0], 3}}, choose(t, data, queries, Options{Method: DBSCAN, MinFriends: 1}))
	require.Empty(t, choose(t, data, queries, Options{Method: DBSCAN, MinFriends: 2}))
}

func TestOnlyCoresExtendACluster(t *testing.T) {
	data, numbers := newTestData(t, setsim.Jaccard, "a")
	// The bridge "a b c d" is a friend of both cores, but has no other.
	queries := numbers("a b", "a", "a", "a b c d", "c d", "d", "d")
	require.Len(t, choose(t, data, queries, Options{Method: DBRAN, MinFriends: 2}), 2)
	require.Len(t, choose(t, data, queries, Options{Method: DBRAN, MinFriends: 1}), 1)
}

func TestBruteForceCrowdsIntoTheLargestCluster(t *testing.T) {
	data, numbers := newTestData(t, setsim.Jaccard, "a")
	queries := numbers("a b c 1", "a b c 2", "a b c 3", "a b c 4", "x y z 5", "x y z 6", "x y z 7")
	counts := func(m Method) (counts []int) {
		for _, p := range choose(t, data, queries, Options{Method: m, MinFriends: 1, Max: 2}) {
			counts = append(counts, p.Queries)
		}
		return counts
	}
	require.Equal(t, []int{4, 4}, counts(BruteForce))
	for _, m := range []Method{DBSCAN, DBRAN, DBSM} {
		require.Equal(t, []int{4, 3}, counts(m), m)
	}
}

func TestDBSMMergesUnlessThatAddsCandidates(t *testing.T) {
	asked := []string{"a b c d e f 1", "a b c d e f 2"}
	data, numbers := newTestData(t, setsim.Jaccard, "a b c d e f")
	// Apart, each reads rows above 0.8 and finds the record; merged, the same.
	require.Equal(t, []Pivot{{numbers("a b c d e f")[0], 2}}, choose(t, data, numbers(asked...), Options{Method: DBSM}))

	// This record is within reach of the merge alone.
	data, numbers = newTestData(t, setsim.Jaccard, "a b c d")
	require.Len(t, choose(t, data, numbers(asked...), Options{Method: DBSM}), 2)
	require.Len(t, choose(t, data, numbers(asked...), Options{Method: DBSM, Lean: true}), 1)
}

func TestMemoryAnswersAsAScanDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	lines, asked := variants(rng, 200), append(variants(rng, 200), "", "w1", "unseen words")
	for _, m := range measures {
		data, numbers := newTestData(t, m, lines...)
		rule, queries := setsim.Rule{Measure: m, Threshold: fourFifths}, numbers(asked...)
		adapt, err := data.records.NewIndex(rule, join.Adapt)
		require.NoError(t, err)
		for _, method := range []Method{BruteForce, DBSCAN, DBRAN, DBSM} {
			pivots := choose(t, data, queries[:100], Options{Method: method, MinFriends: 3, Max: 10, Patience: DefaultPatience})
			filter := data.NewMemory(pivots, setsim.Threshold{}, fourFifths, DefaultRows, adapt)
			require.NoError(t, filter.Build(t.Context(), queries))
			covered := map[bool]int{}
			for _, query := range queries[100:] {
				var want []uint32
				for item := range lines {
					record := data.records.Tokens(item)
					if overlap, _ := setsim.Verify(query, record, 0); rule.Matches(overlap, len(query), len(record)) {
						want = append(want, uint32(item))
					}
				}
				answer := filter.Search(query)
				slices.Sort(answer.Items)
				require.Equal(t, want, answer.Items, "%v %s", m, method)
				covered[answer.Covered]++
			}
			require.Len(t, covered, 2, "both paths should have run")
		}
	}
}
