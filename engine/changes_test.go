package engine_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/internal/kv"
)

// follower keeps a copy of the memberships from the change feed.
type follower struct {
	since    uint64
	clusters map[engine.Key]engine.ClusterID
}

func newFollower() *follower { return &follower{clusters: map[engine.Key]engine.ClusterID{}} }

func (f *follower) clone() *follower { return &follower{f.since, maps.Clone(f.clusters)} }

// poll applies up to limit changes, and returns their number.
func (f *follower) poll(t *testing.T, db *engine.DB, limit int) (count int, err error) {
	for change, err := range db.Changes(t.Context(), f.since) {
		if err != nil || count == limit {
			return count, err
		}
		for _, key := range change.Records {
			if f.clusters[key] = change.Cluster; change.Kind == engine.ChangeDeleted {
				delete(f.clusters, key)
			}
		}
		f.since = change.Cursor()
		count++
	}
	return count, nil
}

// requireCatchesUp polls pageSize changes at a time, and compares the copy with the store.
func (f *follower) requireCatchesUp(t *testing.T, db *engine.DB, pageSize int) {
	t.Helper()
	for count := pageSize; count == pageSize; {
		var err error
		count, err = f.poll(t, db, pageSize)
		require.NoError(t, err)
	}
	expected := map[engine.Key]engine.ClusterID{}
	for _, m := range collect(t, db.Records(t.Context())) {
		expected[m.Key()] = m.Cluster
	}
	require.Equal(t, expected, f.clusters)
}

func (f *follower) requireMustResynchronise(t *testing.T, db *engine.DB) {
	t.Helper()
	count, err := f.poll(t, db, 1)
	require.ErrorIs(t, err, engine.ErrTrimmed, "since %d", f.since)
	require.ErrorContains(t, err, "resynchronise")
	require.Zero(t, count)
}

func addDistinctRecords(t *testing.T, db *engine.DB, prefix string, count int) {
	for i := range count {
		mustAdd(t, db, textRecord(fmt.Sprint(prefix, i), fmt.Sprint(prefix, i)))
	}
}

func TestFollowerIsNotMisledByARestore(t *testing.T) {
	ctx, directory := t.Context(), t.TempDir()
	// Each restore is a file-level copy of the one backup.
	restore := func(name string) *engine.DB {
		require.NoError(t, os.CopyFS(filepath.Join(directory, name), os.DirFS(filepath.Join(directory, "backup"))))
		return openStore(t, filepath.Join(directory, name), engine.Options{})
	}
	original := openStore(t, filepath.Join(directory, "original"), jaccardAt(0.6))
	addDistinctRecords(t, original, "old", 3)
	atBackup := newFollower()
	atBackup.requireCatchesUp(t, original, 100)
	require.NoError(t, original.Backup(ctx, filepath.Join(directory, "backup")))
	addDistinctRecords(t, original, "lost", 3)
	ahead := atBackup.clone()
	ahead.requireCatchesUp(t, original, 100)

	first := restore("first")
	ahead.requireMustResynchronise(t, first)
	require.NoError(t, first.Compact(ctx, engine.CompactOptions{}))
	addDistinctRecords(t, first, "first", 10)
	ahead.requireMustResynchronise(t, first)
	onFirst := atBackup.clone()
	onFirst.requireCatchesUp(t, first, 100)
	for _, pageSize := range []int{1, 100} {
		newFollower().requireCatchesUp(t, first, pageSize)
	}
	changes := collect(t, first.Changes(ctx, atBackup.since))
	require.Equal(t, changes[0].Seq+9, changes[9].Seq, "the numbers skip only once")
	require.NoError(t, first.Check(ctx))

	second := restore("second")
	addDistinctRecords(t, second, "second", 20)
	onFirst.requireMustResynchronise(t, second)
	for _, through := range []uint64{atBackup.since, ahead.since} {
		require.NoError(t, second.Compact(ctx, engine.CompactOptions{TrimChanges: through}))
		atBackup.clone().requireCatchesUp(t, second, 100)
		ahead.requireMustResynchronise(t, second)
		newFollower().requireMustResynchronise(t, second)
		require.NoError(t, second.Check(ctx))
	}

	require.NoError(t, first.Close())
	report, err := engine.Rebuild(ctx, filepath.Join(directory, "first"), filepath.Join(directory, "rebuilt"), engine.Options{})
	require.NoError(t, err)
	require.False(t, report.LostChanges)
	rebuilt := openStore(t, filepath.Join(directory, "rebuilt"), engine.Options{})
	addDistinctRecords(t, rebuilt, "rebuilt", 3)
	(&follower{since: onFirst.since + 1}).requireMustResynchronise(t, rebuilt)
	onFirst.requireCatchesUp(t, rebuilt, 100)
	require.NoError(t, rebuilt.Check(ctx))
}

// A follower at every position must resynchronise if, and only if, it holds an erased record.
func TestFollowerIsNotMisledByAnErasure(t *testing.T) {
	ctx, random := t.Context(), rand.New(rand.NewPCG(7, 7))
	db := openStore(t, t.TempDir(), engine.Options{Settings: jaccardAt(0.6).Settings, NoSync: true})
	followers, erased := []*follower{newFollower()}, map[engine.Key]bool{}
	for round := range 3 {
		for step := range 12 {
			records := shortTexts(random, 100*round+3*step, 3)
			mustAdd(t, db, records...)
			if step%3 == 0 {
				require.NoError(t, deleting(records[1])(db))
				erased[records[1].Key()] = true
			}
		}
		for count := 1; count > 0; {
			next := followers[len(followers)-1].clone()
			var err error
			count, err = next.poll(t, db, 1)
			require.NoError(t, err)
			followers = append(followers, next)
		}
		require.NoError(t, db.Compact(ctx, engine.CompactOptions{}))
		if round == 2 { // as a compaction in format 1 left it
			tx, err := db.Storage().Begin(false)
			require.NoError(t, err)
			tx.Write.SetMeta(kv.MetaStalePositions, nil)
			require.NoError(t, tx.Commit(nil))
		}
		staleCount := 0
		for _, f := range followers {
			if slices.ContainsFunc(slices.Collect(maps.Keys(f.clusters)), func(key engine.Key) bool { return erased[key] }) {
				f.requireMustResynchronise(t, db)
				staleCount++
			} else {
				f.clone().requireCatchesUp(t, db, 1000)
			}
		}
		require.Positive(t, staleCount)
		require.Less(t, staleCount, len(followers)-10)
		newFollower().requireCatchesUp(t, db, 1)
	}
}

func TestCursorExpiresWithTheNextErasure(t *testing.T) {
	db := openStore(t, t.TempDir(), jaccardAt(0.6))
	addDistinctRecords(t, db, "r", 4)
	erase := func(id string, trimChanges uint64) {
		require.NoError(t, deleting(textRecord(id, ""))(db))
		require.NoError(t, db.Compact(t.Context(), engine.CompactOptions{TrimChanges: trimChanges}))
	}
	erase("r0", 0)
	f := newFollower()
	_, err := f.poll(t, db, 3)
	require.NoError(t, err)
	require.Less(t, f.since, uint64(1)<<53)
	erase("r1", 2)
	f.requireMustResynchronise(t, db)
	erase("r3", 0)
	(&follower{since: 2}).requireMustResynchronise(t, db) // the addition of r1 has been trimmed
}
