package featureindex

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/sets/setsim"
)

// Package setindex holds the schemes to brute force, through a store.

func firstTokens(n int) []uint32 {
	tokens := make([]uint32, n)
	for i := range tokens {
		tokens[i] = uint32(i + 1)
	}
	return tokens
}

func jaccardAt(num, den uint64) setsim.Rule {
	return setsim.Rule{Measure: setsim.Jaccard, Threshold: setsim.Threshold{Num: num, Den: den}}
}

func TestSignificantSubkeyCounts(t *testing.T) {
	for _, c := range []struct {
		rule         setsim.Rule
		tokens, keys int
	}{
		{jaccardAt(4, 5), 1, 1}, // rounding the size down would add the empty key
		{jaccardAt(4, 5), 5, 6},
		{jaccardAt(4, 5), 10, 56},
		{jaccardAt(4, 5), 20, 6196},
		{jaccardAt(1, 2), 10, 638},
		{jaccardAt(9, 10), 4, 1},
	} {
		hashes := map[uint64]bool{}
		for _, k := range (Significant{}).roots(nil, 0, firstTokens(c.tokens), c.rule) {
			hashes[k.hash] = true
		}
		require.Len(t, hashes, c.keys)
		require.Equal(t, c.keys, Significant{}.Keys(c.tokens, c.rule))
	}
	require.Greater(t, Significant{}.Keys(50, jaccardAt(4, 5)), MaxSignificantKeys)
	require.Greater(t, Significant{}.Keys(setsim.MaxSize, jaccardAt(1, 100)), MaxSignificantKeys)
}

func TestAdaptiveKeysKeepToTheirBudget(t *testing.T) {
	for _, rule := range []setsim.Rule{jaccardAt(1, 10), jaccardAt(1, 2), jaccardAt(4, 5), jaccardAt(1, 1)} {
		for n := 1; n < 200; n += 1 + n/8 {
			tokens := firstTokens(n)
			for _, root := range (Adaptive{}).roots(nil, 0, tokens, rule) {
				for level := []key{root}; len(level) > 0; {
					var next []key
					subkeys := 0
					for _, k := range level {
						if k.depth > 0 {
							subkeys++
						}
						if k.room > 0 {
							next = k.storedChildren(next, tokens, rule)
						}
						require.LessOrEqual(t, int(k.depth), maxDepth)
					}
					require.LessOrEqual(t, subkeys, keyBudget)
					level = next
				}
			}
		}
	}
}
