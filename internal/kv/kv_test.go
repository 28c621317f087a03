package kv_test

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/bench/simfs"
	"github.com/erdb/erdb/internal/kv"
)

func open(t *testing.T, cacheBytes int64) (*kv.DB, *kv.Counters) {
	return openWith(t, kv.Options{CacheBytes: cacheBytes})
}

func openWith(t *testing.T, o kv.Options) (*kv.DB, *kv.Counters) {
	counters := new(kv.Counters)
	o.FS, o.Counters, o.Create = vfs.NewMem(), counters, true
	require.NoError(t, o.FS.MkdirAll("db", 0o700))
	db, err := kv.Open("db", o)
	require.NoError(t, err)
	t.Cleanup(db.Destroy)
	require.NoError(t, db.Accept())
	return db, counters
}

func requireRows(t *testing.T, s *kv.Snapshot, table kv.Table, want map[uint64][]byte, random *rand.Rand) {
	got := map[uint64][]byte{}
	require.NoError(t, s.Scan(table, 0, func(key uint64, value []byte) (bool, error) {
		got[key] = slices.Clone(value)
		return true, nil
	}))
	require.True(t, maps.EqualFunc(want, got, bytes.Equal))
	for _, n := range []int{1, 8, 40, 900} { // through the filters, by seeks and by steps
		keys := []uint64{math.MaxUint64}
		for range n {
			keys = append(keys, random.Uint64N(1100))
		}
		slices.Sort(keys)
		visits := 0
		require.NoError(t, s.GetMany(table, keys, func(i int, value []byte) error {
			row, present := want[keys[i]]
			if visits++; present != (value != nil) || !bytes.Equal(row, value) {
				return fmt.Errorf("key %d is %q, not %q", keys[i], value, row)
			}
			return nil
		}))
		require.Len(t, keys, visits)
	}
}

// Bulk and small commits, deletes among both, must read back as a map does, and
// an old snapshot must not change.
func TestRowsFollowAMap(t *testing.T) {
	// No table in memory, one that keeps outgrowing its room, and one that fits.
	for _, room := range []int64{0, 64 << 10, 1 << 20} {
		db, _ := openWith(t, kv.Options{CacheBytes: 1 << 20, ResidentBytes: room})
		followAMap(t, db)
	}
}

func followAMap(t *testing.T, db *kv.DB) {
	random, rows := rand.New(rand.NewPCG(1, 1)), map[uint64][]byte{}
	for round := range 40 {
		before, old := db.Snapshot(), maps.Clone(rows)
		w := db.NewWrite(random.IntN(4) == 0)
		high, low := w.Run(kv.Records), w.Run(kv.Records)
		w.Run(kv.Tombstones).Set(0, []byte("another table"))
		change := func(run *kv.Run, key uint64) {
			switch random.IntN(8) {
			case 0:
				run.Delete(key)
				delete(rows, key)
			case 1:
				rows[key] = bytes.Repeat([]byte{byte(round)}, random.IntN(30))
				run.Set(key, rows[key])
			}
		}
		for key := range uint64(500) {
			change(low, key)
			change(high, key+500)
		}
		change(high, math.MaxUint64)
		require.NoError(t, w.Commit())
		db.AwaitResidents()
		after := db.Snapshot()
		requireRows(t, before, kv.Records, old, random)
		requireRows(t, after, kv.Records, rows, random)
		before.Close()
		after.Close()
	}
}

func TestATableThatIsOftenReadMovesIntoMemoryIfItFits(t *testing.T) {
	for room, fits := range map[int64]bool{1 << 20: true, 1 << 10: false} {
		db, counters := openWith(t, kv.Options{ResidentBytes: room})
		w := db.NewWrite(true)
		run := w.Run(kv.Records)
		for key := range uint64(500) {
			run.Set(key*key*key, fmt.Append(nil, key))
		}
		require.NoError(t, w.Commit())
		s := db.Snapshot()
		var loaded uint64
		for range 2 {
			before := counters.BlocksLoaded.Load()
			for key := range uint64(500) {
				value, err := s.Get(kv.Records, key*key*key)
				require.NoError(t, err)
				require.Equal(t, fmt.Sprint(key), string(value))
			}
			loaded = counters.BlocksLoaded.Load() - before
			db.AwaitResidents()
		}
		s.Close()
		require.Equal(t, fits, loaded == 0)
	}
}

func TestMisorderedWritesAreRefusedWhole(t *testing.T) {
	db, _ := open(t, 0)
	for _, bulk := range []bool{false, true} {
		w := db.NewWrite(bulk)
		run := w.Run(kv.Records)
		run.Set(2, nil)
		run.Set(2, nil)
		require.ErrorContains(t, w.Commit(), "out of order")

		w = db.NewWrite(bulk)
		w.SetMeta(kv.MetaSchema, []byte("x"))
		w.Run(kv.Records).Set(2, nil)
		w.Run(kv.Records).Set(2, nil)
		require.ErrorContains(t, w.Commit(), "overlap")
	}
	require.NoError(t, db.Err())
	s := db.Snapshot()
	defer s.Close()
	row, err := s.Meta(kv.MetaSchema)
	require.NoError(t, err)
	require.Nil(t, row)
}

