package engine_test

import (
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
)

// measureAllocatedBytes returns the heap bytes that the process allocates during run.
func measureAllocatedBytes(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestSearchOfFewQueriesStreamsTheRecords(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	texts := phrases(random, 17_000) // two chunks
	for i := range texts {
		texts[i] += " " + phrases(random, 1)[0] // repeats tokens, and makes most sets distinct
	}
	options := jaccardAt(1)
	options.Tokens, options.NoSync = "space", true
	s := newSearched(t, options, texts)
	queries := []string{texts[16_500], "w10 w11 w12 w12 never seen", ""}

	allocated := measureAllocatedBytes(func() {
		matches, err := s.Search(t.Context(), queries[0], engine.SearchOptions{Tokens: "words", K: 5})
		require.NoError(t, err)
		require.Len(t, matches, 5)
	})
	if !testing.Short() { // the short tests run under the race detector, where sync.Pool drops buffers
		require.Less(t, allocated, uint64(len(texts))*100, "a segment takes over 300 bytes a record")
	}

	for measure, o := range map[engine.Measure]engine.SearchOptions{
		engine.Jaccard: {K: 7}, engine.Cosine: {Threshold: 0.25}, engine.Dice: {Threshold: 0.2, K: 300},
	} {
		o.Measure, o.Tokens = measure, "words"
		require.Equal(t, len(queries), s.expect(t, queries, o).Scan)
	}

	// The in-memory index is the reference for the other token schemes.
	for _, tokens := range []string{"qgram:3", "stems"} {
		o := engine.SearchOptions{Tokens: tokens, K: 20}
		streamed := collect(t, s.SearchAll(t.Context(), engine.Texts{Values: queries}, o))
		o.Filter = engine.Filters()[1]
		require.Equal(t, collect(t, s.SearchAll(t.Context(), engine.Texts{Values: queries}, o)), streamed)
	}
}
