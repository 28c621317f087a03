// Package score measures a clustering against the truth, and stated
// probabilities against what happened.
package score

import "math"

// Measure is precision, recall and their harmonic mean.
type Measure struct {
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
	F1        float64 `json:"f1"`
}

// measure counts an empty denominator as perfect: to claim no pair is to claim
// no wrong one.
func measure(rightOfClaimed, claimed, rightOfTrue, actual float64) Measure {
	m := Measure{Precision: 1, Recall: 1}
	if claimed > 0 {
		m.Precision = rightOfClaimed / claimed
	}
	if actual > 0 {
		m.Recall = rightOfTrue / actual
	}
	if sum := m.Precision + m.Recall; sum > 0 {
		m.F1 = 2 * m.Precision * m.Recall / sum
	}
	return m
}

// Overlap describes one record: the sizes of its cluster, of its true entity
// and of their intersection, each counting the record itself.
type Overlap struct{ Cluster, Entity, Both int }

// Overlaps returns each record's Overlap. Like every function here, it takes
// two slices of equal length that describe the same records in the same order.
func Overlaps[C, E comparable](clusters []C, truth []E) []Overlap {
	type cell struct {
		cluster C
		entity  E
	}
	inCluster, inEntity, inBoth := map[C]int{}, map[E]int{}, map[cell]int{}
	for i, c := range clusters {
		inCluster[c]++
		inEntity[truth[i]]++
		inBoth[cell{c, truth[i]}]++
	}
	overlaps := make([]Overlap, len(clusters))
	for i, c := range clusters {
		overlaps[i] = Overlap{inCluster[c], inEntity[truth[i]], inBoth[cell{c, truth[i]}]}
	}
	return overlaps
}

// Pairwise scores the pairs of records that share a cluster.
func Pairwise[C, E comparable](clusters []C, truth []E) Measure {
	var right, claimed, actual float64 // Each pair counts twice in each.
	for _, o := range Overlaps(clusters, truth) {
		right += float64(o.Both - 1)
		claimed += float64(o.Cluster - 1)
		actual += float64(o.Entity - 1)
	}
	return measure(right, claimed, right, actual)
}

// BCubed averages precision and recall over records, so that a large cluster
// weighs by its size and not by the square of it.
func BCubed[C, E comparable](clusters []C, truth []E) Measure {
	var precision, recall float64
	for _, o := range Overlaps(clusters, truth) {
		precision += float64(o.Both) / float64(o.Cluster)
		recall += float64(o.Both) / float64(o.Entity)
	}
	n := float64(len(clusters))
	return measure(precision, n, recall, n)
}

// FalseMergeRate is the fraction of records that share a cluster with another entity.
func FalseMergeRate[C, E comparable](clusters []C, truth []E) float64 {
	mergedCount := 0
	for _, o := range Overlaps(clusters, truth) {
		if o.Both < o.Cluster {
			mergedCount++
		}
	}
	return float64(mergedCount) / float64(max(len(clusters), 1))
}

// CalibrationError is the expected calibration error: the gap between the mean
// stated probability and the share that came true, in ten equal bins weighted
// by their counts. Zero is perfect.
func CalibrationError(stated []float64, cameTrue []bool) float64 {
	var gaps [10]float64
	for i, p := range stated {
		bin := min(max(int(p*float64(len(gaps))), 0), len(gaps)-1)
		gaps[bin] += p
		if cameTrue[i] {
			gaps[bin]--
		}
	}
	var total float64
	for _, gap := range gaps {
		total += math.Abs(gap)
	}
	return total / float64(max(len(stated), 1))
}
