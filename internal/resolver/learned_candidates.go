package resolver

import (
	"slices"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/store/record"
)

// prefetchCount is how many records have their scattered data loaded together.
// Cache misses dominate the cost of a large batch, and a tight loop overlaps them.
const prefetchCount = 32

// rankCandidates selects the candidates of each record from its buckets. b is
// the batch of the records, or nil if they are queries.
func (s *scorer) rankCandidates(keys recordKeys, buckets *featureindex.Mates, b *Batch) (*packedLists[uint32], error) {
	n := len(keys.signatures)
	candidates := newChunkedLists[uint32](n)
	err := par.Ranges(n, par.ComputeChunkSize(n), func(workerIndex, lo, hi int) (err error) {
		w, offset := s.worker(workerIndex), 0
		candidates.fillChunk(workerIndex, lo, hi, func(i int, recordNumbers []uint32) []uint32 {
			key, end := keys.codes.bounds(i)
			if (i-lo)%prefetchCount == 0 && err == nil {
				w.members, offset = buckets.Append(w.members[:0], key, int(keys.codes.ends[min(i+prefetchCount, hi)-1])), 0
				err = s.gatherSignatures(w, keys, b)
			}
			if err != nil {
				return recordNumbers
			}
			for w.buckets = w.buckets[:0]; key < end; key++ {
				if size := len(buckets.Of(key)); size > 0 {
					w.buckets = append(w.buckets, match.Bucket{Members: w.members[offset:][:size], Signatures: w.signatures[offset:][:size]})
					offset += size
				}
			}
			self := uint32(0)
			if b != nil {
				self = b.Numbers[i]
			}
			return w.Rank(self, keys.signatures[i], w.buckets, recordNumbers)
		})
		return err
	})
	return candidates.pack(), err
}

// gatherSignatures fills w.signatures with those of w.members: from keys for the
// records of the batch, and from the store for the others.
func (s *scorer) gatherSignatures(w *worker, keys recordKeys, b *Batch) (err error) {
	if b == nil {
		w.signatures, err = s.resolver.signatures.Gather(s.View, w.members, w.signatures[:0])
		return err
	}
	n := len(w.members)
	signatures := slices.Grow(w.signatures[:0], n)[:n]
	w.signatures, w.stored, w.storedIndexes = signatures, w.stored[:0], w.storedIndexes[:0]
	added, hasReindexed := keys.signatures[len(b.Reindexed):], len(b.Reindexed) > 0
	for i, recordNumber := range w.members {
		switch {
		case recordNumber >= b.First:
			signatures[i] = added[recordNumber-b.First]
		case hasReindexed && s.indexOf(recordNumber) >= 0:
			signatures[i] = keys.signatures[s.indexOf(recordNumber)]
		default:
			w.stored, w.storedIndexes = append(w.stored, recordNumber), append(w.storedIndexes, int32(i))
		}
	}
	w.fetched, err = s.resolver.signatures.Gather(s.View, w.stored, w.fetched[:0])
	for i, signature := range w.fetched {
		signatures[w.storedIndexes[i]] = signature
	}
	return err
}

// findCandidates makes queries the scorer's input, and returns their candidates.
func (s *scorer) findCandidates(queries []record.Row) (*packedLists[uint32], error) {
	keys, err := s.computeKeys(queries)
	if err != nil {
		return nil, err
	}
	buckets, err := s.resolver.keyIndex().Find(s.View, keys.codes.values)
	if err != nil {
		return nil, err
	}
	return s.rankCandidates(keys, buckets, nil)
}

// addPreviousModelCandidates extends the candidates of the selected rows with
// records that await reindexing, and so are still under the previous model's keys.
func (s *scorer) addPreviousModelCandidates(candidates *packedLists[uint32], rows []record.Row, isSelected func(i int) bool) (*packedLists[uint32], error) {
	if !s.IsReindexing() {
		return candidates, nil
	}
	var queries []record.Row
	for i, row := range rows {
		if isSelected(i) {
			queries = append(queries, row)
		}
	}
	previous := s.resolver.newScorer(s.Snapshot, s.resolver.previous)
	defer previous.close()
	additional, err := previous.findCandidates(queries)
	if err != nil {
		return nil, err
	}
	merged, queryIndex := &packedLists[uint32]{}, 0
	for i := range rows {
		merged.values = append(merged.values, candidates.at(i)...)
		if isSelected(i) {
			for _, recordNumber := range additional.at(queryIndex) {
				if s.AwaitsReindex(recordNumber) && !slices.Contains(candidates.at(i), recordNumber) {
					merged.values = append(merged.values, recordNumber)
				}
			}
			queryIndex++
		}
		merged.endList()
	}
	return merged, nil
}
