package table

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/erdb/erdb/internal/match/lexicon"
)

// validateHeader rejects a header that may well be the first record.
func validateHeader(sample []Row, header int) error {
	row := sample[header]
	columns := collectColumnsBelow(sample, header)
	for i, name := range row.Values {
		// A header word that is also a value of its column, such as "company", proves nothing.
		if countHeaderWords(row.Values[i:i+1]) > 0 && !slices.Contains(columns[i], strings.TrimSpace(name)) {
			return nil
		}
	}
	if header == 1 && len(row.Values) == 2 && len(sample[0].Values) == 1 && row.Line == sample[0].Line+1 {
		return errorAt(sample[0].Line, "this is either a title above two columns or the header of one; add --header-row %d or --header-row %d", row.Line, sample[0].Line)
	}
	total, strongest, example := 0, 0, ""
	for i, name := range row.Values {
		score := scoreAsValue(strings.TrimSpace(name), columns[i])
		if total += score; score > strongest {
			strongest, example = score, name
		}
	}
	if total > 0 || strongest == certainValue {
		return errorAt(row.Line, "%q looks like a value, not a column name; add --no-header, or --header-row %d if this is the header", example, row.Line)
	}
	return nil
}

// collectColumnsBelow returns the non-blank values under each cell of sample[header].
// It omits copies of that row if they could be the headers of concatenated files.
func collectColumnsBelow(sample []Row, header int) [][]string {
	names := sample[header].Values
	columns := make([][]string, len(names))
	mayRepeat := countCells(names, containsHeaderToken) > 0
	for _, row := range sample[header+1:] {
		if mayRepeat && slices.Equal(row.Values, names) {
			continue
		}
		for i, v := range row.Values[:min(len(row.Values), len(names))] {
			if v = strings.TrimSpace(v); v != "" {
				columns[i] = append(columns[i], v)
			}
		}
	}
	return columns
}

// The scores of scoreAsValue.
const (
	likelyName   = -2
	possibleName = -1
	weakValue    = 1
	likelyValue  = 2
	certainValue = 3
)

var (
	// numberedName matches names such as "phone2" and "Line 1".
	numberedName = regexp.MustCompile(`^\pL[\pL _.#-]*(0|[1-9]\d?)$`)
	// properName matches two or three capitalised words, as in a person's name.
	properName = regexp.MustCompile(`^\p{Lu}[\pL'’.-]*,?( \p{Lu}[\pL'’.-]*){1,2}$`)
	// nameToken matches the words of a column name in snake case, camel case or plain text.
	nameToken = regexp.MustCompile(`\p{Lu}?\p{Ll}+|\p{Lu}+`)
	// headerToken matches words that are common in column names and rare in values.
	headerToken = regexp.MustCompile(`^(id|key|no|nr|num|number|ref|code|name|names|surname|forename|first|last|middle|given|full|title|type|kind|` +
		`category|status|date|year|birth|age|sex|gender|address|addr|line|postcode|zip|region|province|country|location|phone|mobile|email|contact|` +
		`customer|client|vendor|supplier|member|employee|employer|patient|student|donor|owner|author|user|person|account|entity|organi[sz]ation|` +
		`item|product|brand|price|amount|total|value|text|label|note|notes|description|column|col|field|` +
		`nom|prénom|nombre|apellidos?|razón|raison|nome|cognome|naam|namn|navn|nazwa|kunde|firma|cliente|adresse|dirección|ville|ciudad|ort)$`)
)

func containsHeaderToken(name string) bool {
	return slices.ContainsFunc(nameToken.FindAllString(name, 8), func(token string) bool {
		return headerToken.MatchString(strings.ToLower(token))
	})
}

var loadPersonNames = sync.OnceValue(func() []string {
	return slices.Sorted(slices.Values(slices.Concat(lexicon.FemaleNames, lexicon.MaleNames, lexicon.Surnames)))
})

// isPersonName reports whether s is a common given name or surname.
func isPersonName(s string) bool {
	_, found := slices.BinarySearch(loadPersonNames(), strings.ToLower(s))
	return found
}

func hasDigit(s string) bool { return strings.ContainsFunc(s, unicode.IsDigit) }

func hasDigitAndLetter(s string) bool {
	return hasDigit(s) && strings.ContainsFunc(s, unicode.IsLetter)
}

func countWords(s string) int { return len(strings.Fields(s)) }

func hasUpper(s string) bool { return strings.ContainsFunc(s, unicode.IsUpper) }

// scoreAsValue is positive if cell resembles the values below it, negative if it
// differs from them as a column name would, and 0 if it says nothing.
func scoreAsValue(cell string, values []string) int {
	if cell == "" || len(values) == 0 {
		return 0
	}
	holdsFor := func(percent int, predicate func(string) bool) bool {
		return 100*countCells(values, predicate) >= percent*len(values)
	}
	switch {
	case dataCell.MatchString(cell) && (dataCell.MatchString(values[0]) || holdsFor(50, dataCell.MatchString)):
		return certainValue
	case slices.Contains(values, cell) && !containsHeaderToken(cell):
		return likelyValue
	case hasDigitAndLetter(cell) && !numberedName.MatchString(cell) && holdsFor(50, hasDigitAndLetter):
		return likelyValue
	case containsHeaderToken(cell), !hasDigit(cell) && holdsFor(90, func(v string) bool { return hasDigit(v) || dataCell.MatchString(v) }):
		return likelyName
	case isPersonName(cell) && holdsFor(30, isPersonName):
		return likelyValue
	case properName.MatchString(cell) && len(values) > 1 && holdsFor(70, properName.MatchString),
		countWords(cell) >= 4 && !strings.HasSuffix(cell, "?") && holdsFor(50, func(v string) bool { return countWords(v) >= 3 }):
		return weakValue
	case !hasUpper(cell) && holdsFor(90, hasUpper):
		return possibleName
	}
	return 0
}
