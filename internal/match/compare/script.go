package compare

import (
	"bytes"

	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/match/normalize"
)

// matchAcrossScripts sets the outcomes of the given and family names if one name
// is in Latin letters and is a transliteration of the other. A failure to match
// is no evidence, since transliteration is unreliable.
func (cp *Comparer) matchAcrossScripts(a, b nameCells, given, family *Outcome) {
	if given.A == nil || given.B == nil || family.A == nil || family.B == nil {
		return
	}
	latin, parts, other := &cp.A, a, &cp.B
	if cp.A.Text[given.A.Offset] >= textnorm.FirstLetter {
		latin, parts, other = &cp.B, b, &cp.A
	}
	transliteration := other.Transliteration()
	if len(transliteration) == 0 {
		return
	}
	isSpaceless := other.Text[other.Cells[len(other.Cells)-1].Offset] >= textnorm.FirstWide
	for _, order := range [...][normalize.PartCount]int{
		{normalize.PartGiven, normalize.PartMiddle, normalize.PartFamily}, {normalize.PartFamily, normalize.PartGiven, normalize.PartMiddle},
	} {
		cp.scratch = cp.scratch[:0]
		for _, part := range order {
			if parts[part] != nil {
				cp.scratch = append(cp.scratch, latin.TextOf(parts[part])...)
			}
		}
		if bytes.Equal(cp.scratch, transliteration) || haveSameConsonants(cp.scratch, transliteration, isSpaceless) {
			given.Level, given.Bits = LevelSimilar, parts[normalize.PartGiven].Bits.Bits()-3
			family.Level, family.Bits = LevelSimilar, parts[normalize.PartFamily].Bits.Bits()-3
			return
		}
	}
}

// consonantClasses gives one letter to the consonants that transliterations confuse, and 0 to vowels and semivowels.
const consonantClasses = "\x00bkt\x00bk\x00\x00kklmn\x00bkrst\x00\x00\x00s\x00s"

// haveSameConsonants reports whether two names have the same consonant classes, and
// enough of them. Arabic, Hebrew and the Indic scripts write few vowels. Spaceless
// scripts write all, so the names must then be of similar length too.
func haveSameConsonants(s, t []byte, isSpaceless bool) bool {
	const minConsonants = 4
	var buffers [2][normalize.MaxTransliterationSize]byte
	var keys [2][]byte
	for i, name := range [2][]byte{s, t} {
		key := buffers[i][:0]
		for _, c := range name {
			if c-'a' < 26 && consonantClasses[c-'a'] != 0 && (len(key) == 0 || key[len(key)-1] != consonantClasses[c-'a']) {
				key = append(key, consonantClasses[c-'a'])
			}
		}
		keys[i] = key
	}
	return len(keys[0]) >= minConsonants && bytes.Equal(keys[0], keys[1]) && (!isSpaceless || max(len(s)-len(t), len(t)-len(s)) <= 2)
}
