// Package setsim is the arithmetic of token-set similarity: the measures, exact
// thresholds, the overlaps and sizes that a threshold implies, the verifier and
// XOR signatures. Every decision is made in integers, because a large share of
// real pairs lie exactly on the threshold, where floating point errs both ways.
//
// A set has fewer than 2^31 tokens. Sets that share no token have similarity 0
// and never match, so an empty set matches nothing, not even another empty set.
package setsim

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
)

// Measure is a similarity of two sets of n and k tokens that share o of them.
type Measure uint8

// The measures.
const (
	Jaccard Measure = iota // o / (n + k - o)
	Cosine                 // o / sqrt(n k)
	Dice                   // 2o / (n + k)
)

var measureNames = []string{Jaccard: "jaccard", Cosine: "cosine", Dice: "dice"}

// ParseMeasure is the inverse of String, in any letter case.
func ParseMeasure(name string) (Measure, error) {
	i := slices.Index(measureNames, strings.ToLower(name))
	if i < 0 {
		return 0, fmt.Errorf("%q is not a set measure: use jaccard, cosine or dice", name)
	}
	return Measure(i), nil
}

func (m Measure) String() string {
	if int(m) >= len(measureNames) {
		return fmt.Sprintf("Measure(%d)", uint8(m))
	}
	return measureNames[m]
}

// Similarity is for showing and weighing. Use Compare or a Rule to decide.
// Equal similarities give equal values.
func (m Measure) Similarity(overlap, n, k int) float64 {
	num, den := m.fraction(overlap, n, k)
	if m == Cosine {
		return math.Sqrt(float64(num) / float64(den))
	}
	return float64(num) / float64(den)
}

// Compare orders two similarities exactly, as cmp.Compare does.
func (m Measure) Compare(overlap1, n1, k1, overlap2, n2, k2 int) int {
	num1, den1 := m.fraction(overlap1, n1, k1)
	num2, den2 := m.fraction(overlap2, n2, k2)
	hi1, lo1 := bits.Mul64(num1, den2)
	hi2, lo2 := bits.Mul64(num2, den1)
	return cmp.Or(cmp.Compare(hi1, hi2), cmp.Compare(lo1, lo2))
}

// fraction is the similarity, squared in the case of cosine.
func (m Measure) fraction(overlap, n, k int) (num, den uint64) {
	o := uint64(overlap)
	switch {
	case overlap == 0:
		return 0, 1
	case m == Cosine:
		return o * o, uint64(n) * uint64(k)
	case m == Dice:
		return 2 * o, uint64(n) + uint64(k)
	default:
		return o, uint64(n) + uint64(k) - o
	}
}
