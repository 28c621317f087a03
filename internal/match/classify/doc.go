// Package classify turns the comparison vector of two profiles into a match probability.
package classify
