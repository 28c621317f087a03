package kv

import (
	"github.com/cockroachdb/pebble/v2/vfs"
)

// TemporaryFile is scratch space on the store's disk. It is never synced.
type TemporaryFile struct {
	vfs.File
	fs   vfs.FS
	name string
}

// CreateTemporaryFile creates a file that is named like an uncommitted sstable,
// so that the next opener removes it after a crash. It bypasses the guard: its
// failure fails the commit that needs it, and leaves the DB writable.
func (w *Write) CreateTemporaryFile() (*TemporaryFile, error) {
	fs := w.db.guard.FS
	name := fs.PathJoin(w.db.dir, ingestFile.name(w.db.nextFile.Add(1)))
	f, err := fs.Create(name, ingestOutput)
	if err != nil {
		return nil, err
	}
	return &TemporaryFile{File: f, fs: fs, name: name}, nil
}

// Close removes the file. Nothing depends on its contents by then, so it cannot fail.
func (f *TemporaryFile) Close() error {
	_ = f.File.Close()
	_ = f.fs.Remove(f.name) // otherwise the next opener does
	return nil
}
