package setsim

import (
	"cmp"
	"fmt"
	"math/big"
	"math/bits"
	"strconv"
)

// Threshold is the fraction Num/Den, with Num ≤ Den ≤ 10^18. A zero Num, as in
// the zero value, admits every pair that shares a token.
type Threshold struct{ Num, Den uint64 }

const maxDen = 1e18

// ParseThreshold reads a decimal such as 0.8 or a fraction such as 2/3, above 0
// and at most 1.
func ParseThreshold(text string) (Threshold, error) {
	r, ok := new(big.Rat).SetString(text)
	if !ok || r.Sign() <= 0 || r.Num().Cmp(r.Denom()) > 0 {
		return Threshold{}, fmt.Errorf("threshold %s is not a similarity: use a number above 0 and at most 1", text)
	}
	if !r.Denom().IsUint64() || r.Denom().Uint64() > maxDen {
		return Threshold{}, fmt.Errorf("threshold %s is too fine: use at most 18 decimal places", text)
	}
	return Threshold{Num: r.Num().Uint64(), Den: r.Denom().Uint64()}, nil
}

// ThresholdOf takes the shortest decimal that gives f, so 0.8 is exactly 4/5.
func ThresholdOf(f float64) (Threshold, error) {
	return ParseThreshold(strconv.FormatFloat(f, 'g', -1, 64))
}

// Float is the threshold as a floating-point number.
func (t Threshold) Float() float64 {
	if t.Den < 1<<53 { // both convert exactly, so the quotient is correctly rounded
		return float64(t.Num) / float64(max(t.Den, 1))
	}
	f, _ := big.NewRat(int64(t.Num), int64(max(t.Den, 1))).Float64()
	return f
}

// Compare orders two thresholds exactly, as cmp.Compare does.
func (t Threshold) Compare(u Threshold) int {
	hi1, lo1 := bits.Mul64(t.Num, max(u.Den, 1))
	hi2, lo2 := bits.Mul64(u.Num, max(t.Den, 1))
	return cmp.Or(cmp.Compare(hi1, hi2), cmp.Compare(lo1, lo2))
}

// String is the threshold as a decimal if that is exact, or else as a fraction.
func (t Threshold) String() string {
	r := big.NewRat(int64(t.Num), int64(max(t.Den, 1)))
	if places, exact := r.FloatPrec(); exact {
		return r.FloatString(places)
	}
	return r.String()
}
