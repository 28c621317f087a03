package compare

import (
	"bytes"
	"slices"

	"github.com/erdb/erdb/internal/match/normalize"
)

// addressParts is the parts of one address that two spellings of it must share.
type addressParts struct {
	// numbers has the numbers and codes of each part, in order.
	numbers [normalize.AddressPartCount]numberList
	// directions counts the words that contain each of north, south, east and west.
	directions [4]uint8
}

type numberList struct {
	tokens  [6]normalize.Token
	matched [6]bool // the other record has a counterpart
	count   int
}

func (cp *Comparer) readAddressParts(parts *addressParts, side int, c *normalize.Cell) {
	r := cp.record(side)
	for i, t := range r.TokensOf(c) {
		if t.Class() == normalize.ClassAttribute {
			for d, mask := 0, cp.Vocab.Find(t.Hash&^normalize.ClassMask).Directions; mask != 0; d, mask = d+1, mask>>1 {
				parts.directions[d] += mask & 1
			}
		} else if list := &parts.numbers[r.AddressPartOf(c, i)]; t.IsNumeric() && list.count < len(list.tokens) {
			list.tokens[list.count], list.matched[list.count] = t, cp.Pair.found[side][int(c.FirstToken)+i] >= qualityRespaced
			list.count++
		}
	}
}

// findAddressConflicts compares two aligned addresses part by part.
func (cp *Comparer) findAddressConflicts(o *Outcome) (conflicts Conflicts) {
	var a, b addressParts
	cp.readAddressParts(&a, 0, o.A)
	cp.readAddressParts(&b, 1, o.B)
	for part, conflict := range [...]Conflicts{normalize.AddressUnit: ConflictUnit, normalize.AddressFloor: ConflictUnit, normalize.AddressBox: ConflictBox} {
		if x, y := &a.numbers[part], &b.numbers[part]; conflict != 0 && x.count > 0 && y.count > 0 && !cp.isSubset(x, y) {
			conflicts |= conflict
		}
	}
	var onlyA, onlyB bool
	for d := range a.directions {
		onlyA, onlyB = onlyA || a.directions[d] > b.directions[d], onlyB || b.directions[d] > a.directions[d]
	}
	if onlyA && onlyB {
		conflicts |= ConflictDirection
	}
	x, y := &a.numbers[normalize.AddressUnlabelled], &b.numbers[normalize.AddressUnlabelled]
	switch {
	case x.count > 0 && y.count > 0 && !x.matched[0] && !y.matched[0]:
		conflicts |= ConflictHouseNumber
	case a.hasUnmatchedUnit() && b.hasUnmatchedUnit():
		conflicts |= ConflictUnit
	case x.count > 1 && x.count == y.count && cp.differInOrder(x, y):
		conflicts |= ConflictNumberOrder
	}
	return conflicts
}

// maxUnitSize is the length above which an unlabelled number is taken for a postcode or a part of one.
const maxUnitSize = 3

// hasUnmatchedUnit reports whether a unit, or a short number after the first, has no counterpart.
func (parts *addressParts) hasUnmatchedUnit() bool {
	unlabelled, units := &parts.numbers[normalize.AddressUnlabelled], &parts.numbers[normalize.AddressUnit]
	for i := 1; i < unlabelled.count; i++ {
		if !unlabelled.matched[i] && unlabelled.tokens[i].Size <= maxUnitSize {
			return true
		}
	}
	return slices.Contains(units.matched[:units.count], false)
}

func (cp *Comparer) equalTokens(x, y normalize.Token) bool {
	return x.Hash == y.Hash && bytes.Equal(cp.A.TokenText(x), cp.B.TokenText(y))
}

// isSubset reports whether either list has all the numbers of the other. x is of record A, and y of record B.
func (cp *Comparer) isSubset(x, y *numberList) bool {
	shared := 0
	for _, s := range x.tokens[:x.count] {
		if slices.ContainsFunc(y.tokens[:y.count], func(t normalize.Token) bool { return cp.equalTokens(s, t) }) {
			shared++
		}
	}
	return shared >= min(x.count, y.count)
}

// differInOrder reports whether two lists of one length have different short numbers at some index.
func (cp *Comparer) differInOrder(x, y *numberList) bool {
	for i, s := range x.tokens[:x.count] {
		if t := y.tokens[i]; max(s.Size, t.Size) <= maxUnitSize && !cp.equalTokens(s, t) {
			return true
		}
	}
	return false
}

// isBox reports whether an address starts with a post office box, which no street address contradicts.
func isBox(r *normalize.Record, c *normalize.Cell) bool {
	return r.AddressPartOf(c, 1) == normalize.AddressBox
}
