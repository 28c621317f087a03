package hfq

import (
	"math/bits"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/sets/setsim"
)

var measures = []setsim.Measure{setsim.Jaccard, setsim.Cosine, setsim.Dice}

// TestSpansLoseNoAnswer tries every query, record and pivot over six tokens.
func TestSpansLoseNoAnswer(t *testing.T) {
	size := bits.OnesCount
	for _, m := range measures {
		of := func(a, b uint) float64 { return m.Similarity(size(a&b), size(a), size(b)) }
		for _, threshold := range []setsim.Threshold{{Num: 1, Den: 2}, {Num: 2, Den: 3}, {Num: 4, Den: 5}, {Num: 1, Den: 1}} {
			rule, at, checked := setsim.Rule{Measure: m, Threshold: threshold}, threshold.Float(), 0
			for i := range uint(1 << 18) {
				q, d, pivot := i&63, i>>6&63, i>>12
				if !rule.Matches(size(q&d), size(q), size(d)) {
					continue
				}
				for _, rows := range []Rows{4, 6, 100} {
					if span, covered := rows.Span(m, at, of(q, pivot)); covered {
						checked++
						if row := rows.Of(of(d, pivot)); d&pivot == 0 || row < span.First || row > span.Last {
							t.Fatalf("%v: query %b loses %b in the table of %b with %d rows", rule, q, d, pivot, rows)
						}
					}
				}
			}
			require.Positive(t, checked)
		}
	}
}

func TestJaccardBoundIsUnsoundForTheOtherMeasures(t *testing.T) {
	// The query is ac, the record abc and the pivot bc.
	for _, m := range measures[1:] {
		toQuery, toRecord := m.Similarity(1, 2, 2), m.Similarity(2, 3, 2)
		_, printed := Bounds(setsim.Jaccard, 0.8, toQuery)
		_, sound := Bounds(m, 0.8, toQuery)
		require.Greater(t, toRecord, printed)
		require.LessOrEqual(t, toRecord, sound)
	}
}

func TestRowBoundaries(t *testing.T) {
	for i := 1; i <= 100; i++ {
		require.Equal(t, i-1, DefaultRows.Of(setsim.Jaccard.Similarity(i, i, 100)))
	}
	_, covered := DefaultRows.Span(setsim.Jaccard, 0.8, 0.2)
	require.False(t, covered, "an answer may have similarity 0, which has no row")
}

func TestThesisExamples4And5(t *testing.T) {
	data, numbers := newTestData(t, setsim.Jaccard, "1 2 3 4 5", "1 2 6 7", "2 3 4", "3 4 5 8 9")
	sets := numbers("1 3 4 5 9", "1 3 4 5 10")
	pivot, query := sets[0], sets[1]
	for item, want := range []float64{0.667, 0.125, 0.333, 0.667} {
		require.InDelta(t, want, similarity(setsim.Jaccard, pivot, data.records.Tokens(item)), 0.0005)
	}
	table := make([][]uint32, 4)
	data.eachRow(data.index.NewSearcher(), pivot, 4, 0, func(row int, items []uint32) { table[row] = append(table[row], items...) })
	for row, want := range [][]uint32{{1}, {2}, {0, 3}, nil} {
		require.ElementsMatch(t, want, table[row])
	}

	lo, hi := Bounds(setsim.Jaccard, 0.95, similarity(setsim.Jaccard, query, pivot))
	require.InDeltaSlice(t, []float64{2.467, 2.867}, []float64{4 * lo, 4 * hi}, 0.0005)
	filter := data.NewMemory([]Pivot{{Tokens: pivot}}, setsim.Threshold{}, setsim.Threshold{Num: 19, Den: 20}, 4, data.index)
	require.NoError(t, filter.Build(t.Context(), [][]uint32{query}))
	require.Equal(t, Route{Span: Span{2, 2}, Covered: true}, filter.Route(query))
	require.Equal(t, Answer{Covered: true, Candidates: 2}, filter.Search(query))
}