func TestBlocksAreCountedUnlessCached(t *testing.T) {
	for _, cacheBytes := range []int64{0, 1 << 20} {
		db, counters := open(t, cacheBytes)
		w := db.NewWrite(true)
		w.Run(kv.Records).Set(1, []byte("one"))
		require.NoError(t, w.Commit())
		require.Positive(t, counters.BytesWritten.Load())
		s := db.Snapshot()
		var loaded uint64
		for range 2 {
			before := counters.BlocksLoaded.Load()
			_, err := s.Get(kv.Records, 1)
			require.NoError(t, err)
			loaded = counters.BlocksLoaded.Load() - before
		}
		s.Close()
		if cacheBytes == 0 {
			require.EqualValues(t, 2, loaded, "an index block and a data block")
		} else {
			require.Zero(t, loaded)
		}
	}
}

func TestACompactionThatCannotReadFailsNoCommit(t *testing.T) {
	fs := simfs.New()
	require.NoError(t, fs.MkdirAll("db", 0o700))
	db, err := kv.Open("db", kv.Options{FS: fs, Counters: new(kv.Counters), Create: true})
	require.NoError(t, err)
	t.Cleanup(db.Destroy)
	require.NoError(t, db.Accept())
	commit := func(bulk bool) error {
		w := db.NewWrite(bulk)
		w.Run(kv.Records).Set(1, []byte("one"))
		return w.Commit()
	}
	for range 5 { // enough layers for the first small commit to start a compaction
		require.NoError(t, commit(true))
	}
	failed := make(chan struct{})
	note := sync.OnceFunc(func() { close(failed) })
	fs.SetHook(func(op simfs.Op) error {
		if op.Changes || !strings.HasSuffix(op.Path, ".sst") || op.Name == "close" {
			return nil
		}
		note()
		return syscall.EIO
	})
	require.NoError(t, commit(false))
	<-failed
	fs.SetHook(nil)
	require.NoError(t, commit(false))
	require.NoError(t, db.Settle())
}

func TestADroppedRangeOutlivesOnlyItsSnapshots(t *testing.T) {
	fs := simfs.New()
	require.NoError(t, fs.MkdirAll("db", 0o700))
	db, err := kv.Open("db", kv.Options{FS: fs, Counters: new(kv.Counters), Create: true})
	require.NoError(t, err)
	require.NoError(t, db.Accept())
	commit := func(dropBelow, key uint64, value string) {
		w := db.NewWrite(true)
		if dropBelow > 0 {
			require.NoError(t, w.DropBelow(kv.Postings, dropBelow))
		}
		w.Run(kv.Postings).Set(key, []byte(value))
		require.NoError(t, w.Commit())
		db.Reclaim()
		require.NoError(t, db.Err())
	}
	random := rand.New(rand.NewPCG(2, 2))
	requireNow := func(want map[uint64][]byte) {
		s := db.Snapshot()
		defer s.Close()
		requireRows(t, s, kv.Postings, want, random)
	}
	commit(0, 1, "first generation")
	before := db.Snapshot()
	commit(10, 10, "second")
	requireRows(t, before, kv.Postings, map[uint64][]byte{1: []byte("first generation")}, random)
	requireNow(map[uint64][]byte{10: []byte("second")})

	commit(0, 2, "written into the dropped range")
	before.Close()
	db.Reclaim()
	requireNow(map[uint64][]byte{2: []byte("written into the dropped range"), 10: []byte("second")})

	commit(20, 20, "third")
	requireNow(map[uint64][]byte{20: []byte("third")})
	db.Destroy()
	files, err := fs.Files("db")
	require.NoError(t, err)
	for name, content := range files {
		require.NotContains(t, string(content), "first generation", name)
	}
}

// A log is as large as its memtable, which is what takes the host's memory.
func TestSmallStoreKeepsSmallMemtables(t *testing.T) {
	fs := simfs.New()
	require.NoError(t, fs.MkdirAll("db", 0o700))
	db, err := kv.Open("db", kv.Options{FS: fs, Counters: new(kv.Counters), Create: true, CacheBytes: 128 << 20})
	require.NoError(t, err)
	require.NoError(t, db.Accept())
	for range 400 {
		w := db.NewWrite(false)
		run := w.Run(kv.Records)
		for key := range uint64(50) {
			run.Set(key, make([]byte, 1000))
		}
		require.NoError(t, w.Commit())
	}
	db.Destroy()
	files, err := fs.Files("db")
	require.NoError(t, err)
	for name, content := range files {
		require.Less(t, len(content), 2<<20, name)
	}
}
