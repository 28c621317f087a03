package kv

import (
	"bytes"
	"math/rand/v2"
	"path"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/bench/simfs"
	"github.com/erdb/erdb/internal/codec"
)

// unclosedLog returns a folder whose log holds commits of a kilobyte each, with
// the log's name and what has been written to it.
func unclosedLog(t testing.TB, commits int, reopened bool) (fs *simfs.FS, log numberedFile, content []byte) {
	fs = simfs.New()
	require.NoError(t, fs.MkdirAll("db", 0o700))
	require.NoError(t, SyncFolder(fs, "/"))
	db, err := Open("db", Options{FS: fs, Counters: new(Counters), Create: true})
	require.NoError(t, err)
	if reopened {
		db.Destroy()
		db, err = Open("db", Options{FS: fs, Counters: new(Counters)})
		require.NoError(t, err)
	}
	defer db.Destroy()
	for key := range uint64(commits) {
		w := db.NewWrite(false)
		w.Run(Records).Set(key, bytes.Repeat([]byte("x"), 1000))
		require.NoError(t, w.Commit())
	}
	fs = fs.Crash(0, 0)
	names, err := fs.List("db")
	require.NoError(t, err)
	logs := logFile.among(names)
	log = logs[len(logs)-1]
	content, err = readFile(fs, path.Join("db", log.name))
	require.NoError(t, err)
	return fs, log, bytes.TrimRight(content, "\x00")
}

func TestDamageBeforeTheLastCommitOfAnUnclosedLogIsNamed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, reopened := range []bool{false, true} {
		fs, log, content := unclosedLog(t, 50, reopened)
		require.NoError(t, checkLastLog(fs, "db"))
		for range 50 {
			damaged := fs.Crash(0, 0)
			file, err := damaged.UnsafeGetFileDataBuffer(path.Join("db", log.name))
			require.NoError(t, err)
			file[random.IntN(len(content)-1100)] ^= 1 << random.IntN(8)
			_, err = Open("db", Options{FS: damaged, Counters: new(Counters)})
			require.ErrorIs(t, err, codec.ErrCorrupt)
		}
	}
}

func FuzzLog(f *testing.F) {
	_, log, content := unclosedLog(f, 3, false)
	f.Add(content)
	f.Add(content[1:])
	f.Fuzz(func(t *testing.T, content []byte) {
		end, _ := soundChunks(content, uint32(log.number))
		again, resumes := soundChunks(content[:end], uint32(log.number))
		require.Equal(t, end, again)
		require.False(t, resumes)
	})
}
