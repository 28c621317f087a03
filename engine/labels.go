package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/erdb/erdb/internal/base/errdefs"
	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/mvcc"
	"github.com/erdb/erdb/internal/review"
	"github.com/erdb/erdb/internal/store/catalog"
)

// Label says whether two records are one entity.
type Label struct {
	Left  Key  `json:"left"`
	Right Key  `json:"right"`
	Match bool `json:"match"`
}

// LabelOptions hold for all labels of a call. DecisionRequest documents the fields.
type LabelOptions struct {
	Author  string
	Replace bool
}

// LabelError says which of a call's labels was rejected. Nothing was written.
type LabelError struct {
	// Index counts the call's labels from 0.
	Index int
	Err   error
}

func (e *LabelError) Error() string { return fmt.Sprintf("label %d: %v", e.Index+1, e.Err) }

func (e *LabelError) Unwrap() error { return e.Err }

// Label stores labels as links and unlinks in one commit, all or none, and returns
// how many were new. Under Auto it then reclusters the store, with a model that has
// learned from them. A rejected label gives a *LabelError.
func (db *DB) Label(ctx context.Context, labels []Label, options LabelOptions) (changeCount int, err error) {
	if len(labels) > MaxCallRecords {
		return 0, errdefs.LimitExceeded("labels in one call", MaxCallRecords)
	}
	requests := make([]DecisionRequest, len(labels))
	for i, l := range labels {
		requests[i] = DecisionRequest{Left: l.Left, Right: l.Right, Same: l.Match, Author: options.Author, Replace: options.Replace}
	}
	err = db.core.WithWriteLock(ctx, func() error {
		return db.core.Transact(ctx, len(labels) >= db.bulkRecords, func(tx *mvcc.Tx) error {
			resolved, err := resolveRequests(tx, requests)
			if err == nil {
				changeCount, err = db.applyDecisions(tx, resolved)
			}
			return err
		})
	})
	if rejected, ok := errors.AsType[*review.RequestError](err); ok {
		return 0, &LabelError{rejected.Index, rejected.Err}
	} else if err != nil {
		return 0, err
	}
	if changeCount > 0 && db.core.Latest().ScoresAreProbabilities() {
		if err := db.Recluster(ctx, Tuning{}); err != nil {
			return changeCount, fmt.Errorf("the labels are stored, but reclustering failed: %w", err)
		}
	}
	return changeCount, nil
}

// Accuracy is the counts of right and wrong pairs, and the Precision, Recall and F1 that follow.
type Accuracy = review.Accuracy

// Proportion is a Value with its 95% Wilson score interval, from Low to High, over Total pairs.
type Proportion = review.Proportion

// ThresholdAccuracy is the accuracy of predicting a match for each score at or above Threshold.
type ThresholdAccuracy struct {
	Threshold float64 `json:"threshold"`
	Accuracy
}

// ThresholdReport is the accuracy of a store's pair scores on some labels.
type ThresholdReport struct {
	// Thresholds ascends in steps of 0.05, and more finely near 1.
	Thresholds []ThresholdAccuracy `json:"thresholds"`
	// Current is at the store's threshold.
	Current ThresholdAccuracy `json:"current"`
	// Chosen has the highest recall at the requested precision, or is nil if none reaches it.
	Chosen *ThresholdAccuracy `json:"chosen,omitempty"`
	// DecidedCount counts the labels that are also decisions, which the model may have learned from.
	DecidedCount int `json:"decided"`
}

