// Package join finds, exactly and in memory, the token sets that are similar to
// a query or to each other.
//
// Every method filters and then verifies. Tokens are ordered rarest first, and
// if two sets must share o tokens then their i-th shared token lies among the
// first n - o + i of each. Index holds the published filters that build on
// this, a set at a time; partition.go holds the default join, which works a
// token at a time and is the fastest. All of them decide with package setsim.
package join

import (
	"slices"

	"github.com/erdb/erdb/internal/sets/token"
)

// Collection is a list of items, each a token set, prepared for joins and
// searches under any rule. It is immutable.
//
// Identical items are stored as one set. Sets are numbered by ascending size,
// and those of one size form a class. There are at most about √(2·tokens)
// classes, so a table by class, or by two, is never larger than the data.
type Collection struct {
	scheme token.Scheme
	dict   *dictionary
	ranks  []uint32 // the token number of each id in dict
	// Tokens below singles occur in one item only.
	singles uint32
	// In a collection of two sides, the items from left on are the right side.
	// No set has items of both.
	twoSided bool
	left     uint32

	tokens     []uint32 // of all sets, each ascending
	tokenStart []uint32 // by set, with an end mark
	items      []uint32 // of all sets, each ascending
	itemStart  []uint32 // by set, with an end mark
	setOf      []uint32 // by item
	classSize  []int    // by class
	classStart []uint32 // the first set of each class, with an end mark
}

// Len is the number of items.
func (c *Collection) Len() int { return len(c.setOf) }

// Vocabulary is the number of distinct tokens, which are numbered from 0.
func (c *Collection) Vocabulary() int { return len(c.ranks) }

// Distinct visits each group of identical items. The caller must not change items.
func (c *Collection) Distinct(visit func(items []uint32)) {
	for s := range uint32(c.sets()) {
		visit(c.itemsOf(s))
	}
}

// Tokens is the set of an item, ascending. The caller must not change it.
func (c *Collection) Tokens(item int) []uint32 { return c.set(c.setOf[item]) }

func (c *Collection) sets() int { return len(c.tokenStart) - 1 }

func (c *Collection) set(s uint32) []uint32 {
	return c.tokens[c.tokenStart[s]:c.tokenStart[s+1]:c.tokenStart[s+1]]
}

func (c *Collection) itemsOf(s uint32) []uint32 { return c.items[c.itemStart[s]:c.itemStart[s+1]] }

// side is 0, or 1 for a set on the right of a two-sided collection.
func (c *Collection) side(s uint32) uint32 {
	if c.twoSided && c.items[c.itemStart[s]] >= c.left {
		return 1
	}
	return 0
}

// signatureWords is the width of signature that suits the sets, 2 or more. Four
// bits a token tell sets apart down to a similarity of about 0.4.
func (c *Collection) signatureWords() int {
	// Work goes where the tokens are, so the typical size is weighted by them.
	var squares float64
	for class, n := range c.classSize {
		squares += float64(c.classStart[class+1]-c.classStart[class]) * float64(n) * float64(n)
	}
	words := int(squares / float64(len(c.tokens)+1) * 4 / 64)
	return max(2, min(words, maxSignatureWords, len(c.tokens)/(c.sets()+1)))
}

const maxSignatureWords = 32

// eachSet visits the sets in [lo, hi) with their classes.
func (c *Collection) eachSet(lo, hi int, visit func(s uint32, class int)) {
	class, _ := slices.BinarySearch(c.classStart[1:], uint32(lo)+1)
	for s := uint32(lo); s < uint32(hi); s++ {
		if s == c.classStart[class+1] {
			class++
		}
		visit(s, class)
	}
}

// Query is a set in a collection's token numbers.
type Query struct {
	Tokens []uint32 // ascending
	// Unseen counts the tokens that no item has. They are part of the query's
	// size, and come first in the order.
	Unseen int
}

// Size is the number of tokens in the query.
func (q Query) Size() int { return len(q.Tokens) + q.Unseen }

// Encoder turns texts into queries on one goroutine.
type Encoder struct {
	c        *Collection
	splitter *token.Splitter
	// unseen counts the distinct tokens of one query that the collection lacks.
	unseen  *dictionary
	queries uint32
	keys    []key
	ids     []uint32
}

// NewEncoder returns an encoder for a collection of texts.
func (c *Collection) NewEncoder() *Encoder {
	return &Encoder{c: c, splitter: c.scheme.NewSplitter()}
}

// Encode gives the query made of the tokens of all the values. The query is
// valid until the encoder's next call.
func (e *Encoder) Encode(values []string) Query {
	if e.queries++; e.unseen == nil || len(e.unseen.entries) > 1<<10 || e.queries == 0 {
		e.unseen, e.queries = newDictionary(), 1
	}
	e.keys, e.ids = e.keys[:0], e.ids[:0]
	for _, value := range values {
		normal, spans := e.splitter.Split(value)
		for _, span := range spans {
			if id, ok := e.c.dict.lookUp(normal, span); ok {
				e.ids = append(e.ids, e.c.ranks[id])
			} else {
				e.keys = append(e.keys, e.unseen.keyOf(normal, span))
			}
		}
	}
	sortTokens(e.ids)
	known := len(slices.Compact(e.ids))
	e.ids = e.unseen.appendSet(e.ids[:known], e.keys, e.queries)
	return Query{Tokens: e.ids[:known], Unseen: len(e.ids) - known}
}

// Number is the number of a token in a collection of texts, if any item has it.
func (c *Collection) Number(text string) (uint32, bool) {
	id, known := c.dict.lookUp(padded(text))
	if !known {
		return 0, false
	}
	return c.ranks[id], true
}

// padded presents one token as a splitter would.
func padded(text string) ([]byte, token.Span) {
	return append(make([]byte, 0, len(text)+token.Padding), text...), token.Span{End: len(text)}
}
