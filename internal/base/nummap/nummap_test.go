package nummap_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/base/nummap"
)

func TestDistinctAndMapAtEveryDensity(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, limit := range []uint32{100, 10_000, 1 << 30} {
		nums := make([]uint32, 3000)
		for i := range nums {
			nums[i] = rng.Uint32N(limit)
		}
		want := slices.Compact(slices.Sorted(slices.Values(nums)))
		require.Equal(t, want, nummap.Distinct(nums))

		var m nummap.Map
		for at, num := range want {
			m.Reserve(1, limit)
			m.Set(num, at)
		}
		for at, num := range want {
			require.Equal(t, int32(at), m.Get(num))
		}
		require.Equal(t, int32(-1), m.Get(limit))
	}
}

func TestPartition(t *testing.T) {
	parts := []int32{2, 0, -1, 2, 0}
	items, starts := nummap.Partition(len(parts), 3, func(item int) int32 { return parts[item] })
	require.Equal(t, []int32{1, 4, 0, 3}, items)
	require.Equal(t, []int32{0, 2, 2, 4}, starts)
}
