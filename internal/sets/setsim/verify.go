package setsim

// Verify counts the tokens that two ascending sets share. It gives up, with ok
// false and a count that may be short, once the count cannot reach need. With
// a need of 0 it always gives the whole count.
func Verify(a, b []uint32, need int) (overlap int, ok bool) {
	overlap = merge(a, b, need, len(a))
	return overlap, overlap >= need
}

// Shares reports whether two ascending sets share need tokens. Unlike Verify it
// stops as soon as they do.
func Shares(a, b []uint32, need int) bool { return merge(a, b, need, need) >= need }

func merge(a, b []uint32, need, enough int) (overlap int) {
	// A set may skip only so many tokens and still have need left to share.
	spareA, spareB := len(a)-need, len(b)-need
	i, j := 0, 0
	for uint(i) < uint(len(a)) && uint(j) < uint(len(b)) {
		if (spareA+overlap-i)|(spareB+overlap-j)|(enough-1-overlap) < 0 {
			break
		}
		// Which side advances is unpredictable, so this avoids a branch.
		stepA, stepB := bit(a[i] <= b[j]), bit(b[j] <= a[i])
		overlap += stepA & stepB
		i += stepA
		j += stepB
	}
	return overlap
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
