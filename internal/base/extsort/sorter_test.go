package extsort

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/base/par"
)

func newTestPool(t *testing.T, memoryBytes int64) (pool *Pool, fileCount *int) {
	dir, fileCount := t.TempDir(), new(int)
	pool = NewPool(memoryBytes, func() (File, error) {
		*fileCount++
		return os.CreateTemp(dir, "")
	})
	t.Cleanup(func() { require.NoError(t, pool.Close()) })
	return pool, fileCount
}

func TestSorterMatchesInMemorySort(t *testing.T) {
	for name, generateKey := range map[string]func(random *rand.Rand) uint64{
		"uniform":   func(random *rand.Rand) uint64 { return random.Uint64N(1 << KeyBits) },
		"clustered": func(random *rand.Rand) uint64 { return 1<<KeyBits - 1 - random.Uint64N(100) },
		"skewed":    func(random *rand.Rand) uint64 { return random.Uint64N(1<<KeyBits) >> random.IntN(80) },
	} {
		for _, memoryBytes := range []int64{64 << 10, 1 << 30} {
			random := rand.New(rand.NewPCG(1, 2))
			pool, fileCount := newTestPool(t, memoryBytes)
			sorter := pool.NewSorter(1<<KeyBits, 16)
			var expected, actual [][]uint64 // the key, the value and the payload
			for i := range 5000 {
				item := []uint64{generateKey(random), uint64(5000 - i)}
				payloadWords := i % 4
				if i%1000 == 0 {
					payloadWords = 5000 // more than a block
				}
				for range payloadWords {
					item = append(item, random.Uint64())
				}
				expected = append(expected, item)
				sorter.Add(i%par.Workers(), item[0], item[1], item[2:])
			}
			require.NoError(t, sorter.Flush())
			require.Equal(t, len(expected), sorter.ItemCount())
			for index := range sorter.PartitionCount() {
				require.NoError(t, sorter.Read(index, func(p *Partition) error {
					for key, items := range p.Groups() {
						SortByValue(items)
						for _, item := range items {
							actual = append(actual, append([]uint64{key, item.Value}, p.Payload(item)...))
						}
					}
					return nil
				}))
			}
			slices.SortFunc(expected, func(a, b []uint64) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) })
			require.True(t, slices.EqualFunc(expected, actual, slices.Equal), "%s keys in %d bytes", name, memoryBytes)
			require.Equal(t, memoryBytes < 1<<30, *fileCount > 0)
			require.Zero(t, pool.cachedBytes.Load())
		}
	}
}

func TestSorterReportsFailedSpill(t *testing.T) {
	errFull := errors.New("disk full")
	sorter := NewPool(16<<10, func() (File, error) { return nil, errFull }).NewSorter(10_000, 4)
	for key := range uint64(10_000) {
		sorter.Add(0, key, 0, nil)
	}
	require.ErrorIs(t, sorter.Err(0), errFull)
	require.ErrorIs(t, sorter.Flush(), errFull)
}
