package match

import (
	"math"

	"github.com/erdb/erdb/internal/match/scalar"
)

// The correction is a ridge logistic regression with the uncorrected log odds as
// its offset. People mostly decide on the pairs that the model got wrong, and a
// fit to those alone would invert the model. So a sample of the candidate pairs
// joins them as anchors, each labelled with its own probability: a correction
// pays for every score that it moves.

const (
	// ridgePenalty is the inverse variance of the prior of each weight.
	ridgePenalty = 2
	// anchorWeight is the maximum weight of all anchors together, in decisions.
	anchorWeight = 300
	maxAnchors   = 2000
	sweepCount   = 40
)

// regression is the examples of a logistic regression, stored by feature.
type regression struct {
	examples []regressionExample
	entries  [][]regressionEntry // by feature
}

type regressionExample struct{ margin, target, weight float64 }

type regressionEntry struct {
	example int32
	value   float32
}

// fitCorrection returns classify.Model.Correction for the labels, or nil if none of them can be corrected.
func (s *Set) fitCorrection(labels []Label) []float32 {
	if len(labels) == 0 {
		return nil
	}
	w := s.Model.NewWorker()
	r := regression{entries: make([][]regressionEntry, s.Model.CorrectionSize())}
	// add returns the example that it adds for a pair, or nil.
	add := func(a, b Profile) *regressionExample {
		w.scorer.Compare(a, b)
		margin, features := w.scorer.DescribeForCorrection(w.scorer.Summarize())
		if features == nil {
			return nil
		}
		for _, x := range features {
			r.entries[x.Index] = append(r.entries[x.Index], regressionEntry{int32(len(r.examples)), x.Value})
		}
		r.examples = append(r.examples, regressionExample{float64(margin), float64(scalar.Sigmoid(margin)), 1})
		return &r.examples[len(r.examples)-1]
	}
	for _, label := range labels {
		w.Reset()
		if example := add(w.Profile(label.A), w.Profile(label.B)); example != nil {
			example.target = float64(scalar.Indicator(label.Same))
		}
	}
	labelCount := len(r.examples)
	if labelCount == 0 {
		return nil
	}
	discountErrorReports(r.examples)
	for i := 0; i < len(s.Pairs); i += len(s.Pairs)/maxAnchors + 1 {
		add(s.Profiles[s.Pairs[i].A], s.Profiles[s.Pairs[i].B])
	}
	anchors := r.examples[labelCount:]
	for i := range anchors {
		anchors[i].weight = min(1, anchorWeight/float64(len(anchors)))
	}
	return r.solve()
}

// discountErrorReports lowers the weight of labels that contradict their scores
// more than a coin would. Such labels were chosen for being errors, and the
// similar pairs that nobody corrected are probably right.
func discountErrorReports(labels []regressionExample) {
	const maxUnbiasedError, slope, minTotalWeight = 0.55, 8, 5
	var meanError float64
	for _, e := range labels {
		meanError += math.Abs(e.target-1/(1+math.Exp(-e.margin))) / float64(len(labels))
	}
	for i := range labels {
		labels[i].weight = min(max(1-float64(slope*(meanError-maxUnbiasedError)), minTotalWeight/float64(len(labels))), 1)
	}
}

// solve minimises the penalised log loss by coordinate descent with bounded Newton steps.
func (r *regression) solve() []float32 {
	weights := make([]float32, len(r.entries))
	for range sweepCount {
		for feature, entries := range r.entries {
			gradient, curvature := ridgePenalty*float64(weights[feature]), float64(ridgePenalty)
			for _, entry := range entries {
				e, x := &r.examples[entry.example], float64(entry.value)
				p := 1 / (1 + math.Exp(-e.margin))
				gradient += float64(e.weight * (p - e.target) * x)
				curvature += float64(e.weight * p * (1 - p) * x * x)
			}
			step := scalar.Clamp(float32(-gradient/curvature), 0.5)
			weights[feature] += step
			for _, entry := range entries {
				r.examples[entry.example].margin += float64(step * entry.value)
			}
		}
	}
	return weights
}
