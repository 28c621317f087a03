package featureindex

import (
	"slices"

	"github.com/erdb/erdb/internal/base/par"
)

// Groups is a list of codes gathered by value.
type Groups struct {
	// Codes are the distinct codes, ascending.
	Codes  []uint64
	starts []uint32
	order  []uint32
}

// Positions returns where Codes[i] stood in the list, ascending.
func (g *Groups) Positions(i int) []uint32 { return g.order[g.starts[i]:g.starts[i+1]] }

const (
	binBits    = CodeBits - 32
	bins       = 1 << binBits
	fewCodes   = 1 << 12
	digitBits  = 11
	digitCount = 1 << digitBits
)

// Group sorts a list of codes. A long list is dealt into bins by its top bits;
// what is left of a code then fits in one word with its position, and each bin
// is sorted within the processor's cache.
func Group(codes []uint64) (*Groups, error) {
	g := &Groups{order: make([]uint32, len(codes))}
	words := make([]uint64, len(codes))
	if len(codes) <= fewCodes {
		for at, code := range codes {
			words[at] = code<<(64-CodeBits) | uint64(at)
		}
		slices.Sort(words)
		g.starts = make([]uint32, 0, len(codes)+1)
		g.Codes = words[:0]
		for i, word := range words {
			g.order[i] = uint32(word) % fewCodes
			if code := word >> (64 - CodeBits); i == 0 || code != g.Codes[len(g.Codes)-1] {
				g.Codes, g.starts = append(g.Codes, code), append(g.starts, uint32(i))
			}
		}
		g.starts = append(g.starts, uint32(len(codes)))
		return g, nil
	}

	var first, groups [bins + 1]int
	for _, code := range codes {
		first[code>>32+1]++
	}
	for bin := range bins {
		first[bin+1] += first[bin]
	}
	next := first
	for at, code := range codes {
		words[next[code>>32]] = code<<32 | uint64(at)
		next[code>>32]++
	}
	// Each bin's groups are listed at its own start, over its words, and then closed up.
	starts, spare := make([]uint32, len(words)+1), make([][]uint64, par.Workers())
	err := par.Ranges(bins, 1, func(worker, bin, _ int) error {
		from, n := first[bin], 0
		part := words[from:first[bin+1]]
		spare[worker] = slices.Grow(spare[worker][:0], len(part))[:len(part)]
		for i, word := range sortByHighHalf(part, spare[worker]) {
			g.order[from+i] = uint32(word)
			if code := uint64(bin)<<32 | word>>32; n == 0 || code != part[n-1] {
				part[n], starts[from+n] = code, uint32(from+i)
				n++
			}
		}
		groups[bin] = n
		return nil
	})
	g.Codes, g.starts = words[:0], starts[:0]
	for bin, n := range groups[:bins] {
		g.Codes, g.starts = append(g.Codes, words[first[bin]:][:n]...), append(g.starts, starts[first[bin]:][:n]...)
	}
	g.starts = append(g.starts, uint32(len(words)))
	return g, err
}

// sortByHighHalf is a stable radix sort of words whose low halves ascend. The
// result is in one of the two slices.
func sortByHighHalf(words, spare []uint64) []uint64 {
	if len(words) < 128 {
		slices.Sort(words)
		return words
	}
	var counts [3][digitCount]uint32
	for _, word := range words {
		counts[0][word>>32%digitCount]++
		counts[1][word>>(32+digitBits)%digitCount]++
		counts[2][word>>(32+2*digitBits)%digitCount]++
	}
	from, to := words, spare
	for pass := range counts {
		next, sum := &counts[pass], uint32(0)
		for digit, n := range next {
			next[digit], sum = sum, sum+n
		}
		shift := uint(32+pass*digitBits) % 64
		for _, word := range from {
			digit := word >> shift % digitCount
			to[next[digit]] = word
			next[digit]++
		}
		from, to = to, from
	}
	return from
}
