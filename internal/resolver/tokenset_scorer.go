package resolver

import (
	"slices"

	"github.com/erdb/erdb/cluster"
	"github.com/erdb/erdb/internal/base/nummap"
	"github.com/erdb/erdb/internal/sets/setindex"
	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/membership"
	"github.com/erdb/erdb/internal/store/record"
	"github.com/erdb/erdb/internal/transaction"
)

// setScorer is the membership.Scorer and the cluster.NeighbourSource of a write
// under a set measure.
type setScorer struct {
	*setindex.Session
	view    *transaction.View
	sources map[uint32]uint32 // by record number; nil unless link-only
}

// findEdges returns each pair of a batch's record and one of its k nearest
// neighbours once, if it reaches floor.
func (s *setScorer) findEdges(b *Batch, k int, floor float32) ([]membership.Edge, error) {
	found, err := s.Session.Nearest(b.Numbers, k, 0)
	var edges []membership.Edge
	for i, neighbours := range found {
		self := b.Numbers[i]
		for _, n := range neighbours {
			other, inBatch := slices.BinarySearch(b.Numbers[:i], n.Num)
			seen := inBatch && slices.ContainsFunc(found[other], func(reverse Neighbour) bool { return reverse.Num == self })
			if score := float32(n.Similarity); !seen && score >= floor {
				edges = append(edges, membership.Edge{A: self, B: n.Num, Score: score})
			}
		}
	}
	return edges, err
}

func (s *setScorer) storeSources(recordNumbers []uint32, rows []record.Row) {
	for i, row := range rows {
		s.sources[recordNumbers[i]], _ = row.Key()
	}
}

func (s *setScorer) Load(recordNumbers []uint32) error {
	if s.sources != nil {
		rows, err := record.FetchLive(s.view, recordNumbers)
		if err != nil {
			return err
		}
		s.storeSources(recordNumbers, rows)
	}
	return s.Session.Load(recordNumbers)
}

func (s *setScorer) Score(_ int, a, b uint32) float32 { return float32(s.Similarity(a, b)) }

func (s *setScorer) Indirect(worker int, a, b uint32) float32 { return s.Score(worker, a, b) }

func (s *setScorer) Digest(int, uint32) uint32 { return 0 }

func (s *setScorer) Node(_ int, recordNumber uint32) cluster.Node {
	return cluster.Node{Source: s.sources[recordNumber]}
}

func (s *setScorer) Nearest(recordNumber uint32, k int, below uint32) ([]cluster.Neighbour, error) {
	found, err := s.Session.Nearest([]uint32{recordNumber}, k, below)
	if err != nil {
		return nil, err
	}
	var neighbours []cluster.Neighbour
	for _, n := range found[0] {
		neighbours = append(neighbours, cluster.Neighbour{Num: n.Num, Distance: 1 - n.Similarity})
	}
	return neighbours, nil
}

// runVote assigns a batch's records to clusters one at a time. Records that lose
// a neighbour vote again first, and a new record sees only those before it.
func (r *tokenSet) runVote(tx *catalog.Tx, b *Batch, source cluster.NeighbourSource) (*membership.Ballot, error) {
	ballot, err := tx.Members.NewBallot(tx.View, b.Change)
	if err != nil {
		return nil, err
	}
	affected, err := r.findFormerNeighbours(tx.Snapshot, b)
	if err != nil {
		return nil, err
	}
	vote := cluster.Vote{K: tx.K}
	for _, recordNumber := range b.Reindexed {
		if err := vote.Insert(source, ballot, recordNumber, b.First); err != nil {
			return nil, err
		}
	}
	if err := vote.Revise(source, ballot, affected, b.First); err != nil {
		return nil, err
	}
	for recordNumber := b.First; recordNumber < b.End; recordNumber++ {
		if err := vote.Insert(source, ballot, recordNumber, recordNumber+1); err != nil {
			return nil, err
		}
		if err := tx.Context.Err(); err != nil {
			return nil, err
		}
	}
	return ballot, nil
}

// findFormerNeighbours lists the neighbours of the old values of a batch's
// updated and deleted records.
func (r *tokenSet) findFormerNeighbours(s catalog.Snapshot, b *Batch) ([]uint32, error) {
	if len(b.Changes) == 0 {
		return nil, nil
	}
	queries := make([]record.Row, len(b.Changes))
	for i, c := range b.Changes {
		queries[i] = c.Old
	}
	found, _, err := r.Match(s, queries, s.Threshold, s.K+1)
	var recordNumbers []uint32
	for _, n := range slices.Concat(found...) {
		if !nummap.Has(b.Deleted, n.Num) {
			recordNumbers = append(recordNumbers, n.Num)
		}
	}
	return nummap.Distinct(recordNumbers), err
}
