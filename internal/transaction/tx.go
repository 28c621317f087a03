package transaction

import (
	"errors"

	"github.com/erdb/erdb/bucketstore"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/pagefile"
)

// Tx is the one open transaction. Reads through its View see the state before
// it; the View is the transaction's to release.
type Tx struct {
	*View
	Write       *kv.Write
	PageWrite   *pagefile.Tx
	BucketWrite *bucketstore.Tx

	done bool
}

// Begin starts a transaction, after waiting for the one before. A bulk
// transaction writes its rows as sstables, which costs some milliseconds more
// and far less for each row.
//
// After a failed commit, Begin first reopens the files. The failed commit may
// then turn out to be there, whole, which View.Commit shows.
func (s *Store) Begin(bulk bool) (*Tx, error) {
	s.writer.Lock()
	err := s.recover()
	var v *View
	if err == nil {
		v, err = s.acquire()
	}
	if err != nil {
		s.writer.Unlock()
		return nil, err
	}
	return v.begin(bulk, v.Commit+1, s.oldestCommit), nil
}

func (v *View) begin(bulk bool, commit uint64, oldest func() uint64) *Tx {
	tx := &Tx{View: v, Write: v.instance.rows.NewWrite(bulk), PageWrite: v.Pages.Begin(commit, oldest)}
	tx.BucketWrite = v.Buckets.Begin(tx.Write, tx.PageWrite)
	tx.Write.SetMeta(kv.MetaCommit, encodeCommit(commit))
	return tx
}

// oldestCommit is the earliest commit whose pages someone may still read.
func (s *Store) oldestCommit() uint64 {
	if s.folder.pinned() {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	oldest := s.current.Commit
	for v := range s.views {
		if v.instance.generation == s.current.instance.generation {
			oldest = min(oldest, v.Commit)
		}
	}
	return oldest
}

// Commit makes the transaction durable, calls durable if it is not nil, and
// then publishes the new view. It ends the transaction even if it fails.
func (tx *Tx) Commit(durable func()) error {
	if tx.done {
		return errors.New("internal error: the transaction has ended")
	}
	defer tx.Abort()
	if err := tx.store.raiseFormat(); err != nil {
		return err
	}
	if err := tx.persist(); err != nil {
		return err
	}
	if durable != nil {
		durable()
	}
	tx.store.publish(tx.store.newView(tx.instance, tx.View.Commit+1))
	return nil
}

// raiseFormat stores FormatVersion in the root of an older store, so that no
// earlier erdb opens rows that it would misread.
func (s *Store) raiseFormat() error {
	if s.root.format == 0 || s.root.format == FormatVersion {
		return nil
	}
	next := root{generation: s.root.generation, floor: s.root.floor}
	if err := s.folder.replaceRoot(next); err != nil {
		return err
	}
	s.root = next
	return nil
}

// persist is the order of writes and syncs that durability rests on.
func (tx *Tx) persist() error {
	if err := tx.BucketWrite.Flush(); err != nil {
		return err
	}
	allocation, err := tx.PageWrite.Sync()
	if err != nil {
		return err
	}
	if allocation != nil {
		tx.Write.SetMeta(kv.MetaPages, allocation)
	}
	if err := tx.instance.folder.disk.checkSpace(tx.instance.folder.dir, tx.Write.Size()); err != nil {
		return err
	}
	if err := tx.Write.Commit(); err != nil {
		return err
	}
	tx.PageWrite.Committed()
	return nil
}

// Abort drops the transaction. It does nothing after Commit.
func (tx *Tx) Abort() {
	if !tx.done {
		tx.done = true
		tx.Write.Abort()
		rows := tx.instance.rows
		// After a failure of the rows, the commit may be on disk and need its pages.
		if tx.PageWrite.HasUncommittedGrowth() && rows.Err() == nil {
			tx.instance.truncatePages()
		}
		current := tx.store.current.instance == tx.instance
		if tx.Release(); current {
			rows.Reclaim()
		}
		tx.store.writer.Unlock()
	}
}
