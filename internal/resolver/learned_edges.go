package resolver

import (
	"runtime"
	"slices"

	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/match/segment"
	"github.com/erdb/erdb/internal/store/membership"
	"github.com/erdb/erdb/internal/store/record"
)

// pair is a record of a batch and one of its candidates, by their indexes in a scorer.
type pair struct {
	a, b            int32
	candidateNumber uint32
}

// scoreEdges scores each pair of a batch's record and one of its candidates
// once, and returns the pairs that reach floor.
func (s *scorer) scoreEdges(b *Batch, candidates *packedLists[uint32], floor float32) ([]membership.Edge, error) {
	if err := s.loadWith(record.Fetch, candidates.values); err != nil {
		return nil, err
	}
	n := len(b.Numbers)
	chunkSize := par.ComputeChunkSize(n)
	// Pairs with a stored record are grouped by that record, so that its profile
	// is computed once.
	var storedPairs []pair
	if len(s.loaded) > 0 {
		storedPairs = make([]pair, len(candidates.values))
	}
	batchEdges, err := s.scorePairs(b, n, chunkSize, floor, func(pairs []pair, lo, hi int) []pair {
		for i := lo; i < hi; i++ {
			first, _ := candidates.bounds(i)
			for j, recordNumber := range candidates.at(i) {
				switch p := (pair{a: int32(i), b: s.indexOf(recordNumber), candidateNumber: recordNumber}); {
				case p.b < 0 || p.b == p.a || nummap.Has(b.Deleted, recordNumber):
				case int(p.b) < n:
					pairs = append(pairs, p)
				default:
					storedPairs[first+j] = p
				}
			}
		}
		return removeSymmetricPairs(pairs, b, candidates)
	})
	if err != nil || len(s.loaded) == 0 {
		return slices.Concat(batchEdges...), err
	}
	order, starts := nummap.Partition(len(storedPairs), len(s.loaded), func(i int) int32 { return storedPairs[i].b - int32(n) })
	storedEdges, err := s.scorePairs(b, len(s.loaded), 4*chunkSize, floor, func(pairs []pair, lo, hi int) []pair {
		for _, i := range order[starts[lo]:starts[hi]] {
			pairs = append(pairs, storedPairs[i])
		}
		return pairs
	})
	return slices.Concat(append(batchEdges, storedEdges...)...), err
}

// scorePairs returns, for each chunk of n records, the edges among the pairs that appendPairs lists.
func (s *scorer) scorePairs(b *Batch, n, chunkSize int, floor float32, appendPairs func(pairs []pair, lo, hi int) []pair) ([][]membership.Edge, error) {
	parts := make([][]membership.Edge, n/chunkSize+1)
	return parts, par.Ranges(n, chunkSize, func(workerIndex, lo, hi int) error {
		w := s.worker(workerIndex)
		w.pairs = appendPairs(w.pairs[:0], lo, hi)
		edges := make([]membership.Edge, 0, len(w.pairs))
		for chunk := range slices.Chunk(w.pairs, prefetchCount) {
			s.prefetchProfiles(chunk)
			for _, p := range chunk {
				if score := s.scoreAt(w, p.a, p.b); score > 0 && score >= floor {
					edges = append(edges, membership.Edge{A: b.Numbers[p.a], B: p.candidateNumber, Score: score})
				}
			}
		}
		parts[lo/chunkSize] = edges
		return nil
	})
}

// removeSymmetricPairs drops each pair within a batch that its earlier record also lists.
func removeSymmetricPairs(pairs []pair, b *Batch, candidates *packedLists[uint32]) []pair {
	kept := pairs[:0]
	for chunk := range slices.Chunk(pairs, 4*prefetchCount) {
		prefetchCandidates(candidates, chunk)
		for _, p := range chunk {
			if p.b > p.a || !slices.Contains(candidates.at(int(p.b)), b.Numbers[p.a]) {
				kept = append(kept, p)
			}
		}
	}
	return kept
}

// prefetchCandidates loads into the CPU cache the candidates of each pair's earlier record.
func prefetchCandidates(candidates *packedLists[uint32], pairs []pair) {
	sum := uint32(0)
	for _, p := range pairs {
		sum += candidates.values[max(candidates.ends[min(p.a, p.b)]-1, 0)]
	}
	runtime.KeepAlive(sum)
}

// prefetchProfiles loads into the CPU cache the profile of each pair that is not read sequentially.
func (s *scorer) prefetchProfiles(pairs []pair) {
	const cacheLineWords, maxWords = 8, 64
	scatteredProfile := func(p pair) segment.Profile {
		if int(p.b) < len(s.input) {
			return s.profiles.at(p.b)
		}
		return s.profiles.at(p.a)
	}
	sum := uint64(0)
	for _, p := range pairs {
		sum += uint64(len(scatteredProfile(p)))
	}
	for _, p := range pairs {
		profile := scatteredProfile(p)
		for i := min(len(profile), maxWords) - 1; i >= 0; i -= cacheLineWords - 1 {
			sum += profile[i] + profile[0]
		}
	}
	runtime.KeepAlive(sum)
}
