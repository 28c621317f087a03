// Package transaction puts the rows in Pebble and the pages in the page file under
// one commit point, and looks after the folder that holds them.
//
// A commit writes its pages, syncs them, and then commits its rows, which
// include the page pointers and the free list. Readers share a View that is
// published only once the commit is durable.
package transaction

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/erdb/erdb/internal/base/oplog"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/pagefile"
)

// The errors of opening and using a store. Damage is a codec.CorruptError.
var (
	ErrNotStore    = errors.New("not an erdb store")
	ErrNewerFormat = errors.New("the store was written by a newer erdb; upgrade to open it")
	ErrLocked      = errors.New("the store is in use by another process, or is already open in this one; close it there first")
	ErrClosed      = kv.ErrClosed
	ErrReadOnly    = errors.New("the store is open read-only")
	ErrDiskFull    = errors.New("no space left on the disk; free some and try again")
)

// DefaultCacheBytes is the cache size when Options gives none.
const DefaultCacheBytes = 64 << 20

// Options say how to open a store. The zero value creates or opens one on disk.
type Options struct {
	FS            vfs.FS // nil is the operating system's
	CacheBytes    int64  // for rows and pages together
	ResidentBytes int64  // for whole tables that are often read
	PageSize      int    // for a new store; an existing one keeps its own
	NoCache       bool   // every block and page that is needed is read, and counted
	ReadOnly      bool   // changes no file; other read-only openers may share the store
	MustExist     bool
	NoSync        bool // for a scratch store: a power cut may destroy it
	// EagerCompaction empties Pebble's level 0 after every flush. That costs
	// writes and spares reads, which pays in a store with no cache.
	EagerCompaction bool
	// Logger, if not nil, receives recoveries and Pebble's compactions.
	Logger *slog.Logger
}

// Counters are the I/O of a store since it was opened.
type Counters struct {
	PageReads    uint64 // from the page file, cache hits not counted
	PageWrites   uint64
	BlocksLoaded uint64 // reads of Pebble's sstables, those of compactions included
	BytesWritten uint64 // by Pebble: logs, sstables and MANIFEST
	Syncs        uint64 // of any file or folder
}

// Store is an open store. It is safe from many goroutines.
type Store struct {
	folder        folder
	lock          io.Closer
	logger        *slog.Logger
	readOnly      bool
	unfinished    bool // being built: it has no root to recover from
	eager         bool
	cacheBytes    int64
	residentBytes int64
	pageSize      int

	pageCounters pagefile.Counters
	rowCounters  kv.Counters

	writer sync.Mutex // held by a transaction, a recovery or Close
	root   root       // guarded by writer
	stale  bool       // guarded by writer: a rewritten generation is still on disk

	mu        sync.Mutex
	current   *View // nil once closed; changed under writer and mu
	views     map[*View]struct{}
	instances map[*instance]struct{}
}

func newStore(dir string, o Options) (*Store, error) {
	s := &Store{
		readOnly:      o.ReadOnly,
		logger:        cmp.Or(o.Logger, oplog.Discard),
		eager:         o.EagerCompaction,
		cacheBytes:    cmp.Or(max(o.CacheBytes, 0), DefaultCacheBytes),
		residentBytes: o.ResidentBytes,
		pageSize:      cmp.Or(o.PageSize, pagefile.DefaultPageSize),
		views:         map[*View]struct{}{},
		instances:     map[*instance]struct{}{},
	}
	if o.NoCache {
		s.cacheBytes, s.residentBytes = 0, 0
	}
	if err := pagefile.CheckPageSize(s.pageSize); err != nil {
		return nil, err
	}
	var err error
	s.folder.disk = newDisk(o)
	s.folder.dir, err = s.folder.disk.absolute(dir)
	s.folder.disk.inheritOwner(s.folder.path(rootName))
	return s, err
}

