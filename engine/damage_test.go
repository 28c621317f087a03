package engine_test

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/bucketstore"
	"github.com/erdb/erdb/engine"
	"github.com/erdb/erdb/internal/bench/simfs"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

// sound is a store that was closed cleanly, and what it holds.
type sound struct {
	options  engine.Options
	files    map[string][]byte
	contents string
	members  []engine.Member
}

func soundStore(t testing.TB, kind string) sound {
	w, options := mixedWorkload(t, kind, 1)
	fs, err := w.Run()
	require.NoError(t, err)
	s := sound{options: options}
	s.files, err = fs.Files(simDir)
	require.NoError(t, err)
	db := s.open(t, fs, simDir)
	s.contents, err = checkedContents(db)
	require.NoError(t, err)
	s.members = collect(t, db.Records(t.Context()))
	require.NoError(t, db.Close())
	return s
}

func (s sound) open(t testing.TB, fs *simfs.FS, dir string) *engine.DB {
	t.Helper()
	return openStore(t, dir, engine.InMiniature(engine.Options{MustExist: true, NoInline: s.options.NoInline}, fs))
}

func (s sound) damages() []simfs.Damage {
	others := 1
	if *long {
		others = 100
	}
	all := slices.Collect(simfs.Damages(s.files, others, 1))
	if testing.Short() {
		return all[:8]
	}
	return all
}

func TestDamageGivesTheRightAnswerOrNamesTheFile(t *testing.T) {
	for _, kind := range workloadKinds() {
		s := soundStore(t, kind)
		for _, damage := range s.damages() {
			fs, err := damage.Apply(s.files)
			require.NoError(t, err)
			db, err := engine.Open(simDir, engine.InMiniature(engine.Options{}, fs))
			if err == nil {
				got, readErr := contents(db)
				if err = db.Check(t.Context()); readErr == nil {
					require.Equal(t, s.contents, got, damage)
				} else {
					require.ErrorIs(t, readErr, engine.ErrCorrupt, damage)
					require.Error(t, err, "%v: Check missed what a read found", damage)
				}
				require.NoError(t, db.Close())
			}
			require.Zero(t, fs.OpenFiles(), damage)
			if name := path.Base(damage.Path); err != nil || strings.HasSuffix(name, ".sst") {
				corrupt, ok := errors.AsType[*engine.CorruptError](err)
				require.True(t, ok, "%v: %v", damage, err)
				if !strings.HasPrefix(name, "MANIFEST") && !strings.HasPrefix(name, "marker") {
					require.Equal(t, damage.Path, corrupt.File, "%v: %v", damage, err)
				}
			}
		}
	}
}

func TestRebuildSavesWhatSurvivesAndOwnsUpToTheRest(t *testing.T) {
	for _, kind := range workloadKinds() {
		s := soundStore(t, kind)
		for i, damage := range s.damages() {
			if !*long && i%5 != len(kind)%5 {
				continue
			}
			fs, err := damage.Apply(s.files)
			require.NoError(t, err)
			before, err := fs.Files(simDir)
			require.NoError(t, err)
			report, err := engine.Rebuild(t.Context(), simDir, "saved", engine.InMiniature(s.options, fs))
			require.NoError(t, err, "%s: %v", kind, damage)
			after, err := fs.Files(simDir)
			require.NoError(t, err)
			delete(before, "db/ERDB.lock")
			delete(after, "db/ERDB.lock")
			require.Equal(t, before, after, damage)

			db := s.open(t, fs, "saved")
			require.NoError(t, db.Check(t.Context()), "%s: %v", kind, damage)
			require.Len(t, collect(t, db.Records(t.Context())), int(report.Records))
			if !strings.HasSuffix(damage.Path, ".sst") || len(report.Damage) == 0 {
				got, err := contents(db)
				require.NoError(t, err, damage)
				require.Equal(t, s.contents, got, "%s: %v", kind, damage)
			}
			mustAdd(t, db, textRecord("new", "a record after the rebuild"))
			require.NoError(t, db.Close())
			require.Zero(t, fs.OpenFiles(), damage)
		}
	}
}

// tampered returns the store's files after a commit behind the engine's back.
func (s sound) tampered(t testing.TB, change func(tx *transaction.Tx)) *simfs.FS {
	fs, err := simfs.Load(s.files)
	require.NoError(t, err)
	db := s.open(t, fs, simDir)
	tx, err := db.Storage().Begin(false)
	require.NoError(t, err)
	defer tx.Abort()
	change(tx)
	require.NoError(t, errors.Join(tx.Commit(nil), db.Close()))
	return fs
}

