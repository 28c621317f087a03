package setsim

import "math/bits"

// An XOR signature flips one hashed bit for each token of a set. Shared tokens
// flip the same bits in both signatures, so the bits in which two signatures
// differ number at most the tokens that only one of the sets has. A signature
// prunes well while that number is below about half its width. Stores keep
// signatures, so the hash is part of the format.

// WideSignature overwrites dst with a signature of 64·len(dst) bits.
func WideSignature(dst []uint64, set []uint32) {
	if len(dst) == 2 {
		// The same bits as below, kept in registers: joins use this width.
		var both, high uint64
		for _, t := range set {
			flip := uint64(1) << (mix(t) >> 25 & 63)
			both ^= flip
			high ^= flip & -uint64(mix(t)>>31)
		}
		dst[0], dst[1] = both^high, high
		return
	}
	clear(dst)
	width := uint64(len(dst)) * 64
	for _, t := range set {
		at := uint64(mix(t)) * width >> 32
		dst[at/64] ^= 1 << (at % 64)
	}
}

// WideOverlapBound is the most that sets of n and m tokens can share, given
// their signatures of one width.
func WideOverlapBound(a, b []uint64, n, m int) int {
	differing := 0
	b = b[:len(a)]
	for i, word := range a {
		differing += bits.OnesCount64(word ^ b[i])
	}
	return (n + m - differing) >> 1
}

func mix(t uint32) uint32 { return t * 0x9E3779B1 }
