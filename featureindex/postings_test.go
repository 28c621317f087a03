package featureindex

import (
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/kv"
	"github.com/erdb/erdb/internal/transaction"
)

func memoryStore(t *testing.T) *transaction.Store {
	t.Helper()
	store, err := transaction.Open("db", transaction.Options{FS: vfs.NewMem()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}

func TestPostingsHoldWhatAMapHolds(t *testing.T) {
	for _, inline := range []int{0, 3, Unpaged} {
		store, rng := memoryStore(t), rand.New(rand.NewPCG(7, 7))
		p, want := Postings{Table: kv.Postings, Meta: kv.MetaPostings, Inline: inline}, map[uint64]Bucket{}
		known := []uint64{0, 1<<CodeBits - 1}
		for round := range 40 {
			// Batches of very different sizes grow the table by a row, or severalfold.
			for range rng.IntN(1 << (round%5*2 + 2)) {
				known = append(known, Code(rng.Uint64()))
			}
			next := map[uint64]Bucket{}
			for _, code := range known[max(0, len(known)-1<<(round%5*2+2)):] {
				next[code] = Bucket{IDs: append(slices.Clone(want[code].IDs), uint32(round*1000+1))}
			}
			for _, code := range known[:min(len(known), 8)] {
				ids := append(slices.Clone(want[code].IDs), uint32(round*1000+2), uint32(round*1000+3))
				next[code] = Bucket{IDs: ids[rng.IntN(8)/7*rng.IntN(len(ids)+1):], Split: rng.IntN(4) == 0}
			}
			next[known[rng.IntN(len(known))]] = Bucket{}

			codes := slices.Sorted(maps.Keys(next))
			tx, err := store.Begin(round%2 == 0)
			require.NoError(t, err)
			require.NoError(t, p.Update(tx, codes, func(_, i int, b *Bucket) error {
				if was := want[codes[i]]; !slices.Equal(was.IDs, b.IDs) || was.Split != b.Split {
					t.Errorf("round %d: code %x holds %v, not %v", round, codes[i], *b, was)
				}
				b.IDs, b.Split = append(b.IDs[:0], next[codes[i]].IDs...), next[codes[i]].Split
				return nil
			}))
			require.NoError(t, tx.Commit(nil))
			maps.Copy(want, next)
		}
		maps.DeleteFunc(want, func(_ uint64, b Bucket) bool { return len(b.IDs) == 0 && !b.Split })

		v, err := store.View()
		require.NoError(t, err)
		var mu sync.Mutex
		scanned, read, codes := map[uint64]Bucket{}, map[uint64]Bucket{}, slices.Sorted(maps.Keys(want))
		require.NoError(t, p.Scan(v, func(code uint64, b Bucket) error {
			scanned[code] = Bucket{append([]uint32{}, b.IDs...), b.Split}
			return nil
		}))
		require.NoError(t, p.Read(v, codes, func(_, i int, b Bucket) error {
			mu.Lock()
			defer mu.Unlock()
			read[codes[i]] = Bucket{append([]uint32{}, b.IDs...), b.Split}
			return nil
		}))
		l, err := readLayout(v.KV, p.Meta)
		require.NoError(t, err)
		v.Release()
		require.Equal(t, want, scanned)
		require.Equal(t, want, read)
		require.Greater(t, l.rows, uint64(2*minRows))
	}
}

func TestASmallUpdateAfterALargeOneWritesLittle(t *testing.T) {
	store, rng := memoryStore(t), rand.New(rand.NewPCG(3, 3))
	p := Postings{Table: kv.Postings, Meta: kv.MetaPostings, Inline: Unpaged}
	update := func(n int) (bytes int) {
		codes := make([]uint64, n)
		for i := range codes {
			codes[i] = Code(rng.Uint64())
		}
		slices.Sort(codes)
		tx, err := store.Begin(false)
		require.NoError(t, err)
		require.NoError(t, p.Update(tx, codes, func(_, _ int, b *Bucket) error {
			b.IDs = append(b.IDs, 1<<20, 2<<20, 3<<20, 4<<20, 5<<20) // more than is allowed for
			return nil
		}))
		bytes = tx.Write.Size()
		require.NoError(t, tx.Commit(nil))
		return bytes
	}
	update(20000)
	require.Less(t, update(8), 8<<10)
}

func TestGroupGathersEqualCodes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int{0, 1, fewCodes, fewCodes + 1, 60000} {
		codes, want := make([]uint64, n), map[uint64][]uint32{}
		for at := range codes {
			if codes[at] = Code(rng.Uint64()); at > 0 && rng.IntN(2) == 0 {
				codes[at] = codes[rng.IntN(at)]
			}
			want[codes[at]] = append(want[codes[at]], uint32(at))
		}
		g, err := Group(codes)
		require.NoError(t, err)
		require.True(t, slices.Equal(slices.Sorted(maps.Keys(want)), g.Codes))
		for i, code := range g.Codes {
			require.True(t, slices.Equal(want[code], g.Positions(i)))
		}
	}
}

func TestKeyedMeetsOnlyAWindow(t *testing.T) {
	store := memoryStore(t)
	k := Keyed{Table: kv.Postings, Meta: kv.MetaPostings, Inline: 2, Window: 4}
	replace := func(keys Keys, posted int) *Mates {
		tx, err := store.Begin(false)
		require.NoError(t, err)
		mates, err := k.Replace(tx, keys, posted)
		require.NoError(t, err)
		require.NoError(t, tx.Commit(nil))
		return mates
	}
	mates := replace(Keys{Codes: []uint64{5, 5, 5, 5, 5, 5, 5, 5, 9}, Nums: []uint32{1, 2, 3, 4, 5, 6, 7, 8, 8}}, 9)
	require.Equal(t, [][]uint32{{1, 2, 3, 4}, {3, 4, 5, 6}, {5, 6, 7, 8}, nil},
		[][]uint32{mates.Of(0), mates.Of(4), mates.Of(7), append([]uint32(nil), mates.Of(8)...)})

	mates = replace(Keys{Codes: []uint64{5, 5}, Nums: []uint32{2, 7}}, 1)
	require.Equal(t, []uint32{2, 5, 6, 8}, mates.Of(0))
}

func FuzzRow(f *testing.F) {
	f.Add(appendEntry(appendEntry(nil, 1, flagSplit, []byte{1, 2}), 9, 0, make([]byte, 40)))
	f.Add([]byte{1, 0, 0, 0, 0, 0xff})
	f.Fuzz(func(t *testing.T, row []byte) {
		skipped, err := skipBelow(row, 1<<CodeBits)
		if err != nil {
			return
		}
		require.Len(t, row, skipped)
		for len(row) > 0 {
			e, err := readEntry(row)
			require.NoError(t, err)
			row = row[e.size:]
		}
	})
}
