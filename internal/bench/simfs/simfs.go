// Package simfs is a file system in memory that can lose power, fail and be
// damaged. Only tests import it.
package simfs

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Op is one call on the file system.
type Op struct {
	Name    string // such as "write" or "sync"
	Path    string
	Changes bool
}

// ErrSkip is what a hook returns to make the operation report success and do nothing.
var ErrSkip = errors.New("skipped")

// FS runs one operation at a time, each after a hook.
type FS struct {
	*vfs.MemFS

	mu   sync.Mutex
	hook func(Op) error
	open int
}

// New returns an empty file system.
func New() *FS { return &FS{MemFS: vfs.NewCrashableMem()} }

// SetHook sets what runs before each operation. An error from it fails the
// operation. The hook may call Crash and nothing else of the FS.
func (f *FS) SetHook(hook func(Op) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hook = hook
}

// OpenFiles counts the files and locks that have not been closed.
func (f *FS) OpenFiles() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.open
}

// Crash returns what a power cut now would leave: all that was synced, and
// each other name and 4 KiB block with the given chance in 100. Call it from
// the hook, or while the file system is idle.
func (f *FS) Crash(percent int, seed uint64) *FS {
	return &FS{MemFS: f.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: rand.New(rand.NewPCG(seed, 0))})}
}

// Files returns the content of every file under dir, by path.
func (f *FS) Files(dir string) (map[string][]byte, error) {
	names, err := f.MemFS.List(dir)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for _, name := range names {
		name = path.Join(dir, name)
		if info, err := f.MemFS.Stat(name); err == nil && info.IsDir() {
			inner, err := f.Files(name)
			if err != nil {
				return nil, err
			}
			maps.Copy(files, inner)
			continue
		}
		content, err := f.UnsafeGetFileDataBuffer(name)
		if err != nil {
			return nil, err
		}
		files[name] = slices.Clone(content)
	}
	return files, nil
}

// Load returns a file system that holds these files, none of them synced.
func Load(files map[string][]byte) (*FS, error) {
	f := New()
	for name, content := range files {
		if err := f.MkdirAll(path.Dir(name), 0o700); err != nil {
			return nil, err
		}
		file, err := f.Create(name, vfs.WriteCategoryUnspecified)
		if err != nil {
			return nil, err
		}
		_, err = file.Write(slices.Clone(content))
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
	}
	return f, nil
}

func (f *FS) run(op Op, do func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hook != nil {
		switch err := f.hook(op); {
		case errors.Is(err, ErrSkip):
			return nil
		case err != nil:
			return err
		}
	}
	return do()
}

func (f *FS) change(name, path string, do func() error) error {
	return f.run(Op{name, path, true}, do)
}

func (f *FS) query[T any](name, path string, do func() (T, error)) (result T, err error) {
	err = f.run(Op{name, path, false}, func() (err error) { result, err = do(); return err })
	return result, err
}

func (f *FS) openFile(op Op, do func() (vfs.File, error)) (opened vfs.File, err error) {
	err = f.run(op, func() error {
		inner, err := do()
		if err == nil {
			f.open++
			opened = &file{File: inner, fs: f, path: op.Path}
		}
		return err
	})
	return opened, err
}

// Create implements vfs.FS.
func (f *FS) Create(name string, c vfs.DiskWriteCategory) (vfs.File, error) {
	return f.openFile(Op{"create", name, true}, func() (vfs.File, error) { return f.MemFS.Create(name, c) })
}

// Open implements vfs.FS.
func (f *FS) Open(name string, _ ...vfs.OpenOption) (vfs.File, error) {
	return f.openFile(Op{"open", name, false}, func() (vfs.File, error) { return f.MemFS.Open(name) })
}

// OpenReadWrite implements vfs.FS.
func (f *FS) OpenReadWrite(name string, c vfs.DiskWriteCategory, _ ...vfs.OpenOption) (vfs.File, error) {
	return f.openFile(Op{"open", name, false}, func() (vfs.File, error) { return f.MemFS.OpenReadWrite(name, c) })
}

// OpenDir implements vfs.FS.
func (f *FS) OpenDir(name string) (vfs.File, error) { return f.Open(name) }

// ReuseForWrite implements vfs.FS.
func (f *FS) ReuseForWrite(from, to string, c vfs.DiskWriteCategory) (vfs.File, error) {
	return f.openFile(Op{"reuse", to, true}, func() (vfs.File, error) { return f.MemFS.ReuseForWrite(from, to, c) })
}

// Link implements vfs.FS.
func (f *FS) Link(from, to string) error {
	return f.change("link", to, func() error { return f.MemFS.Link(from, to) })
}

// Rename implements vfs.FS.
func (f *FS) Rename(from, to string) error {
	return f.change("rename", to, func() error { return f.MemFS.Rename(from, to) })
}

// Remove implements vfs.FS.
func (f *FS) Remove(name string) error {
	return f.change("remove", name, func() error { return f.MemFS.Remove(name) })
}

// RemoveAll implements vfs.FS.
func (f *FS) RemoveAll(name string) error {
	return f.change("remove", name, func() error { return f.MemFS.RemoveAll(name) })
}

// MkdirAll implements vfs.FS.
func (f *FS) MkdirAll(name string, mode fs.FileMode) error {
	return f.change("mkdir", name, func() error { return f.MemFS.MkdirAll(name, mode) })
}

// List implements vfs.FS.
func (f *FS) List(name string) ([]string, error) {
	return f.query("list", name, func() ([]string, error) { return f.MemFS.List(name) })
}

// Stat implements vfs.FS.
func (f *FS) Stat(name string) (vfs.FileInfo, error) {
	return f.query("stat", name, func() (vfs.FileInfo, error) { return f.MemFS.Stat(name) })
}

// Lock implements vfs.FS.
func (f *FS) Lock(name string) (io.Closer, error) {
	return f.query("lock", name, func() (io.Closer, error) {
		inner, err := f.MemFS.Lock(name)
		if err != nil {
			return nil, err
		}
		f.open++
		return lock{inner, f}, nil
	})
}

type lock struct {
	inner io.Closer
	fs    *FS
}

func (l lock) Close() error { return l.fs.closed(l.inner) }

func (f *FS) closed(c io.Closer) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.open--
	return c.Close()
}

type file struct {
	vfs.File
	fs   *FS
	path string
}

func (f *file) Close() error    { return f.fs.closed(f.File) }
func (f *file) Sync() error     { return f.fs.change("sync", f.path, f.File.Sync) }
func (f *file) SyncData() error { return f.Sync() }

func (f *file) Stat() (vfs.FileInfo, error) { return f.fs.query("stat", f.path, f.File.Stat) }

func (f *file) Read(p []byte) (int, error) {
	return f.fs.query("read", f.path, func() (int, error) { return f.File.Read(p) })
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	return f.fs.query("read", f.path, func() (int, error) { return f.File.ReadAt(p, offset) })
}

func (f *file) Write(p []byte) (int, error) {
	return f.write(p, func(part []byte, _ int) (int, error) { return f.File.Write(part) })
}

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	return f.write(p, func(part []byte, done int) (int, error) { return f.File.WriteAt(part, offset+int64(done)) })
}

// write stores p as two operations, so that a crash or a fault can tear it.
func (f *file) write(p []byte, store func(part []byte, done int) (int, error)) (done int, err error) {
	for _, part := range [][]byte{p[:len(p)/2], p[len(p)/2:]} {
		err = f.fs.change("write", f.path, func() error {
			n, err := store(part, done)
			done += n
			return err
		})
		if err != nil {
			break
		}
	}
	return done, err
}
