package join

import (
	"math"
	"slices"

	"github.com/erdb/erdb/internal/sets/setsim"
)

// probePrefix is the prefix filter, with the positional and suffix filters of
// PPJoin and PPJoin+ if the index asks for them.
func (s *Searcher) probePrefix() {
	for i, token := range s.query.Tokens[:s.prefixLen(1)] {
		for _, p := range s.postings(0, token) {
			t := s.touch(p.set)
			if t.shared == settled {
				continue
			}
			*t = tally{t.shared + 1, int32(i) + 1, int32(p.position) + 1}
			if s.filter == Prefix {
				continue
			}
			// What is left is counted from this match, not from the prefix's end.
			a, b := s.query.Tokens[t.inQuery:], s.c.set(p.set)[t.inSet:]
			missing := s.need(p.set) - int(t.shared)
			slack := len(a) + len(b) - 2*missing
			if min(len(a), len(b)) < missing || s.filter == Suffix && t.shared == 1 && leastDifference(a, b, slack, suffixDepth) > slack {
				t.shared = settled
			}
		}
	}
	for _, set := range s.touched {
		if t := s.tallies[set]; t.shared != settled {
			s.verify(set, t)
		}
	}
}

// suffixDepth is how many times the suffix filter bisects.
const suffixDepth = 2

// leastDifference is a lower bound on the number of tokens that only one of two
// sets has. It cuts both at one token and compares the sizes of the halves, to
// the given depth or until the bound passes limit.
func leastDifference(a, b []uint32, limit, depth int) int {
	if depth == 0 || len(a) == 0 || len(b) == 0 {
		return gap(a, b)
	}
	middle := len(b) / 2
	at, found := slices.BinarySearch(a, b[middle])
	lowA, highA, lowB, highB := a[:at], a[at+int(bit(found)):], b[:middle], b[middle+1:]
	pivot, high := int(bit(!found)), gap(highA, highB)
	if bound := gap(lowA, lowB) + pivot + high; bound > limit {
		return bound
	}
	low := leastDifference(lowA, lowB, limit-pivot-high, depth-1) + pivot
	if low+high > limit {
		return low + high
	}
	return low + leastDifference(highA, highB, limit-low, depth-1)
}

func gap(a, b []uint32) int { return max(len(a)-len(b), len(b)-len(a)) }

// probeAdaptively is AdaptSearch. Matches share ℓ tokens within prefixes that
// are ℓ - 1 longer, provided that they must share ℓ at all. It raises ℓ while
// reading the further postings should cost less than the verifying it saves.
func (s *Searcher) probeAdaptively() {
	tokens := s.query.Tokens
	candidates, shared := 0, 0
	var further [][]posting
	for shared < min(adaptLevels, s.rule.MinOverlap(s.query.Size())) {
		// The longer prefixes add a level for the old tokens, and a new token.
		further = further[:0]
		end := s.prefixLen(shared + 1)
		for _, token := range tokens[:end] {
			further = append(further, s.postings(shared, token))
		}
		for level := 0; level < shared && end > 0; level++ {
			further = append(further, s.postings(level, tokens[end-1]))
		}
		cost := 0
		for _, list := range further {
			cost += len(list)
		}
		if shared > 0 && cost >= candidates*s.query.Size()/2 {
			break
		}
		shared++
		for _, list := range further {
			for _, p := range list {
				s.touch(p.set).shared++
			}
		}
		candidates = 0
		for _, set := range s.touched {
			candidates += int(bit(int(s.tallies[set].shared) >= shared))
		}
		if candidates*s.query.Size() < lookUpCost*end {
			break
		}
	}
	for _, set := range s.touched {
		if int(s.tallies[set].shared) >= shared {
			s.verify(set, tally{})
		}
	}
}

// lookUpCost is the cost of finding a token's postings, in steps of the verifier.
const lookUpCost = 16

// probeSignatures settles each set where the query first meets it. With k above
// 0 it tightens the rule to the k-th best so far, which shortens the prefix.
func (s *Searcher) probeSignatures(k int) {
	tokens := s.query.Tokens
	signature := make([]uint64, maxSignatureWords)[:s.words]
	setsim.WideSignature(signature, tokens)
	verified, read, allowance := s.Candidates, 0, s.countingCost()/2
	for i, token := range tokens {
		if i >= s.prefixLen(1) {
			break
		}
		before, postings := len(s.hits), s.postings(0, token)
		if read += len(postings); read*readCost+int(s.Candidates-verified)*len(tokens)*stepCost > allowance {
			s.countRest(tokens[i:], k)
			return
		}
		for _, p := range postings {
			need, size := s.need(p.set), s.c.classSize[s.classOf[p.set]]
			if need > len(tokens)-i {
				break
			}
			if size-int(p.position) < need || s.tallies[p.set].shared == settled ||
				setsim.WideOverlapBound(signature, s.signature(p.set), len(tokens), size) < need {
				continue
			}
			s.touch(p.set).shared = settled
			s.verify(p.set, tally{1, int32(i) + 1, int32(p.position) + 1})
			if k > 0 && len(s.hits)/2 > k {
				s.tighten(k)
			}
		}
		if k > 0 && len(s.hits) >= k && len(s.hits) != before {
			s.tighten(k)
		}
	}
}

// The costs of filtering a posting, and of verifying for each token of a query,
// in the unit of counting a posting.
const readCost, stepCost = 8, 4

// countingCost is what countRest would cost for the whole query. It needs an
// index of every token.
func (s *Searcher) countingCost() int {
	if s.Index.rule.Threshold.Num > 0 {
		return math.MaxInt
	}
	cost := s.c.sets() / 2
	for _, token := range s.query.Tokens {
		cost += len(s.levels[0].of(token))
	}
	return cost
}

// countRest finishes a search whose threshold is too low for filters to help, by
// counting every posting of the remaining tokens. A set that has an earlier token
// is settled or has been ruled out, so its count being short does no harm.
func (s *Searcher) countRest(tokens []uint32, k int) {
	if s.counts == nil {
		s.counts = make([]uint32, s.c.sets())
	}
	counts, from, to := s.counts, s.from, s.to
	for _, token := range tokens {
		for _, p := range s.postings(0, token) {
			counts[p.set]++
		}
	}
	for set := from; set < to; {
		need, end := uint32(s.need(set)), min(to, s.c.classStart[s.classOf[set]+1])
		for ; set < end; set++ {
			if counts[set] < need || s.tallies[set].shared == settled {
				continue
			}
			if s.hits = append(s.hits, hit{set, counts[set]}); k > 0 && len(s.hits)/2 > k {
				s.tighten(k)
				need = uint32(s.need(set))
			}
		}
	}
	clear(counts[from:to])
}

// tighten keeps the best k hits and raises the threshold to just below the last.
func (s *Searcher) tighten(k int) {
	s.sortHits()
	s.hits = s.hits[:k]
	const den = 1 << 30
	bar := setsim.Threshold{Num: uint64(max(s.similarity(s.hits[k-1])*den-1, 0)), Den: den}
	if bar.Compare(s.rule.Threshold) > 0 {
		s.setRule(setsim.Rule{Measure: s.rule.Measure, Threshold: bar})
	}
}
