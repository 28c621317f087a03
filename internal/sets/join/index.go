package join

import (
	"cmp"
	"slices"

	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/sets/setsim"
)

// Index answers searches of a collection under one rule. It is immutable.
type Index struct {
	c      *Collection
	rule   setsim.Rule
	filter Filter
	wanted func(set uint32) bool // nil for all
	// levels[0] posts the prefixes. Under Adapt each further level posts the one
	// token by which the next longer prefix differs.
	levels     []lists
	classOf    []uint32 // by set
	words      int
	signatures []uint64 // of that many words for each set, under Signature
}

// adaptLevels is the most shared prefix tokens that Adapt asks for.
const adaptLevels = 4

// NewIndex indexes the collection for a filter.
func (c *Collection) NewIndex(rule setsim.Rule, filter Filter) (*Index, error) {
	return c.newIndex(rule, cmp.Or(filter, Signature), rule.MinOverlap, nil)
}

// newIndex indexes the wanted sets for queries with which a set of a given size
// must share at least overlap(size) tokens.
func (c *Collection) newIndex(rule setsim.Rule, filter Filter, overlap func(size int) int, wanted func(set uint32) bool) (*Index, error) {
	x := &Index{c: c, rule: rule, filter: filter, wanted: wanted, classOf: make([]uint32, c.sets())}
	switch filter {
	case Size:
	case Adapt:
		x.levels = make([]lists, adaptLevels)
	default:
		x.levels = make([]lists, 1)
	}
	windows := make([]window, len(c.classSize))
	for level := range x.levels {
		for class, n := range c.classSize {
			if level == 0 {
				windows[class] = prefix(n, overlap(n))
			} else {
				windows[class] = window{windows[class].to, min(windows[class].to+1, n)}
			}
		}
		var err error
		if x.levels[level], err = c.invert(windows, 0, wanted); err != nil {
			return nil, err
		}
	}
	if filter == Signature {
		x.words = c.signatureWords()
		x.signatures = make([]uint64, x.words*c.sets())
	}
	return x, par.Ranges(c.sets(), 4096, func(_, lo, hi int) error {
		c.eachSet(lo, hi, func(s uint32, class int) {
			x.classOf[s] = uint32(class)
			if filter == Signature {
				setsim.WideSignature(x.signature(s), c.set(s))
			}
		})
		return nil
	})
}

func (x *Index) signature(set uint32) []uint64 { return x.signatures[int(set)*x.words:][:x.words] }

// Hit is an item that matches a query.
type Hit struct {
	Item       int
	Similarity float64
}

// hit is a set that matches a query.
type hit struct{ set, overlap uint32 }

// Searcher searches an index on one goroutine.
type Searcher struct {
	// Candidates counts the sets that searches have verified.
	Candidates int64

	*Index
	query Query
	// rule starts as the index's, and tightens during a search for the best k.
	rule setsim.Rule
	// Sets in [from, to) have sizes that could match. needs caches the overlap
	// that each class needs with a query of needsFor tokens, or holds 0.
	from, to uint32
	needs    []int32
	needsFor int

	tallies []tally  // by set
	touched []uint32 // the sets whose tallies are not zero
	counts  []uint32 // by set, during countRest
	hits    []hit
}

// tally is what the prefixes have shown of a set: how many tokens it shares
// with the query, and the position past the last of them in each.
type tally struct{ shared, inQuery, inSet int32 }

// settled in tally.shared marks a set that needs no more attention.
const settled = -1

// NewSearcher returns a searcher of the index.
func (x *Index) NewSearcher() *Searcher {
	return &Searcher{Index: x, tallies: make([]tally, x.c.sets()), needs: make([]int32, len(x.c.classSize))}
}

// Search returns the items that match the query, best first and ties to the
// earlier: all of them if k is 0, or else the first k.
func (s *Searcher) Search(q Query, k int) []Hit {
	s.find(q, s.Index.rule, uint32(s.c.sets()), k)
	s.sortHits()
	var found []Hit
	for rest := s.hits; len(rest) > 0 && (k == 0 || len(found) < k); {
		tied, similarity := len(found), s.similarity(rest[0])
		for first := rest[0]; len(rest) > 0 && s.compare(first, rest[0]) == 0; rest = rest[1:] {
			items := s.c.itemsOf(rest[0].set)
			if k > 0 {
				items = items[:min(k, len(items))]
			}
			for _, item := range items {
				found = append(found, Hit{int(item), similarity})
			}
		}
		slices.SortFunc(found[tied:], func(a, b Hit) int { return a.Item - b.Item })
	}
	if k > 0 {
		found = found[:min(k, len(found))]
	}
	return found
}

