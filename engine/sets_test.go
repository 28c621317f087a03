package engine_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
)

var exactIndexes = []engine.Index{engine.Adaptive, engine.Significant, engine.MTree, engine.MTreeRandom}

// shortTexts are drawn from so few words that many are close, and some the same.
func shortTexts(rng *rand.Rand, from, n int) []engine.Record {
	records := make([]engine.Record, n)
	for i := range records {
		words := make([]string, 2+rng.IntN(6))
		for j := range words {
			words[j] = "w" + strconv.Itoa(rng.IntN(1+rng.IntN(30)))
		}
		records[i] = textRecord(strconv.Itoa(from+i), strings.Join(words, " "))
	}
	return records
}

func storeWith(t *testing.T, index engine.Index, policy engine.Policy, threshold float64) *engine.DB {
	options := jaccardAt(threshold)
	options.Index, options.Policy = index, policy
	return openStore(t, t.TempDir(), options)
}

func TestExactIndexesGiveTheSameClusters(t *testing.T) {
	for _, policy := range []engine.Policy{engine.Linkage, engine.Vote} {
		var want []engine.ClusterID
		for _, index := range exactIndexes {
			db, rng := storeWith(t, index, policy, 0.6), rand.New(rand.NewPCG(4, 4))
			_, err := db.Import(t.Context(), streamOf(shortTexts(rng, 0, 600)), engine.ImportOptions{})
			require.NoError(t, err)
			mustAdd(t, db, shortTexts(rng, 570, 60)...)
			mustDelete(t, db, "625", "626", "627", "628", "629")
			if index == engine.Adaptive {
				want = labelsOf(t, db)
				require.Less(t, len(slices.Compact(slices.Sorted(slices.Values(want)))), 550)
			}
			require.Equal(t, want, labelsOf(t, db), "%s under %s", index, policy)
		}
	}
}

func TestMatchIsExactAtAnyThresholdThroughReclusters(t *testing.T) {
	records := shortTexts(rand.New(rand.NewPCG(5, 5)), 0, 300)
	matches := func(db *engine.DB) (ids []string) {
		found, err := db.MatchAll(t.Context(), records[:40], engine.MatchOptions{Threshold: 0.5, K: 300})
		require.NoError(t, err)
		for _, m := range slices.Concat(found...) {
			ids = append(ids, m.ID)
		}
		return ids
	}
	reference := storeWith(t, engine.Adaptive, engine.Linkage, 0.5)
	mustAdd(t, reference, records...)
	for _, index := range exactIndexes {
		db := storeWith(t, index, engine.Linkage, 0.9)
		mustAdd(t, db, records...)
		require.Equal(t, matches(reference), matches(db), "%s below its threshold", index)
		for _, threshold := range []float64{0.7, 0.5, 0.8, 0.4} {
			require.NoError(t, db.Recluster(t.Context(), engine.Tuning{Threshold: threshold}))
			mustAdd(t, db, textRecord("0", "something else"))
			mustAdd(t, db, records[0])
			require.Equal(t, matches(reference), matches(db), "%s at %v", index, threshold)
		}
	}
}

func TestARefusedReclusterChangesNothing(t *testing.T) {
	db := storeWith(t, engine.Significant, engine.Linkage, 0.9)
	long := "a b c d e f g h i j k l m n o p q r s t"
	mustAdd(t, db, textRecord("1", long))
	require.ErrorContains(t, db.Recluster(t.Context(), engine.Tuning{Threshold: 0.5}), "16384 subkeys")
	mustAdd(t, db, textRecord("2", long+" u"))
	require.Equal(t, clusterOf(t, db, "1"), clusterOf(t, db, "2"))
}

func TestMinHashOverQGramsToleratesATypo(t *testing.T) {
	options := jaccardAt(0.6)
	options.Index, options.Tokens = engine.MinHash, "qgram:3"
	db := openStore(t, t.TempDir(), options)
	mustAdd(t, db, textRecord("0", "Margherita Lombardi"), textRecord("1", "Margherita Lombardo"), textRecord("2", "Paolo Ricci"))
	require.Equal(t, []engine.ClusterID{1, 1, 2}, labelsOf(t, db))
	stats, err := db.Stats(t.Context())
	require.NoError(t, err)
	require.InDelta(t, 0.047, stats.MissRate, 0.001)
}

func TestARecordIsInTheBucketsOfItsCodes(t *testing.T) {
	db := storeWith(t, engine.Adaptive, engine.Linkage, 0.5)
	mustAdd(t, db, textRecord("1", "a b c d"))
	codes, err := db.Codes(t.Context(), keyOf("1"))
	require.NoError(t, err)
	require.Len(t, codes, 3)
	bucket, err := db.Bucket(t.Context(), codes[0])
	require.NoError(t, err)
	require.Equal(t, []engine.Key{keyOf("1")}, bucket.Records)
}
