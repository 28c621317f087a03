package transaction

import (
	"context"
	"errors"
	"math"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/pagefile"
)

// copyBucketBytes bounds the bitmaps that a copy holds in memory.
const copyBucketBytes = 16 << 20

// ownsRow says whether a row describes this package's own files, so that it
// means nothing in a copy.
func ownsRow(t kv.Table, key uint64) bool {
	meta := kv.MetaKey(key)
	return t == kv.Buckets || t == kv.BucketPages ||
		t == kv.Meta && (meta == kv.MetaCommit || meta == kv.MetaPages || meta == kv.MetaBuckets)
}

// copyInto writes what v holds, and nothing that is dead, into a new instance
// under the same commit number. It trades the instance's view for a later one,
// and releases it on failure. Every checksum is verified on the way.
func (v *View) copyInto(ctx context.Context, to *View) (*View, error) {
	step := func(fill func(*Tx) error) (err error) {
		to, err = to.commitCopyStep(ctx, v.Commit, fill)
		return err
	}
	var next uint64
	var more bool
	err := step(func(tx *Tx) (err error) {
		if err := v.copyRows(ctx, tx, nil); err != nil {
			return err
		}
		// This only finds the first bucket: they fill what the other pages leave.
		if next, more, err = v.Buckets.CopyTo(tx.BucketWrite, 0, 0); err != nil {
			return err
		}
		return v.copyPages(ctx, tx)
	})
	for more && err == nil {
		err = step(func(tx *Tx) (err error) {
			next, more, err = v.Buckets.CopyTo(tx.BucketWrite, next, copyBucketBytes)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	return to, nil
}

// commitCopyStep writes what fill writes to a new instance, under the number
// commit. It releases v, and returns the view after the write.
func (v *View) commitCopyStep(ctx context.Context, commit uint64, fill func(*Tx) error) (*View, error) {
	defer v.Release()
	tx := v.begin(true, commit, func() uint64 { return math.MaxUint64 })
	err := errors.Join(fill(tx), ctx.Err())
	if err == nil {
		err = tx.persist()
	}
	if tx.Write.Abort(); err != nil {
		return nil, err
	}
	return v.store.newView(v.instance, commit), nil
}

// copyRows copies all rows but this package's own and, if skip is not nil, those that it selects.
func (v *View) copyRows(ctx context.Context, tx *Tx, skip func(kv.Table, uint64) bool) error {
	run := tx.Write.Run(kv.Meta)
	for n := range math.MaxUint8 + 1 {
		table := kv.Table(n)
		run = run.Then(table)
		err := v.KV.Scan(table, 0, func(key uint64, value []byte) (bool, error) {
			switch {
			case ownsRow(table, key) || skip != nil && skip(table, key):
				return table == kv.Meta, nil
			case table == kv.Meta:
				tx.Write.SetMeta(kv.MetaKey(key), value)
			default:
				run.Set(key, value)
			}
			return true, ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	return run.Close()
}

// copyPages copies the pages that hold no buckets. They keep their numbers,
// since only their owners know what points to them.
func (v *View) copyPages(ctx context.Context, tx *Tx) error {
	pages, err := v.OtherPages()
	if err != nil {
		return err
	}
	for number := range roaring.Values(pages) {
		page, err := v.Pages.Load(number)
		if err == nil {
			err = tx.PageWrite.Place(pagefile.Ref{Page: number, Commit: page.Commit}, page.Payload)
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// Rewrite copies the live data into a new generation and switches to it. It
// holds up writers but not readers. The old files stay until Sweep.
func (s *Store) Rewrite(ctx context.Context) error {
	return s.rewrite(func(from, to *View) (*View, error) { return from.copyInto(ctx, to) })
}

// RewriteWithout is Rewrite that discards every page and bucket, and the rows that
// skip selects. Outside the Meta table, skip must select whole tables. It counts
// as a commit.
func (s *Store) RewriteWithout(ctx context.Context, skip func(kv.Table, uint64) bool) error {
	return s.rewrite(func(from, to *View) (*View, error) {
		return to.commitCopyStep(ctx, from.Commit+1, func(tx *Tx) error { return from.copyRows(ctx, tx, skip) })
	})
}

func (s *Store) rewrite(copyData func(from, to *View) (*View, error)) error {
	tx, err := s.Begin(false)
	if err != nil {
		return err
	}
	defer tx.Abort()
	next := root{generation: s.root.generation + 1}
	// An earlier attempt may have left a part of it.
	if err := s.folder.disk.RemoveAll(s.folder.generationPath(next.generation)); err != nil {
		return err
	}
	v, err := s.openInstance(s.folder, root{generation: next.generation}, openNew)
	if err == nil {
		v, err = copyData(tx.View, v)
	}
	if err != nil {
		return errors.Join(err, s.folder.disk.RemoveAll(s.folder.generationPath(next.generation)))
	}
	next.floor = v.Commit
	if err := s.folder.replaceRoot(next); err != nil {
		// Either root may last. Recovery finds out which, and removes the other generation.
		v.Release()
		tx.instance.rows.Abandon(err)
		return err
	}
	s.root, s.stale = next, true
	s.publish(v)
	return nil
}

// Sweep waits for the readers of the generations that Rewrite has replaced,
// and removes their files.
func (s *Store) Sweep(ctx context.Context) error {
	for {
		gone, err := s.trySweep()
		if gone == nil {
			return err
		}
		select {
		case <-gone:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// SweepIfIdle is Sweep without the wait. If a reader remains, the files stay until
// Close or the next Sweep.
func (s *Store) SweepIfIdle() error {
	_, err := s.trySweep()
	return err
}

// trySweep sweeps, or returns what to wait for first.
func (s *Store) trySweep() (gone <-chan struct{}, err error) {
	s.writer.Lock()
	defer s.writer.Unlock()
	if err := s.recover(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	for in := range s.instances {
		if in.generation != s.root.generation {
			gone = in.gone
		}
	}
	s.mu.Unlock()
	if gone == nil {
		err = s.folder.sweep(s.root.generation)
		s.stale = err != nil
	}
	return gone, err
}
