package featureindex

import (
	"fmt"
	"math"

	"github.com/erdb/erdb/internal/sets/setsim"
)

// MinHash is locality-sensitive hashing for Jaccard similarity. A set has one
// key for each band, made of its least tokens under Rows random orders. It has
// the same few keys at any size, and it misses some neighbours: see MissRate.
type MinHash struct{ Bands, Rows int }

const (
	maxMissRate = 0.05
	maxBands    = 32
	maxRows     = 5
)

// NewMinHash returns the most selective scheme of at most 32 keys that misses
// no more than 5% of the pairs that lie exactly on the threshold.
func NewMinHash(threshold setsim.Threshold) (MinHash, error) {
	for rows := maxRows; rows > 0; rows-- {
		for bands := 1; bands <= maxBands; bands++ {
			if m := (MinHash{Bands: bands, Rows: rows}); m.MissRate(threshold.Float()) <= maxMissRate {
				return m, nil
			}
		}
	}
	return MinHash{}, fmt.Errorf("min-hash would miss too many neighbours at threshold %s: raise it to 0.09 or more, or use the adaptive index", threshold)
}

// MissRate is the chance that two sets of this similarity share no key.
func (m MinHash) MissRate(similarity float64) float64 {
	return math.Pow(1-math.Pow(similarity, float64(m.Rows)), float64(m.Bands))
}

func (m MinHash) roots(dst []key, owner int, tokens []uint32, _ setsim.Rule) []key {
	least := make([]uint64, m.Bands*m.Rows)
	for i := range least {
		least[i] = math.MaxUint64
	}
	for _, token := range tokens {
		// The token's place in each order is the next output of a SplitMix64
		// generator that it seeds.
		state := extend(0, uint64(token))
		for i := range least {
			state += 0x9E3779B97F4A7C15
			z := (state ^ state>>30) * 0xBF58476D1CE4E5B9
			least[i] = min(least[i], (z^z>>27)*0x94D049BB133111EB)
		}
	}
	for band := range m.Bands {
		k := key{hash: uint64(band), owner: int32(owner), reach: int32(len(tokens))}
		for _, value := range least[band*m.Rows:][:m.Rows] {
			k.hash = extend(k.hash, value)
		}
		dst = append(dst, k)
	}
	return dst
}
