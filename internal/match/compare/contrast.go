package compare

import (
	"slices"

	"github.com/erdb/erdb/internal/match/normalize"
)

// Contrast is the kind of difference between two values, whatever its size.
// Duplicates differ by respelling and omission. The variants in a catalogue and
// the events in a log differ by substitution.
type Contrast uint8

// The contrasts, in order of severity.
const (
	ContrastEqual Contrast = iota
	ContrastRespelling
	ContrastOmission
	ContrastSubstitution
	ContrastCount
)

// ClassifyContrast returns the contrast of an outcome of the open pair, and whether its words have a typo.
func (cp *Comparer) ClassifyContrast(o *Outcome) (c Contrast, hasTypo bool) {
	switch {
	case o.Level == LevelSame:
		return ContrastEqual, false
	case o.Conflicts != 0:
		return ContrastSubstitution, false
	case o.Level == LevelMoved:
		return ContrastOmission, false
	case o.Role.In(normalize.TextRoles) && o.Aligned:
		return cp.contrastAlignedWords(o)
	case o.Level == LevelWithin, o.Level == LevelInitial:
		return ContrastOmission, false
	case o.Level > LevelTypo:
	case o.Role.In(normalize.TextRoles):
		return cp.contrastOneEdit(o)
	case o.Role.In(normalize.PersonRoles):
		return ContrastRespelling, o.Level == LevelTypo && !cp.areEstablished(normalize.ValueKey(o.A), normalize.ValueKey(o.B))
	case o.Role.In(1<<normalize.RolePhone | 1<<normalize.RoleEmail | normalize.BirthRole):
		return ContrastRespelling, false
	case o.Role == normalize.RoleCode && cp.HasLetterTypo(o) && cp.A.Tokens[o.A.FirstToken].Class() == normalize.ClassWord:
		return ContrastRespelling, true
	case o.Level == LevelVariant && o.Role.In(normalize.NumericRoles):
		if cp.model.Fields[o.Field].Unit == normalize.UnitDuration || isRounded(cp.A.TextOf(o.A), cp.B.TextOf(o.B)) {
			return ContrastRespelling, false
		}
	}
	return ContrastSubstitution, false
}

// isRounded reports whether one decimal number is the other with at least two more digits.
func isRounded(s, t []byte) bool {
	if len(s) > len(t) {
		s, t = t, s
	}
	return len(s) > 3 && len(t) >= len(s)+2 && commonPrefix(s, t) >= len(s)-1
}

// areEstablished reports whether several entities hold each of two keys of the
// frequency table, within a factor of 32 of each other. Such values are two
// words, however alike, and neither is a typo of the other.
func (cp *Comparer) areEstablished(x, y uint32) bool {
	p := cp.model.Frequencies.Get(x)
	if p == 0 {
		return false
	}
	q := cp.model.Frequencies.Get(y)
	return q != 0 && max(p, q)-min(p, q) <= 4*5
}

// contrastOneEdit classifies two texts that are one edit apart.
func (cp *Comparer) contrastOneEdit(o *Outcome) (c Contrast, hasTypo bool) {
	editOffset := commonPrefix(cp.A.TextOf(o.A), cp.B.TextOf(o.B))
	x, y := cp.A.TokenAt(o.A, editOffset), cp.B.TokenAt(o.B, editOffset)
	if cp.areEstablished(normalize.ValueKey(o.A), normalize.ValueKey(o.B)) || x.Hash != y.Hash && x.Class() != normalize.ClassGram && cp.areEstablished(x.Hash, y.Hash) {
		return ContrastSubstitution, false
	}
	return ContrastRespelling, true
}

func (cp *Comparer) contrastAlignedWords(o *Outcome) (c Contrast, hasTypo bool) {
	var unmatched [2]bool
	var inexact [2]uint32
	cells, records := [2]*normalize.Cell{o.A, o.B}, [2]*normalize.Record{&cp.A, &cp.B}
	for side, r := range records {
		opposite := records[1-side].TokensOf(cells[1-side])
		for i, t := range r.TokensOf(cells[side]) {
			switch quality := cp.Pair.found[side][int(cells[side].FirstToken)+i]; {
			case quality == 0, quality <= qualityWeak && t.IsNumeric():
				unmatched[side] = true
			case quality <= qualityTypo:
				inexact[side], hasTypo = t.Hash, hasTypo || quality == qualityTypo
			case quality == qualityExact && !unmatched[side]: // its counterpart may be in another column
				unmatched[side] = !slices.ContainsFunc(opposite, func(u normalize.Token) bool { return u.Hash == t.Hash })
			}
		}
	}
	switch {
	case inexact[0] != 0 && inexact[1] != 0 && cp.areEstablished(inexact[0], inexact[1]):
		return ContrastSubstitution, false
	case unmatched[0] && unmatched[1]:
		return ContrastSubstitution, hasTypo
	case unmatched[0] || unmatched[1]:
		return ContrastOmission, hasTypo
	}
	return ContrastRespelling, hasTypo
}

var levelAgreement = [LevelCount]float32{1, 0.9, 0.8, 0.7, 0.5, 0.45, 0.25, 0.15, 0, 0.7}

// Agreement is 1 for equal values and 0 for unrelated ones.
func (o *Outcome) Agreement() float32 {
	if o.Aligned && o.Level != LevelMoved {
		return min(o.Coverage.Overlap(), 0.95)
	}
	return levelAgreement[o.Level]
}

// CountOneSided returns the number of fields of the open pair that only one record fills.
func (cp *Comparer) CountOneSided() int {
	return max(len(cp.A.Cells)+len(cp.B.Cells)-2*len(cp.Pair.Outcomes), 0)
}

// MeasureSimilarity returns the mean Agreement of the open pair's fields, weighted by their information.
func (cp *Comparer) MeasureSimilarity() float32 {
	var agreed, total float32
	for i := range cp.Pair.Outcomes {
		o := &cp.Pair.Outcomes[i]
		weight := cp.model.Fields[o.Field].MeanBits
		agreed, total = agreed+weight*o.Agreement(), total+weight
	}
	return agreed / (total + 0.5*float32(cp.CountOneSided()) + 1e-3)
}

// HasEstablishedSpelling reports whether several entities hold the value, or a word, that the other side of the outcome misspells.
func (cp *Comparer) HasEstablishedSpelling(o *Outcome) bool {
	frequencies := &cp.model.Frequencies
	if !o.Aligned {
		editOffset := commonPrefix(cp.A.TextOf(o.A), cp.B.TextOf(o.B))
		x, y := cp.A.TokenAt(o.A, editOffset), cp.B.TokenAt(o.B, editOffset)
		return frequencies.Get(normalize.ValueKey(o.A))|frequencies.Get(normalize.ValueKey(o.B)) != 0 || min(x.Size, y.Size) > 4 && frequencies.Get(x.Hash)|frequencies.Get(y.Hash) != 0
	}
	for side := range 2 {
		for t, quality := range cp.MatchedWords(o, side) {
			if quality == float32(qualityTypo)/float32(qualityExact) && t.Size > 4 && frequencies.Get(t.Hash) != 0 {
				return true
			}
		}
	}
	return false
}