// Open opens the store in dir, and creates it if dir is missing or empty. A
// folder that holds anything else, or a newer format, is refused untouched.
func Open(dir string, o Options) (*Store, error) {
	s, err := newStore(dir, o)
	if err != nil {
		return nil, err
	}
	if s.root, s.lock, err = s.folder.claim(o.ReadOnly, o.ReadOnly || o.MustExist); err != nil {
		return nil, err
	}
	start := time.Now()
	switch {
	case s.root.generation == 0:
		s.root.generation = 1
		s.current, err = s.create(s.folder, s.root, func(v *View) (*View, error) { return v, nil })
	case o.ReadOnly:
		s.current, err = s.openInstance(s.folder, s.root, openToRead)
	default:
		s.folder.removeInaccessiblePin()
		s.current, err = s.reopen()
	}
	if err != nil {
		return nil, errors.Join(err, s.lock.Close())
	}
	if s.current.Commit > s.root.floor {
		s.logger.Warn("recovery finished", "cause", "the store was not closed", "commits", s.current.Commit-s.root.floor, "duration", time.Since(start))
	}
	s.pageSize = s.current.Pages.PageSize()
	return s, nil
}

// claim locks the folder and reads its root, which is zero if there is no store yet.
func (f folder) claim(shared, mustExist bool) (root, io.Closer, error) {
	survey := func() (root, error) {
		r, err := f.survey()
		if err == nil && r.generation == 0 && mustExist {
			err = fmt.Errorf("%s is missing or empty: %w", f.dir, ErrNotStore)
		}
		return r, err
	}
	// Look first, so that no lock file is left in a folder that is refused.
	r, err := survey()
	if err == nil && r.generation == 0 {
		err = f.disk.makeFolder(f.dir)
	}
	if err != nil {
		return root{}, nil, err
	}
	lock, err := f.disk.lock(f.path(lockName), shared)
	if err != nil {
		return root{}, nil, err
	}
	if r, err = survey(); err != nil {
		return root{}, nil, errors.Join(err, lock.Close())
	}
	return r, lock, nil
}

// create makes the first generation in a claimed folder. The folder is no
// store until fill, which trades the empty view for a later one, has returned.
func (s *Store) create(f folder, r root, fill func(*View) (*View, error)) (*View, error) {
	if err := f.sweep(0); err != nil {
		return nil, err
	}
	if err := f.writeDraft(creatingName, r); err != nil {
		return nil, err
	}
	if err := f.disk.syncFolder(f.dir); err != nil {
		return nil, err
	}
	v, err := s.openInstance(f, root{generation: r.generation}, openNew)
	if err != nil {
		return nil, err
	}
	if v, err = fill(v); err != nil {
		return nil, err
	}
	if err := f.promote(creatingName); err != nil {
		v.Release()
		return nil, err
	}
	return v, nil
}

// reopen opens the root's generation for writing, and clears away any other.
func (s *Store) reopen() (*View, error) {
	// A killed process may have left the root's name unsynced.
	if err := s.folder.disk.syncFolder(s.folder.dir); err != nil {
		return nil, err
	}
	v, err := s.openInstance(s.folder, s.root, openToWrite)
	if errors.Is(err, ErrDiskFull) && s.reclaimSpace() == nil {
		v, err = s.openInstance(s.folder, s.root, openToWrite)
	}
	if err != nil {
		return nil, err
	}
	if err := s.folder.sweep(s.root.generation); err != nil {
		v.Release()
		return nil, err
	}
	v.instance.truncatePages()
	return v, nil
}

// reclaimSpace removes what interrupted writes have left. Opening for writing
// does that too, but only after it has written files of its own.
func (s *Store) reclaimSpace() error {
	v, err := s.openInstance(s.folder, s.root, openToRead)
	if err != nil {
		return err
	}
	defer v.Release()
	v.instance.truncatePages()
	return errors.Join(v.instance.rows.RemoveUncommitted(), s.folder.sweep(s.root.generation))
}