// Each visits, in no order, each group of identical items that matches the query
// at a threshold no looser than the index's. The caller must not change items.
func (s *Searcher) Each(q Query, t setsim.Threshold, visit func(items []uint32, similarity float64)) {
	for _, h := range s.find(q, setsim.Rule{Measure: s.Index.rule.Measure, Threshold: t}, uint32(s.c.sets()), 0) {
		visit(s.c.itemsOf(h.set), s.similarity(h))
	}
}

func (s *Searcher) similarity(h hit) float64 {
	return s.rule.Measure.Similarity(int(h.overlap), s.query.Size(), len(s.c.set(h.set)))
}

// compare puts the better hit first.
func (s *Searcher) compare(a, b hit) int {
	n := s.query.Size()
	return s.rule.Measure.Compare(int(b.overlap), n, len(s.c.set(b.set)), int(a.overlap), n, len(s.c.set(a.set)))
}

// sortHits orders the hits best first, ties by their earliest items.
func (s *Searcher) sortHits() {
	slices.SortFunc(s.hits, func(a, b hit) int {
		if order := s.compare(a, b); order != 0 {
			return order
		}
		return cmp.Compare(s.c.itemsOf(a.set)[0], s.c.itemsOf(b.set)[0])
	})
}

// find returns the matching sets below a bound. With k above 0 it may leave out
// any that hold none of the best k items.
func (s *Searcher) find(q Query, rule setsim.Rule, below uint32, k int) []hit {
	s.query, s.hits, s.to = q, s.hits[:0], below
	s.setRule(rule)
	switch s.filter {
	case Size:
		for set := s.from; set < s.to; set++ {
			if s.wanted == nil || s.wanted(set) {
				s.verify(set, tally{})
			}
		}
	case Signature:
		s.probeSignatures(k)
	case Adapt:
		s.probeAdaptively()
	default:
		s.probePrefix()
	}
	for _, set := range s.touched {
		s.tallies[set] = tally{}
	}
	s.touched = s.touched[:0]
	return s.hits
}

// setRule applies the size filter.
func (s *Searcher) setRule(rule setsim.Rule) {
	if n := s.query.Size(); n != s.needsFor || rule != s.rule {
		s.needsFor, s.rule = n, rule
		clear(s.needs)
	}
	lo, hi := rule.SizeRange(s.query.Size())
	first, _ := slices.BinarySearch(s.c.classSize, lo)
	last, found := slices.BinarySearch(s.c.classSize, hi)
	s.to = min(s.to, s.c.classStart[last+int(bit(found))])
	s.from = min(s.to, s.c.classStart[first])
}

func (s *Searcher) need(set uint32) int {
	class := s.classOf[set]
	if s.needs[class] == 0 {
		s.needs[class] = int32(s.rule.Overlap(s.query.Size(), s.c.classSize[class]))
	}
	return int(s.needs[class])
}

// prefixLen is how many of the query's known tokens are in its prefix for the
// given number of shared tokens.
func (s *Searcher) prefixLen(shared int) int {
	return max(0, len(s.query.Tokens)-s.rule.MinOverlap(s.query.Size())+shared)
}

// postings is the part of a token's list that passes the size filter.
func (s *Searcher) postings(level int, token uint32) []posting {
	list := s.levels[level].of(token)
	find := func(set uint32) int {
		i, _ := slices.BinarySearchFunc(list, set, func(p posting, set uint32) int { return int(p.set) - int(set) })
		return i
	}
	return list[find(s.from):find(s.to)]
}

// touch returns a set's tally, for a caller that will leave it other than zero.
func (s *Searcher) touch(set uint32) *tally {
	t := &s.tallies[set]
	if t.shared == 0 {
		s.touched = append(s.touched, set)
	}
	return t
}

// verify finishes the count that t began, and keeps the set if it matches.
func (s *Searcher) verify(set uint32, t tally) {
	s.Candidates++
	if overlap, ok := setsim.Verify(s.query.Tokens[t.inQuery:], s.c.set(set)[t.inSet:], s.need(set)-int(t.shared)); ok {
		s.hits = append(s.hits, hit{set, uint32(overlap + int(t.shared))})
	}
}
