package compare

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/erdb/erdb/internal/match/normalize"
)

// Alignment records which tokens of each record have a counterpart in the other, in any column.
type Alignment struct {
	// found is the quality of the counterpart, by side and token index.
	found     [2][]Quality
	unmatched [2][]unmatchedToken // words with no exact counterpart
	indexes   [2]tokenIndex
	Whole     Coverage // over every field that holds words
	Codes     codeEvidence
	// HasAcronym says that a word of one name is the initials of several words of the other.
	HasAcronym bool
}

// Quality is the similarity of a token and its counterpart, in sixteenths.
type Quality uint8

const (
	qualityExact       Quality = 16
	qualityRespaced    Quality = 15
	qualityTypo        Quality = 13
	qualityAbbreviated Quality = 11
	qualityWeak        Quality = 7
)

// codeEvidence is the bits of model numbers that are equal, extend one another, are a few edits apart,
// or have no counterpart.
type codeEvidence struct {
	Same, Extended, Sibling float32
	MaxUnmatched            [2]float32
}

func (al *Alignment) reset(a, b *normalize.Record) {
	al.Whole, al.Codes, al.HasAcronym = Coverage{}, codeEvidence{}, false
	for s, r := range [2]*normalize.Record{a, b} {
		if cap(al.found[s]) < len(r.Tokens) {
			al.found[s] = make([]Quality, 2*len(r.Tokens))
		}
		al.found[s], al.unmatched[s] = al.found[s][:len(r.Tokens)], al.unmatched[s][:0]
		clear(al.found[s])
	}
}

// alignWords sets the outcomes that compareField left at LevelCount, and removes those that are blank
// on one side and found in no other column.
func (cp *Comparer) alignWords() {
	c := &cp.Pair
	pending := false
	for i := range c.Outcomes {
		o := &c.Outcomes[i]
		if o.Level == LevelDiffers && o.Role.In(normalize.IdentityRoles) && cp.isInOtherColumn(o) {
			o.Level, o.Bits = LevelMoved, min(o.A.Bits, o.B.Bits).Bits()
		}
		if o.Level != LevelCount {
			continue
		}
		if !pending {
			pending = true
			c.indexes[0].build(cp.A.Tokens)
			c.indexes[1].build(cp.B.Tokens)
		}
		cp.findExact(0, o.A, o.B, o.Role)
		cp.findExact(1, o.B, o.A, o.Role)
	}
	if len(c.unmatched[0]) > 0 && len(c.unmatched[1]) > 0 {
		cp.findInexact()
	}
	kept := 0
	for i := range c.Outcomes {
		o := &c.Outcomes[i]
		if o.Level == LevelCount {
			cp.addCoverage(o, 0, o.A)
			cp.addCoverage(o, 1, o.B)
			o.setLevelFromCoverage()
			o.Aligned = true
			cp.setConflicts(o)
		} else if o.Role.In(normalize.TextRoles) {
			cp.setFullCoverage(o)
		}
		if o.Role.In(normalize.TextRoles) && (o.Level != LevelCount || o.Role == normalize.RoleName) {
			c.Whole.Add(&o.Coverage)
		}
		if o.Level != LevelCount {
			if kept != i {
				c.Outcomes[kept] = *o
			}
			kept++
		}
	}
	c.Outcomes = c.Outcomes[:kept]
}

// isInOtherColumn reports whether either value is in another column of the other record.
func (cp *Comparer) isInOtherColumn(o *Outcome) bool {
	if cp.model.RepeatedRoles&(1<<o.Role) == 0 {
		return false
	}
	for side, c := range [2]*normalize.Cell{o.A, o.B} {
		own, other := cp.record(side), cp.record(1-side)
		for i := range other.Cells {
			if d := &other.Cells[i]; d.Hash == c.Hash && cp.model.Fields[d.Field].Role == o.Role && isSameText(own.TextOf(c), other.TextOf(d), o.Role) {
				return true
			}
		}
	}
	return false
}

// isSameText confirms that two texts with equal hashes are equal. The hash of a phone number covers only its last digits.
func isSameText(s, t []byte, r normalize.Role) bool {
	if n := min(len(s), len(t), normalize.HashedPhoneDigits); r == normalize.RolePhone {
		s, t = s[len(s)-n:], t[len(t)-n:]
	}
	return bytes.Equal(s, t)
}

// tokenIndex finds the tokens of a record by hash, with open addressing.
type tokenIndex struct {
	slots []uint16 // one more than a token's index, or 0
}

func (x *tokenIndex) firstSlot(hash uint32) int { return int(hash>>3) & (len(x.slots) - 1) }

func (x *tokenIndex) build(tokens []normalize.Token) {
	size := 4 << bits.Len(uint(len(tokens)))
	x.slots = slices.Grow(x.slots[:0], size)[:size]
	clear(x.slots)
	for i, t := range tokens {
		slot := x.firstSlot(t.Hash)
		for x.slots[slot] != 0 {
			slot = (slot + 1) & (size - 1)
		}
		x.slots[slot] = uint16(i + 1)
	}
}

