package pagefile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
)

// Tx writes the pages of one commit. It is safe from many goroutines, though
// page numbers then depend on their timing. Dropping a Tx aborts it.
type Tx struct {
	file   *File
	commit uint64
	oldest func() uint64

	mu       sync.Mutex
	next     Allocation      // Free is nil until the first change
	reusable *roaring.Bitmap // the part of next.Free that may be written
	freed    *roaring.Bitmap
	horizon  uint64 // what oldest said
	unsynced bool
	err      error
}

// Begin starts the transaction that will be the given commit. Oldest reports
// the earliest commit that a reader still holds; pages freed since then are
// left alone. It is called at most once.
func (f *File) Begin(commit uint64, oldest func() uint64) *Tx {
	return &Tx{file: f, commit: commit, oldest: oldest}
}

func (tx *Tx) start() {
	if s := &tx.file.space; tx.next.Free == nil {
		tx.horizon = tx.oldest()
		tx.next = Allocation{Count: s.Count, Free: s.Free.Clone()}
		tx.reusable, tx.freed = s.reusable(tx.horizon), roaring.New()
	}
}

// Write puts a copy of payload in a fresh page, which File.Read sees at once.
func (tx *Tx) Write(payload []byte) (Ref, error) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.start()
	r := Ref{Page: tx.next.Count, Commit: tx.commit}
	if !tx.reusable.IsEmpty() {
		r.Page = tx.reusable.Minimum()
	}
	return r, tx.put(r, payload)
}

// Place writes a page under the Ref that it has in another file, so that the
// pointers to it need not change. The page must be free here.
func (tx *Tx) Place(r Ref, payload []byte) error {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.start()
	if r.Page < tx.next.Count && !tx.reusable.Contains(r.Page) {
		return fmt.Errorf("page %d is in use", r.Page)
	}
	return tx.put(r, payload)
}

func (tx *Tx) put(r Ref, payload []byte) error {
	f := tx.file
	if len(payload) > f.PayloadSize() {
		return fmt.Errorf("%d bytes do not fit in a page of %d", len(payload), f.PayloadSize())
	}
	if r.Page == math.MaxUint32 {
		return errors.New("the page file is full")
	}
	if r.Page >= tx.next.Count {
		tx.next.Free.AddRange(uint64(tx.next.Count), uint64(r.Page))
		tx.reusable.AddRange(uint64(tx.next.Count), uint64(r.Page))
		tx.next.Count = r.Page + 1
	}
	tx.next.Free.Remove(r.Page)
	tx.reusable.Remove(r.Page)
	page := encodePage(f.pageSize, r, payload)
	if f.cache != nil {
		// The cache gets its own copy, since a vfs.File may change what it writes.
		f.cache.Add(r.Page, Page{Commit: r.Commit, Payload: slices.Clone(payload)})
	}
	tx.unsynced = true
	f.counters.Writes.Add(1)
	_, err := f.file.WriteAt(page, f.offset(r.Page))
	tx.err = cmp.Or(tx.err, err)
	return err
}

// Free gives up a page. Freeing one that is not in use fails the transaction.
func (tx *Tx) Free(r Ref) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.start()
	switch {
	case r.Page == 0 || r.Page >= tx.next.Count || !tx.next.Free.CheckedAdd(r.Page):
		tx.err = cmp.Or(tx.err, tx.file.Corrupt(r.Page, "a page that is not in use was freed"))
	case r.Commit == tx.commit:
		tx.reusable.Add(r.Page) // no committed state has seen it
	default:
		tx.freed.Add(r.Page)
	}
}

// Sync makes the written pages durable and returns the allocation state to
// commit with their pointers, or nil if it has not changed.
func (tx *Tx) Sync() (state []byte, err error) {
	if tx.next.Free == nil || tx.err != nil {
		return nil, tx.err
	}
	if tx.unsynced {
		if err := tx.file.file.SyncData(); err != nil {
			return nil, err
		}
	}
	return tx.next.encode(), nil
}

// HasUncommittedGrowth reports whether the transaction has written beyond File.CommittedSize.
func (tx *Tx) HasUncommittedGrowth() bool { return tx.next.Count > tx.file.space.Count }

// Committed says that the state from Sync is durable.
func (tx *Tx) Committed() {
	if tx.next.Free == nil {
		return
	}
	s := &tx.file.space
	s.Allocation = tx.next
	s.held = slices.DeleteFunc(s.held, func(h freed) bool { return h.commit <= tx.horizon })
	if !tx.freed.IsEmpty() {
		s.held = append(s.held, freed{tx.commit, tx.freed})
	}
}
