package kv

import (
	"bytes"
	"cmp"
	"container/heap"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/batchrepr"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/wal"

	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/codec"
)

// ingestStamp records in an ingested sstable the highest sequence number that
// came before it. Pebble keeps such a file's age only in the MANIFEST, and
// Salvage must be able to order files without one.
type ingestStamp uint64

const ingestStampName = "erdb.after"

func (s ingestStamp) FinishTable(b []byte) ([]byte, error) {
	return binary.LittleEndian.AppendUint64(b, uint64(s)), nil
}
func (ingestStamp) Name() string                                           { return ingestStampName }
func (ingestStamp) AddPointKey(sstable.InternalKey, []byte) error          { return nil }
func (ingestStamp) AddRangeKeys(sstable.Span) error                        { return nil }
func (ingestStamp) AddCollectedWithSuffixReplacement(_, _, _ []byte) error { return nil }
func (ingestStamp) SupportsSuffixReplacement() bool                        { return false }
func (ingestStamp) FinishDataBlock(b []byte) ([]byte, error)               { return b, nil }
func (ingestStamp) AddPrevDataBlockToIndexBlock()                          {}
func (ingestStamp) FinishIndexBlock(b []byte) ([]byte, error)              { return b, nil }

// version is one state of one row, as some file has it.
type version struct {
	key, value []byte
	age        uint64 // twice the sequence number, so that an ingestion fits between two
	deleted    bool
}

func compareVersions(a, b version) int {
	return cmp.Or(bytes.Compare(a.key, b.key), cmp.Compare(b.age, a.age))
}

// source yields one file's versions in order. They last until the next call.
type source struct {
	head version
	next func() (version, bool)
}

type sources []*source

func (h sources) Len() int           { return len(h) }
func (h sources) Less(i, j int) bool { return compareVersions(h[i].head, h[j].head) < 0 }
func (h sources) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *sources) Push(s any)        { *h = append(*h, s.(*source)) }
func (h *sources) Pop() any          { *h = (*h)[:len(*h)-1]; return nil }

// salvager merges a folder's files without Pebble's help.
type salvager struct {
	fs      vfs.FS
	dir     string
	sources sources
	closers []io.Closer
	// obsolete is the files and batches to skip.
	obsolete obsoleteList
	damage   []error
}

// Salvage calls visit, in key order, with the newest readable version of every
// row in dir, and returns the damage that it stepped over. Where a newer
// version was damaged, an older one shows. The MANIFEST identifies the obsolete
// files if Pebble can open the directory and trusted accepts what it finds.
// Otherwise the obsolete list does.
func Salvage(ctx context.Context, fsys vfs.FS, dir string, trusted func(*Snapshot) error,
	visit func(t Table, key uint64, value []byte) error,
) (damage []error, err error) {
	names, err := fsys.List(dir)
	if err != nil {
		return nil, err
	}
	s := &salvager{fs: fsys, dir: dir}
	defer func() {
		for _, c := range slices.Backward(s.closers) {
			_ = c.Close() // read only
		}
	}()
	s.addTables(ctx, names, s.findObsolete(names, trusted))
	s.addLogs()
	var last []byte
	for len(s.sources) > 0 {
		top := s.sources[0]
		if v := top.head; !bytes.Equal(v.key, last) {
			last = append(last[:0], v.key...)
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			if !v.deleted && len(v.key) == keySize {
				if err := visit(Table(v.key[0]), binary.BigEndian.Uint64(v.key[1:]), v.value); err != nil {
					return nil, err
				}
			}
		}
		var more bool
		if top.head, more = top.next(); more {
			heap.Fix(&s.sources, 0)
		} else {
			heap.Pop(&s.sources)
		}
	}
	return s.damage, nil
}

func (s *salvager) note(file string, err error) {
	if !errors.Is(err, codec.ErrCorrupt) {
		err = corruptionIn(file, err)
	}
	if !slices.ContainsFunc(s.damage, func(e error) bool { return e.Error() == err.Error() }) {
		s.damage = append(s.damage, err)
	}
}

func (s *salvager) add(next func() (version, bool)) {
	if head, ok := next(); ok {
		heap.Push(&s.sources, &source{head, next})
	}
}

// findObsolete sets s.obsolete, and reports whether it came from the MANIFEST.
func (s *salvager) findObsolete(names []string, trusted func(*Snapshot) error) (fromManifest bool) {
	var err error
	if s.obsolete, err = s.findUnusedFiles(names, trusted); err == nil {
		return true
	}
	s.note(s.dir, err)
	if s.obsolete, err = readObsoleteList(s.fs, s.dir); err != nil {
		s.note(s.fs.PathJoin(s.dir, obsoleteListName), err)
	}
	return false
}