// unmatchedToken is a token with no exact counterpart.
type unmatchedToken struct {
	index, last, field uint16 // last is the index after its cell
	// nextByFirst and nextByLast link the tokens with one first or last byte. Each is one more than an index in the list, or 0.
	nextByFirst, nextByLast uint16
	firstByte, lastByte     byte
	// letters has a bit for each byte of the token, modulo 32. One edit changes at most two.
	letters uint32
}

// findExact looks for each token of cell c anywhere in the other record. opposite is the same field of that record.
func (cp *Comparer) findExact(side int, c, opposite *normalize.Cell, r normalize.Role) {
	if c == nil {
		return
	}
	own, other, index := cp.record(side), cp.record(1-side), &cp.Pair.indexes[1-side]
	tokens := own.TokensOf(c)
	if r == normalize.RoleEmail {
		tokens = tokens[:1]
	}
next:
	for i, t := range tokens {
		text, from, to := own.TokenText(t), uint16(0), uint16(len(other.Tokens))
		if opposite != nil && t.Class() == normalize.ClassNumber && t.Size <= 2 && r == normalize.RoleAddress { // it may be in another column by chance
			from, to = opposite.FirstToken, opposite.FirstToken+uint16(opposite.TokenCount)
		}
		for slot := index.firstSlot(t.Hash); index.slots[slot] != 0; slot = (slot + 1) & (len(index.slots) - 1) {
			if j := index.slots[slot] - 1; other.Tokens[j].Hash == t.Hash && j >= from && j < to && isSameText(text, other.TokenText(other.Tokens[j]), r) {
				cp.Pair.found[side][int(c.FirstToken)+i] = qualityExact
				continue next
			}
		}
		if r != normalize.RoleEmail && r != normalize.RolePhone && t.Class() != normalize.ClassGram {
			u := unmatchedToken{index: c.FirstToken + uint16(i), last: c.FirstToken + uint16(c.TokenCount), field: c.Field, firstByte: text[0], lastByte: text[len(text)-1]}
			for _, letter := range text {
				u.letters |= 1 << (letter & 31)
			}
			cp.Pair.unmatched[side] = append(cp.Pair.unmatched[side], u)
		}
	}
}

// maxExhaustivePairs is the number of pairs of unmatched tokens up to which all pairs within a field are tried.
const maxExhaustivePairs = 400

// findInexact pairs the remaining tokens by spacing, typos and abbreviation. Tokens of different
// fields must have the same first byte. Among many tokens, those of one field must have the same first or last byte.
func (cp *Comparer) findInexact() {
	left, right := cp.Pair.unmatched[0], cp.Pair.unmatched[1]
	if len(left)*len(right) <= maxExhaustivePairs {
		for i := range left {
			for j := range right {
				if x, y := &left[i], &right[j]; x.firstByte == y.firstByte || x.field == y.field {
					cp.matchTokens(x, y, true)
				}
			}
		}
		return
	}
	var byFirst, byLast [256]uint16
	for j := range right {
		y := &right[j]
		y.nextByFirst, y.nextByLast = byFirst[y.firstByte], byLast[y.lastByte]
		byFirst[y.firstByte], byLast[y.lastByte] = uint16(j+1), uint16(j+1)
	}
	for i := range left {
		x := &left[i]
		isCode := cp.A.Tokens[x.index].Class() == normalize.ClassCode
		for j := byFirst[x.firstByte]; j != 0; j = right[j-1].nextByFirst {
			cp.matchTokens(x, &right[j-1], isCode || x.field == right[j-1].field)
		}
		for j := byLast[x.lastByte]; j != 0; j = right[j-1].nextByLast {
			if y := &right[j-1]; y.field == x.field && y.firstByte != x.firstByte {
				cp.matchTokens(x, y, true)
			}
		}
	}
}

// matchTokens tries x of record A and y of record B as the start of a run, and then, if grade is set, as two spellings.
func (cp *Comparer) matchTokens(x, y *unmatchedToken, grade bool) {
	sameStart := x.firstByte == y.firstByte
	if sameStart && (cp.matchRun(0, x, y) || cp.matchRun(1, y, x)) || !grade {
		return
	}
	c, p, q := &cp.Pair, cp.A.Tokens[x.index], cp.B.Tokens[y.index]
	var quality Quality
	differingLetters := bits.OnesCount32(x.letters ^ y.letters)
	switch {
	case p.Class() == normalize.ClassWord && q.Class() == normalize.ClassWord && len(c.unmatched[0])+len(c.unmatched[1]) <= 4 && cp.areFormsOfOneName(p, q):
		quality = qualityAbbreviated
	case sameStart || differingLetters <= 2 || p.IsNumeric() || q.IsNumeric():
		quality = cp.gradeWords(p, q, x.field == y.field, differingLetters)
	}
	c.found[0][x.index], c.found[1][y.index] = max(c.found[0][x.index], quality), max(c.found[1][y.index], quality)
}
