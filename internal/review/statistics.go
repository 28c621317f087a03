// Package review supports a person who checks the clusters: cluster statistics,
// the queue of uncertain pairs, explanations and the validation of decisions.
// It only reads.
package review

import (
	"cmp"
	"context"
	"math/bits"

	"github.com/erdb/erdb/internal/store/catalog"
	"github.com/erdb/erdb/internal/store/membership"
)

// Statistics describes all clusters of a commit. engine.Survey documents the fields.
type Statistics struct {
	Sizes            []SizeBin
	Scores           []ScoreBin
	Largest, Weakest []ClusterSummary
	UncertainPairs   []Pair
}

// SizeBin counts the clusters of From to To records.
type SizeBin struct {
	From, To          int
	Clusters, Records uint64
}

// ScoreBin counts the edges that score in [From, To), within and between clusters.
type ScoreBin struct {
	From, To        float64
	Together, Apart uint64
}

// ClusterSummary is a cluster without its members.
type ClusterSummary struct {
	ID   uint64
	Size int
	// WeakestEdge is the weakest edge that the cluster needs to stay connected,
	// or the zero Edge if there is none.
	WeakestEdge membership.Edge
}

const (
	scoreBinCount = 20
	// Sizes up to maxExactSize have a bin each; later bins double in width.
	maxExactSize = 8
)

// ComputeStatistics reads every cluster once. Each list has at most limit entries.
func ComputeStatistics(ctx context.Context, s catalog.Snapshot, limit int) (Statistics, error) {
	statistics := Statistics{Scores: make([]ScoreBin, scoreBinCount)}
	for i := range statistics.Scores {
		statistics.Scores[i] = ScoreBin{From: float64(i) / scoreBinCount, To: float64(i+1) / scoreBinCount}
	}
	largest, weakest := topK[ClusterSummary]{limit: limit}, topK[ClusterSummary]{limit: limit}
	ranker, err := newPairRanker(s, limit)
	if err != nil {
		return statistics, err
	}
	err = scanClusters(ctx, s, func(c clusterView) {
		statistics.countCluster(c)
		summary := ClusterSummary{c.ID, c.Size(), ranker.addCluster(c)}
		if summary.Size > 1 {
			largest.add(summary, float64(summary.Size))
		}
		if edge := summary.WeakestEdge; edge.A != 0 && edge.Score < 1 {
			weakest.add(summary, -float64(edge.Score))
		}
	})
	statistics.Largest, statistics.Weakest, statistics.UncertainPairs = largest.sorted(), weakest.sorted(), ranker.top.sorted()
	return statistics, err
}

func (s *Statistics) countCluster(c clusterView) {
	size := c.Size()
	bin := size - 1
	if size > maxExactSize {
		bin = maxExactSize - 1 + bits.Len(uint(size-1)/maxExactSize)
	}
	for n := len(s.Sizes); n <= bin; n++ {
		next := SizeBin{From: n + 1, To: n + 1}
		if n >= maxExactSize {
			next = SizeBin{From: s.Sizes[n-1].To + 1, To: 2 * s.Sizes[n-1].To}
		}
		s.Sizes = append(s.Sizes, next)
	}
	s.Sizes[bin].Clusters++
	s.Sizes[bin].Records += uint64(size)
	for i, e := range c.Edges {
		scores := &s.Scores[min(int(e.Score*scoreBinCount), scoreBinCount-1)]
		if c.targets[i].Cluster() == c.ID {
			scores.Together++
		} else if c.ownsEdgeTo(c.targets[i]) {
			scores.Apart++
		}
	}
}

// clusterView is a cluster, with the slot of each edge's record B.
type clusterView struct {
	*membership.Cluster
	targets []membership.Slot
}

// ownsEdgeTo selects one of the two clusters that list an edge between them: the
// smaller, since a large cluster lists none.
func (c clusterView) ownsEdgeTo(other membership.Slot) bool {
	return cmp.Or(cmp.Compare(min(c.Size(), membership.SizeUnknown), other.Size()), cmp.Compare(c.ID, other.Cluster())) < 0
}

// scanClusters visits the live clusters by ascending id. A view is valid only during its visit.
func scanClusters(ctx context.Context, s catalog.Snapshot, visit func(c clusterView)) error {
	const maxBlockItems = 1 << 16
	var (
		block   []membership.Cluster
		targets []uint32
		slots   []membership.Slot
	)
	flush := func() (err error) {
		if slots, err = s.Members.Slots.Gather(s.View, targets, slots[:0]); err != nil {
			return err
		}
		rest := slots
		for i := range block {
			n := len(block[i].Edges)
			visit(clusterView{&block[i], rest[:n]})
			rest = rest[n:]
		}
		block, targets = block[:0], targets[:0]
		return ctx.Err()
	}
	err := membership.Scan(s.View, 1, func(c membership.Cluster) (bool, error) {
		if c.Size() > 0 {
			block = append(block, c)
		}
		for _, e := range c.Edges {
			targets = append(targets, e.B)
		}
		if len(block)+len(targets) < maxBlockItems {
			return true, nil
		}
		return true, flush()
	})
	if err != nil {
		return err
	}
	return flush()
}
