// Package scalar has the small numeric functions that the packages of the matcher share.
package scalar

import "math"

// Conflict reports whether x and y are both non-zero and differ.
func Conflict[T uint8 | uint64](x, y T) bool { return x != 0 && y != 0 && x != y }

// Clamp limits x to the range from -bound to bound.
func Clamp(x, bound float32) float32 {
	if x > bound {
		return bound
	} else if x < -bound {
		return -bound
	}
	return x
}

// Indicator returns 1 if set is true, and otherwise 0.
func Indicator(set bool) float32 {
	if set {
		return 1
	}
	return 0
}

// Log2 is math.Log2 for float32.
func Log2(x float32) float32 { return float32(math.Log2(float64(x))) }

// Mix is a 64-bit hash finaliser.
func Mix(x uint64) uint64 {
	x = (x ^ x>>32) * 0x9e3779b97f4a7c15
	x = (x ^ x>>29) * 0xbf58476d1ce4e5b9
	return x ^ x>>32
}

// CountIf increments *x if yes is true.
func CountIf(x *float64, yes bool) {
	if yes {
		*x++
	}
}

// Sigmoid turns natural log odds into a probability.
func Sigmoid(x float32) float32 { return float32(1 / (1 + math.Exp(-float64(x)))) }
