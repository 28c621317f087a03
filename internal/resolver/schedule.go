package resolver

import "math/bits"

// A refit fits a new model on a bounded sample, and then reindexes the stored
// records under it. The reindex follows a durable cursor inside later writes,
// at a rate that finishes it halfway to the next refit.
//
// A small store learns much from each record and is cheap to reindex, so it
// refits often: that keeps one grown a record at a time close to one loaded at
// once. A tiny store is reindexed in one step, which takes about as long as the
// fit and finds the same edges as a load would.
const (
	tinyStoreRecords, tinyStoreDivisor     = 1 << 12, 40
	smallStoreRecords, smallStoreDivisor   = 1 << 14, 20
	mediumStoreRecords, mediumStoreDivisor = 1 << 17, 8
	// minSmallStoreStep is the minimum number of records that a write reindexes in a small store.
	minSmallStoreStep = 256
	// decisionsPerFit is how many decisions make a refit due in all but a large store.
	decisionsPerFit = 20
)

// computeRefitDivisor returns n such that a store refits each time 1/n of it has changed.
func computeRefitDivisor(recordCount uint64) int {
	switch {
	case recordCount < tinyStoreRecords:
		return tinyStoreDivisor
	case recordCount < smallStoreRecords:
		return smallStoreDivisor
	case recordCount < mediumStoreRecords:
		return mediumStoreDivisor
	}
	return 1
}

// computeRefitInterval returns the number of changes from a fit of recordCount records to the next.
func computeRefitInterval(recordCount int) int {
	return max(1, recordCount/computeRefitDivisor(uint64(recordCount)))
}

// computeDriftWindow returns how many of the newest records a write examines for
// drift, given the change counts before and after it. That is twice the largest
// power of two of which the count passes a multiple. So a burst is examined within
// minDriftPeriod changes, at an amortised cost logarithmic in maxDriftWindow, and
// with no state that a reopened store would lack.
func computeDriftWindow(before, after uint64) uint64 {
	const minDriftPeriod, maxDriftWindow = 8, 1 << 13
	if before^after < minDriftPeriod {
		return 0
	}
	return min(uint64(1)<<min(bits.Len64(before^after), 32), maxDriftWindow)
}

// ComputeReindexBudget returns how many records a write of changeCount changes may reindex.
func ComputeReindexBudget(recordCount uint64, changeCount int) int {
	budget := 2 * computeRefitDivisor(recordCount) * changeCount
	switch {
	case changeCount == 0:
	case recordCount < tinyStoreRecords:
		return max(budget, tinyStoreRecords)
	case recordCount < smallStoreRecords:
		return max(budget, minSmallStoreStep)
	}
	return budget
}

// ComputeDecisionWeight returns how many record changes one decision counts as
// in the refit schedule. A decision informs the model more than a record does.
func ComputeDecisionWeight(recordCount uint64) int {
	if recordCount >= mediumStoreRecords {
		return 1
	}
	return 1 + int(recordCount)/computeRefitDivisor(recordCount)/decisionsPerFit
}
