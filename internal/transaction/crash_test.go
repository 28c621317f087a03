package transaction_test

import (
	"context"
	"errors"
	"flag"
	"path"
	"strings"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/bench/simfs"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

var long = flag.Bool("long", false, "interrupt every file operation")

// sample is a trial of one operation in n, or of all under -long.
func sample(n int) simfs.Trial {
	switch {
	case *long:
		n = 1
	case testing.Short():
		n *= 8
	}
	return simfs.Trial{Seed: 1, OneIn: n}
}

// rotation fills enough memtables for Pebble to rotate and reuse its logs.
func rotation() (steps []step) {
	for seed := range uint64(7) {
		steps = append(steps, write(100+seed, false, 10, 120<<10))
	}
	return steps
}

func fullWorkload() simfs.Workload[*transaction.Store] {
	if *long {
		return workload(rotation())
	}
	return workload()
}

func TestCrashes(t *testing.T) {
	count, err := fullWorkload().Crashes(sample(12))
	require.NoError(t, err)
	require.Positive(t, count)
	t.Log(count, "crashes")
}

func TestFaults(t *testing.T) {
	count, err := fullWorkload().Faults(sample(40))
	require.NoError(t, err)
	require.Positive(t, count)
	t.Log(count, "faults")
}

// The crash test is worth something only if it misses a sync that is gone.
func TestCrashesExposeAMissingSync(t *testing.T) {
	if testing.Short() {
		t.Skip("the engine's tests have a shorter one")
	}
	for _, pattern := range []string{"pages", "*.log", "*.ingest", "*.sst", "MANIFEST-*", "ERDB.creating", "ERDB.new", "erdb-*", dir} {
		t.Run(pattern, func(t *testing.T) {
			w := workload()
			w.Sessions = w.Sessions[:2]
			_, err := w.Crashes(simfs.Trial{Seed: 1, OneIn: 9, Skip: func(op simfs.Op) bool {
				matched, _ := path.Match(pattern, path.Base(op.Path))
				return op.Name == "sync" && matched
			}})
			require.ErrorContains(t, err, "crash before")
		})
	}
}

// Unsynced names may outlive a crash in any combination.
func TestAMarkerNeverOutlivesItsManifest(t *testing.T) {
	fs := simfs.New()
	var crashes []*simfs.FS
	marked := false
	fs.SetHook(func(op simfs.Op) error {
		for i := 0; marked && i < 20; i++ {
			crashes = append(crashes, fs.Crash(50, uint64(i)))
		}
		marked = op.Name == "create" && strings.Contains(op.Path, "marker.manifest.000002")
		return nil
	})
	session := func(fs *simfs.FS) {
		s, err := open(fs)
		require.NoError(t, err)
		require.NoError(t, errors.Join(write(1, false, 10, 10)(s), s.Close()))
	}
	session(fs)
	session(fs)
	require.NotEmpty(t, crashes)
	for _, crashed := range crashes {
		session(crashed)
	}
}

func TestFullDiskLeavesReadsWorking(t *testing.T) {
	fs := simfs.New()
	s, err := open(fs)
	require.NoError(t, err)
	require.NoError(t, write(1, false, 10, 10)(s))
	want, err := state(s)
	require.NoError(t, err)

	fs.TestingSetDiskUsage(vfs.DiskUsage{TotalBytes: 1 << 30, AvailBytes: 1000})
	require.ErrorIs(t, write(2, false, 10, 10)(s), transaction.ErrDiskFull)
	fs.TestingSetDiskUsage(vfs.DiskUsage{})

	fs.SetHook(func(op simfs.Op) error {
		if op.Changes && path.Base(op.Path) != "pages" {
			return syscall.ENOSPC
		}
		return nil
	})
	for range 3 {
		require.ErrorIs(t, write(2, false, 10, 10)(s), transaction.ErrDiskFull)
		got, err := state(s)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	fs.SetHook(nil)
	require.NoError(t, write(2, false, 10, 10)(s))
	require.NoError(t, s.Close())
}

// closedStore returns the files of a workload and the state in them.
func closedStore(t *testing.T) (files map[string][]byte, want string, rows []string) {
	fs, err := workload().Run()
	require.NoError(t, err)
	files, err = fs.Files(dir)
	require.NoError(t, err)
	s, err := open(fs)
	require.NoError(t, err)
	v, err := s.View()
	require.NoError(t, err)
	want, err = viewState(v)
	require.NoError(t, err)
	rows, err = records(v)
	require.NoError(t, err)
	v.Release()
	require.NoError(t, s.Close())
	return files, want, rows
}

func TestDamageIsNamedOrHarmless(t *testing.T) {
	files, want, _ := closedStore(t)
	for damage := range simfs.Damages(files, 200/sample(50).OneIn, 1) {
		fs, err := damage.Apply(files)
		require.NoError(t, err)
		var got string
		s, err := open(fs)
		if err == nil {
			got, err = state(s)
			_ = s.Close()
		}
		require.Zero(t, fs.OpenFiles(), damage)
		name := path.Base(damage.Path)
		if err == nil {
			require.Equal(t, want, got, damage)
			require.NotEqual(t, "ERDB", name, damage)
			require.False(t, strings.HasSuffix(name, ".sst"), "%v went unnoticed", damage)
			continue
		}
		require.ErrorIs(t, err, codec.ErrCorrupt, damage)
		for _, kind := range []string{"marker", "MANIFEST"} {
			if strings.HasPrefix(name, kind) {
				name = kind
			}
		}
		require.ErrorContains(t, err, name, damage)
	}
}

func salvage(t *testing.T, fs *simfs.FS) (rows []string, damage []error) {
	keep := func(table kv.Table, _ uint64) bool { return table == kv.Records }
	err := transaction.Salvage(context.Background(), dir, "saved", transaction.Options{FS: fs}, keep, func(_ *transaction.Store, found []error) error {
		damage = found
		return nil
	})
	require.NoError(t, err)
	s, err := transaction.Open("saved", transaction.Options{FS: fs, MustExist: true})
	require.NoError(t, err)
	v, err := s.View()
	require.NoError(t, err)
	rows, err = records(v)
	v.Release()
	require.NoError(t, errors.Join(err, s.Close()))
	require.Zero(t, fs.OpenFiles())
	return rows, damage
}

func TestSalvageLosesRowsOnlyWithTheirSstable(t *testing.T) {
	files, _, want := closedStore(t)
	for damage := range simfs.Damages(files, 50/sample(50).OneIn, 2) {
		fs, err := damage.Apply(files)
		require.NoError(t, err)
		got, reported := salvage(t, fs)
		if !strings.HasSuffix(damage.Path, ".sst") || len(reported) == 0 {
			require.Equal(t, want, got, damage)
		}
	}
}

func TestSalvageStepsOverABlockAndReadsTheLog(t *testing.T) {
	fs := simfs.New()
	s, err := open(fs)
	require.NoError(t, err)
	require.NoError(t, write(1, true, 2000, 100)(s))
	require.NoError(t, write(2, false, 10, 100)(s))
	v, err := s.View()
	require.NoError(t, err)
	want, err := records(v)
	require.NoError(t, err)
	v.Release()
	files, err := fs.Crash(0, 0).Files(dir)
	require.NoError(t, errors.Join(err, s.Close()))

	var largest string
	for name := range files {
		if strings.HasSuffix(name, ".sst") && len(files[name]) > len(files[largest]) {
			largest = name
		}
	}
	fs, err = simfs.Damage{Path: largest, Kind: "flip", Offset: len(files[largest]) / 2}.Apply(files)
	require.NoError(t, err)
	got, damage := salvage(t, fs)
	require.Len(t, damage, 1)
	require.ErrorContains(t, damage[0], largest)
	require.Subset(t, want, got)
	require.Equal(t, want[:20], got[:20])
	require.InDelta(t, 25, len(want)-len(got), 20, "one block holds about 35 rows")
}
