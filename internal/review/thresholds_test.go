package review

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEstimateProportion(t *testing.T) {
	p := EstimateProportion(8, 10)
	require.InDeltaSlice(t, []float64{0.8, 0.4902, 0.9433}, []float64{p.Value, p.Low, p.High}, 1e-4)
}

func TestCurve(t *testing.T) {
	c := NewCurve([]LabelledScore{{0.2, true}, {0.9, true}, {0.6, false}, {0.6, true}, {0.7, true}, {0.1, false}, {0, true}})
	require.Equal(t, ComputeAccuracy(3, 1, 2), c.Evaluate(0.6))
	require.Equal(t, []float64{0.7, 0.2}, []float64{c.FindThreshold(0.9), c.FindThreshold(0.8)})
	require.Zero(t, NewCurve([]LabelledScore{{1, false}, {0.9, true}}).FindThreshold(0.9))
}
