package resolver

import (
	"slices"

	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/sets/setindex"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/membership"
	"github.com/erdb/erdb/internal/store/record"
)

func (r *learned) Match(s catalog.Snapshot, queries []record.Row, threshold float64, k int) ([][]Neighbour, RowFetcher, error) {
	if err := r.CanScore(s.Settings); err != nil {
		return nil, nil, err
	}
	scorer := r.newScorer(s, r.model)
	defer scorer.close()
	candidates, err := scorer.findCandidates(queries)
	if err != nil {
		return nil, nil, err
	}
	if candidates, err = scorer.addPreviousModelCandidates(candidates, queries, func(int) bool { return true }); err != nil {
		return nil, nil, err
	}
	matches := make([][]Neighbour, len(queries))
	if err := scorer.appendMatches(matches, candidates, threshold); err != nil {
		return nil, nil, err
	}
	if candidates, err = scorer.appendLookups(matches, candidates, threshold); err != nil {
		return nil, nil, err
	}
	if candidates, err = expandToClusters(s, matches, candidates, k); err != nil {
		return nil, nil, err
	}
	err = scorer.appendMatches(matches, candidates, threshold)
	for i := range matches {
		slices.SortFunc(matches[i], setindex.Compare)
		matches[i] = matches[i][:min(k, len(matches[i]))]
	}
	return matches, func(recordNumbers []uint32) ([]record.Row, error) {
		rows := make([]record.Row, len(recordNumbers))
		for i, recordNumber := range recordNumbers {
			rows[i] = scorer.rowAt(scorer.indexOf(recordNumber))
		}
		return rows, nil
	}, err
}

// appendMatches scores each query's candidates, and appends those that reach threshold.
func (s *scorer) appendMatches(matches [][]Neighbour, candidates *packedLists[uint32], threshold float64) error {
	if err := s.loadWith(record.Fetch, candidates.values); err != nil {
		return err
	}
	return par.Ranges(len(matches), par.ComputeChunkSize(len(matches)), func(workerIndex, lo, hi int) error {
		for i := lo; i < hi; i++ {
			for _, recordNumber := range candidates.at(i) {
				if score := s.scoreAt(s.worker(workerIndex), int32(i), s.indexOf(recordNumber)); score > 0 && score >= float32(threshold) {
					matches[i] = append(matches[i], Neighbour{Num: recordNumber, Similarity: RoundScore(score)})
				}
			}
		}
		return nil
	})
}

// expandToClusters lists for each query the unscored members of its matches'
// clusters, at most k of each. The index returns only a few of many duplicates.
func expandToClusters(s catalog.Snapshot, matches [][]Neighbour, scored *packedLists[uint32], k int) (*packedLists[uint32], error) {
	var (
		slots      []membership.Slot
		clusterIDs packedLists[uint64]
		err        error
	)
	for i, neighbours := range matches {
		if slots, err = s.Members.Slots.Gather(s.View, scored.at(i), slots[:0]); err != nil {
			return nil, err
		}
		first := len(clusterIDs.values)
		for _, n := range neighbours {
			slot, scoredCount := slots[slices.Index(scored.at(i), n.Num)], 0
			for _, other := range slots {
				if other.Cluster() == slot.Cluster() {
					scoredCount++
				}
			}
			if scoredCount < slot.Size() && !slices.Contains(clusterIDs.values[first:], slot.Cluster()) {
				clusterIDs.values = append(clusterIDs.values, slot.Cluster())
			}
		}
		clusterIDs.endList()
	}
	distinctIDs := nummap.Distinct(slices.Clone(clusterIDs.values))
	clusters, err := membership.Fetch(s.View, distinctIDs)
	if err != nil {
		return nil, err
	}
	candidates := &packedLists[uint32]{}
	for i := range matches {
		for _, id := range clusterIDs.at(i) {
			index, _ := slices.BinarySearch(distinctIDs, id)
			for _, recordNumber := range clusters[index].First(k) {
				if !slices.Contains(scored.at(i), recordNumber) {
					candidates.values = append(candidates.values, recordNumber)
				}
			}
		}
		candidates.endList()
	}
	return candidates, nil
}

func (r *learned) Explain(s catalog.Snapshot, left, right record.Row) (Comparison, error) {
	if err := r.CanScore(s.Settings); err != nil {
		return Comparison{}, err
	}
	width := s.Schema.Width()
	explained := r.model.Explain(toMatchRow(left, nil, width), toMatchRow(right, nil, width))
	c := Comparison{Score: explained.Probability, Prior: explained.Prior}
	for _, e := range explained.Evidence {
		c.Evidence = append(c.Evidence, Evidence{Column: e.Column, Left: e.Left, Right: e.Right, Verdict: e.Verdict, Weight: e.Weight})
	}
	if s.HostDistance {
		c.Score, c.Prior = r.env.hostScore(s.Schema, left, right), 0
		for i := range c.Evidence {
			c.Evidence[i].Weight = 0
		}
	}
	return c, nil
}
