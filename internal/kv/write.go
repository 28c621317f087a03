package kv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/erdb/erdb/internal/base/par"
)

const (
	ingestSuffix = ".ingest"
	// ingestFileSize cuts a long run into files, which bounds later compactions.
	ingestFileSize = 32 << 20
	// maxBatchBytes keeps well under the 4 GB at which a Pebble batch panics.
	maxBatchBytes = 1 << 30
)

var errTooLarge = errors.New("a commit that is not in bulk may write at most 1 GiB")

func errOrder(t Table) error { return fmt.Errorf("internal error: keys of %v are out of order", t) }

// Write gathers the rows of one atomic commit: one Pebble batch or, in bulk,
// one ingestion of sstables.
type Write struct {
	db           *DB
	bulk, ended  bool
	restoreCache func()

	mu    sync.Mutex
	runs  []*Run
	meta  map[MetaKey][]byte
	files []string
}

// NewWrite starts a commit. End it with Commit or Abort.
func (db *DB) NewWrite(bulk bool) *Write {
	w := &Write{db: db, bulk: bulk, meta: map[MetaKey][]byte{}}
	if bulk {
		db.residents.bar(true)
		w.restoreCache = db.cache.Reserve(db.spareCache)
	}
	return w
}

// Bulk reports whether the rows are written as sstables.
func (w *Write) Bulk() bool { return w.bulk }

// Run starts a sequence of rows with strictly ascending keys. Runs may be
// started and filled side by side, each by one goroutine, but those of one
// table must cover disjoint ranges of keys.
func (w *Write) Run(t Table) *Run {
	r := &Run{write: w, table: t}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.runs = append(w.runs, r)
	return r
}

// SetMeta writes a row of the Meta table, or deletes it if value is nil. It is
// safe from many goroutines, in any order; the last value wins.
func (w *Write) SetMeta(key MetaKey, value []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.meta[key] = slices.Clone(value)
}

// Size is the number of bytes that Commit has yet to write.
func (w *Write) Size() (size int) {
	for _, r := range w.runs {
		size += r.batchBytes
	}
	return size
}

// Commit makes every row durable, or none. If it fails and the DB's Err is
// set, the commit may or may not be there when the folder is next opened.
func (w *Write) Commit() error {
	defer w.Abort()
	if err := w.finishRuns(); err != nil {
		return err
	}
	db := w.db
	if damage := db.damage.Load(); damage != nil {
		return *damage
	}
	if err := db.Err(); err != nil {
		return err
	}
	db.unreadable.Store(false)
	commit := w.apply
	if w.bulk {
		commit = w.ingest
	}
	if err := db.readError(par.Guard(commit)); err != nil {
		db.guard.fail(err)
	}
	db.drops.note(w.runs)
	db.residents.note(w.runs)
	return db.Err()
}

// finishRuns closes the runs, and leaves those with rows in key order.
func (w *Write) finishRuns() error {
	meta := w.Run(Meta)
	for _, key := range slices.Sorted(maps.Keys(w.meta)) {
		meta.add(uint64(key), w.meta[key], w.meta[key] == nil)
	}
	for _, r := range w.runs {
		if err := r.Close(); err != nil {
			return err
		}
	}
	w.runs = slices.DeleteFunc(w.runs, func(r *Run) bool { return !r.started })
	slices.SortFunc(w.runs, func(a, b *Run) int {
		return cmp.Or(cmp.Compare(a.table, b.table), cmp.Compare(a.first, b.first))
	})
	for i := 1; i < len(w.runs); i++ {
		if a, b := w.runs[i-1], w.runs[i]; a.table == b.table && a.last >= b.first {
			return fmt.Errorf("internal error: two runs of %v overlap", a.table)
		}
	}
	if w.Size() > maxBatchBytes {
		return errTooLarge
	}
	return nil
}

func (w *Write) apply() error {
	batch := w.db.pebble.NewBatch()
	for _, r := range w.runs {
		if err := batch.Apply(r.batch, nil); err != nil {
			return err
		}
	}
	if err := w.db.flushIfDue(batch.Len()); err != nil {
		return err
	}
	w.db.unsaved = true
	w.db.compactor.setPaused(false)
	if err := batch.Commit(pebble.Sync); err != nil {
		return err
	}
	w.db.newest = uint64(batch.SeqNum()) + uint64(batch.Count()) - 1
	return batch.Close()
}

func (w *Write) ingest() error {
	w.db.catchUp()
	// The next bulk commit rewrites much of what a compaction would, so
	// compactions wait until reads start to suffer.
	w.db.compactor.setPaused(w.db.sublevels() < busySublevels)
	err := w.db.pebble.Ingest(context.Background(), w.files)
	if err == nil {
		w.files = nil // they have been renamed
		w.db.noteNewest()
	}
	return err
}

