package setsim

import (
	"math"
	"math/bits"
)

// MaxSize bounds the size of a set.
const MaxSize = math.MaxInt32

// Rule says which pairs match: those that share a token and whose similarity is
// at or above the threshold.
type Rule struct {
	Measure   Measure
	Threshold Threshold
}

// Matches reports whether sets of n and m tokens with this overlap match.
func (r Rule) Matches(overlap, n, m int) bool {
	if overlap <= 0 {
		return false
	}
	t := r.Threshold
	if t.Num == 0 {
		return true
	}
	num, den := r.Measure.fraction(overlap, n, m)
	if r.Measure == Cosine {
		return !less(product(num, t.Den, t.Den), product(den, t.Num, t.Num))
	}
	return !less(product(num, t.Den, 1), product(den, t.Num, 1))
}

// Overlap is the least overlap at which sets of n and m tokens match. It is at
// least 1, never falls as a size grows, and exceeds the smaller size when the
// sizes alone rule the pair out.
func (r Rule) Overlap(n, m int) int {
	t := r.Threshold
	switch {
	case t.Num == 0 || n == 0 || m == 0:
		return 1
	case r.Measure == Jaccard:
		return ceil(n+m, t.Num, t.Num+t.Den)
	case r.Measure == Dice:
		return ceil(n+m, t.Num, 2*t.Den)
	}
	// The estimate is within one of the answer, and never above it.
	o := max(1, int(r.ratio()*math.Sqrt(float64(n)*float64(m))))
	for !r.Matches(o, n, m) {
		o++
	}
	return o
}

// MinOverlap is the least overlap that a set of n tokens has with any match,
// which is also the size of its smallest match. It is at least 1.
func (r Rule) MinOverlap(n int) int {
	t := r.Threshold
	switch {
	case t.Num == 0 || n == 0:
		return 1
	case r.Measure == Jaccard:
		return ceil(n, t.Num, t.Den)
	case r.Measure == Dice:
		return ceil(n, t.Num, 2*t.Den-t.Num)
	}
	o := max(1, int(r.ratio()*r.ratio()*float64(n)))
	for !r.Matches(o, n, o) {
		o++
	}
	return o
}

// SizeRange is the least and the greatest size of a match for a set of n
// tokens. For an empty set lo is above hi.
func (r Rule) SizeRange(n int) (lo, hi int) {
	if n == 0 {
		return 1, 0
	}
	t := r.ratio()
	var estimate float64
	switch r.Measure {
	case Cosine:
		estimate = float64(n) / (t * t)
	case Dice:
		estimate = float64(n) * (2 - t) / t
	default:
		estimate = float64(n) / t
	}
	hi = int(min(estimate+1, MaxSize))
	for !r.Matches(n, n, hi) {
		hi--
	}
	return r.MinOverlap(n), hi
}

func (r Rule) ratio() float64 { return float64(r.Threshold.Num) / float64(max(r.Threshold.Den, 1)) }

// ceil is n·num/den rounded up, for num ≤ den.
func ceil(n int, num, den uint64) int {
	hi, lo := bits.Mul64(uint64(n), num)
	quotient, remainder := bits.Div64(hi, lo, den)
	if remainder != 0 {
		quotient++
	}
	return int(quotient)
}

// wide is a 192-bit number, most significant word first.
type wide [3]uint64

func product(a, b, c uint64) wide {
	hi, lo := bits.Mul64(a, b)
	carried, w2 := bits.Mul64(lo, c)
	w0, w1 := bits.Mul64(hi, c)
	w1, carry := bits.Add64(w1, carried, 0)
	return wide{w0 + carry, w1, w2}
}

func less(a, b wide) bool {
	_, borrow := bits.Sub64(a[2], b[2], 0)
	_, borrow = bits.Sub64(a[1], b[1], borrow)
	_, borrow = bits.Sub64(a[0], b[0], borrow)
	return borrow != 0
}
