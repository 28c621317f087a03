package match

import (
	"slices"
	"strings"
	"unicode"

	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/normalize"
)

// noiseLevel grades the signs that two values were entered independently.
type noiseLevel uint8

const (
	noNoise noiseLevel = iota
	// weakNoise is also found in curated tables: another word order, a word in
	// other case, or two rare words one edit apart.
	weakNoise
	// strongNoise is a whole value written in two ways, or a rare word one edit from an established one.
	strongNoise
)

// gradeNoise takes an outcome of the pair just compared, with its contrast and its raw values x and y.
func (w *Worker) gradeNoise(o *compare.Outcome, contrast compare.Contrast, hasTypo bool, x, y string) noiseLevel {
	const minTypoLength = 6
	switch {
	case x == y || x == "" || y == "" || isFormula(x):
		return noNoise
	case contrast == compare.ContrastEqual && !o.Role.In(normalize.PersonRoles|normalize.NumericRoles), strings.EqualFold(x, y):
		return strongNoise
	case hasTypo && w.scorer.HasEstablishedSpelling(o):
		return strongNoise
	case hasTypo && contrast == compare.ContrastRespelling && (o.Role.In(normalize.PersonRoles) || min(len(x), len(y)) >= minTypoLength):
		return weakNoise
	case o.Role.In(normalize.PersonRoles): // a column may hold more than this part of the name
	case contrast == compare.ContrastEqual, contrast == compare.ContrastRespelling && !hasTypo && !o.Role.In(normalize.BirthRole|normalize.NumericRoles):
		return weakNoise
	}
	if o.Role.In(normalize.TextRoles|normalize.PersonRoles) && hasRespeltWord(x, y) {
		return weakNoise
	}
	return noNoise
}

// isFormula reports whether a value is one word whose punctuation carries meaning, which normalisation drops.
func isFormula(value string) bool {
	return strings.ContainsAny(value, `(=\`) && !strings.Contains(value, " ")
}

// hasRespeltWord reports whether two texts write one word of four or more letters with different case or inner punctuation.
func hasRespeltWord(x, y string) bool {
	left, right := splitWords(x), splitWords(y)
	leftIndexes := map[string]int{}
	for i, word := range left {
		if folded := foldWord(word); len(folded) > 3 && !slices.Contains(right, word) {
			leftIndexes[folded] = i
		}
	}
	for j, word := range right {
		// A first word may be capitalised for its position alone.
		if i, found := leftIndexes[foldWord(word)]; found && (i == 0) == (j == 0) && !slices.Contains(left, word) {
			return true
		}
	}
	return false
}

func splitWords(text string) []string {
	const maxBytes = 400
	words := strings.Fields(text[:min(len(text), maxBytes)])
	for i, word := range words {
		words[i] = strings.Trim(word, `,;:()[]"?!`)
	}
	return words
}

func foldWord(word string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, word)
}
