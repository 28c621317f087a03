package kv

import (
	"errors"
	"io"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Write categories that the guard treats apart. The first is Pebble's own.
const (
	compactionOutput vfs.DiskWriteCategory = "pebble-compaction"
	ingestOutput     vfs.DiskWriteCategory = "erdb-ingest"
)

var errCompactionStopped = errors.New("the compaction was stopped")

// guard stands between Pebble and the file system. Pebble answers a failed
// write by exiting, panicking or retrying for ever, so it is never shown one.
// The first failure freezes the guard: that change and all later ones are
// dropped and reported as done, which leaves the folder exactly as a crash at
// that moment would. Whoever needs a change to be real asks failure afterwards.
type guard struct {
	vfs.FS
	counters *Counters
	noSync   bool

	changing        sync.RWMutex // held shared during each change
	cause           atomic.Pointer[error]
	opening         atomic.Bool // a failed read freezes too: recovery must not take it for the log's end
	stopCompactions atomic.Bool

	obsolete obsoleteTracker

	mu       sync.Mutex
	holding  bool
	removals []string // held back, or failed and to be retried
	files    map[*guardedFile]struct{}
}

func newGuard(o Options) *guard {
	g := &guard{FS: o.FS, counters: o.Counters, noSync: o.NoSync, holding: true, files: map[*guardedFile]struct{}{}}
	g.obsolete.fileNumbers = map[uint64]bool{}
	g.opening.Store(true)
	return g
}

// failure is the reason for which the guard froze, or nil.
func (g *guard) failure() error {
	if cause := g.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}

func (g *guard) fail(err error) { g.cause.CompareAndSwap(nil, &err) }

// freeze is fail, and also waits for the changes under way.
func (g *guard) freeze(err error) {
	g.changing.Lock()
	defer g.changing.Unlock()
	g.fail(err)
}

// change makes one change to the folder, unless the guard is frozen.
func (g *guard) change(do func() error) {
	g.changing.RLock()
	defer g.changing.RUnlock()
	if g.failure() == nil {
		if err := do(); err != nil {
			g.fail(err)
		}
	}
}

// readFailure marks an I/O error that has changed nothing.
type readFailure struct{ error }

func (f readFailure) Unwrap() error { return f.error }

func (g *guard) noteRead(err error) error {
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if g.opening.Load() {
		g.fail(err)
	}
	return readFailure{err}
}

// releaseRemovals carries out the pending removals, and stops holding them back.
// Pebble deletes what its MANIFEST does not name, which must wait until the
// MANIFEST is known to be whole.
func (g *guard) releaseRemovals() {
	g.mu.Lock()
	names := g.removals
	g.holding, g.removals = false, nil
	g.mu.Unlock()
	for _, name := range names {
		g.remove(name)
	}
}

// remove removes an unused file. A failure is not an error: on Windows another
// process may have the file open, so the removal is retried with the next one.
func (g *guard) remove(name string) {
	if strings.HasSuffix(name, tableSuffix) {
		g.obsolete.save(g, g.PathDir(name))
	}
	g.change(func() error {
		if err := g.FS.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.removals = append(g.removals, name)
		}
		return nil
	})
}

func (g *guard) Remove(name string) error {
	if strings.HasSuffix(name, ingestSuffix) {
		return nil // Link has renamed it
	}
	g.mu.Lock()
	g.removals = append(g.removals, name)
	held := g.holding
	g.mu.Unlock()
	if !held {
		g.releaseRemovals()
	}
	return nil
}

// isOptionsDraft matches the file that Pebble would rename to OPTIONS. The
// options follow from the format version, and the file has no checksum, so it
// is never written.
func isOptionsDraft(name string) bool { return strings.HasSuffix(name, ".dbtmp") }

func (g *guard) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	// Pebble syncs the names of a new MANIFEST and of its marker together, so a
	// power cut could keep the marker alone.
	if strings.HasPrefix(g.PathBase(name), manifestMarker) {
		g.change(func() error { return SyncFolder(g.FS, g.PathDir(name)) })
	}
	var f vfs.File
	if !isOptionsDraft(name) {
		g.change(func() (err error) {
			if f, err = g.FS.Create(name, category); err == nil {
				f, err = g.padded(name, f)
			}
			return err
		})
	}
	return g.track(&guardedFile{File: f, writable: true, category: category}), nil
}

func (g *guard) ReuseForWrite(oldName, newName string, category vfs.DiskWriteCategory) (vfs.File, error) {
	var f vfs.File
	g.change(func() (err error) {
		if f, err = g.FS.ReuseForWrite(oldName, newName, category); err == nil {
			f, err = g.padded(newName, f)
		}
		return err
	})
	return g.track(&guardedFile{File: f, writable: true}), nil
}

func (g *guard) Rename(oldName, newName string) error {
	if !isOptionsDraft(oldName) {
		g.change(func() error { return g.FS.Rename(oldName, newName) })
	}
	return nil
}

