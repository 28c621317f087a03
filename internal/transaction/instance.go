package transaction

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"

	"github.com/erdb/erdb/bucketstore"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/pagefile"
)

// instance is one opening of one generation. After a failure or a compaction a
// new instance takes over, and the old one lasts until its last view goes.
type instance struct {
	folder     folder
	generation uint32
	rows       *kv.DB
	pages      *pagefile.File
	readOnly   bool
	// lacksForkMarker caches a read of kv.MetaFork. It is guarded by Store.writer.
	lacksForkMarker bool
	views           int           // guarded by Store.mu
	gone            chan struct{} // closed by destroy
}

type openMode int

const (
	openToWrite openMode = iota
	openToRead
	openNew
)

// openInstance opens the generation that r names and returns its last commit.
func (s *Store) openInstance(f folder, r root, mode openMode) (*View, error) {
	return s.openFiles(f, f.generationPath(r.generation), r, mode)
}

func (s *Store) openFiles(f folder, dir string, r root, mode openMode) (*View, error) {
	pagesPath := f.disk.PathJoin(dir, pagesName)
	if mode == openNew {
		if err := f.disk.makeFolder(dir); err != nil {
			return nil, err
		}
		// Pebble syncs the folder when it opens.
		if err := pagefile.Create(f.disk, pagesPath, s.pageSize); err != nil {
			return nil, err
		}
	} else if _, err := f.disk.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, &codec.CorruptError{File: dir, Reason: "the folder is missing"}
	}
	in := &instance{folder: f, generation: r.generation, readOnly: mode == openToRead, gone: make(chan struct{})}
	var err error
	in.pages, err = pagefile.Open(pagesPath, pagefile.Options{
		FS: f.disk, CacheBytes: s.cacheBytes / 4, Counters: &s.pageCounters, ReadOnly: in.readOnly,
	})
	if err != nil {
		return nil, err
	}
	in.rows, err = kv.Open(dir, kv.Options{
		FS: f.disk, CacheBytes: s.cacheBytes - s.cacheBytes/4, ResidentBytes: s.residentBytes, Counters: &s.rowCounters,
		Create: mode == openNew, ReadOnly: in.readOnly, NoSync: f.disk.noSync, EagerCompaction: s.eager, Logger: s.logger,
	})
	if err != nil {
		return nil, errors.Join(err, in.pages.Close())
	}
	v := s.newView(in, 0)
	if err := v.restore(dir, r.floor); err != nil {
		v.Release()
		return nil, err
	}
	return v, nil
}

// restore loads the commit number and the page allocation into a new instance.
func (v *View) restore(dir string, floor uint64) error {
	commit, err := lastCommit(v.KV, dir, floor)
	if err != nil {
		return err
	}
	v.Commit = commit
	allocation, err := v.KV.Meta(kv.MetaPages)
	if err != nil {
		return err
	}
	if err := v.Pages.Restore(allocation, commit); err != nil {
		return err
	}
	return v.instance.rows.Accept()
}

// lastCommit reads the commit number, which must have reached the root's floor.
func lastCommit(rows *kv.Snapshot, dir string, floor uint64) (commit uint64, err error) {
	row, err := rows.Meta(kv.MetaCommit)
	if row != nil {
		d := codec.NewDecoder(row)
		commit = d.Uint64()
		err = d.Finish()
	}
	if err == nil && commit < floor {
		err = &codec.CorruptError{File: dir, Reason: fmt.Sprintf(
			"the MANIFEST ends at commit %d, but the store was closed at commit %d", commit, floor)}
	}
	return commit, err
}

func encodeCommit(commit uint64) []byte { return binary.LittleEndian.AppendUint64(nil, commit) }

// truncatePages frees the pages that failed commits appended to the page file.
func (in *instance) truncatePages() {
	d := in.folder.disk
	d.truncate(d.PathJoin(in.folder.generationPath(in.generation), pagesName), in.pages.CommittedSize())
}

func (s *Store) destroy(in *instance) {
	in.rows.Destroy()
	_ = in.pages.Close() // every page that counts was synced
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.instances, in)
	close(in.gone)
}

// View is the store as of one durable commit. It is safe from many goroutines.
type View struct {
	KV      *kv.Snapshot
	Commit  uint64 // counts commits; 0 in a new store
	Pages   *pagefile.File
	Buckets *bucketstore.Reader

	store    *Store
	instance *instance
	refs     int // guarded by Store.mu
}

// newView captures an instance's present state, with one reference.
func (s *Store) newView(in *instance, commit uint64) *View {
	rows := in.rows.Snapshot()
	v := &View{KV: rows, Commit: commit, Pages: in.pages, Buckets: bucketstore.NewReader(rows, in.pages), store: s, instance: in, refs: 1}
	s.mu.Lock()
	defer s.mu.Unlock()
	in.views++
	s.instances[in] = struct{}{}
	s.views[v] = struct{}{}
	return v
}

// Release gives up the caller's hold on the view. Call it once for each Store.View.
func (v *View) Release() {
	s := v.store
	s.mu.Lock()
	v.refs--
	last := v.refs == 0
	s.mu.Unlock()
	if !last {
		return
	}
	v.KV.Close()
	s.mu.Lock()
	delete(s.views, v)
	v.instance.views--
	last = v.instance.views == 0
	s.mu.Unlock()
	if last {
		s.destroy(v.instance)
	}
}
