package compare

import (
	"bytes"

	"github.com/erdb/erdb/internal/match/normalize"
)

// nameCells is the cells of the parts of a person's name. A blank part is nil.
type nameCells = [normalize.PartCount]*normalize.Cell

// nameTokens returns the tokens of all parts of a name, which are the last of the record.
func nameTokens(r *normalize.Record, parts nameCells) []normalize.Token {
	for _, c := range parts {
		if c != nil {
			return r.Tokens[c.FirstToken:]
		}
	}
	return nil
}

// compareNameSets compares two names as sets of words, ignoring their order and
// their division into parts. It returns LevelVariant or LevelTypo if each word has
// a counterpart, LevelWithin if only those of one name have, and otherwise LevelDiffers.
func (cp *Comparer) compareNameSets(a, b nameCells) Level {
	x, y := nameTokens(&cp.A, a), nameTokens(&cp.B, b)
	if min(len(x), len(y)) < 2 || max(len(x), len(y)) < 3 {
		return LevelDiffers
	}
	var matchedX, matchedY uint64
	level, wordCount := LevelVariant, 0
	for i, s := range x {
		for j, t := range y {
			if matchedX>>i&1 != 0 || matchedY>>j&1 != 0 || cp.A.Text[s.Offset] != cp.B.Text[t.Offset] {
				continue
			}
			p, q := cp.A.TokenText(s), cp.B.TokenText(t)
			switch {
			case isConcatenation(p, &cp.B, y[j:]):
				matchedY |= 2 << j
			case isConcatenation(q, &cp.A, x[i:]):
				matchedX |= 2 << i
			case min(len(p), len(q)) == 1, bytes.Equal(p, q):
			default:
				wordLevel, _ := cp.compareNameWords(p, q, s.Hash&^normalize.ClassMask, t.Hash&^normalize.ClassMask, 0, normalize.RoleGiven)
				if wordLevel > LevelTypo {
					continue
				}
				level = max(level, wordLevel)
			}
			matchedX, matchedY = matchedX|1<<i, matchedY|1<<j
			if min(len(p), len(q)) > 1 && !cp.isParticle(s) {
				wordCount++
			}
		}
	}
	if wordCount < 2 {
		return LevelDiffers
	}
	switch extraX, extraY := cp.hasUnmatchedWord(x, matchedX), cp.hasUnmatchedWord(y, matchedY); {
	case extraX && extraY:
		return LevelDiffers
	case extraX || extraY:
		return LevelWithin
	}
	return level
}

// isConcatenation reports whether word is the first two of tokens written as one.
func isConcatenation(word []byte, r *normalize.Record, tokens []normalize.Token) bool {
	return len(tokens) > 1 && len(word) == int(tokens[0].Size)+int(tokens[1].Size) && bytes.HasPrefix(r.Text[tokens[0].Offset:], word)
}

func (cp *Comparer) isParticle(t normalize.Token) bool {
	return cp.Vocab.Find(t.Hash&^normalize.ClassMask).Traits&normalize.IsParticle != 0
}

// hasUnmatchedWord reports whether a token other than a particle lacks its bit in matched.
func (cp *Comparer) hasUnmatchedWord(tokens []normalize.Token, matched uint64) bool {
	for i, t := range tokens {
		if matched>>i&1 == 0 && !cp.isParticle(t) {
			return true
		}
	}
	return false
}

// matchRedividedName improves the outcomes that disagree, if the names have the
// same words in other parts. It reports whether it changed any.
func (cp *Comparer) matchRedividedName(a, b nameCells, given, family *Outcome) (changed bool) {
	disagrees := func(o *Outcome) bool { return o.Level > LevelTypo && o.Level != LevelCount && o.Level != LevelInitial }
	if !disagrees(given) && !disagrees(family) {
		return false
	}
	level := cp.compareNameSets(a, b)
	for _, o := range [...]*Outcome{given, family} {
		if disagrees(o) && level < o.Level && level.Agrees() {
			o.Level, o.Bits, changed = level, min(o.A.Bits, o.B.Bits).Bits()-float32(level-LevelVariant), true
		}
	}
	return changed
}