// findUnusedFiles lists the sstables that the MANIFEST does not name, and the
// logs that Pebble does not replay.
func (s *salvager) findUnusedFiles(names []string, trusted func(*Snapshot) error) (unused obsoleteList, err error) {
	recorder := &openRecorder{FS: s.fs}
	db, err := Open(s.dir, Options{FS: recorder, Counters: new(Counters), ReadOnly: true})
	if err != nil {
		return unused, err
	}
	defer db.Destroy()
	snapshot := db.Snapshot()
	defer snapshot.Close()
	if err := trusted(snapshot); err != nil {
		return unused, err
	}
	inUse := db.getTableNumbers()
	for _, f := range slices.Concat(sstableFile.among(names), logFile.among(names)) {
		if _, opened := recorder.opened.Load(f.name); !opened && !inUse[f.number] {
			unused.fileNumbers = append(unused.fileNumbers, f.number)
		}
	}
	slices.Sort(unused.fileNumbers)
	return unused, nil
}

// openRecorder records the base names of the files that are opened for reading.
type openRecorder struct {
	vfs.FS
	opened sync.Map
}

func (r *openRecorder) Open(name string, opts ...vfs.OpenOption) (vfs.File, error) {
	r.opened.Store(r.PathBase(name), nil)
	return r.FS.Open(name, opts...)
}

// addTables adds the sstables that are not obsolete. An ingestion renames its
// files one by one before the MANIFEST names them. Without a MANIFEST, one that
// was interrupted is completed from its other files, which have the same age.
func (s *salvager) addTables(ctx context.Context, names []string, fromManifest bool) {
	ages := map[uint64]bool{}
	for _, f := range sstableFile.among(names) {
		if s.obsolete.contains(f.number) {
			continue
		}
		if t, err := s.openTable(ctx, f.name); err != nil {
			s.note(s.fs.PathJoin(s.dir, f.name), err)
		} else {
			ages[t.age] = true
			s.add(t.next)
		}
	}
	if fromManifest {
		return
	}
	for _, f := range ingestFile.among(names) {
		// An unreadable file is the incomplete output of a commit that never began.
		if t, err := s.openTable(ctx, f.name); err == nil && ages[t.age] {
			s.add(t.next)
		}
	}
}

func (s *salvager) openTable(ctx context.Context, baseName string) (*tableSalvage, error) {
	name := s.fs.PathJoin(s.dir, baseName)
	r, err := openTable(ctx, s.fs, name)
	if err != nil {
		return nil, err
	}
	t := &tableSalvage{reader: r, note: func(err error) { s.note(name, err) }}
	s.closers = append(s.closers, r, t)
	if stamp := r.UserProperties[ingestStampName]; len(stamp) >= 8 {
		t.age = 2*binary.LittleEndian.Uint64([]byte(stamp[len(stamp)-8:])) + 1
	}
	return t, nil
}

// addLogs adds the batches that are not obsolete.
func (s *salvager) addLogs() {
	logs, err := wal.Scan(wal.Dir{FS: s.fs, Dirname: s.dir})
	if err != nil {
		s.note(s.dir, err)
	}
	var versions []version
	for _, log := range logs {
		if s.obsolete.contains(uint64(log.Num)) {
			continue
		}
		r := log.OpenForRead()
		// Any error ends a log. Pebble's opening has reported those that matter.
		_ = par.Guard(func() error {
			for {
				record, _, err := r.NextRecord()
				if err != nil {
					return err
				}
				batch, err := io.ReadAll(record)
				if err != nil {
					return err
				}
				versions = s.appendBatch(versions, batch)
			}
		})
		_ = r.Close() // read only
	}
	slices.SortFunc(versions, compareVersions)
	s.add(func() (v version, ok bool) {
		if ok = len(versions) > 0; ok {
			v, versions = versions[0], versions[1:]
		}
		return v, ok
	})
}

func (s *salvager) appendBatch(versions []version, batch []byte) []version {
	header, ok := batchrepr.ReadHeader(batch)
	age := 2 * uint64(header.SeqNum)
	if !ok || uint64(header.SeqNum) <= s.obsolete.flushedSequence {
		return versions
	}
	for r := batchrepr.Read(batch); ; age += 2 {
		kind, key, value, ok, _ := r.Next() // the log's checksum has passed
		if !ok {
			return versions
		}
		versions = append(versions, version{key, value, age, kind == pebble.InternalKeyKindDelete})
	}
}
