package unionfind

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestForestMatchesRelabelling(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var forest Forest
	for range 200 {
		n := 1 + random.Int32N(40)
		forest.Reset(int(n))
		expectedRoots := slices.Clone([]int32(forest))
		for range random.Int32N(n + 1) {
			a, b := random.Int32N(n), random.Int32N(n)
			forest.Union(a, b)
			low, high := min(expectedRoots[a], expectedRoots[b]), max(expectedRoots[a], expectedRoots[b])
			for i, root := range expectedRoots {
				if root == high {
					expectedRoots[i] = low
				}
			}
			require.Equal(t, low, forest.Find(a))
		}
		distinctRoots := slices.Compact(slices.Sorted(slices.Values(expectedRoots)))
		component, count := forest.IntoComponents()
		require.Len(t, distinctRoots, count)
		for i, root := range expectedRoots {
			require.Equal(t, root, distinctRoots[component[i]])
		}
	}
}