// Link renames. Pebble links only the files that it ingests, and then removes
// the originals; FAT, exFAT and many shared directories have no hard links.
func (g *guard) Link(oldName, newName string) error { return g.Rename(oldName, newName) }

// MkdirAll does nothing, since the folder is the caller's to make.
func (g *guard) MkdirAll(string, fs.FileMode) error { return nil }

// Lock does nothing. The caller holds the lock, across reopenings.
func (g *guard) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

func (g *guard) Open(name string, opts ...vfs.OpenOption) (vfs.File, error) {
	f, err := g.FS.Open(name, opts...)
	if err != nil {
		return nil, g.noteRead(err)
	}
	return g.track(&guardedFile{File: f, table: strings.HasSuffix(name, tableSuffix)}), nil
}

func (g *guard) OpenDir(name string) (vfs.File, error) {
	f, err := g.FS.OpenDir(name)
	if err != nil {
		return nil, g.noteRead(err)
	}
	return g.track(&guardedFile{File: f}), nil
}

func (g *guard) List(dir string) ([]string, error) {
	names, err := g.FS.List(dir)
	return names, g.noteRead(err)
}

func (g *guard) Stat(name string) (vfs.FileInfo, error) {
	info, err := g.FS.Stat(name)
	return info, g.noteRead(err)
}

func (g *guard) Unwrap() vfs.FS { return g.FS }

func (g *guard) track(f *guardedFile) *guardedFile {
	f.guard = g
	g.mu.Lock()
	defer g.mu.Unlock()
	if f.File != nil {
		g.files[f] = struct{}{}
	}
	return f
}

// closeFiles closes what Pebble leaves open when it gives up half way.
func (g *guard) closeFiles() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for f := range g.files {
		_ = f.File.Close() // nothing in it was acknowledged
	}
	clear(g.files)
}

// guardedFile is a file under a guard. File is nil if its creation was dropped.
type guardedFile struct {
	vfs.File
	guard    *guard
	category vfs.DiskWriteCategory
	writable bool
	table    bool
}

func (f *guardedFile) change(do func() error) {
	if f.File != nil {
		f.guard.change(do)
	}
}

func (f *guardedFile) Write(p []byte) (int, error) {
	if f.category == compactionOutput && (f.guard.stopCompactions.Load() || f.guard.failure() != nil) {
		return 0, errCompactionStopped
	}
	f.change(func() error {
		n, err := f.File.Write(p)
		f.guard.counters.BytesWritten.Add(uint64(max(n, 0)))
		return err
	})
	return len(p), nil
}

func (f *guardedFile) Sync() error {
	f.change(func() error { return f.File.Sync() })
	return nil
}

func (f *guardedFile) SyncData() error {
	f.change(func() error { return f.File.SyncData() })
	return nil
}

// SyncTo and Preallocate are hints. Dropping them keeps small stores small.
func (f *guardedFile) SyncTo(int64) (bool, error)     { return false, nil }
func (f *guardedFile) Preallocate(int64, int64) error { return nil }

func (f *guardedFile) Fd() uintptr {
	if f.File == nil {
		return vfs.InvalidFd
	}
	return f.File.Fd()
}

func (f *guardedFile) Stat() (vfs.FileInfo, error) {
	if !f.writable {
		info, err := f.File.Stat()
		return info, f.guard.noteRead(err)
	}
	var info vfs.FileInfo = emptyFile{}
	f.change(func() error {
		actual, err := f.File.Stat()
		if err == nil {
			info = actual
		}
		return err
	})
	return info, nil
}

func (f *guardedFile) Read(p []byte) (int, error) {
	n, err := f.File.Read(p)
	return n, f.guard.noteRead(err)
}

func (f *guardedFile) ReadAt(p []byte, offset int64) (int, error) {
	if f.table {
		f.guard.counters.BlocksLoaded.Add(1)
	}
	n, err := f.File.ReadAt(p, offset)
	return n, f.guard.noteRead(err)
}

func (f *guardedFile) Close() error {
	g := f.guard
	g.mu.Lock()
	_, open := g.files[f]
	delete(g.files, f)
	g.mu.Unlock()
	if open {
		if err := f.File.Close(); err != nil && f.writable {
			g.fail(err)
		}
	}
	return nil
}

// emptyFile describes a file whose writes are dropped.
type emptyFile struct{}

func (emptyFile) Name() string           { return "" }
func (emptyFile) Size() int64            { return 0 }
func (emptyFile) Mode() fs.FileMode      { return 0 }
func (emptyFile) ModTime() time.Time     { return time.Time{} }
func (emptyFile) IsDir() bool            { return false }
func (emptyFile) Sys() any               { return nil }
func (emptyFile) DeviceID() vfs.DeviceID { return vfs.DeviceID{} }
