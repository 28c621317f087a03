package score

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPairwiseAgainstBruteForce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		var clusters, truth []int
		var right, claimed, actual float64
		for i := range 40 {
			clusters, truth = append(clusters, r.IntN(6)), append(truth, r.IntN(9))
			for j := range i {
				together, same := clusters[i] == clusters[j], truth[i] == truth[j]
				if together {
					claimed++
				}
				if same {
					actual++
				}
				if together && same {
					right++
				}
			}
		}
		m := Pairwise(clusters, truth)
		assert.InDelta(t, right/claimed, m.Precision, 1e-12)
		assert.InDelta(t, right/actual, m.Recall, 1e-12)
		assert.InDelta(t, 2*right/(claimed+actual), m.F1, 1e-12)
	}
}

func TestNoPairs(t *testing.T) {
	assert.Equal(t, Measure{1, 1, 1}, Pairwise([]int{1, 2}, []string{"a", "b"}))
	assert.Equal(t, Measure{1, 0, 0}, Pairwise([]int{1, 2}, []string{"a", "a"}))
	assert.Equal(t, Measure{1, 1, 1}, BCubed([]int{}, []int{}))
}

func TestBCubed(t *testing.T) {
	m := BCubed([]int{1, 1, 1, 2}, []string{"a", "a", "b", "b"})
	assert.InDelta(t, (2.0/3+2.0/3+1.0/3+1)/4, m.Precision, 1e-12)
	assert.InDelta(t, 0.75, m.Recall, 1e-12)
}

func TestCalibrationError(t *testing.T) {
	assert.InDelta(t, 0, CalibrationError([]float64{0.5, 0.5, 1}, []bool{true, false, true}), 1e-12)
	assert.InDelta(t, 0.55, CalibrationError([]float64{0.9, 0.8}, []bool{false, true}), 1e-12)
}
