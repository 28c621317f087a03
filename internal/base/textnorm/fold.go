package textnorm

import (
	"cmp"
	_ "embed" // The Han variants are a text file.
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Folded text has about one byte for each letter's worth of information, so that
// byte-wise edit distance is fair to every script. Latin, Cyrillic and Greek
// become ASCII. A letter of another alphabet becomes one byte from FirstLetter
// up. A character of a script written without spaces becomes two bytes, the
// first of them FirstWide or above.
const (
	FirstLetter = 0x80
	FirstWide   = 0xe0
	// FirstPhonetic is the lowest first byte of a spaceless character that is a
	// letter or a kana, and not an ideograph or a Hangul syllable.
	FirstPhonetic = 0xfe
)

// hanVariants has in each word a simplified Chinese character, then its
// traditional and Japanese forms.
//
//go:embed characters.txt
var hanVariants string

var (
	cyrillic = strings.Split("a b v g d e zh z i i k l m n o p r s t u f kh ts ch sh shch  y  e iu ia e e dj g e dz i i j lj nj c k i u dz", " ")
	greek    = strings.Split("a v g d e z i th i k l m n x o p r s s t y f ch ps o", " ")
	// replacements has the letters that decomposition leaves alone, and spelling variants.
	replacements = map[rune]string{
		'ß': "ss", 'æ': "ae", 'œ': "oe", 'ø': "o", 'đ': "d", 'ð': "d", 'þ': "th", 'ł': "l", 'ı': "i", 'ħ': "h", 'ə': "e", 'ґ': "g",
		'’': "'", '‘': "'", 'ʼ': "'", 'ʻ': "'", '´': "'", '‐': "-", '‑': "-", '–': "-", '−': "-", '№': " ", '™': " ", 'ـ': "", '、': ",", '،': ",",
	}
	canonicalLetter = func() map[rune]rune {
		same := map[rune]rune{'ة': 'ه', 'ى': 'ي', 'ی': 'ي', 'ک': 'ك', 'ँ': 'ं'}
		for _, forms := range strings.Fields(hanVariants) {
			for _, form := range forms {
				same[form], _ = utf8.DecodeRuneInString(forms)
			}
		}
		return same
	}()
)

// AppendFolded appends s without accents, in the byte form described at
// FirstLetter. ASCII letters keep their case.
func AppendFolded(dst []byte, s string) []byte {
	for i, r := range s {
		if r < utf8.RuneSelf {
			dst = append(dst, byte(r))
		} else if text, ok := replacements[unicode.ToLower(r)]; ok {
			dst = append(dst, text...)
		} else if parts := norm.NFKD.PropertiesString(s[i:]).Decomposition(); parts != nil {
			for _, part := range string(parts) {
				dst = foldRune(dst, part)
			}
		} else {
			dst = foldRune(dst, r)
		}
	}
	return dst
}

func foldRune(dst []byte, r rune) []byte {
	if r < utf8.RuneSelf {
		return append(dst, byte(r))
	}
	if r = unicode.ToLower(r); r > 'џ' {
		r = cmp.Or(canonicalLetter[r], r)
	}
	switch {
	case r >= 'а' && r <= 'џ':
		return append(dst, cyrillic[r-'а']...)
	case r >= 'α' && r <= 'ω':
		return append(dst, greek[r-'α']...)
	case r >= '一' && r <= '鿿', r >= '가' && r <= '힣':
		return appendWide(dst, r)
	case unicode.IsDigit(r):
		if r >= 0x966 && r <= 0xdef { // Indic digits start at 6 in their row
			r -= 6
		}
		return append(dst, '0'+byte(r&15)%10)
	case unicode.Is(unicode.Cf, r), unicode.IsMark(r) && (r < 0x900 || r > 0x17ff):
		return dst // invisible, or an accent rather than a vowel
	case !unicode.IsLetter(r) && !unicode.IsMark(r):
		return append(dst, ' ')
	case r >= 'ァ' && r <= 'ヶ':
		return append(dst, FirstPhonetic, FirstLetter+byte(r-'ァ'))
	case r >= 'ぁ' && r <= 'ゖ':
		return append(dst, FirstPhonetic, FirstLetter+byte(r-'ぁ'))
	case r >= 0xe00 && r < 0x10a0, r >= 0x1780 && r < 0x1800: // Thai to Myanmar, and Khmer
		return append(dst, FirstPhonetic+1, FirstLetter+byte(r%(FirstWide-FirstLetter)))
	case r >= 0x2e80:
		return appendWide(dst, r)
	}
	return append(dst, FirstLetter+byte(r%(FirstWide-FirstLetter)))
}

func appendWide(dst []byte, r rune) []byte {
	const firstByteCount = FirstPhonetic - FirstWide
	h := r % 2879 // the largest prime that two bytes can hold
	return append(dst, FirstWide+byte(h%firstByteCount), FirstLetter+byte(h/firstByteCount))
}
