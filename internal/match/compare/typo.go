package compare

import (
	"bytes"

	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/match/normalize"
)

// isTypo reports whether two texts differ by one edit that changes no number, short word or country.
func (cp *Comparer) isTypo(x, y *normalize.Cell) bool {
	s, t := cp.A.TextOf(x), cp.B.TextOf(y)
	if max(len(s), len(t)) < 4 || len(s) > len(t)+2 || len(t) > len(s)+2 {
		return false
	}
	if max(s[0], s[max(len(s)-2, 0)]) >= textnorm.FirstWide && cp.isSpacelessTypo(x, y) {
		return true
	}
	at, short := commonPrefix(s, t), uint8(2)
	if at == max(len(s), len(t)) { // only the boundary between two numbers differs
		return false
	}
	if len(s) == len(t) && at < len(s) && cp.model.Fields[x.Field].Role == normalize.RoleName && string(s[at+1:]) == string(t[at+1:]) {
		short = 3 // ABC is not ABD
	}
	p, q := cp.A.TokenAt(x, at), cp.B.TokenAt(y, at)
	if at > 0 && len(s) != len(t) && normalize.IsDigit(s[at-1]) && (normalize.IsDigit(s[min(at, len(s)-1)]) || normalize.IsDigit(t[min(at, len(t)-1)])) {
		return false // a digit was added to a number
	}
	return !p.IsTypoSensitive(short) && !q.IsTypoSensitive(short) && cp.editor.distance(s, t) <= 1 && !cp.areDistinctRegions(p.Hash, q.Hash)
}

// areDistinctRegions reports whether two words are each the name of a country or state.
func (cp *Comparer) areDistinctRegions(x, y uint32) bool {
	p := cp.Vocab.Find(x &^ normalize.ClassMask).Region
	if p == nil {
		return false
	}
	q := cp.Vocab.Find(y &^ normalize.ClassMask).Region
	return q != nil && &p[0] != &q[0]
}

// typoBits returns the bits of two values one edit apart. It is lower if both are frequent, since they
// may be two valid values.
func (cp *Comparer) typoBits(x, y *normalize.Cell) float32 {
	low, high := min(x.Bits, y.Bits), max(x.Bits, y.Bits)
	if high+4 < cp.model.Fields[x.Field].UniqueBits && cp.model.ExtraBitsLimit > 16 {
		return min(low.Bits()-1.5, high.Bits()-3)
	}
	return low.Bits() - 1
}

// isSpacelessTypo reports whether two texts differ by a typo in one character of a
// script without spaces. Another ideograph makes another name, so only a swap or a
// repetition of ideographs is a typo, except in a long description.
func (cp *Comparer) isSpacelessTypo(x, y *normalize.Cell) bool {
	short, long, r, c := cp.A.TextOf(x), cp.B.TextOf(y), &cp.B, y
	if len(short) > len(long) {
		short, long, r, c = long, short, &cp.A, x
	}
	at := commonPrefix(short, long)
	token := r.TokenAt(c, at)
	if token.Class() != normalize.ClassGram || at == len(long) {
		return false
	}
	const size = 2 // bytes in a character
	at -= (at + int(c.Offset) - int(token.Offset)) % size
	s, t := short[at:], long[at:]
	isFree := t[0] >= textnorm.FirstPhonetic && len(long) >= 5*size || cp.model.Fields[x.Field].Role == normalize.RoleText && len(long) >= 8*size
	switch {
	case len(t) == len(s)+size:
		return bytes.Equal(s, t[size:]) && (isFree || bytes.HasSuffix(long[:at], t[:size]))
	case len(t) != len(s):
		return false
	case len(s) >= 2*size && bytes.Equal(s[:size], t[size:2*size]) && bytes.Equal(t[:size], s[size:2*size]):
		return bytes.Equal(s[2*size:], t[2*size:]) && len(long) >= 4*size
	}
	return isFree && s[0] >= textnorm.FirstWide && bytes.Equal(s[size:], t[size:])
}

// HasLetterTypo reports whether an outcome of codes is a typo among the letters of a long code, such as a URL.
func (cp *Comparer) HasLetterTypo(o *Outcome) bool {
	const minSize = 12
	s, t := cp.A.TextOf(o.A), cp.B.TextOf(o.B)
	if o.Level != LevelTypo || min(len(s), len(t)) < minSize {
		return false
	}
	at := commonPrefix(s, t)
	return !normalize.IsDigit(s[min(at, len(s)-1)]) && !normalize.IsDigit(t[min(at, len(t)-1)])
}
