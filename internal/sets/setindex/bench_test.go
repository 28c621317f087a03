package setindex

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/bench/synth"
	"github.com/erdb/erdb/internal/sets/setsim"
	"github.com/erdb/erdb/internal/sets/token"
	"github.com/erdb/erdb/internal/transaction"
)

// BenchmarkLoad indexes people in two batches, and finds each one's neighbours.
func BenchmarkLoad(b *testing.B) {
	const records = 50_000
	people, err := synth.Generate("people", records, 1)
	require.NoError(b, err)
	docs, nums := make([]Doc, records), make([]uint32, records)
	for i, values := range people.Rows {
		nums[i] = uint32(i + 1)
		docs[i] = Doc{Num: nums[i], Values: values}
	}
	for _, c := range []struct{ tokens, threshold string }{{"words", "0.8"}, {"words", "0.5"}, {"qgram:3", "0.6"}} {
		b.Run(c.tokens+"@"+c.threshold, func(b *testing.B) {
			tokens, err := token.Parse(c.tokens)
			require.NoError(b, err)
			for b.Loop() {
				r := newRig(b, Config{Rule: ruleOf(b, setsim.Jaccard, c.threshold), Tokens: tokens})
				for batch := range slices.Chunk(docs, records/2) {
					tx, err := r.store.Begin(true)
					require.NoError(b, err)
					load(b, r.Index, tx, batch, nums[batch[0].Num-1:][:len(batch)])
				}
				b.ReportMetric(float64(r.Distances())/records, "distances/record")
			}
		})
	}
}

func load(b *testing.B, x *Index, tx *transaction.Tx, docs []Doc, nums []uint32) {
	defer tx.Abort()
	s, err := x.Begin(tx)
	require.NoError(b, err)
	require.NoError(b, s.Apply(nil, docs))
	_, err = s.Nearest(nums, 10, 0)
	require.NoError(b, err)
	require.NoError(b, s.Flush())
	require.NoError(b, tx.Commit(nil))
}
