package compare

import (
	"iter"

	"github.com/erdb/erdb/internal/match/normalize"
)

// Frequency does not tell a model number from "refurbished" or "boxed". How
// often a word recurs in the rows that are most similar to its own does. The
// absence of a stable word is evidence, and that of an unstable one is not.

// WordStability estimates, for each word, the chance that a similar row has it too.
type WordStability struct {
	// Words maps a token's hash to its stability, from 1 to MaxStability.
	Words normalize.HashTable
	// Default is for the other words, by class.
	Default [normalize.ClassMask + 1]float32
}

// MaxStability stands for a stability of 1 in WordStability.Words.
const MaxStability = 63

func (s *WordStability) of(t normalize.Token) float32 {
	if stability := s.Words.Get(t.Hash); stability != 0 {
		return float32(stability) / MaxStability
	}
	return s.Default[t.Class()]
}

// StableRoles are the roles whose words have a stability.
const StableRoles = 1<<normalize.RoleName | 1<<normalize.RoleText

// MatchedWords yields the tokens of one side of an outcome of the open pair, each
// with how well the other record matches it, from 0 to 1.
func (cp *Comparer) MatchedWords(o *Outcome, side int) iter.Seq2[normalize.Token, float32] {
	return func(yield func(normalize.Token, float32) bool) {
		r, c := &cp.A, o.A
		if side == 1 {
			r, c = &cp.B, o.B
		}
		if c == nil {
			return
		}
		for i, t := range r.TokensOf(c) {
			quality := qualityExact
			if o.Aligned {
				quality = cp.Pair.found[side][int(c.FirstToken)+i]
			}
			if !yield(t, float32(quality)/float32(qualityExact)) {
				return
			}
		}
	}
}

// StableCoverage is a Coverage in which a word weighs its bits times the cube of its stability.
type StableCoverage struct {
	Total, Shared, MaxUnmatched [2]float32
	MaxMatched                  float32
	// MaxMatchedCode and MaxUnmatchedCode are for words with digits.
	MaxMatchedCode   float32
	MaxUnmatchedCode [2]float32
	// KeyMatched is how well the heaviest word of each side is matched.
	KeyMatched, keyWeight [2]float32
}

// AddStableWords adds the words of an outcome of the open pair to c.
func (cp *Comparer) AddStableWords(c *StableCoverage, o *Outcome) {
	for side := range 2 {
		for t, quality := range cp.MatchedWords(o, side) {
			stability := cp.model.Stability.of(t)
			weight := t.Bits.Bits() * stability * stability * stability
			c.Total[side] += weight
			c.Shared[side] += weight * quality
			if weight > c.keyWeight[side] {
				c.keyWeight[side], c.KeyMatched[side] = weight, quality
			}
			isCode := t.IsNumeric()
			switch {
			case quality > 0.5 && isCode:
				c.MaxMatchedCode = max(c.MaxMatchedCode, weight*quality)
				fallthrough
			case quality > 0.5:
				c.MaxMatched = max(c.MaxMatched, weight*quality)
			case isCode:
				c.MaxUnmatchedCode[side] = max(c.MaxUnmatchedCode[side], weight)
				fallthrough
			default:
				c.MaxUnmatched[side] = max(c.MaxUnmatched[side], weight)
			}
		}
	}
}

// SideOf returns 0 if p, one of the open pair, is A, and 1 if it is B.
func (cp *Comparer) SideOf(p normalize.Profile) int {
	var r normalize.Record
	if r.Open(p); len(r.Cells) > 0 && len(cp.A.Cells) > 0 && &r.Cells[0] == &cp.A.Cells[0] {
		return 0
	}
	return 1
}

// MeasurePhrases returns the bits of the heaviest phrase whose words are all
// matched, and the unmatched fraction of the last phrase.
func (n *Wording) MeasurePhrases() (maxMatchedBits, tailFraction float32) {
	var total, unmatched float32
	for i, t := range n.tokens {
		if total += t.Bits.Bits(); n.IsUnmatched(i) {
			unmatched += t.Bits.Bits()
		}
		if i+1 == len(n.tokens) || n.starts>>(i+1)&1 != 0 {
			if tailFraction = unmatched / (total + 1e-3); tailFraction < 0.1 {
				maxMatchedBits = max(maxMatchedBits, total)
			}
			total, unmatched = 0, 0
		}
	}
	return maxMatchedBits, tailFraction
}