// Abort drops the write. It does nothing after Commit.
func (w *Write) Abort() {
	for _, r := range w.runs {
		_ = r.Close() // its files go next
		if r.batch != nil {
			_ = r.batch.Close() // it was never committed, so this only recycles it
			r.batch = nil
		}
	}
	for _, name := range w.files {
		// This bypasses a frozen guard: these files may be what filled the disk,
		// and no MANIFEST names them. The next Accept removes any that remain.
		_ = w.db.guard.FS.Remove(name)
	}
	if w.bulk && !w.ended {
		w.db.residents.bar(false)
		w.restoreCache()
	}
	w.runs, w.files, w.ended = nil, nil, true
}

// Run is a sequence of rows in one table. It remembers its first error, which
// comes back from Close and from the commit.
type Run struct {
	write       *Write
	table       Table
	first, last uint64
	started     bool
	drops       bool // it deletes the keys from first to last
	err         error
	key         [keySize]byte

	batch      *pebble.Batch
	batchBytes int
	file       *sstable.Writer
	fileBytes  int
}

// Set writes a row. It copies the value.
func (r *Run) Set(key uint64, value []byte) { r.add(key, value, false) }

// Delete removes a row, if there is one.
func (r *Run) Delete(key uint64) { r.add(key, nil, true) }

func (r *Run) add(key uint64, value []byte, remove bool) {
	switch {
	case r.err != nil:
		return
	case !r.started:
		r.first, r.started = key, true
	case key <= r.last:
		r.err = errOrder(r.table)
		return
	}
	r.last = key
	if k := putKey(&r.key, r.table, key); r.write.bulk {
		r.err = r.addToFile(k, value, remove)
	} else {
		r.err = r.addToBatch(k, value, remove)
	}
}

func (r *Run) addToBatch(key, value []byte, remove bool) error {
	if r.batchBytes += 2*keySize + len(value); r.batchBytes > maxBatchBytes {
		return errTooLarge
	}
	if r.batch == nil {
		r.batch = r.write.db.pebble.NewBatch()
	}
	if remove {
		return r.batch.Delete(key, nil)
	}
	return r.batch.Set(key, value, nil)
}

func (r *Run) addToFile(key, value []byte, remove bool) error {
	if r.fileBytes >= ingestFileSize {
		if err := r.Close(); err != nil {
			return err
		}
	}
	if r.file == nil {
		if err := r.openFile(); err != nil {
			return err
		}
	}
	r.fileBytes += keySize + len(value)
	if remove {
		return r.file.Delete(key)
	}
	return r.file.Set(key, value)
}

func (r *Run) openFile() error {
	w, db := r.write, r.write.db
	name := db.guard.PathJoin(db.dir, ingestFile.name(db.nextFile.Add(1)))
	f, err := db.guard.Create(name, ingestOutput)
	if err != nil {
		return err
	}
	w.mu.Lock()
	w.files = append(w.files, name)
	w.mu.Unlock()
	options := db.tables
	options.BlockPropertyCollectors = []func() sstable.BlockPropertyCollector{
		func() sstable.BlockPropertyCollector { return ingestStamp(db.newest) },
	}
	r.file = sstable.NewWriter(&tableFile{file: f}, options)
	return nil
}

// Then ends the run and starts one of a later table, which shares its file
// while that is small. No other run may lie between the two.
func (r *Run) Then(t Table) *Run {
	const smallFile = 256 << 10
	next := r.write.Run(t)
	if r.fileBytes < smallFile && r.table.fileLimit() == t.fileLimit() {
		next.file, next.fileBytes, r.file = r.file, r.fileBytes, nil
	}
	next.err = r.Close()
	return next
}

// Close ends the run. In bulk it syncs the run's file, so that closing runs
// side by side spares the commit that wait.
func (r *Run) Close() error {
	if r.file != nil {
		r.err = cmp.Or(r.err, r.file.Close(), r.write.db.Err())
		r.file, r.fileBytes = nil, 0
	}
	return r.err
}

// tableFile writes an sstable in large pieces; Pebble's own writer makes a
// system call for each block.
type tableFile struct {
	file    vfs.File
	pending []byte
}

func (t *tableFile) Write(p []byte) error {
	if t.pending = append(t.pending, p...); len(t.pending) < 128<<10 {
		return nil
	}
	return t.flush()
}

func (t *tableFile) flush() error {
	_, err := t.file.Write(t.pending)
	t.pending = t.pending[:0]
	return err
}

func (t *tableFile) Finish() error { return errors.Join(t.flush(), t.file.SyncData(), t.file.Close()) }
func (t *tableFile) Abort()        { _ = t.file.Close() } // the file is removed unread
