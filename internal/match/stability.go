package match

import (
	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// maxStabilityPairs bounds the comparisons of measureStability.
const maxStabilityPairs = 40_000

// measureStability sets the model's word stabilities from each row's neighbors.
func (s *Set) measureStability(neighbors []neighborList) {
	m, w := s.Model, s.workers[0]
	m.Stability = compare.WordStability{}
	if m.Roles&compare.StableRoles == 0 {
		return
	}
	type wordCounts struct {
		mean
		rowCount, lastRow int
	}
	words, pairCount := map[uint32]*wordCounts{}, 0
	for i := range neighbors {
		for _, n := range neighbors[i].nearest {
			weight := n.closeness()
			if weight <= 0 || neighbors[i].isCopy || pairCount == maxStabilityPairs {
				break
			}
			pairCount++
			w.scorer.Compare(s.Profiles[i], s.Profiles[n.index])
			side := w.scorer.SideOf(s.Profiles[i])
			for k := range w.scorer.Pair.Outcomes {
				o := &w.scorer.Pair.Outcomes[k]
				if !o.Role.In(compare.StableRoles) || o.Level == compare.LevelMoved {
					continue
				}
				for t, quality := range w.scorer.MatchedWords(o, side) {
					counts := words[t.Hash]
					if counts == nil {
						counts = &wordCounts{lastRow: -1}
						words[t.Hash] = counts
					}
					if counts.add(scalar.Indicator(quality > 0.5), weight); counts.lastRow != i {
						counts.rowCount, counts.lastRow = counts.rowCount+1, i
					}
				}
			}
		}
	}
	// Integer sums do not depend on the order of the map.
	var sums, weights [normalize.ClassMask + 1]int64
	const minRows, scale = 3, 1024
	for hash, counts := range words {
		if counts.rowCount < 2*minRows {
			sums[hash&normalize.ClassMask] += int64(counts.sum * scale)
			weights[hash&normalize.ClassMask] += int64(counts.weight * scale)
		}
	}
	for class := range sums {
		m.Stability.Default[class] = mean{float32(sums[class]) / scale, float32(weights[class]) / scale}.smooth(0.7, 30)
	}
	m.Stability.Words = normalize.NewHashTable(len(words) / 4)
	for hash, counts := range words {
		if counts.rowCount >= minRows {
			*m.Stability.Words.At(hash) = 1 + uint32(counts.smooth(m.Stability.Default[hash&normalize.ClassMask], 3)*(compare.MaxStability-1)+0.5)
		}
	}
}
