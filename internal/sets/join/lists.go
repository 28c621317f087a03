package join

import (
	"sort"

	"github.com/erdb/erdb/internal/base/par"
)

// posting says that a set has a token at a position.
type posting struct{ set, position uint32 }

// lists holds a list of postings for each token, ascending by set.
type lists struct {
	start    []uint32 // by token, with an end mark
	postings []posting
}

func (l *lists) of(token uint32) []posting { return l.postings[l.start[token]:l.start[token+1]] }

// window is the positions [from, to) of a set.
type window struct{ from, to int }

// invert posts each set that is wanted (all, if wanted is nil) under the tokens
// in its class's window, leaving out the tokens below least.
func (c *Collection) invert(windows []window, least uint32, wanted func(set uint32) bool) (lists, error) {
	// Stripes hold equal numbers of tokens, and fill each list in stripe order.
	cuts := make([]int, stripes(len(c.tokens), 1<<15)+1)
	for i := 1; i < len(cuts); i++ {
		cuts[i] = sort.Search(c.sets(), func(s int) bool {
			return int64(c.tokenStart[s]) >= int64(len(c.tokens))*int64(i)/int64(len(cuts)-1)
		})
	}
	next := make([][]uint32, len(cuts)-1)
	l := lists{start: make([]uint32, c.Vocabulary()+1)}
	// A pass hands over postings in batches, so that the loops that miss the
	// cache are tight enough for their misses to overlap.
	pass := func(do func(next, tokens []uint32, postings []posting)) error {
		return par.Ranges(len(next), 1, func(_, stripe, _ int) error {
			if next[stripe] == nil {
				next[stripe] = make([]uint32, c.Vocabulary())
				clear(next[stripe]) // see dictionary.reserve
			}
			var tokens [batchPostings]uint32
			var postings [batchPostings]posting
			held := 0
			c.eachSet(cuts[stripe], cuts[stripe+1], func(s uint32, class int) {
				if wanted != nil && !wanted(s) {
					return
				}
				w, n := windows[class], held
				for i, t := range c.set(s)[w.from:w.to] {
					tokens[n], postings[n] = t, posting{s, uint32(w.from + i)}
					if n += int(bit(t >= least)); n == batchPostings {
						do(next[stripe], tokens[:], postings[:])
						n = 0
					}
				}
				held = n
			})
			do(next[stripe], tokens[:held], postings[:held])
			return nil
		})
	}
	if err := pass(func(counts, tokens []uint32, _ []posting) {
		for _, t := range tokens {
			counts[t]++
		}
	}); err != nil {
		return l, err
	}
	var total uint32
	for t := int(least); t < c.Vocabulary(); t++ {
		for _, counts := range next {
			counts[t], total = total, total+counts[t]
		}
		l.start[t+1] = total
	}
	l.postings = make([]posting, total)
	return l, pass(func(next, tokens []uint32, postings []posting) {
		for i, t := range tokens {
			tokens[i] = next[t] // from here on, the posting's place
			next[t]++
		}
		all := l.postings
		for i, at := range tokens {
			all[at] = postings[i]
		}
	})
}

const batchPostings = 1024

// prefix is the window of a set of n tokens that holds the first token shared
// with any set with which it shares overlap.
func prefix(n, overlap int) window { return window{0, n - overlap + 1} }
