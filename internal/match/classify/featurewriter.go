package classify

import (
	"math"
	"sync"

	"github.com/erdb/erdb/internal/match/neural"
)

// featureWriter numbers features in the order in which they are added, and keeps those that are not zero.
type featureWriter struct {
	inputs []neural.Input
	count  uint32
}

// add takes a value from 0 to 1, and clamps any other.
func (v *featureWriter) add(x float32) {
	if x > 0 {
		if x > 1 {
			x = 1
		}
		v.inputs = append(v.inputs, neural.Input{Index: v.count, Value: 2 * x})
	}
	v.count++
}

// addSides adds a quantity that each record has, in an order that does not depend on theirs.
func (v *featureWriter) addSides(x, y float32) {
	if x > y {
		x, y = y, x
	}
	v.add(x)
	v.add(y)
}

// saturate maps [0, ∞) to [0, 1), and half to 0.5.
func saturate(x, half float32) float32 {
	if x <= 0 {
		return 0
	}
	return x / (x + half)
}

// center maps any number to (0, 1), and 0 to 0.5.
func center(x, scale float32) float32 {
	return 0.5 + 0.5*x/(float32(math.Abs(float64(x)))+scale)
}

// stretch gives small rates more of the range from 0 to 1.
func stretch(rate float32) float32 { return float32(math.Sqrt(float64(rate))) }

// CountFeatures returns the number of inputs to the networks, and how many of the first describe the table.
var CountFeatures = sync.OnceValues(func() (count, tableCount int) {
	sc := NewScorer(new(Model))
	sc.Describe(Summary{})
	return int(sc.features.count), int(sc.tableFeatures.count)
})
