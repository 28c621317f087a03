// Package textnorm holds erdb's Unicode normalisation. It has three forms, from
// the least lossy to the most:
//
//   - Compose and FoldCase keep accents. The set measures' tokens use them.
//   - AppendWords also drops accents and punctuation. Text search uses it.
//   - AppendFolded also transliterates. The learned measure uses it.
//
// Stored index keys depend on the first and the last; see Fingerprint.
package textnorm

import (
	"fmt"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/unicode/norm"
)

// Fingerprint identifies the Unicode versions and the transliteration tables,
// which can change normalised text without any change to the code.
func Fingerprint() uint64 {
	return xxhash.Sum64(fmt.Appendln(nil, unicode.Version, norm.Version, cyrillic, greek, replacements, canonicalLetter))
}

// Compose returns text in normalisation form NFKC.
func Compose(text string) string { return norm.NFKC.String(text) }

// FoldCase maps r to lower case by way of upper case, which unifies forms such
// as the two Greek sigmas.
func FoldCase(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// asciiWordBytes is foldWordRune for each ASCII byte.
var asciiWordBytes = func() (table [utf8.RuneSelf]byte) {
	for c := range rune(len(table)) {
		table[c] = byte(foldWordRune(c))
	}
	return table
}()

// foldWordRune folds the case of a letter or digit, and maps any other rune to a space.
func foldWordRune(r rune) rune {
	if unicode.In(r, unicode.L, unicode.N, unicode.Mc) {
		return FoldCase(r)
	}
	return ' '
}

// undecomposedLetters has the ASCII spelling of each Latin letter that NFKD leaves alone.
var undecomposedLetters = map[rune]string{'ß': "ss", 'æ': "ae", 'œ': "oe", 'ø': "o", 'đ': "d", 'ð': "d", 'þ': "th", 'ł': "l", 'ħ': "h", 'ə': "e"}

// AppendWords appends the letters and digits of text, in lower case and without
// accents, with a space for every other rune and one at the end.
func AppendWords[T string | []byte](dst []byte, text T) []byte {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			for _, r := range norm.NFKD.String(string(text[i:])) {
				if letters, found := undecomposedLetters[FoldCase(r)]; found {
					dst = append(dst, letters...)
				} else if !unicode.Is(unicode.Mn, r) {
					dst = utf8.AppendRune(dst, foldWordRune(r))
				}
			}
			break
		}
		dst = append(dst, asciiWordBytes[text[i]])
	}
	return append(dst, ' ')
}
