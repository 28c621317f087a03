package engine_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/erdb/erdb/internal/match/lexicon"
)

// rowGenerator makes rows like those of a hard case, by replacing the numbers
// and the distinctive words of its values.
type rowGenerator struct {
	random *rand.Rand
	// pools has, by column, the values of a column that many rows share.
	pools map[int][]string
	words []string
}

var (
	givenNames = slices.Concat(lexicon.MaleNames[:300], lexicon.FemaleNames[:300])
	// fixedWords give a value its form, and are never replaced.
	fixedWords = slices.Concat(slices.Concat(lexicon.Abbreviations...), slices.Concat(lexicon.LegalForms...), lexicon.StreetWords,
		lexicon.OrganisationWords, lexicon.FunctionWords, strings.Fields("example com net org https http doi isbn inv post office ward work cell home"))
	pooledColumns = strings.Fields("city ciudad journal publisher book album artist payee المدينة गाँव")
	copiedColumns = strings.Fields("sex type लिंग")
	valuePart     = regexp.MustCompile(`\d{4}-\d\d-\d\d|\d\d/\d\d/\d{4}|E\+\d+|10\.5555|\d+|[\pL\pM]+`)
)

func pickFrom[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

func capitalize(word string) string {
	_, size := utf8.DecodeRuneInString(word)
	return strings.ToUpper(word[:size]) + word[size:]
}

// generateSimilarRows returns rowCount rows like those of c. One in ten is a duplicate of another.
func generateSimilarRows(c hardCase, rowCount int, seed uint64) (rows [][]string) {
	g := rowGenerator{random: rand.New(rand.NewPCG(seed, 1)), pools: map[int][]string{}}
	for range 500 {
		var word strings.Builder
		for range 2 + g.random.IntN(2) {
			word.WriteString(pickFrom(g.random, strings.Fields("b br c d f g h l m n p r s st t v w")) + pickFrom(g.random, strings.Fields("a e i o u ar en ol")))
		}
		g.words = append(g.words, word.String())
	}
	for len(rows) < rowCount {
		row := slices.Clone(pickFrom(g.random, c.rows))
		for i := range row {
			row[i] = g.generateValue(c, i, row[i])
		}
		if rows = append(rows, row); len(rows)%10 == 0 {
			rows = append(rows, g.respell(row))
		}
	}
	return rows
}

// respell returns a copy of row in upper case, with a blank value or with a typo.
func (g *rowGenerator) respell(row []string) []string {
	row = slices.Clone(row)
	i := g.random.IntN(len(row))
	switch value, method := []rune(row[i]), g.random.IntN(3); {
	case method == 0 && i > 0 && len(row) > 2:
		row[i] = ""
	case method == 1 && len(value) > 6 && unicode.Is(unicode.Latin, value[4]):
		row[i] = string(slices.Delete(value, 4, 5))
	default:
		row[0] = strings.ToUpper(row[0])
	}
	return row
}

func (g *rowGenerator) generateValue(c hardCase, column int, template string) string {
	name := c.columns[column]
	isPerson := slices.ContainsFunc(c.columns, func(other string) bool { return other == "dob" || other == "email" || other == "age" })
	switch {
	case template == "" || slices.Contains(copiedColumns, name):
		return template
	case name == "first_name" || name == "nombre":
		return capitalize(pickFrom(g.random, givenNames))
	case name == "last_name" || name == "apellidos":
		return capitalize(pickFrom(g.random, lexicon.Surnames))
	case name == "author" || name == "name" && isPerson && !strings.Contains(template, " L"):
		return capitalize(pickFrom(g.random, givenNames)) + " " + capitalize(pickFrom(g.random, lexicon.Surnames))
	case slices.Contains(pooledColumns, name) && len(g.pools[column]) == 40:
		return pickFrom(g.random, g.pools[column])
	}
	var letters []rune // of the column's scripts other than Latin
	for _, row := range c.rows {
		letters = append(letters, slices.DeleteFunc([]rune(row[column]), func(r rune) bool { return !unicode.IsLetter(r) || r < 'Ͱ' })...)
	}
	value := valuePart.ReplaceAllStringFunc(template, func(part string) string { return g.replacePart(part, letters) })
	if slices.Contains(pooledColumns, name) {
		g.pools[column] = append(g.pools[column], value)
	}
	return value
}

// replacePart returns a random date, number or word of the form of part.
func (g *rowGenerator) replacePart(part string, letters []rune) string {
	runes, month, day := []rune(part), 1+g.random.IntN(12), 1+g.random.IntN(28)
	nearYear := func(year string) string {
		return year[:2] + string(year[2]-byte(g.random.IntN(1+int(min(year[2]-'0', 3))))) + fmt.Sprint(g.random.IntN(10))
	}
	switch {
	case strings.Contains(part, "-"):
		return fmt.Sprintf("%s-%02d-%02d", nearYear(part[:4]), month, day)
	case strings.Contains(part, "/"):
		return fmt.Sprintf("%02d/%02d/%s", day, month, nearYear(part[6:]))
	case strings.ContainsAny(part, "+."):
		return part
	case len(part) == 4 && (part[:2] == "19" || part[:2] == "20"):
		return nearYear(part)
	case runes[0] <= '9':
		for i := range runes {
			runes[i] = '0' + g.random.Int32N(10)
		}
		runes[0] = min(rune(part[0]), '1'+g.random.Int32N(5))
	case runes[0] >= 'Ͱ':
		for i, r := range runes {
			if unicode.IsLetter(r) && !strings.ContainsRune("県市区町路丁目番号栋室", r) && g.random.IntN(3) > 0 {
				runes[i] = pickFrom(g.random, letters)
			}
		}
	case len(runes) > 2 && !slices.Contains(fixedWords, strings.ToLower(part)):
		if unicode.IsUpper(runes[0]) {
			return capitalize(pickFrom(g.random, g.words))
		}
		return pickFrom(g.random, g.words)
	}
	return string(runes)
}
