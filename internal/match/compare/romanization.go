package compare

import (
	"bytes"
	"strings"
)

// Systems of romanisation write one sound in several ways: Yusuf and Youssouf,
// Kadhafi and Qadafi, Ermoshina and Yarmoshina. A romanisation key removes those differences.

// consonantSpellings maps spellings, longest first, to one letter for their sound.
var consonantSpellings = [][2]string{
	{"shch", "S"}, {"sch", "S"}, {"tch", "C"}, {"dzh", "j"}, {"sh", "S"}, {"ch", "C"}, {"zh", "j"}, {"dj", "j"}, {"kh", "h"},
	{"gh", "g"}, {"dh", "d"}, {"th", "t"}, {"ph", "f"}, {"ck", "k"}, {"ks", "x"}, {"ts", "c"}, {"tz", "c"},
}

// maxRomanizedSize is the length of the longest word that has a romanisation key.
const maxRomanizedSize = 24

// appendRomanizationKey appends the key of a lower-case Latin word. Doubled letters
// are single, and each run of vowels is one of a, i and u.
func appendRomanizationKey(key, word []byte) []byte {
	isVowel := func(c byte) bool { return strings.IndexByte("aeiouy", c) >= 0 }
	for len(word) > 0 {
		sound, size := word[0], 1
		switch {
		case isVowel(sound):
			for size < len(word) && isVowel(word[size]) {
				size++
			}
			if size > 1 && size == len(word) && word[size-1] == 'a' { // a final a marks a feminine name
				key = append(key, 'i')
				sound = 'a'
			}
			sound = "aiiuui"[strings.IndexByte("aeiouy", sound)]
		case sound == 'q':
			sound = 'k'
		case sound == 'w':
			sound = 'v'
		case string(word) == "ff":
			sound, size = 'v', 2
		case len(word) > 1 && strings.IndexByte("hczjks", word[1]) >= 0:
			for _, spelling := range consonantSpellings {
				if bytes.HasPrefix(word, []byte(spelling[0])) {
					sound, size = spelling[1][0], len(spelling[0])
					break
				}
			}
		}
		if word = word[size:]; len(key) == 0 || key[len(key)-1] != sound {
			key = append(key, sound)
		}
	}
	if n := len(key); n > 1 && string(key[n-2:]) == "ah" { // Fatimah
		return key[:n-1]
	}
	return key
}

// romanizationDistance returns the edit distance between the romanisation keys of two words.
func (cp *Comparer) romanizationDistance(s, t []byte) int {
	if max(len(s), len(t)) > maxRomanizedSize {
		return maxRomanizedSize
	}
	var x, y [maxRomanizedSize]byte
	return cp.editor.distance(appendRomanizationKey(x[:0], s), appendRomanizationKey(y[:0], t))
}