// Thresholds scores each labelled pair, and reports precision and recall by
// threshold. If minPrecision is above 0, it also chooses a threshold that reaches it.
func (db *DB) Thresholds(ctx context.Context, labels []Label, minPrecision float64) (ThresholdReport, error) {
	switch {
	case len(labels) > MaxCallRecords:
		return ThresholdReport{}, errdefs.LimitExceeded("labels in one call", MaxCallRecords)
	case !slices.ContainsFunc(labels, func(l Label) bool { return l.Match }):
		return ThresholdReport{}, errdefs.Optionsf("none of the %d labels is a match, so recall is undefined", len(labels))
	case !(minPrecision >= 0 && minPrecision <= 1):
		return ThresholdReport{}, errdefs.Optionsf("the precision is %v, but must be from 0 to 1", minPrecision)
	}
	return db.core.Read(ctx, func(s mvcc.Snapshot) (report ThresholdReport, err error) {
		threshold, err := s.Resolver.Threshold(s.Settings)
		if err != nil {
			return report, err
		}
		var scores []review.LabelledScore
		if scores, report.DecidedCount, err = scoreLabels(ctx, s, labels); err != nil {
			return report, err
		}
		curve := review.NewCurve(scores)
		evaluate := func(threshold float64) ThresholdAccuracy {
			return ThresholdAccuracy{threshold, curve.Evaluate(threshold)}
		}
		const stepCount = 20
		for step := 1; step < stepCount; step++ {
			report.Thresholds = append(report.Thresholds, evaluate(float64(step)/stepCount))
		}
		report.Thresholds, report.Current = append(report.Thresholds, evaluate(0.99), evaluate(0.999)), evaluate(threshold)
		if chosen := curve.FindThreshold(minPrecision); chosen > 0 && minPrecision > 0 {
			report.Chosen = new(evaluate(chosen))
		}
		return report, nil
	})
}

// scoreLabels scores each distinct pair of labels once, and counts those that have a decision.
func scoreLabels(ctx context.Context, s mvcc.Snapshot, labels []Label) (scores []review.LabelledScore, decidedCount int, err error) {
	keys := make([]catalog.Key, 0, 2*len(labels))
	for _, l := range labels {
		keys = append(keys, catalog.Key(l.Left), catalog.Key(l.Right))
	}
	recordNumbers, rows, err := s.LookUp(keys...)
	if errors.Is(err, ErrNotFound) {
		return nil, 0, &LabelError{slices.Index(recordNumbers, 0) / 2, err}
	} else if err != nil {
		return nil, 0, err
	}
	var indexes []int
	matchByPair := map[[2]uint32]bool{}
	for i, l := range labels {
		pair := [2]uint32{slices.Min(recordNumbers[2*i:][:2]), slices.Max(recordNumbers[2*i:][:2])}
		switch match, seen := matchByPair[pair]; {
		case pair[0] == pair[1]:
			return nil, 0, &LabelError{i, errdefs.Optionsf("both ids are of the record %q", l.Left)}
		case seen && match != l.Match:
			return nil, 0, &LabelError{i, errdefs.Optionsf("%q and %q are given as both the same and different", l.Left, l.Right)}
		case !seen:
			if matchByPair[pair], indexes = l.Match, append(indexes, i); s.Decisions.Between(pair[0], pair[1]) != nil {
				decidedCount++
			}
		}
	}
	scores = make([]review.LabelledScore, len(indexes))
	return scores, decidedCount, par.RangesContext(ctx, len(indexes), 64, func(_, lo, hi int) error {
		for j, i := range indexes[lo:hi] {
			comparison, err := s.Resolver.Explain(s.Snapshot, rows[2*i], rows[2*i+1])
			if err != nil {
				return err
			}
			scores[lo+j] = review.LabelledScore{Score: truncateScore(comparison.Score), Match: labels[i].Match}
		}
		return nil
	})
}

// truncateScore rounds down to six decimals, so that a pair reaches its own score as a threshold.
func truncateScore(score float64) float64 { return math.Floor(score*1e6+1e-6) / 1e6 }

// Pairs iterates over the scored pairs that the store keeps, each once, by cluster.
// Those leave out clear non-matches and the pairs of records in clusters of more
// than 250. A record is scored against only a few of many duplicates.
func (db *DB) Pairs(ctx context.Context) iter.Seq2[Doubt, error] {
	return db.core.Stream(ctx, 1, func(s mvcc.Snapshot, firstID uint64) ([]Doubt, uint64, error) {
		pairs, nextID, err := review.ReadPairs(s.Snapshot, firstID)
		if err != nil {
			return nil, 0, err
		}
		scored, err := readDoubts(s, pairs)
		return scored, nextID, err
	})
}
