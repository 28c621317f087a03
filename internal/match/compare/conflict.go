package compare

import "github.com/erdb/erdb/internal/match/normalize"

// Conflicts is a set of the ways in which two similar values denote different
// entities. An outcome with any conflict has LevelClash.
type Conflicts uint8

// The conflicts.
const (
	ConflictHouseNumber Conflicts = 1 << iota // including its suffix or fraction
	ConflictUnit                              // a flat, suite or floor, or another secondary number
	ConflictBox                               // a post office box
	ConflictDirection                         // north against south
	ConflictNumberOrder                       // 5-3-18 against 3-5-18
	ConflictQuantity                          // two different quantities of one dimension, or a multipack and a single item
	ConflictQualifier                         // one title has "Erratum", "(Live)" or "Part 2", and the other does not
	ConflictSequence                          // two codes that were issued one shortly after the other

	ConflictAddress = ConflictHouseNumber | ConflictUnit | ConflictBox | ConflictDirection | ConflictNumberOrder
)

// setConflicts finds the conflicts of an outcome whose words were aligned, and adjusts its level.
func (cp *Comparer) setConflicts(o *Outcome) {
	if o.A == nil || o.B == nil {
		return
	}
	v := &o.Coverage
	if o.Role == normalize.RoleAddress {
		if isBox(&cp.A, o.A) != isBox(&cp.B, o.B) && o.Level >= LevelPartial {
			o.Level = LevelCount
			return
		}
		if o.Level != LevelDiffers || isBox(&cp.A, o.A) {
			o.Conflicts = cp.findAddressConflicts(o)
		}
	} else if o.Level != LevelDiffers {
		isMultipack := v.unmatchedDimensions[0]|v.unmatchedDimensions[1] == 1<<normalize.DimensionCount && v.AllUnmatchedSorts() == SortCount
		if isMultipack || v.unmatchedDimensions[0]&v.unmatchedDimensions[1] != 0 {
			o.Conflicts |= ConflictQuantity
		}
		if _, high := v.Fractions(); high >= 0.6 && v.AllUnmatchedSorts()&SortQualifier != 0 {
			o.Conflicts |= ConflictQualifier
		}
	}
	if o.Conflicts != 0 {
		o.Level = LevelClash
	}
}

// isQualifier reports whether the token at index in a name makes it the name of
// another entity: a word such as "Erratum" or "Remix" at either end of a phrase,
// or a number other than 1 beside a word such as "Part" or "Edition".
func (cp *Comparer) isQualifier(r *normalize.Record, c *normalize.Cell, index int) bool {
	tokens := r.TokensOf(c)
	hasTrait := func(i int, trait normalize.Trait) bool {
		return i >= 0 && i < len(tokens) && cp.Vocab.Find(tokens[i].Hash&^normalize.ClassMask).Traits&trait != 0
	}
	if t := tokens[index]; t.Class() == normalize.ClassNumber {
		return t.Size <= 2 && string(r.TokenText(t)) != "1" && (hasTrait(index-1, normalize.IsSerialWord) || hasTrait(index+1, normalize.IsSerialWord))
	}
	phraseBoundaries := r.Payload(c, 0) | 1 | 1<<len(tokens)
	return phraseBoundaries>>index&3 != 0 && hasTrait(index, normalize.IsQualifier)
}
