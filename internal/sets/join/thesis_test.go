package join

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/sets/setsim"
)

// The thesis orders tokens by their numbers, which a collection does not. So
// its examples are checked twice: by hand in that order, and through an index.

var cosine08 = setsim.Rule{Measure: setsim.Cosine, Threshold: setsim.Threshold{Num: 4, Den: 5}}

var thesisData = [][]uint32{{1, 2, 3, 4, 5}, {1, 2, 6, 7}, {3, 5, 6, 8, 9}}

func twoPrefix(set []uint32, overlap int) []uint32 { return set[:prefix(len(set), overlap).to+1] }

// twoPrefixCandidates lists the records, from 1, that pass the 2-prefix filter.
func twoPrefixCandidates(query []uint32) (candidates []int) {
	for i, d := range thesisData {
		if setsim.Shares(twoPrefix(d, cosine08.Overlap(len(d), len(query))), twoPrefix(query, cosine08.MinOverlap(len(query))), 2) {
			candidates = append(candidates, i+1)
		}
	}
	return candidates
}

func searchThesisData(t *testing.T, query string, rule setsim.Rule, filter Filter) []Hit {
	c := load(t, []string{"1 2 3 4 5", "1 2 6 7", "3 5 6 8 9"})
	index, err := c.NewIndex(rule, filter)
	require.NoError(t, err)
	return index.NewSearcher().Search(c.NewEncoder().Encode([]string{query}), 0)
}

func TestThesisExample2(t *testing.T) {
	require.Equal(t, []uint32{1, 2}, twoPrefix(thesisData[1], cosine08.Overlap(4, 5)))
	require.Equal(t, []int{1, 2}, twoPrefixCandidates([]uint32{1, 2, 6, 7, 8}))
	for _, filter := range everyFilter {
		hits := searchThesisData(t, "1 2 6 7 8", cosine08, filter)
		require.Len(t, hits, 1)
		require.Equal(t, 1, hits[0].Item)
		require.InDelta(t, 0.894, hits[0].Similarity, 0.0005)
	}
}

func TestThesisExample3(t *testing.T) {
	require.Equal(t, []int{1, 3}, twoPrefixCandidates([]uint32{2, 3, 6, 7, 8}))
	for _, filter := range everyFilter {
		require.Empty(t, searchThesisData(t, "2 3 6 7 8", cosine08, filter))
	}
	cosines := make([]float64, 3)
	for _, h := range searchThesisData(t, "2 3 6 7 8", setsim.Rule{Measure: setsim.Cosine}, Auto) {
		cosines[h.Item] = h.Similarity
	}
	require.InDeltaSlice(t, []float64{0.4, 0.671, 0.6}, cosines, 0.0005)
}

func TestPositionalFilterKeepsASetAgainstItself(t *testing.T) {
	c := load(t, []string{"a b c"})
	for _, rule := range rules(t, "0.3", "0.6", "1") {
		index, err := c.NewIndex(rule, Positional)
		require.NoError(t, err)
		require.Equal(t, []Hit{{0, 1}}, index.NewSearcher().Search(Query{Tokens: c.Tokens(0)}, 0))
	}
}
