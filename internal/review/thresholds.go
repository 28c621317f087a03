package review

import (
	"cmp"
	"math"
	"slices"
)

// Proportion is a fraction of Total trials, with its 95% Wilson score interval.
// With no trial, Value is 1 and the interval is from 0 to 1.
type Proportion struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	Total int     `json:"total"`
}

// EstimateProportion returns the Proportion of successCount in total.
func EstimateProportion(successCount, total int) Proportion {
	const z = 1.959964
	if total == 0 {
		return Proportion{Value: 1, High: 1}
	}
	n, p := float64(total), float64(successCount)/float64(total)
	center, radius, scale := p+z*z/(2*n), z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n)), 1+z*z/n
	return Proportion{p, max(0, min(p, (center-radius)/scale)), min(1, max(p, (center+radius)/scale)), total}
}

// Accuracy compares predictions on labelled pairs with their labels.
type Accuracy struct {
	TruePositives  int        `json:"true_positives"`
	FalsePositives int        `json:"false_positives"`
	FalseNegatives int        `json:"false_negatives"`
	Precision      Proportion `json:"precision"`
	Recall         Proportion `json:"recall"`
	F1             float64    `json:"f1"`
}

// ComputeAccuracy returns the Accuracy of three counts of pairs.
func ComputeAccuracy(truePositives, falsePositives, falseNegatives int) Accuracy {
	a := Accuracy{
		TruePositives: truePositives, FalsePositives: falsePositives, FalseNegatives: falseNegatives,
		Precision: EstimateProportion(truePositives, truePositives+falsePositives),
		Recall:    EstimateProportion(truePositives, truePositives+falseNegatives),
	}
	if sum := a.Precision.Value + a.Recall.Value; sum > 0 {
		a.F1 = 2 * a.Precision.Value * a.Recall.Value / sum
	}
	return a
}

// LabelledScore is the score of a pair, and whether the pair is a true match.
type LabelledScore struct {
	Score float64
	Match bool
}

// Curve gives the accuracy of labelled scores at any threshold.
type Curve struct {
	scores []LabelledScore // descending
	// matchCounts[i] is the number of matches among the first i scores.
	matchCounts []int
}

// NewCurve takes over scores.
func NewCurve(scores []LabelledScore) Curve {
	slices.SortFunc(scores, func(a, b LabelledScore) int { return cmp.Compare(b.Score, a.Score) })
	c := Curve{scores, make([]int, len(scores)+1)}
	for i, s := range scores {
		if c.matchCounts[i+1] = c.matchCounts[i]; s.Match {
			c.matchCounts[i+1]++
		}
	}
	return c
}

// Evaluate predicts a match for each score at or above threshold.
func (c Curve) Evaluate(threshold float64) Accuracy {
	count, _ := slices.BinarySearchFunc(c.scores, threshold, func(s LabelledScore, threshold float64) int {
		if s.Score >= threshold {
			return -1
		}
		return 1
	})
	truePositives := c.matchCounts[count]
	return ComputeAccuracy(truePositives, count-truePositives, c.matchCounts[len(c.scores)]-truePositives)
}

// FindThreshold returns the threshold with the highest recall whose precision is
// at least minPrecision, or 0 if there is none. It is the score of a true match.
func (c Curve) FindThreshold(minPrecision float64) float64 {
	for _, s := range slices.Backward(c.scores) {
		if s.Match && s.Score > 0 && c.Evaluate(s.Score).Precision.Value >= minPrecision {
			return s.Score
		}
	}
	return 0
}
