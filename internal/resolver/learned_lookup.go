package resolver

import (
	"slices"

	"github.com/erdb/erdb/featureindex"
	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/store/record"
)

// maxLookupDeficitBits is how many bits fewer than its best record another may share with a query, and still be meant.
const maxLookupDeficitBits = 4

// appendLookups applies the lookup rule to each partial query of the scorer's input.
// It adds the records that the query identifies to matches, or raises their scores.
// It returns candidates with those records added.
func (s *scorer) appendLookups(matches [][]Neighbour, candidates *packedLists[uint32], threshold float64) (*packedLists[uint32], error) {
	if s.HostDistance {
		return candidates, nil
	}
	profiles, holders, err := s.findLookupCandidates(candidates)
	if err != nil || len(holders.values) == 0 {
		return candidates, err
	}
	if err := s.loadWith(record.Fetch, holders.values); err != nil {
		return nil, err
	}
	bits := make([]float32, len(holders.values))
	err = par.Ranges(len(matches), par.ComputeChunkSize(len(matches)), func(workerIndex, lo, hi int) error {
		for i := lo; i < hi; i++ {
			for at, end := holders.bounds(i); at < end; at++ {
				if index := s.indexOf(holders.values[at]); index >= 0 && s.rowAt(index) != "" {
					bits[at] = s.worker(workerIndex).MeasureLookup(profiles.at(i), s.profileOf(workerIndex, holders.values[at]))
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	extended := &packedLists[uint32]{}
	for i := range matches {
		lo, hi := holders.bounds(i)
		identified, score, err := s.selectIdentified(holders.at(i), bits[lo:hi])
		if err != nil {
			return nil, err
		}
		extended.values = append(extended.values, candidates.at(i)...)
		for _, recordNumber := range identified {
			if score < float32(threshold) {
				break
			}
			if at := slices.IndexFunc(matches[i], func(n Neighbour) bool { return n.Num == recordNumber }); at >= 0 {
				matches[i][at].Similarity = max(matches[i][at].Similarity, RoundScore(score))
				continue
			}
			matches[i] = append(matches[i], Neighbour{Num: recordNumber, Similarity: RoundScore(score)})
			if !slices.Contains(candidates.at(i), recordNumber) {
				extended.values = append(extended.values, recordNumber)
			}
		}
		extended.endList()
	}
	return extended, nil
}

// findLookupCandidates returns each query's profile and, if it is partial, the
// members of its lookup buckets together with its candidates.
func (s *scorer) findLookupCandidates(candidates *packedLists[uint32]) (profiles *packedLists[uint64], holders *packedLists[uint32], err error) {
	profiles, holders = &packedLists[uint64]{}, &packedLists[uint32]{}
	w, codes := s.worker(0), &packedLists[uint64]{}
	for i, row := range s.input {
		profiles.values = s.appendProfile(profiles.values, w, row)
		profiles.endList()
		w.keys = w.LookupKeys(profiles.at(i), w.keys[:0])
		for _, key := range w.keys {
			codes.values = append(codes.values, featureindex.Code(key))
		}
		codes.endList()
	}
	if len(codes.values) == 0 {
		return profiles, holders, nil
	}
	buckets, err := s.resolver.keyIndex().Find(s.View, codes.values)
	if err != nil {
		return nil, nil, err
	}
	for i := range s.input {
		if lo, hi := codes.bounds(i); lo < hi {
			w.members = append(buckets.Append(w.members[:0], lo, hi), candidates.at(i)...)
			holders.values = append(holders.values, nummap.Distinct(w.members)...)
		}
		holders.endList()
	}
	return profiles, holders, nil
}

// selectIdentified returns the records that share the most bits with a query, and their score.
func (s *scorer) selectIdentified(recordNumbers []uint32, bits []float32) (identified []uint32, score float32, err error) {
	if len(bits) == 0 {
		return nil, 0, nil
	}
	minBits := max(slices.Max(bits)-maxLookupDeficitBits, 0)
	for i, recordNumber := range recordNumbers {
		if bits[i] > minBits {
			identified = append(identified, recordNumber)
		}
	}
	slots, err := s.Members.Slots.Gather(s.View, identified, nil)
	clusterIDs := make([]uint64, len(slots))
	for i, slot := range slots {
		clusterIDs[i] = slot.Cluster()
	}
	return identified, match.ScoreLookup(len(nummap.Distinct(clusterIDs))), err
}