// View returns the last durable commit. The caller must Release it.
func (s *Store) View() (*View, error) {
	v, err := s.acquire()
	if err != nil || v.instance.rows.Err() == nil || !s.writer.TryLock() {
		return v, err
	}
	defer s.writer.Unlock()
	v.Release()
	_ = s.recover() // reads go on as best they can; the next Begin reports it
	return s.acquire()
}

func (s *Store) acquire() (*View, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil {
		return nil, ErrClosed
	}
	s.current.refs++
	return s.current, nil
}

// publish makes v, which may be nil, the current view. The caller holds writer.
func (s *Store) publish(v *View) {
	s.mu.Lock()
	old := s.current
	s.current = v
	s.mu.Unlock()
	old.Release()
}

// recover replaces an instance that cannot write. If the disk still refuses
// writes, it opens one that can at least read. The caller holds writer.
func (s *Store) recover() error {
	if s.current == nil {
		return ErrClosed
	}
	if s.readOnly {
		return ErrReadOnly
	}
	old := s.current.instance
	failure := old.rows.Err()
	if failure == nil && !old.readOnly || s.unfinished {
		return failure
	}
	if failure != nil {
		old.rows.Abandon(failure)
	}
	r, err := s.folder.survey()
	if err != nil {
		return err
	}
	if r.generation == 0 {
		return fmt.Errorf("%s has been removed: %w", s.folder.dir, ErrNotStore)
	}
	s.root = r
	finish := oplog.Start(s.logger, slog.LevelWarn, "recovery", "cause", cmp.Or(failure, ErrReadOnly))
	v, err := s.reopen()
	finish(err)
	if err != nil && failure != nil {
		// Only an acknowledged commit is sure to be durable.
		if v, _ = s.openInstance(s.folder, r, openToRead); v != nil && v.Commit != s.current.Commit {
			v.Release()
			v = nil
		}
	}
	if v != nil {
		if old.readOnly {
			old.rows.Abandon(errors.New("the store was reopened; try again"))
		}
		s.publish(v)
	}
	return err
}

// Counters returns the I/O so far.
func (s *Store) Counters() Counters {
	return Counters{
		PageReads:    s.pageCounters.Reads.Load(),
		PageWrites:   s.pageCounters.Writes.Load(),
		BlocksLoaded: s.rowCounters.BlocksLoaded.Load(),
		BytesWritten: s.rowCounters.BytesWritten.Load(),
		Syncs:        s.folder.disk.syncs.Load(),
	}
}

// Size returns the bytes in the store's files.
func (s *Store) Size() (int64, error) {
	v, err := s.acquire()
	if err != nil {
		return 0, err
	}
	defer v.Release()
	d, dir := s.folder.disk, s.folder.generationPath(v.instance.generation)
	names, err := d.List(dir)
	size := int64(rootSize)
	for _, name := range names {
		if info, err := d.Stat(d.PathJoin(dir, name)); err == nil { // Pebble may just have removed it
			size += info.Size()
		}
	}
	return size, err
}

// Close waits for the open transaction, if any, and releases the folder. Views
// that are still held fail from then on. An error loses no commit.
func (s *Store) Close() error {
	s.writer.Lock()
	defer s.writer.Unlock()
	v := s.current
	if v == nil {
		return ErrClosed
	}
	var err error
	// A failure that came earlier was reported then, or cost nothing.
	in := v.instance
	healthy := !in.readOnly && in.rows.Err() == nil
	if healthy {
		if err = in.rows.Settle(); err == nil && v.Commit > s.root.floor {
			err = s.folder.replaceRoot(root{format: s.root.format, generation: in.generation, floor: v.Commit})
		}
	}
	s.publish(nil)
	s.mu.Lock()
	for held := range s.instances {
		held.rows.Revoke()
	}
	s.mu.Unlock()
	if s.stale && healthy {
		err = errors.Join(err, s.folder.sweep(s.root.generation))
	}
	return errors.Join(err, s.lock.Close())
}
