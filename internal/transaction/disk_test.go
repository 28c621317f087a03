package transaction_test

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/bench/simfs"
	"github.com/erdb/erdb/internal/transaction"
)

func listFiles(t *testing.T, fs *simfs.FS) []string {
	files, err := fs.Files(dir)
	require.NoError(t, err)
	return slices.Sorted(maps.Keys(files))
}

// limitCapacity makes writes fail while the store's files exceed capacity bytes.
func limitCapacity(fs *simfs.FS, capacity int) {
	fs.SetHook(func(op simfs.Op) error {
		if op.Name != "write" {
			return nil
		}
		files, err := fs.Files(dir)
		size := 0
		for _, content := range files {
			size += len(content)
		}
		if size > capacity {
			return syscall.ENOSPC
		}
		return err
	})
}

func TestFileSystemWithoutLinksOrDirectorySync(t *testing.T) {
	fs := simfs.New()
	fs.SetHook(func(op simfs.Op) error {
		if op.Name == "link" {
			return syscall.EPERM
		}
		if info, err := fs.MemFS.Stat(op.Path); op.Name == "sync" && err == nil && info.IsDir() {
			return syscall.EINVAL
		}
		return nil
	})
	s, err := open(fs)
	require.NoError(t, err)
	require.NoError(t, write(1, true, 100, 10)(s))
	expected, err := state(s)
	require.NoError(t, err)
	require.NoError(t, compact(s))
	require.NoError(t, s.Close())
	require.NoError(t, transaction.Backup(t.Context(), dir, "copy", transaction.Options{FS: fs}))

	s, err = transaction.Open("copy", transaction.Options{FS: fs})
	require.NoError(t, err)
	actual, err := state(s)
	require.NoError(t, err)
	require.Equal(t, expected, actual)
	require.NoError(t, s.Close())
}

func TestWriteThatFillsTheDiskFreesItsFiles(t *testing.T) {
	for name, fill := range map[string]step{"bulk commit": write(2, true, 1000, 1000), "compaction": compact} {
		t.Run(name, func(t *testing.T) {
			fs := simfs.New()
			s, err := open(fs)
			require.NoError(t, err)
			require.NoError(t, write(1, true, 300, 1000)(s))
			before := listFiles(t, fs)
			limitCapacity(fs, 400_000)
			require.ErrorIs(t, fill(s), transaction.ErrDiskFull)
			require.Equal(t, before, listFiles(t, fs))
			require.NoError(t, write(3, false, 10, 10)(s))
			require.NoError(t, s.Close())
		})
	}
}

func TestOpenOnFullDiskRemovesUncommittedFiles(t *testing.T) {
	files, expected, _ := closedStore(t)
	for _, name := range []string{"erdb-000002/000001.ingest", "erdb-000002/000999.sst", "erdb-000003/000005.sst"} {
		withLeftover := maps.Clone(files)
		withLeftover[path.Join(dir, name)] = make([]byte, 1<<20)
		fs, err := simfs.Load(withLeftover)
		require.NoError(t, err)
		limitCapacity(fs, 1<<20)
		s, err := open(fs)
		require.NoError(t, err, name)
		actual, err := state(s)
		require.NoError(t, err)
		require.Equal(t, expected, actual)
		require.NoError(t, write(1, false, 10, 10)(s))
		require.NoError(t, s.Close())
	}
}

func TestAbortTruncatesThePageFile(t *testing.T) {
	s := openOnDisk(t, t.TempDir(), transaction.Options{})
	require.NoError(t, write(1, false, 10, 10)(s))
	before, err := s.Size()
	require.NoError(t, err)
	tx, err := s.Begin(false)
	require.NoError(t, err)
	for range 10 {
		_, err := tx.PageWrite.Write(nil)
		require.NoError(t, err)
	}
	tx.Abort()
	after, err := s.Size()
	require.NoError(t, err)
	require.Equal(t, before, after)
	_, err = state(s)
	require.NoError(t, err)
}

// On Windows a file cannot be removed while some other programs have it open.
func TestFailedRemovalsAreRetried(t *testing.T) {
	fs := simfs.New()
	s, err := open(fs)
	require.NoError(t, err)
	failed := map[string]bool{}
	fs.SetHook(func(op simfs.Op) error {
		if op.Name == "remove" && strings.HasSuffix(op.Path, ".sst") {
			failed[op.Path] = true
			return syscall.EBUSY
		}
		return nil
	})
	for seed := range uint64(30) {
		require.NoError(t, write(seed, true, 10, 10)(s))
	}
	fs.SetHook(nil)
	require.NoError(t, s.Close())
	require.NotEmpty(t, failed)
	for _, name := range listFiles(t, fs) {
		require.False(t, failed[name], name)
	}
}

func TestInaccessiblePinDoesNotPreventPageReuse(t *testing.T) {
	files, _, _ := closedStore(t)
	pin := path.Join(dir, "ERDB.pin")
	files[pin] = nil
	disk, err := simfs.Load(files)
	require.NoError(t, err)
	disk.SetHook(func(op simfs.Op) error {
		if op.Path == pin && (op.Name == "open" || op.Name == "lock") {
			return fs.ErrPermission
		}
		return nil
	})
	s, err := open(disk)
	require.NoError(t, err)
	for seed := range uint64(100) {
		require.NoError(t, write(seed, false, 1, 1)(s))
	}
	v, err := s.View()
	require.NoError(t, err)
	allocation, err := v.Allocation()
	v.Release()
	require.NoError(t, err)
	require.Less(t, allocation.Count, uint32(100))
	require.NoError(t, s.Close())
}
