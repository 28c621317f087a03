package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
)

// Small and bulk updates leave old versions of rows in many kinds of file. A
// rebuild reads the files by itself, and must not prefer any of those.
func TestRebuildOfASoundStoreChangesNothing(t *testing.T) {
	people, _ := somePeople(t, 400, 3)
	version := func(i, round int) engine.Record {
		r := people[i]
		r.Fields = slices.Clone(r.Fields)
		r.Fields[len(r.Fields)-1].Value += fmt.Sprint(" v", round)
		return r
	}
	rounds := 20
	if testing.Short() {
		rounds = 5
	}
	for seed, options := range []engine.Options{{}, jaccardAt(0.6), jaccardAt(0.6)} {
		random, n := rand.New(rand.NewPCG(uint64(seed), 1)), 40
		options = engine.InMiniature(options, vfs.NewMem())
		for round := range rounds {
			db := openStore(t, "store", options)
			for range 1 + random.IntN(3) {
				batch := []engine.Record{version(random.IntN(n), round)}
				if random.IntN(4) > 0 {
					batch, n = nil, n+random.IntN(6)
					for i := random.IntN(10); i < n; i++ {
						batch = append(batch, version(i, round))
					}
				}
				mustAdd(t, db, batch...)
			}
			want, err := contents(db)
			require.NoError(t, err)
			require.NoError(t, db.Close())

			to := fmt.Sprint("rebuilt", round)
			_, err = engine.Rebuild(t.Context(), "store", to, options)
			require.NoError(t, err)
			rebuilt := openStore(t, to, options)
			got, err := checkedContents(rebuilt)
			require.NoError(t, err)
			require.Equal(t, want, got, "seed %d, round %d", seed, round)
			require.NoError(t, rebuilt.Close())
		}
	}
}
