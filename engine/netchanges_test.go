package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
)

func collectNetChanges(t *testing.T, db *engine.DB, since uint64) (changes []engine.NetChange, next uint64, err error) {
	t.Helper()
	next, err = db.NetChanges(t.Context(), since, func(c engine.NetChange) error { changes = append(changes, c); return nil })
	return changes, next, err
}

func TestNetChangesAreTheDifferenceOfTwoExports(t *testing.T) {
	db, random := openStore(t, t.TempDir(), jaccardAt(0.5)), rand.New(rand.NewPCG(3, 4))
	history := map[uint64]map[engine.Key]engine.ClusterID{0: {}}
	for range 30 {
		for range 1 + random.IntN(6) {
			id := strconv.Itoa(random.IntN(25))
			if random.IntN(3) == 0 {
				_, err := db.Delete(t.Context(), keyOf(id))
				require.NoError(t, err)
			} else {
				mustAdd(t, db, textRecord(id, fmt.Sprintf("a%d b%d c%d", random.IntN(3), random.IntN(3), random.IntN(3))))
			}
		}
		current := map[engine.Key]engine.ClusterID{}
		for _, m := range collect(t, db.Records(t.Context())) {
			current[m.Key()] = m.Cluster
		}
		var next uint64
		for since, earlier := range history {
			var expected []engine.NetChange
			for id := range 25 {
				if key := keyOf(strconv.Itoa(id)); earlier[key] != current[key] {
					expected = append(expected, engine.NetChange{Key: key, Previous: earlier[key], Cluster: current[key]})
				}
			}
			changes, last, err := collectNetChanges(t, db, since)
			require.NoError(t, err)
			require.ElementsMatch(t, expected, changes, "since %d", since)
			next = last
		}
		history[next] = current
	}
}

func TestNetChangesFailWhereTheFeedCannotAnswer(t *testing.T) {
	db := openStore(t, t.TempDir(), jaccardAt(0.5))
	mustAdd(t, db, textRecord("1", "a"))
	mustAdd(t, db, textRecord("2", "b"))
	mustAdd(t, db, textRecord("3", "c"))
	mustDelete(t, db, "2")
	require.NoError(t, db.Compact(t.Context(), engine.CompactOptions{}))

	changes, _, err := collectNetChanges(t, db, 2)
	require.ErrorIs(t, err, engine.ErrTrimmed, "this follower has the erased record")
	require.Empty(t, changes)
	changes, next, err := collectNetChanges(t, db, 1)
	require.NoError(t, err, "this one never saw it")
	require.Equal(t, []engine.NetChange{{Key: keyOf("3"), Cluster: 3}}, changes)
	_, _, err = collectNetChanges(t, db, next+1)
	require.Error(t, err)

	require.NoError(t, db.Compact(t.Context(), engine.CompactOptions{TrimChanges: next}))
	_, _, err = collectNetChanges(t, db, 1)
	require.ErrorIs(t, err, engine.ErrTrimmed)
	changes, _, err = collectNetChanges(t, db, 0)
	require.NoError(t, err)
	require.Len(t, changes, 2)
}
