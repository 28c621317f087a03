package lexicon

import (
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
)

func TestEntriesAreFolded(t *testing.T) {
	lists := slices.Concat(Nicknames, LegalForms, Abbreviations, Months[:], Regions,
		[][]string{Placeholders, Titles, Generations, RoleMailboxes, FemaleNames, MaleNames})
	for _, list := range lists {
		seen := map[string]bool{}
		for _, entry := range list {
			assert.False(t, seen[entry], "%q is repeated", entry)
			seen[entry] = true
			assert.Equal(t, strings.ToLower(entry), entry)
			assert.False(t, strings.ContainsFunc(entry, func(r rune) bool {
				return unicode.IsPunct(r) || r > unicode.MaxASCII && unicode.Is(unicode.Latin, r)
			}), "%q has punctuation or an accent", entry)
		}
	}
}

func TestAMonthNameMeansOneMonth(t *testing.T) {
	month := map[string]int{}
	for m, names := range Months {
		for _, name := range names {
			assert.NotContains(t, month, name)
			month[name] = m + 1
		}
	}
	assert.Equal(t, 2, month["fevrier"])
	assert.Equal(t, 12, month["декабря"])
}

func TestNamesAreNeitherOfBothSexesNorPlaceholders(t *testing.T) {
	for _, name := range FemaleNames {
		assert.NotContains(t, MaleNames, name)
	}
	for _, name := range slices.Concat(FemaleNames, MaleNames, slices.Concat(Nicknames...)) {
		assert.False(t, slices.Contains(Placeholders, name), "%q is a name", name)
	}
}
