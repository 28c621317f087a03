package transaction_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cespare/xxhash/v2"
	"go.uber.org/goleak"

	"github.com/erdb/erdb/bucketstore"
	"github.com/erdb/erdb/internal/bench/simfs"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
	"github.com/erdb/erdb/pagefile"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const dir = "db"

type step = func(*transaction.Store) error

func open(fs *simfs.FS) (*transaction.Store, error) {
	return transaction.Open(dir, transaction.Options{FS: fs, PageSize: 512, CacheBytes: 8 << 10})
}

// write returns a step that changes some rows, some buckets and a page that
// the row Signatures/0 points to.
func write(seed uint64, bulk bool, rows, rowSize int) step {
	return func(s *transaction.Store) error {
		tx, err := s.Begin(bulk)
		if err != nil {
			return err
		}
		defer tx.Abort()
		random := rand.New(rand.NewPCG(seed, 0))
		run := tx.Write.Run(kv.Records)
		for key := range uint64(2 * rows) {
			switch random.IntN(4) {
			case 0:
				run.Delete(key)
			case 1, 2:
				run.Set(key, fmt.Appendf(nil, "%-*d", rowSize, seed))
			}
		}
		for range 4 {
			ids := make([]uint32, random.IntN(3)*random.IntN(200))
			for i := range ids {
				ids[i] = uint32(10*i + random.IntN(10))
			}
			if err := tx.BucketWrite.Put(bucketstore.Subkeys, random.Uint64N(12), ids); err != nil {
				return err
			}
		}
		old, err := ownPage(tx.View)
		if err != nil {
			return err
		}
		if old.Page != 0 {
			tx.PageWrite.Free(old)
		}
		ref, err := tx.PageWrite.Write(fmt.Append(nil, "page of ", seed))
		if err != nil {
			return err
		}
		tx.Write.Run(kv.Signatures).Set(0, codec.AppendIDs(nil, []uint32{ref.Page, ref.Page + uint32(ref.Commit)}))
		return tx.Commit(nil)
	}
}

func ownPage(v *transaction.View) (pagefile.Ref, error) {
	row, err := v.KV.Get(kv.Signatures, 0)
	if row == nil {
		return pagefile.Ref{}, err
	}
	fields := codec.NewDecoder(row).IDs(nil)
	return pagefile.Ref{Page: fields[0], Commit: uint64(fields[1] - fields[0])}, nil
}

func compact(s *transaction.Store) error {
	if err := s.Rewrite(context.Background()); err != nil {
		return err
	}
	return s.Sweep(context.Background())
}

func records(v *transaction.View) (rows []string, err error) {
	err = v.KV.Scan(kv.Records, 0, func(key uint64, value []byte) (bool, error) {
		rows = append(rows, fmt.Sprint(key, " ", xxhash.Sum64(value)))
		return true, nil
	})
	return rows, err
}

func viewState(v *transaction.View) (string, error) {
	if err := v.Check(context.Background(), func(err error) error { return err }); err != nil {
		return "", err
	}
	rows, err := records(v)
	if err != nil {
		return "", err
	}
	sum := xxhash.New()
	fmt.Fprintln(sum, v.Commit, rows)
	err = v.Buckets.Scan(bucketstore.Subkeys, func(key uint64, ids []uint32) error {
		_, err := sum.Write(codec.AppendIDs(fmt.Append(nil, key), ids))
		return err
	})
	if err != nil {
		return "", err
	}
	ref, err := ownPage(v)
	var page []byte
	if ref.Page != 0 {
		page, err = v.Pages.Read(ref)
	}
	return fmt.Sprintf("%x %s", sum.Sum64(), page), err
}

func state(s *transaction.Store) (string, error) {
	v, err := s.View()
	if err != nil {
		return "", err
	}
	defer v.Release()
	return viewState(v)
}

func workload(more ...[]step) simfs.Workload[*transaction.Store] {
	seed := uint64(0)
	small := func() step { seed++; return write(seed, false, 10, 20) }
	bulk := func() step { seed++; return write(seed, true, 200, 40) }
	return simfs.Workload[*transaction.Store]{Open: open, State: state, Sessions: slices.Concat([][]step{
		{small(), small(), bulk(), small()},
		{small(), compact, small(), bulk()},
		{bulk(), small(), bulk(), small(), bulk(), small(), small()}, // deep enough for Pebble to compact
	}, more)}
}
