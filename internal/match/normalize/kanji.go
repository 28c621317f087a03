package normalize

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/erdb/erdb/internal/match/lexicon"
)

var kanjiNumerals = map[rune]int{
	'〇': 0, '零': 0, '一': 1, '壱': 1, '二': 2, '弐': 2, '三': 3, '四': 4, '五': 5, '六': 6, '七': 7, '八': 8, '九': 9,
	'十': 10, '百': 100, '千': 1000,
}

// numeralSuffixes returns the words that show a preceding kanji numeral to be a
// number in a column of this kind. Elsewhere it is part of a name, as in 四日市.
func numeralSuffixes(kind Kind) []string {
	switch kind {
	case Address, "":
		return lexicon.AddressCounters
	case Date:
		return lexicon.DateCounters
	}
	return nil
}

// replaceKanjiNumerals writes in digits each run of kanji numerals that precedes
// one of suffixes, follows the ordinal prefix 第, or is next to a hyphen.
func replaceKanjiNumerals(value string, suffixes []string) string {
	isNumeral := func(r rune) bool { _, ok := kanjiNumerals[r]; return ok }
	var out []byte
	for rest := value; ; {
		start := strings.IndexFunc(rest, isNumeral)
		if start < 0 && out == nil {
			return value
		} else if start < 0 {
			return string(out) + rest
		}
		out = append(out, rest[:start]...)
		after := strings.TrimLeftFunc(rest[start:], isNumeral)
		numeral := rest[start : len(rest)-len(after)]
		previous, _ := utf8.DecodeLastRune(out)
		next, _ := utf8.DecodeRuneInString(after)
		hyphenated := suffixes != nil && (strings.ContainsRune(kanjiHyphens, next) || strings.ContainsRune(kanjiHyphens, previous) && !isWordCharacter(next))
		if previous == '第' || hyphenated || slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasPrefix(after, suffix) }) {
			out = strconv.AppendInt(out, int64(parseKanjiNumeral(numeral)), 10)
		} else {
			out = append(out, numeral...)
		}
		rest = after
	}
}

// kanjiHyphens separate the numbers of a Japanese address.
const kanjiHyphens = "-－−‐ーの"

func isWordCharacter(r rune) bool { return r >= 'ぁ' && r <= '鿿' }

// parseKanjiNumeral reads both the multiplicative form 二十三 and the positional form 二三.
func parseKanjiNumeral(numeral string) int {
	total, digits := 0, 0
	for _, r := range numeral {
		if value := kanjiNumerals[r]; value < 10 {
			digits = (digits*10 + value) % 1e9
		} else {
			total, digits = total+max(digits, 1)*value, 0
		}
	}
	return total + digits
}
