package compare

import (
	"bytes"

	"github.com/erdb/erdb/internal/match/normalize"
)

func (cp *Comparer) compareCodes(s, t []byte, bits float32, r normalize.Role) (Level, float32) {
	if len(s) > len(t) {
		s, t = t, s
	}
	capacity := 3.3 * float32(len(s))
	switch {
	case r == normalize.RolePhone && len(s) >= 8 && bytes.HasSuffix(t, s[max(0, len(s)-9):]):
		return LevelSame, bits
	case len(t)-len(s) > 1 && len(s) >= 3 && (r != normalize.RolePhone && bytes.HasPrefix(t, s) || r != normalize.RolePostcode && len(s) >= 4 && bytes.HasSuffix(t, s)):
		return LevelWithin, min(bits, capacity) - 1
	case r == normalize.RolePhone && len(t) > len(s)+1 && len(s) >= 9:
		t = t[len(t)-len(s):]
	}
	switch d := cp.editor.distance(s, t); {
	case r == normalize.RoleCode && areConsecutive(s, t):
		return LevelClash, 3
	case d == 2 && len(t) >= 5 && commonPrefix(s, t) >= len(t)-2: // of one block of numbers
		return LevelPartial, 3
	case d == 1 && len(t) >= 3:
		return LevelTypo, min(bits-2, capacity-6)
	case d == 2 && len(t) >= 5:
		return LevelSimilar, min(bits-6, capacity-12)
	case r == normalize.RolePostcode && commonPrefix(s, t) >= 3:
		return LevelPartial, bits - 8
	}
	return LevelDiffers, 0
}

// maxSequenceGap is the largest difference between two codes that are taken to
// be consecutive. It allows for a check digit after the counter.
const maxSequenceGap = 19

// areConsecutive reports whether two codes differ only in a counter, by at most
// maxSequenceGap, or only in a final letter that follows a digit. A counter is the
// digits that end a code, or a run of three or more. s is the shorter.
func areConsecutive(s, t []byte) bool {
	prefix := commonPrefix(s, t)
	if len(s) == len(t) && prefix == len(s)-1 && prefix > 0 && normalize.IsDigit(s[prefix-1]) && normalize.IsLetter(s[prefix]) && normalize.IsLetter(t[prefix]) {
		return true
	}
	start, end := prefix, prefix
	for start > 0 && normalize.IsDigit(s[start-1]) {
		start--
	}
	for end < len(s) && normalize.IsDigit(s[end]) {
		end++
	}
	suffix := s[end:]
	if len(suffix) > 0 && end-start < 3 || !bytes.HasSuffix(t[prefix:], suffix) {
		return false
	}
	if len(s) == len(t) { // otherwise a carry, as from 99 to 100, moves every digit
		start = prefix
	}
	x, okX := parseCounter(s[start:end])
	y, okY := parseCounter(t[start : len(t)-len(suffix)])
	return okX && okY && max(x, y)-min(x, y) <= maxSequenceGap
}

// parseCounter returns the value of 1 to 18 digits.
func parseCounter(digits []byte) (value int64, ok bool) {
	for _, c := range digits {
		if !normalize.IsDigit(c) {
			return 0, false
		}
		value = value*10 + int64(c-'0')
	}
	return value, len(digits) > 0 && len(digits) <= 18
}

// compareLists returns the two items that agree best, and how they compare.
func (cp *Comparer) compareLists(x, y *normalize.Cell, r normalize.Role) (itemX, itemY *normalize.Cell, level Level, bits float32) {
	level = LevelCount
	var best [2]normalize.Cell
	for i := range x.ItemCount(r) {
		p := cp.A.Item(x, r, i)
		for j := range y.ItemCount(r) {
			q := cp.B.Item(y, r, j)
			itemLevel, itemBits := LevelSame, min(p.Bits, q.Bits).Bits()
			switch {
			case cp.Equal(&p, &q):
			case r == normalize.RoleEmail:
				itemLevel, itemBits = cp.compareEmailItems(&p, &q, itemBits)
			default:
				itemLevel, itemBits = cp.compareCodes(cp.A.TextOf(&p), cp.B.TextOf(&q), itemBits, r)
			}
			if itemLevel < level || itemLevel == level && itemBits > bits {
				best, level, bits = [2]normalize.Cell{p, q}, itemLevel, itemBits
			}
		}
	}
	cp.items = append(cp.items, best[0], best[1])
	return &cp.items[len(cp.items)-2], &cp.items[len(cp.items)-1], level, bits
}

// CompareEmails compares two different cells of e-mail addresses, given the bits of the more frequent.
func (cp *Comparer) CompareEmails(x, y *normalize.Cell, bits float32) (Level, float32) {
	if x.TokenCount <= 2 && y.TokenCount <= 2 {
		return cp.compareEmailItems(x, y, bits)
	}
	itemCount := len(cp.items)
	_, _, level, bits := cp.compareLists(x, y, normalize.RoleEmail)
	cp.items = cp.items[:itemCount]
	return level, bits
}

func (cp *Comparer) compareEmailItems(x, y *normalize.Cell, bits float32) (Level, float32) {
	p, q := cp.A.TokensOf(x), cp.B.TokensOf(y)
	s, t := cp.A.TokenText(p[0]), cp.B.TokenText(q[0])
	d := cp.editor.distance(cp.A.TextOf(x), cp.B.TextOf(y))
	capacity := 2.5 * float32(min(len(s), len(t)))
	sameMailbox, sameDomain := cp.equalTokens(p[0], q[0]), len(p) > 1 && len(q) > 1 && cp.equalTokens(p[1], q[1])
	switch {
	case d == 1 && len(s) == len(t) && s[0] != t[0] && string(s[1:]) == string(t[1:]): // another initial
		return LevelClash, min(bits-8, capacity)
	case !sameMailbox && bytes.Equal(bytes.TrimRight(s, "0123456789"), bytes.TrimRight(t, "0123456789")): // a provider numbers namesakes
		return LevelClash, min(bits-8, capacity-6)
	case d == 1 && (len(s) > 3 || !sameDomain), d == 2 && sameMailbox && x.End-x.Offset > 13+uint16(len(s))/2:
		return LevelTypo, bits - 2
	case p[0].Class() == normalize.ClassCommon || q[0].Class() == normalize.ClassCommon:
	case sameMailbox:
		return LevelVariant, min(bits-3, capacity)
	case d <= 3 && cp.editor.distance(s, t) <= max(len(s), len(t))/4:
		return LevelSimilar, min(bits-5, capacity-3)
	case commonPrefix(s, t) >= 5:
		return LevelPartial, 4
	}
	return LevelDiffers, 0
}
