package compare

import (
	"bytes"
	"slices"

	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// comparePerson adds the outcomes for the parts of a name.
func (cp *Comparer) comparePerson(a, b nameCells) {
	given, family := cp.CompareNames(a[normalize.PartGiven], b[normalize.PartGiven], normalize.RoleGiven), cp.CompareNames(a[normalize.PartFamily], b[normalize.PartFamily], normalize.RoleFamily)
	if given.Level == LevelCount && family.Level == LevelCount {
		cp.matchAcrossScripts(a, b, &given, &family)
	}
	if given.Level == LevelCount && family.Level > LevelTypo {
		cp.matchConcatenatedName(a, b, &given, &family)
	}
	if !given.Level.Agrees() && !family.Level.Agrees() {
		// Which side has its names the wrong way round is unknown, so either
		// crossing may be the given name.
		one, other := cp.CompareNames(a[normalize.PartGiven], b[normalize.PartFamily], normalize.RoleGiven), cp.CompareNames(a[normalize.PartFamily], b[normalize.PartGiven], normalize.RoleGiven)
		if one.Level.Agrees() || other.Level.Agrees() || one.Bits+other.Bits > given.Bits+family.Bits+8 {
			if cp.scoreAsGivenName(other) > cp.scoreAsGivenName(one) {
				one, other = other, one
			}
			given, family, cp.Pair.Swapped = one, cp.CompareNames(other.A, other.B, normalize.RoleFamily), true
			given.Bits, family.Bits = min(given.Bits, cp.meanPartBits(normalize.PartGiven)+1), min(family.Bits, cp.meanPartBits(normalize.PartFamily)+1)
		}
	}
	if cp.matchRedividedName(a, b, &given, &family) {
		a[normalize.PartMiddle] = nil
	}
	if max(given.Level, family.Level) > LevelVariant {
		cp.checkMailboxes(&given, &family)
	}
	middle := cp.CompareNames(a[normalize.PartMiddle], b[normalize.PartMiddle], normalize.RoleMiddle)
	if !middle.Level.Agrees() {
		// A middle name may be a first surname, or the name that someone goes by.
		if cp.matchMiddleName(&family, a, b, normalize.PartFamily) || cp.matchMiddleName(&given, a, b, normalize.PartGiven) {
			middle.Level = LevelCount
		}
	}
	for part, o := range [normalize.PartCount]Outcome{given, middle, family} {
		if o.Level != LevelCount {
			o.Field, o.Role, o.Bits = uint16(len(cp.model.Columns)+part), normalize.Role(part), max(o.Bits, 0)
			cp.Pair.Outcomes = append(cp.Pair.Outcomes, o)
		}
	}
}

// matchConcatenatedName looks for both names of one side in the other's only word.
func (cp *Comparer) matchConcatenatedName(a, b nameCells, given, family *Outcome) {
	both, one, own, other := a, b, &cp.A, &cp.B
	if a[normalize.PartGiven] == nil {
		both, one, own, other = b, a, other, own
	}
	if both[normalize.PartGiven] == nil || both[normalize.PartFamily] == nil || one[normalize.PartFamily] == nil {
		return
	}
	cp.scratch = append(append(cp.scratch[:0], own.TextOf(both[normalize.PartGiven])...), own.TextOf(both[normalize.PartFamily])...)
	if len(cp.scratch) > 6 && cp.editor.distance(cp.scratch, other.TextOf(one[normalize.PartFamily])) <= 1 {
		*given = Outcome{Level: LevelTypo, Bits: both[normalize.PartGiven].Bits.Bits() - 1, A: a[normalize.PartFamily], B: b[normalize.PartFamily]}
		*family = *given
		family.Bits = both[normalize.PartFamily].Bits.Bits() - 1
	}
}

func (cp *Comparer) meanPartBits(part int) float32 {
	return cp.model.Fields[len(cp.model.Columns)+part].MeanBits
}

// matchMiddleName improves the outcome o of a part, and reports whether it did, if
// that part of either name is the middle name of the other.
func (cp *Comparer) matchMiddleName(o *Outcome, a, b nameCells, part int) (matched bool) {
	if o.Level < LevelSimilar || o.Level == LevelCount {
		return false
	}
	for _, cells := range [2][2]*normalize.Cell{{a[part], b[normalize.PartMiddle]}, {a[normalize.PartMiddle], b[part]}} {
		if cross := cp.CompareNames(cells[0], cells[1], normalize.RoleFamily); cross.Level <= LevelTypo && cross.Bits > 5 {
			o.Level, o.Bits, matched = LevelWithin, cross.Bits-2, true
		}
	}
	return matched
}

// scoreAsGivenName scores how much the cells of a swapped outcome resemble given names.
func (cp *Comparer) scoreAsGivenName(o Outcome) int {
	score := 0
	for _, c := range [2]*normalize.Cell{o.A, o.B} {
		if c == nil {
			continue
		}
		if is := cp.Vocab.Find(c.Hash).Traits; is&normalize.IsGiven != 0 || c.End-c.Offset == 1 {
			score += 8
		} else if is&normalize.IsSurname != 0 {
			score -= 8
		}
		probe, columns := *c, len(cp.model.Columns)
		if probe.Field = uint16(columns + normalize.PartGiven); cp.model.Frequencies.Get(normalize.ValueKey(&probe)) != 0 {
			score += 4
		}
		if probe.Field = uint16(columns + normalize.PartFamily); cp.model.Frequencies.Get(normalize.ValueKey(&probe)) != 0 {
			score -= 4
		}
	}
	return score
}

// CompareNames compares name cell x of record A with y of record B. The level is LevelCount if either
// is nil.
func (cp *Comparer) CompareNames(x, y *normalize.Cell, r normalize.Role) Outcome {
	o := Outcome{Level: LevelCount, A: x, B: y}
	if x == nil || y == nil {
		return o
	}
	if s, t := cp.A.Text[x.Offset], cp.B.Text[y.Offset]; s < textnorm.FirstLetter != (t < textnorm.FirstLetter) {
		return o // names in different scripts are not comparable
	}
	bits := min(x.Bits, y.Bits).Bits()
	if cp.Equal(x, y) {
		if o.Level, o.Bits = LevelSame, bits; x.End-x.Offset == 1 && r != normalize.RoleMiddle {
			o.Level = LevelInitial
		}
		return o
	}
	o.Level, o.Bits = cp.compareNameWords(cp.A.TextOf(x), cp.B.TextOf(y), x.Hash, y.Hash, bits, r)
	if o.Level == LevelTypo {
		o.Bits = min(o.Bits, cp.typoBits(x, y))
	}
	if x.TokenCount == 1 && y.TokenCount == 1 || o.Level <= LevelTypo && x.TokenCount != y.TokenCount {
		return o
	}
	matched, strong := 0, 0
	for _, s := range cp.A.TokensOf(x) {
		for _, t := range cp.B.TokensOf(y) {
			l := LevelSame
			if !cp.equalTokens(s, t) {
				l, _ = cp.compareNameWords(cp.A.TokenText(s), cp.B.TokenText(t), s.Hash&^normalize.ClassMask, t.Hash&^normalize.ClassMask, bits, r)
			}
			if l <= LevelInitial || l == LevelSimilar && s.Size > 5 {
				matched++
				if l != LevelInitial && s.Size > 1 && !cp.isParticle(s) && !cp.isParticle(t) {
					strong++
				}
				break
			}
		}
	}
	switch {
	case strong == 0 && x.TokenCount == y.TokenCount && matched == int(x.TokenCount):
		o.Level, o.Bits = LevelInitial, 5
	case strong == 0:
	case matched >= int(max(x.TokenCount, y.TokenCount)):
		o.Level, o.Bits = min(o.Level, LevelTypo), bits-1
	case matched >= int(min(x.TokenCount, y.TokenCount)):
		o.Level, o.Bits = LevelWithin, bits-2
	case o.Level != LevelTypo || r == normalize.RoleGiven:
		o.Level, o.Bits = LevelClash, bits/3
	}
	return o
}

// compareNameWords compares two different names, given their hashes and the bits of the more frequent.
func (cp *Comparer) compareNameWords(s, t []byte, hashS, hashT uint32, bits float32, r normalize.Role) (Level, float32) {
	if len(s) > len(t) {
		s, t, hashS, hashT = t, s, hashT, hashS
	}
	if len(s) == 1 {
		if s[0] == t[0] {
			return LevelInitial, 3.7
		}
		return LevelDiffers, 0
	}
	known, formal, opposed := false, false, false
	e, f := &cp.Vocab.Entries[0], &cp.Vocab.Entries[0]
	if r != normalize.RoleFamily {
		e, f = cp.Vocab.Find(hashS), cp.Vocab.Find(hashT)
		known, formal = e.Traits&f.Traits&normalize.IsGiven != 0, e.Traits&(normalize.IsMale|normalize.IsFemale) != 0 && f.Traits&(normalize.IsMale|normalize.IsFemale) != 0
		opposed = (e.Traits|f.Traits)&(normalize.IsMale|normalize.IsFemale) == normalize.IsMale|normalize.IsFemale && e.Traits&f.Traits&(normalize.IsMale|normalize.IsFemale) == 0
		for _, group := range e.NameGroups {
			if slices.Contains(f.NameGroups, group) && (e.FormalGroup == group || f.FormalGroup == group || !opposed) {
				return LevelVariant, min(bits, 11) - 1.5
			}
		}
	}
	d, prefix := cp.editor.distance(s, t), commonPrefix(s, t)
	if s[0] >= textnorm.FirstWide { // a character is a whole syllable, and siblings often share one
		if len(t) >= 4 && d <= 2 {
			return LevelClash, bits / 3
		}
		return LevelDiffers, 0
	}
	if d > 1 && prefix >= 3 && cp.differAfterBoundPrefix(s, t, prefix) {
		return LevelClash, bits / 3
	}
	romanized := maxRomanizedSize
	if d > 1 && len(s) >= 4 && 2*d <= len(t)+1 && !known && !opposed && s[0] < textnorm.FirstLetter {
		romanized = cp.romanizationDistance(s, t)
	}
	near := romanized <= 1 && len(s) >= 6 || d == 1 && len(t) >= 3 || d == 2 && len(t) >= 5 || 3*d <= len(t)
	alike := !near && 2*d <= len(t)+2 || d <= 2 && len(t) >= 3
	alike = alike && phoneticCode(s) > 31 && phoneticCode(s) == phoneticCode(t)
	switch {
	case (near || alike || prefix == len(s)) && (opposed || known && (!alike || !near && (formal || s[0] != t[0])) && prefix < len(s)):
		return LevelClash, bits / 3
	case d == 1 && near:
		return LevelTypo, bits - 1
	case romanized == 0:
		return LevelTypo, bits - 2
	case r != normalize.RoleFamily && isConsonantAbbreviation(s, t):
		return LevelWithin, min(bits-2, 6)
	case prefix == len(s) && len(s) >= 3, len(s) >= 4 && bytes.Contains(t, s):
		return LevelWithin, min(bits-2, 2.2*float32(len(s)))
	case r == normalize.RoleGiven && near && !alike && len(t) == 5 && s[0] != t[0]: // names that rhyme
		return LevelClash, bits / 3
	case near || alike:
		return LevelSimilar, bits - 3.5
	case f.Traits&normalize.IsGiven == 0 && cp.isMisspeltForm(e, t), e.Traits&normalize.IsGiven == 0 && cp.isMisspeltForm(f, s):
		return LevelPartial, min(bits-4, 5)
	case prefix >= 3 || 2*d <= len(t) || prefix == len(s):
		if r == normalize.RoleGiven && (formal || prefix < 2 && len(t) <= 6 || len(s) >= 5 && d >= 3 && !isDiminutive(s)) { // no nickname
			return LevelClash, bits / 3
		}
		return LevelPartial, min(bits-5, 5)
	case r == normalize.RoleGiven && (len(s) <= 4 || len(s) == 5 && (prefix >= 3 || isDiminutive(s))) && len(t) > len(s) && !known && !opposed && (prefix >= 2 || len(s) >= 3 && bytes.Contains(t, s[:3])):
		return LevelPartial, 2 // perhaps a nickname that no list has
	}
	return LevelDiffers, 0
}

// differAfterBoundPrefix reports whether two names that share their first prefix
// bytes start with a word such as Abdul, and have different words after it.
func (cp *Comparer) differAfterBoundPrefix(s, t []byte, prefix int) bool {
	return prefix < len(s) && cp.Vocab.Find(normalize.Hash32(s[:3])).Traits&normalize.IsBoundPrefix != 0 &&
		len(s) > 6 && cp.romanizationDistance(s[5:], t[5:]) > 1 && cp.romanizationDistance(s[5:], t[len(t)-len(s)+5:]) > 1
}

// isConsonantAbbreviation reports whether short is the first and last letters of long and some consonants between, as Rbt is of Robert.
func isConsonantAbbreviation(short, long []byte) bool {
	return len(short) <= 5 && len(long) > len(short)+1 && short[0] == long[0] && short[len(short)-1] == long[len(long)-1] &&
		normalize.IsLetter(short[0]) && !bytes.ContainsAny(short[1:], "aeiouy") && isContraction(short, long)
}

// isMisspeltForm reports whether word is one edit from another form of a known name.
func (cp *Comparer) isMisspeltForm(name *normalize.Entry, word []byte) bool {
	for _, group := range name.NameGroups {
		for _, form := range cp.Vocab.NameForms[group] {
			if n := len(word) - len(form); n >= -1 && n <= 1 && len(word)+len(form) >= 7 && cp.editor.distance(word, form) == 1 {
				return true
			}
		}
	}
	return false
}

func isDiminutive(name []byte) bool {
	return name[len(name)-1] == 'y' || name[len(name)-1] == 'i' || bytes.HasSuffix(name, []byte("ie"))
}

// SexByName returns the sex implied by a record's given name, or 0.
func (cp *Comparer) SexByName(r *normalize.Record) normalize.Sex {
	given := r.Find(len(cp.model.Columns) + normalize.PartGiven)
	if given == nil {
		return 0
	}
	is := cp.Vocab.Find(given.Hash).Traits
	return normalize.Male*normalize.Sex(scalar.Indicator(is&normalize.IsMale != 0)) + normalize.Female*normalize.Sex(scalar.Indicator(is&normalize.IsFemale != 0))
}
