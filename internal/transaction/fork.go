package transaction

import (
	"context"

	"github.com/erdb/erdb/internal/kv"
)

// A backup or a rebuild is a fork: its source may make commits that the fork
// never has. The fork marker tells the next writer that numbers above the
// stored counters may have been issued already.

func (tx *Tx) setForkMarker() { tx.Write.SetMeta(kv.MetaFork, []byte{}) }

// forkInto is copyInto, and marks the copy as a fork.
func (v *View) forkInto(ctx context.Context, to *View) (*View, error) {
	to, err := v.copyInto(ctx, to)
	if err != nil {
		return nil, err
	}
	return to.commitCopyStep(ctx, v.Commit, func(tx *Tx) error { tx.setForkMarker(); return nil })
}

// TakeForkMarker reports whether the store has the fork marker, and deletes it
// as part of the transaction.
func (tx *Tx) TakeForkMarker() (bool, error) {
	if tx.instance.lacksForkMarker {
		return false, nil
	}
	marker, err := tx.KV.Meta(kv.MetaFork)
	if marker != nil {
		tx.Write.SetMeta(kv.MetaFork, nil)
	}
	tx.instance.lacksForkMarker = marker == nil && err == nil
	return marker != nil, err
}
