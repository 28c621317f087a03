package transaction

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
)

// Salvage creates a store in to from the rows that can still be read in dir,
// which it does not change. It takes only the rows that keep accepts, and no
// pages. Finish is told the damage that was stepped over, and completes the new
// store without closing it; the folder is no store until it has returned.
func Salvage(ctx context.Context, dir, to string, o Options, keep func(kv.Table, uint64) bool,
	finish func(s *Store, damage []error) error,
) (err error) {
	o.ReadOnly = false
	source, err := newStore(dir, o)
	if err != nil {
		return err
	}
	r, lock, rootDamage, err := source.folder.claimDamaged()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	s, err := newStore(to, o)
	if err != nil {
		return err
	}
	s.root.generation, s.unfinished = 1, true
	return s.build(source.folder, 1, func(empty *View) (*View, error) {
		s.current = empty
		damage, err := s.salvageRows(ctx, source.folder.generationPath(r.generation), r.floor, keep)
		if rootDamage != nil {
			damage = slices.Insert(damage, 0, rootDamage)
		}
		if err == nil {
			err = finish(s, damage)
		}
		if err == nil {
			err = s.current.instance.rows.Settle()
		}
		if err != nil {
			s.current.Release()
			return nil, err
		}
		return s.current, nil
	})
}

func (s *Store) salvageRows(ctx context.Context, dir string, floor uint64, keep func(kv.Table, uint64) bool) ([]error, error) {
	tx, err := s.Begin(true)
	if err != nil {
		return nil, err
	}
	defer tx.Abort()
	runs := map[kv.Table]*kv.Run{}
	trusted := func(rows *kv.Snapshot) error {
		_, err := lastCommit(rows, dir, floor)
		return err
	}
	damage, err := kv.Salvage(ctx, s.folder.disk, dir, trusted, func(t kv.Table, key uint64, value []byte) error {
		switch {
		case ownsRow(t, key) || !keep(t, key):
		case t == kv.Meta:
			tx.Write.SetMeta(kv.MetaKey(key), value)
		default:
			if runs[t] == nil {
				runs[t] = tx.Write.Run(t)
			}
			runs[t].Set(key, value)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	tx.setForkMarker()
	return damage, tx.Commit(nil)
}

// claimDamaged is claim for a reader that can do without the root file. It then
// takes the oldest generation, since a newer one may be an unfinished copy.
func (f folder) claimDamaged() (r root, lock io.Closer, damage, err error) {
	if r, lock, err = f.claim(true, true); !errors.Is(err, codec.ErrCorrupt) {
		return r, lock, nil, err
	}
	damage = err
	names, err := f.disk.List(f.dir)
	if err != nil {
		return root{}, nil, nil, err
	}
	r.generation = math.MaxUint32
	for _, name := range names {
		if generation, ok := parseGeneration(name); ok {
			r.generation = min(r.generation, generation)
		}
	}
	lock, err = f.disk.lock(f.path(lockName), true)
	return r, lock, damage, err
}
