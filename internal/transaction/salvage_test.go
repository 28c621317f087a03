package transaction_test

import (
	"maps"
	"path"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/bench/simfs"
	"github.com/erdb/erdb/internal/transaction"
)

func readRecords(t *testing.T, s *transaction.Store) []string {
	v, err := s.View()
	require.NoError(t, err)
	defer v.Release()
	rows, err := records(v)
	require.NoError(t, err)
	return rows
}

func removeManifest(t *testing.T, fs *simfs.FS) *simfs.FS {
	files, err := fs.Files(dir)
	require.NoError(t, err)
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return strings.HasPrefix(path.Base(name), "MANIFEST") })
	fs, err = simfs.Load(files)
	require.NoError(t, err)
	return fs
}

// Compactions zero sequence numbers and drop tombstones, while flushed logs and
// replaced sstables stay on disk. The process is killed before every rename and
// removal, and the oldest sstable cannot be removed, as if a reader held it.
func TestSalvageAfterKillIgnoresObsoleteFiles(t *testing.T) {
	type killedStore struct {
		fs        *simfs.FS
		completed int64
	}
	var (
		fs          = simfs.New()
		killed      []killedStore
		completed   atomic.Int64
		heldTable   string
		removeCount int
	)
	s, err := open(fs)
	require.NoError(t, err)
	fs.SetHook(func(op simfs.Op) error {
		if op.Name == "rename" || op.Name == "remove" {
			killed = append(killed, killedStore{fs.Crash(100, 0), completed.Load()})
		}
		if op.Name != "remove" || !strings.HasSuffix(op.Path, ".sst") {
			return nil
		}
		if removeCount++; heldTable == "" || heldTable == op.Path {
			heldTable = op.Path
			return syscall.EBUSY
		}
		return nil
	})
	states := [][]string{nil}
	for seed := range uint64(30) {
		require.NoError(t, write(seed, seed%7 != 1, 20, 20)(s))
		states = append(states, readRecords(t, s))
		completed.Add(1)
	}
	require.NoError(t, s.Close())
	require.Greater(t, removeCount, 1, "no compaction ran")
	states = append(states, states[len(states)-1])

	for i, k := range killed {
		if testing.Short() && i%8 != 0 {
			continue
		}
		for _, fs := range []*simfs.FS{removeManifest(t, k.fs), k.fs} {
			actual, _ := salvage(t, fs)
			require.Contains(t, states[k.completed:k.completed+2], actual, "kill %d, after %d commits", i, k.completed)
		}
	}
}
