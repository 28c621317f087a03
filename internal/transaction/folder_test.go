package transaction_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/bench/simfs"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

func openOnDisk(t *testing.T, dir string, o transaction.Options) *transaction.Store {
	s, err := transaction.Open(dir, o)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// tree returns the mode and content of everything under dir.
func tree(t *testing.T, dir string) (modes map[string]fs.FileMode, contents map[string]string) {
	modes, contents = map[string]fs.FileMode{}, map[string]string{}
	require.NoError(t, filepath.Walk(dir, func(name string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if modes[name] = info.Mode().Perm(); info.Mode().IsRegular() && info.Size() > 0 {
			var content []byte
			content, err = os.ReadFile(name)
			contents[name] = string(content)
		}
		return err
	}))
	return modes, contents
}

func TestOtherFoldersAreRefusedUntouched(t *testing.T) {
	for _, name := range []string{"notes.txt", "ERDB", "MANIFEST-000001"} {
		dir := t.TempDir()
		file := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(file, []byte("someone else's"), 0o600))
		for _, path := range []string{dir, file} {
			_, err := transaction.Open(path, transaction.Options{})
			require.ErrorIs(t, err, transaction.ErrNotStore)
		}
		modes, contents := tree(t, dir)
		require.Len(t, modes, 2)
		require.Equal(t, map[string]string{file: "someone else's"}, contents)
	}
	missing := filepath.Join(t.TempDir(), "missing")
	for _, o := range []transaction.Options{{MustExist: true}, {ReadOnly: true}} {
		_, err := transaction.Open(missing, o)
		require.ErrorIs(t, err, transaction.ErrNotStore)
		require.NoDirExists(t, missing)
	}
}

func TestOneWriterOrManyReaders(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "store")
	s := openOnDisk(t, dir, transaction.Options{})
	require.NoError(t, write(1, false, 10, 10)(s))
	paths := []string{dir}
	if link := filepath.Join(t.TempDir(), "link"); runtime.GOOS != "windows" {
		require.NoError(t, os.Symlink(dir, link))
		paths = append(paths, link, dir) // the refusal must not have dropped the lock
	}
	for _, path := range paths {
		for _, readOnly := range []bool{false, true} {
			_, err := transaction.Open(path, transaction.Options{ReadOnly: readOnly})
			require.ErrorIs(t, err, transaction.ErrLocked)
		}
	}
	require.NoError(t, s.Close())

	_, before := tree(t, dir)
	first, second := openOnDisk(t, dir, transaction.Options{ReadOnly: true}), openOnDisk(t, dir, transaction.Options{ReadOnly: true})
	_, err := transaction.Open(dir, transaction.Options{})
	require.ErrorIs(t, err, transaction.ErrLocked)
	require.ErrorIs(t, write(2, false, 1, 1)(first), transaction.ErrReadOnly)
	require.NoError(t, first.Close())
	require.NoError(t, second.Close())
	_, after := tree(t, dir)
	require.Equal(t, before, after)
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	parent := filepath.Join(t.TempDir(), "parent")
	s := openOnDisk(t, filepath.Join(parent, "store"), transaction.Options{})
	require.NoError(t, write(1, true, 10, 10)(s))
	require.NoError(t, write(2, false, 10, 10)(s))
	require.NoError(t, transaction.Backup(t.Context(), filepath.Join(parent, "store"), filepath.Join(parent, "copy"), transaction.Options{}))
	require.NoError(t, s.Close())
	modes, _ := tree(t, parent)
	for name, mode := range modes {
		require.Zero(t, mode&0o077, name)
	}
}

func TestUseAfterClose(t *testing.T) {
	files := simfs.New()
	s, err := open(files)
	require.NoError(t, err)
	held, err := s.View()
	require.NoError(t, err)
	require.NoError(t, s.Close())

	_, err = held.KV.Get(kv.Records, 1)
	require.ErrorIs(t, err, transaction.ErrClosed)
	_, err = s.View()
	require.ErrorIs(t, err, transaction.ErrClosed)
	_, err = s.Begin(false)
	require.ErrorIs(t, err, transaction.ErrClosed)
	require.ErrorIs(t, s.Close(), transaction.ErrClosed)

	s, err = open(files)
	require.NoError(t, err, "a view that is still held does not keep the lock")
	held.Release()
	require.NoError(t, s.Close())
	require.Zero(t, files.OpenFiles())
}

func TestSyncsOfACommit(t *testing.T) {
	s, err := open(simfs.New())
	require.NoError(t, err)
	before := s.Counters().Syncs
	tx, err := s.Begin(false)
	require.NoError(t, err)
	tx.Write.Run(kv.Records).Set(1, []byte("row"))
	require.NoError(t, tx.Commit(nil))
	require.EqualValues(t, 1, s.Counters().Syncs-before, "the log")
	require.NoError(t, write(1, false, 1, 1)(s))
	require.EqualValues(t, 3, s.Counters().Syncs-before, "and then the pages and the log")
	require.NoError(t, s.Close())
}

func TestBackupRefusesAFolderInUse(t *testing.T) {
	dir, other, foreign := t.TempDir(), t.TempDir(), t.TempDir()
	require.NoError(t, openOnDisk(t, dir, transaction.Options{}).Close())
	require.NoError(t, openOnDisk(t, other, transaction.Options{}).Close())
	require.NoError(t, os.WriteFile(filepath.Join(foreign, "notes"), nil, 0o600))
	for to, message := range map[string]string{
		dir: "own folder", filepath.Join(dir, "copy"): "own folder", other: "is there already", foreign: "not empty",
	} {
		require.ErrorContains(t, transaction.Backup(t.Context(), dir, to, transaction.Options{}), message)
	}
}

func TestAnInterruptedBackupIsNoStore(t *testing.T) {
	files := simfs.New()
	s, err := open(files)
	require.NoError(t, err)
	require.NoError(t, write(1, false, 10, 10)(s))
	v, err := s.View()
	require.NoError(t, err)
	want, err := viewState(v)
	require.NoError(t, err)
	var crashes []*simfs.FS
	files.SetHook(func(op simfs.Op) error {
		if op.Name == "sync" {
			crashes = append(crashes, files.Crash(50, uint64(len(crashes))))
		}
		return nil
	})
	require.NoError(t, v.Backup(t.Context(), "copy"))
	files.SetHook(nil)
	v.Release()
	require.NoError(t, s.Close())
	for i, crashed := range append(crashes, files.Crash(0, 0)) {
		s, err := transaction.Open("copy", transaction.Options{FS: crashed, MustExist: true})
		if err != nil && i < len(crashes) {
			require.ErrorIs(t, err, transaction.ErrNotStore)
			continue
		}
		require.NoError(t, err)
		got, err := state(s)
		require.NoError(t, err)
		require.Equal(t, want, got)
		require.NoError(t, s.Close())
	}
}

// Each session adds a file to level 0, and none lasts long enough to compact.
func TestShortSessionsDoNotPileUpFiles(t *testing.T) {
	files := simfs.New()
	for seed := range uint64(40) {
		s, err := open(files)
		require.NoError(t, err)
		require.NoError(t, write(seed, false, 10, 10)(s))
		require.NoError(t, s.Close())
	}
	left, err := files.Files(dir)
	require.NoError(t, err)
	require.Less(t, len(left), 22)
}