// dropRows deletes the first n rows of each table.
func dropRows(t *testing.T, n int, tables ...kv.Table) func(*transaction.Tx) {
	return func(tx *transaction.Tx) {
		for _, table := range tables {
			run, left := tx.Write.Run(table), n
			require.NoError(t, tx.KV.Scan(table, 0, func(key uint64, _ []byte) (bool, error) {
				run.Delete(key)
				left--
				return left > 0, nil
			}))
			require.Less(t, left, n, "%v is empty", table)
		}
	}
}

func setRow(table kv.Table, key uint64, value ...byte) func(*transaction.Tx) {
	return func(tx *transaction.Tx) { tx.Write.Run(table).Set(key, value) }
}

func TestCheckFindsBrokenReferences(t *testing.T) {
	s := soundStore(t, "auto")
	changes := map[string]func(*transaction.Tx){
		"a live record's tombstone": setRow(kv.Tombstones, 1, 0, 1, 'x'),
		"a changed record":          setRow(kv.Records, 1, 0, 1, '0', 1, 'x'),
		"a decision not obeyed":     setRow(kv.Decisions, 8<<32|9, 1),
		"a gap in the feed":         setRow(kv.Feed, 9999, 7, 1, 0, 0),
		"a cluster from the future": setRow(kv.Clusters, 9999, 2, 1),
		"a page without an owner":   func(tx *transaction.Tx) { _, _ = tx.PageWrite.Write(nil) },
		"a bucket of strangers": func(tx *transaction.Tx) {
			require.NoError(t, tx.Buckets.Scan(bucketstore.Subkeys, func(key uint64, ids []uint32) error {
				return tx.BucketWrite.Put(bucketstore.Subkeys, key, append(ids, 500))
			}))
		},
	}
	for _, table := range []kv.Table{kv.Records, kv.RecordIDs, kv.Signatures, kv.Memberships, kv.Clusters, kv.Buckets, kv.BucketPages, kv.Models} {
		changes["a lost row of "+table.String()] = dropRows(t, 1, table)
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		db, err := engine.Open(simDir, engine.InMiniature(engine.Options{}, s.tampered(t, changes[name])))
		if err == nil {
			err = errors.Join(db.Check(t.Context()), db.Close())
		}
		require.ErrorIs(t, err, engine.ErrCorrupt, name)
	}
}

func TestRebuildKeepsClusterIDsFromAnyWitness(t *testing.T) {
	s := soundStore(t, "adaptive")
	rebuild := func(change func(*transaction.Tx)) (engine.RebuildReport, *engine.DB) {
		fs := s.tampered(t, change)
		report, err := engine.Rebuild(t.Context(), simDir, "saved", engine.InMiniature(engine.Options{}, fs))
		require.NoError(t, err)
		db := s.open(t, fs, "saved")
		require.NoError(t, db.Check(t.Context()))
		return report, db
	}
	for _, lost := range [][]kv.Table{{kv.Memberships, kv.Clusters}, {kv.Clusters, kv.Feed}, {kv.Memberships, kv.Feed}} {
		report, db := rebuild(dropRows(t, 1000, lost...))
		require.Zero(t, report.Unplaced, lost)
		for _, m := range s.members {
			require.Equal(t, m.Cluster, clusterOf(t, db, m.ID), lost)
		}
	}

	report, _ := rebuild(dropRows(t, 1000, kv.Memberships, kv.Clusters, kv.Feed))
	require.Equal(t, len(s.members), report.Unplaced)

	report, db := rebuild(dropRows(t, 2, kv.Records))
	require.Equal(t, []int{2, 1, len(s.members) - 2}, []int{int(report.LostRecords), report.LostDecisions, int(report.Records)})
	require.False(t, report.LostChanges)
	// The lost records are deleted without their ids.
	upToDate := collect(t, s.open(t, s.tampered(t, func(*transaction.Tx) {}), simDir).Changes(t.Context(), 0))
	(&follower{since: upToDate[len(upToDate)-1].Seq}).requireMustResynchronise(t, db)
	newFollower().requireCatchesUp(t, db, 5)
	for _, m := range s.members[2:] {
		require.Equal(t, m.Cluster, clusterOf(t, db, m.ID))
	}
}
