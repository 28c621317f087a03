package compare

import (
	"slices"

	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// Wording is the tokens of one side's name, with the quality of their counterparts.
type Wording struct {
	tokens []normalize.Token
	found  []Quality
	starts uint64
}

// WordingOf returns the wording of name cell c of record r, which is on the given side.
func (cp *Comparer) WordingOf(side int, r *normalize.Record, c *normalize.Cell) Wording {
	return Wording{r.TokensOf(c), cp.Pair.found[side][c.FirstToken:][:c.TokenCount], r.Payload(c, 0)}
}

// IsUnmatched reports whether the token at index i has no counterpart.
func (n *Wording) IsUnmatched(i int) bool { return n.found[i] < qualityWeak }

// MeasureGaps returns the unmatched bits in phrases that are mostly matched, and the unmatched
// fraction of the first phrase.
func (n *Wording) MeasureGaps() (inside, lead float32) {
	var total, lacking float32
	lead = -1
	for i, t := range n.tokens {
		if total += t.Bits.Bits(); n.IsUnmatched(i) {
			lacking += t.Bits.Bits()
		}
		if i+1 < len(n.tokens) && n.starts>>(i+1)&1 == 0 {
			continue
		}
		if lead < 0 {
			lead = lacking / (total + 1e-3)
		}
		if lacking < 0.6*total {
			inside += lacking
		}
		total, lacking = 0, 0
	}
	return inside, lead
}

// MovedFraction returns the fraction of the name's bits that is found only in other columns.
func (n *Wording) MovedFraction(other *Wording) float32 {
	var total, elsewhere float32
	for i, t := range n.tokens {
		if total += t.Bits.Bits(); n.found[i] == qualityExact && !slices.ContainsFunc(other.tokens, func(u normalize.Token) bool { return u.Hash == t.Hash }) {
			elsewhere += t.Bits.Bits()
		}
	}
	return elsewhere / (total + 1e-3)
}

// CompareNeighbours examines the neighbours of the words that two names share. It returns the bits of
// the rarest substituted word, whether a content word is substituted, and the fraction of adjacent
// pairs that are not adjacent in other.
func (n *Wording) CompareNeighbours(other *Wording) (swapped float32, isContent bool, disorder float32) {
	var neighbours, kept float32
	for i, t := range n.tokens {
		if n.found[i] != qualityExact {
			continue
		}
		followed := false
		for j, u := range other.tokens {
			if u.Hash != t.Hash {
				continue
			}
			for _, step := range [...]int{-1, 1} {
				x, y := i+step, j+step
				if min(x, y) < 0 || x >= len(n.tokens) || y >= len(other.tokens) {
					continue
				}
				if n.IsUnmatched(x) && other.IsUnmatched(y) && (n.starts>>max(i, x)|other.starts>>max(j, y))&1 == 0 {
					swapped = max(swapped, min(n.tokens[x].Bits, other.tokens[y].Bits).Bits())
					isContent = isContent || n.tokens[x].IsContentWord() && other.tokens[y].IsContentWord()
				}
				followed = followed || step == 1 && n.tokens[x].Hash == other.tokens[y].Hash
			}
		}
		if i+1 < len(n.tokens) && n.found[i+1] == qualityExact {
			neighbours, kept = neighbours+1, kept+scalar.Indicator(followed)
		}
	}
	return swapped, isContent, (neighbours - kept) / (neighbours + 1)
}

// SubstitutesFewWords reports whether each of two names has one or two content words
// that the other record lacks, and they share no model number. Names that differ
// in more words are often two descriptions of one entity.
func (cp *Comparer) SubstitutesFewWords(o *Outcome) bool {
	if !o.Aligned || !o.Coverage.Contrasts() {
		return false
	}
	substitutes := func(name Wording) bool {
		const maxWords = 2
		halves := 0 // one character makes two bigrams
		for i, t := range name.tokens {
			switch {
			case !name.IsUnmatched(i):
				if t.Class() == normalize.ClassCode && t.Size >= 4 {
					return false
				}
			case t.Class() == normalize.ClassGram:
				halves++
			case t.IsContentWord():
				halves += 2
			}
		}
		return halves > 0 && halves <= 2*maxWords
	}
	return substitutes(cp.WordingOf(0, &cp.A, o.A)) && substitutes(cp.WordingOf(1, &cp.B, o.B))
}
