package engine_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/internal/kv"
)

// bytesButTheFeed adds up a store's rows, other than the feed and the ids that it names.
func bytesButTheFeed(t *testing.T, db *engine.DB) (size int) {
	v, err := db.Storage().View()
	require.NoError(t, err)
	defer v.Release()
	for n := range math.MaxUint8 + 1 {
		if table := kv.Table(n); table != kv.Feed && table != kv.Tombstones {
			require.NoError(t, v.KV.Scan(table, 0, func(_ uint64, value []byte) (bool, error) {
				size += 9 + len(value)
				return true, nil
			}))
		}
	}
	return size
}

func TestEndlessAddsAndDeletesGrowOnlyTheFeed(t *testing.T) {
	const size, rounds = 100, 40
	people, _ := somePeople(t, size*rounds, 11)
	db := openStore(t, t.TempDir(), engine.Options{})
	var early int
	for round := range rounds {
		mustAdd(t, db, people[round*size:][:size]...)
		if round > 0 {
			require.NoError(t, deleting(people[(round-1)*size:][:size]...)(db))
		}
		if round == 5 {
			early = bytesButTheFeed(t, db)
		}
	}
	require.Less(t, bytesButTheFeed(t, db), early*5/4)
}
