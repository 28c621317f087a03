package setsim

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// matches decides in rationals, independently of the package's arithmetic.
func matches(r Rule, o, n, m int) bool {
	if o == 0 {
		return false
	}
	t := big.NewRat(int64(r.Threshold.Num), int64(max(1, r.Threshold.Den)))
	switch r.Measure {
	case Cosine:
		return big.NewRat(int64(o*o), int64(n*m)).Cmp(t.Mul(t, t)) >= 0
	case Dice:
		return big.NewRat(int64(2*o), int64(n+m)).Cmp(t) >= 0
	default:
		return big.NewRat(int64(o), int64(n+m-o)).Cmp(t) >= 0
	}
}

func TestRuleAgreesWithRationals(t *testing.T) {
	for _, text := range []string{"1", "0.8", "0.7", "0.5", "2/3", "0.05", "0.666666666666666667", "0.707106781186547524"} {
		threshold, err := ParseThreshold(text)
		require.NoError(t, err)
		require.Equal(t, text, threshold.String())
		for _, measure := range []Measure{Jaccard, Cosine, Dice} {
			r := Rule{measure, threshold}
			for n := 1; n <= 25; n++ {
				lo, hi := r.SizeRange(n)
				require.Equal(t, lo, r.MinOverlap(n))
				require.True(t, matches(r, lo, n, lo) && !matches(r, lo-1, n, lo-1), "%v n=%d lo=%d", r, n, lo)
				require.True(t, matches(r, n, n, hi) && !matches(r, n, n, hi+1), "%v n=%d hi=%d", r, n, hi)
				for m := 1; m <= 25; m++ {
					need := r.Overlap(n, m)
					require.True(t, matches(r, need, n, m) && !matches(r, need-1, n, m), "%v %d %d", r, n, m)
					require.True(t, r.Matches(need, n, m) && !r.Matches(need-1, n, m), "%v %d %d", r, n, m)
				}
			}
		}
	}
}

func TestZeroThresholdAndEmptySets(t *testing.T) {
	for _, measure := range []Measure{Jaccard, Cosine, Dice} {
		r := Rule{Measure: measure}
		lo, hi := r.SizeRange(7)
		require.Equal(t, []int{1, MaxSize, 1}, []int{lo, hi, r.Overlap(7, 900)})
		lo, hi = r.SizeRange(0)
		require.Greater(t, lo, hi)
		require.False(t, r.Matches(0, 0, 0))
		require.Zero(t, measure.Similarity(0, 0, 0))
	}
}

func TestThresholdsAreExact(t *testing.T) {
	threshold, err := ThresholdOf(0.8)
	require.NoError(t, err)
	require.Equal(t, Threshold{4, 5}, threshold)
	require.Equal(t, 0.8, threshold.Float())
	require.Equal(t, 4, Rule{Jaccard, threshold}.MinOverlap(5))
	require.Equal(t, 1, threshold.Compare(Threshold{}))
	require.Equal(t, 0, threshold.Compare(Threshold{8, 10}))
	for _, bad := range []float64{0, -0.5, 1.01, 1e-30, math.NaN(), math.Inf(1)} {
		_, err := ThresholdOf(bad)
		require.Error(t, err, bad)
	}
}

func TestCompare(t *testing.T) {
	require.Equal(t, 0, Cosine.Compare(1, 1, 2, 3, 3, 6))
	require.Equal(t, Cosine.Similarity(1, 1, 2), Cosine.Similarity(3, 3, 6))
	require.Equal(t, -1, Jaccard.Compare(2, 3, 3, 2, 2, 3))
	require.Equal(t, 1, Dice.Compare(1, 9, 9, 0, 0, 0))
}

func TestVerifyAndSignatures(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var a, b []uint32
		shared := 0
		for token := range rng.Uint32N(200) {
			switch rng.IntN(6) {
			case 0:
				a = append(a, token)
			case 1:
				b = append(b, token)
			case 2, 3:
				a, b, shared = append(a, token), append(b, token), shared+1
			}
		}
		for _, need := range []int{0, shared} {
			overlap, ok := Verify(a, b, need)
			require.True(t, ok)
			require.Equal(t, shared, overlap)
		}
		_, ok := Verify(a, b, shared+1)
		require.False(t, ok)
		require.True(t, Shares(a, b, shared/2) && Shares(a, b, shared) && !Shares(a, b, shared+1))

		for words := 1; words <= 3; words++ {
			require.GreaterOrEqual(t, signatureBound(a, b, words), shared)
		}
	}
	for words := 1; words <= 3; words++ {
		require.Zero(t, signatureBound([]uint32{1, 2}, []uint32{3, 4}, words))
	}
}

func signatureBound(a, b []uint32, words int) int {
	x, y := make([]uint64, words), make([]uint64, words)
	WideSignature(x, a)
	WideSignature(y, b)
	return WideOverlapBound(x, y, len(a), len(b))
}
