package bucketstore_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/bucketstore"
	"github.com/erdb/erdb/internal/transaction"
	"github.com/erdb/erdb/pagefile"
)

const pageSize = 512

type buckets = map[uint64][]uint32

func open(t *testing.T) *transaction.Store {
	s, err := transaction.Open("db", transaction.Options{FS: vfs.NewMem(), PageSize: pageSize})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

// put commits the buckets, in the map's random order.
func put(t *testing.T, s *transaction.Store, space bucketstore.Space, changes buckets) {
	tx, err := s.Begin(false)
	require.NoError(t, err)
	for key, ids := range changes {
		require.NoError(t, tx.BucketWrite.Put(space, key, ids))
	}
	require.NoError(t, tx.Commit(nil))
}

func view(t *testing.T, s *transaction.Store) *transaction.View {
	v, err := s.View()
	require.NoError(t, err)
	return v
}

func someIDs(random *rand.Rand, n int) []uint32 {
	ids, last := make([]uint32, n), uint32(0)
	for i := range ids {
		last += 1 + random.Uint32N(300)
		ids[i] = last
	}
	return ids
}

func requireBuckets(t *testing.T, v *transaction.View, want buckets) {
	require.NoError(t, v.Check(t.Context(), func(err error) error { return err }))
	keys := append(slices.Sorted(maps.Keys(want)), bucketstore.MaxKey)
	require.NoError(t, v.Buckets.GetMany(bucketstore.Subkeys, keys, func(i int, ids []uint32) error {
		require.True(t, slices.Equal(want[keys[i]], ids), "bucket %d", keys[i])
		return nil
	}))
}

func TestBucketsFollowAMap(t *testing.T) {
	s, random, all := open(t), rand.New(rand.NewPCG(1, 1)), buckets{}
	put(t, s, bucketstore.Tables, buckets{1: {9}})
	for range 100 {
		before, changes := view(t, s), buckets{}
		for range 1 + random.IntN(6) {
			changes[random.Uint64N(40)] = someIDs(random, []int{0, 1, 20, 230, 900}[random.IntN(5)])
		}
		put(t, s, bucketstore.Subkeys, changes)
		put(t, s, bucketstore.Tables, buckets{2: someIDs(random, 900)}) // would reuse the pages just freed
		requireBuckets(t, before, all)
		before.Release()
		maps.Copy(all, changes)
	}
	v := view(t, s)
	defer v.Release()
	requireBuckets(t, v, all)
}

// Each commit alone would start a nearly empty page.
func TestTheCleanerBoundsWaste(t *testing.T) {
	s, random, all := open(t), rand.New(rand.NewPCG(2, 2)), buckets{}
	for range 2000 {
		key := random.Uint64N(600)
		all[key] = someIDs(random, 4)
		put(t, s, bucketstore.Subkeys, buckets{key: all[key]})
	}
	v := view(t, s)
	defer v.Release()
	requireBuckets(t, v, all)
	live := 0
	require.NoError(t, v.Buckets.Pages(func(_ pagefile.Ref, bytes int) error {
		live += bytes
		return nil
	}))
	a, err := v.Allocation()
	require.NoError(t, err)
	require.Less(t, int(a.Count), 2*live/v.Pages.PayloadSize()+24)
}

func TestLayoutDoesNotDependOnTheOrderOfPuts(t *testing.T) {
	changes, random := buckets{}, rand.New(rand.NewPCG(3, 3))
	for key := range uint64(50) {
		changes[key] = someIDs(random, 1+random.IntN(400))
	}
	var layouts [2][]pagefile.Page
	for i := range layouts {
		s := open(t)
		put(t, s, bucketstore.Subkeys, changes)
		v := view(t, s)
		require.NoError(t, v.Buckets.Pages(func(ref pagefile.Ref, _ int) error {
			page, err := v.Pages.Load(ref.Page)
			layouts[i] = append(layouts[i], page)
			return err
		}))
		v.Release()
	}
	require.NotEmpty(t, layouts[0])
	require.Equal(t, layouts[0], layouts[1])
}
