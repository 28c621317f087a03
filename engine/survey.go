package engine

import (
	"context"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/resolver"
	"github.com/erdb/erdb/internal/review"
)

// MaxExamples bounds the lists of Survey, Doubts and Find.
const MaxExamples = 10_000

// Survey is the shape of a store's clusters at one commit.
type Survey struct {
	Records  uint64 `json:"records"`
	Clusters uint64 `json:"clusters"`
	// Threshold is the score at which records match.
	Threshold float64 `json:"threshold"`
	// Sizes runs from clusters of one record to the largest.
	Sizes []SizeBin `json:"sizes"`
	// Scores divides 0 to 1 evenly. It counts the pairs that the store keeps,
	// which leaves out clear non-matches and those within very large clusters.
	Scores []ScoreBin `json:"scores"`
	// Largest and Weakest are clusters of several records, the most extreme first.
	Largest []Outline `json:"largest"`
	Weakest []Outline `json:"weakest"`
	// Doubts is the head of what DB.Doubts returns.
	Doubts []Doubt `json:"doubts"`
}

// SizeBin counts the clusters of From to To records.
type SizeBin struct {
	From     int    `json:"from"`
	To       int    `json:"to"`
	Clusters uint64 `json:"clusters"`
	Records  uint64 `json:"records"`
}

// ScoreBin counts the pairs that score at least From and less than To, by
// whether they share a cluster. The last bin includes its To.
type ScoreBin struct {
	From     float64 `json:"from"`
	To       float64 `json:"to"`
	Together uint64  `json:"together"`
	Apart    uint64  `json:"apart"`
}

// Outline is a cluster without its records.
type Outline struct {
	Cluster ClusterID `json:"cluster_id"`
	Size    int       `json:"size"`
	// Link is the weakest pair that the cluster needs to stay connected. It is
	// nil if decisions alone connect it, or if it is too large to keep its pairs.
	Link *Doubt `json:"weakest_link,omitempty"`
}

// Doubt is a pair of records that the store may have wrong.
type Doubt struct {
	Left  Key `json:"left"`
	Right Key `json:"right"`
	// Score is as of the last repair of their clusters.
	Score    float64 `json:"score"`
	Together bool    `json:"together"`
}

// Survey reads every cluster once, in memory that does not grow with the store.
// Each of its lists has at most examples entries.
func (db *DB) Survey(ctx context.Context, examples int) (Survey, error) {
	if err := validateExampleCount(examples); err != nil {
		return Survey{}, err
	}
	return db.core.Read(ctx, func(s mvcc.Snapshot) (Survey, error) {
		threshold, err := s.Resolver.Threshold(s.Settings)
		if err != nil {
			return Survey{}, err
		}
		statistics, err := review.ComputeStatistics(ctx, s.Snapshot, examples)
		if err != nil {
			return Survey{}, err
		}
		v := Survey{Records: s.RecordCount, Clusters: s.Clusters, Threshold: threshold, Sizes: []SizeBin{}}
		for _, bin := range statistics.Sizes {
			v.Sizes = append(v.Sizes, SizeBin(bin))
		}
		for _, bin := range statistics.Scores {
			v.Scores = append(v.Scores, ScoreBin(bin))
		}
		if v.Largest, err = readOutlines(s, statistics.Largest); err != nil {
			return Survey{}, err
		}
		if v.Weakest, err = readOutlines(s, statistics.Weakest); err != nil {
			return Survey{}, err
		}
		v.Doubts, err = readDoubts(s, statistics.UncertainPairs)
		return v, err
	})
}

// Doubts returns up to limit undecided pairs for a person to Link or Unlink.
// Those come first that are most likely to be wrong and that would move the
// most records. A pair stands for the two groups that it joins or separates,
// so no two ask the same question. Clusters of more than 250 records keep no
// pairs, and so raise none within them. Doubts reads every cluster.
func (db *DB) Doubts(ctx context.Context, limit int) ([]Doubt, error) {
	if err := validateExampleCount(limit); err != nil {
		return nil, err
	}
	return db.core.Read(ctx, func(s mvcc.Snapshot) ([]Doubt, error) {
		pairs, err := review.FindUncertainPairs(ctx, s.Snapshot, limit)
		if err != nil {
			return nil, err
		}
		return readDoubts(s, pairs)
	})
}

func validateExampleCount(count int) error {
	if count < 0 || count > MaxExamples {
		return errdefs.Optionsf("a list has from 0 to %d entries", MaxExamples)
	}
	return nil
}

func readDoubts(s mvcc.Snapshot, pairs []review.Pair) ([]Doubt, error) {
	var recordNumbers []uint32
	for _, p := range pairs {
		recordNumbers = append(recordNumbers, min(p.A, p.B), max(p.A, p.B))
	}
	keys, err := readKeys(s, recordNumbers)
	if err != nil {
		return nil, err
	}
	doubts := make([]Doubt, len(pairs))
	for i, p := range pairs {
		doubts[i] = Doubt{keys[2*i], keys[2*i+1], resolver.RoundScore(p.Score), p.SameCluster}
	}
	return doubts, nil
}

func readOutlines(s mvcc.Snapshot, summaries []review.ClusterSummary) ([]Outline, error) {
	var pairs []review.Pair
	for _, summary := range summaries {
		if summary.WeakestEdge.A != 0 {
			pairs = append(pairs, review.Pair{Edge: summary.WeakestEdge, SameCluster: true})
		}
	}
	links, err := readDoubts(s, pairs)
	if err != nil {
		return nil, err
	}
	outlines := make([]Outline, len(summaries))
	for i, summary := range summaries {
		outlines[i] = Outline{Cluster: ClusterID(summary.ID), Size: summary.Size}
		if summary.WeakestEdge.A != 0 {
			outlines[i].Link, links = &links[0], links[1:]
		}
	}
	return outlines, nil
}
