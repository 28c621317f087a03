package train

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/erdb/erdb/internal/bench/synth"
)

// A corruption changes one row in place, as a second entry of it might.
type corruption func(row []string, random *rand.Rand)

var (
	// mildCorruptions are those that evaluation adds.
	mildCorruptions = []corruption{addTypo, blankCell, changeCase}
	// allCorruptions includes the exact copy, of which the tables without duplicates have none.
	allCorruptions = []corruption{addTypo, addTypo, addTypo, blankCell, blankCell, changeCase, changeCase, changePunctuation, func([]string, *rand.Rand) {}}
)

// injectDuplicates adds rate times as many rows, at least one. Each is a copy of
// a row with from one to maxCorruptions of the corruptions.
func injectDuplicates(t *synth.Table, rate float64, corruptions []corruption, maxCorruptions int, random *rand.Rand) synth.Table {
	indexes := random.Perm(len(t.Rows))
	indexes = append(indexes, indexes[:min(max(int(rate*float64(len(indexes))), 1), len(indexes))]...)
	s := selectRows(t, indexes)
	for i := len(t.Rows); i < len(s.Rows); i++ {
		s.Rows[i] = slices.Clone(s.Rows[i])
		for range 1 + random.IntN(maxCorruptions) {
			corruptions[random.IntN(len(corruptions))](s.Rows[i], random)
		}
	}
	return selectRows(&s, random.Perm(len(s.Rows)))
}

// chooseCell returns a random cell that is eligible, or nil.
func chooseCell(row []string, random *rand.Rand, eligible func(value string) bool) *string {
	for _, i := range random.Perm(len(row)) {
		if eligible(row[i]) {
			return &row[i]
		}
	}
	return nil
}

// isWords reports whether a value is mostly letters, and has at least four.
func isWords(value string) bool {
	letterCount, digitCount := 0, 0
	for _, r := range value {
		if unicode.IsLetter(r) {
			letterCount++
		} else if unicode.IsDigit(r) {
			digitCount++
		}
	}
	return letterCount >= 4 && letterCount > 2*digitCount
}

func addTypo(row []string, random *rand.Rand) {
	cell := chooseCell(row, random, isWords)
	if cell == nil {
		return
	}
	if other := chooseCell(row, random, isWords); len(*other) > len(*cell) {
		cell = other
	}
	runes := []rune(*cell)
	chooseLetter := func() int {
		for {
			if i := random.IntN(len(runes)); unicode.IsLetter(runes[i]) {
				return i
			}
		}
	}
	at, letter := chooseLetter(), runes[chooseLetter()]
	switch edit := random.IntN(4); {
	case edit == 0:
		runes[at] = letter
	case edit == 1:
		runes = slices.Insert(runes, at, letter)
	case edit == 2 && at+1 < len(runes):
		runes[at], runes[at+1] = runes[at+1], runes[at]
	default:
		runes = slices.Delete(runes, at, at+1)
	}
	*cell = string(runes)
}

// blankCell spares the longest value of a row that has fewer than six, and every
// value of one that has fewer than three, as nothing could identify it afterwards.
func blankCell(row []string, random *rand.Rand) {
	filled := slices.DeleteFunc(slices.Clone(row), func(value string) bool { return value == "" })
	if len(filled) < 3 {
		return
	}
	longest := slices.MaxFunc(filled, func(a, b string) int { return len(a) - len(b) })
	if cell := chooseCell(row, random, func(value string) bool { return value != "" && (value != longest || len(filled) >= 6) }); cell != nil {
		*cell = ""
	}
}

func changeCase(row []string, random *rand.Rand) {
	convert := []func(string) string{strings.ToUpper, strings.ToLower}[random.IntN(2)]
	if random.IntN(2) == 0 {
		for i := range row {
			row[i] = convert(row[i])
		}
	} else if cell := chooseCell(row, random, isWords); cell != nil {
		*cell = convert(*cell)
	}
}

func changePunctuation(row []string, random *rand.Rand) {
	if cell := chooseCell(row, random, isWords); cell != nil {
		*cell = strings.NewReplacer(",", "", ".", "", "'", "", " and ", " & ", "-", " ").Replace(*cell) + []string{"", ".", " "}[random.IntN(3)]
	}
}

// makeTransactions repeats each entity up to 200 times, in its real spellings,
// beside 1 to 5 columns that describe only the row. The result has about rowCount rows.
func makeTransactions(t *synth.Table, rowCount int, random *rand.Rand) synth.Table {
	var indexes []int
	maxRepeats := []float64{6, 20, 60, 200}[random.IntN(4)]
	for _, group := range shuffle(groupByEntity(t), random) {
		if len(indexes) >= rowCount {
			break
		}
		skew := random.Float64()
		for range int(math.Pow(min(maxRepeats, float64(rowCount)/8), skew*skew) + 0.5) {
			skew = random.Float64() // one spelling is the usual one
			indexes = append(indexes, group[int(skew*skew*float64(len(group)))])
		}
	}
	s := withoutSources(selectRows(t, shuffle(indexes, random)))
	// Without a second spelling, nothing would tell the table from a log of events.
	respellingRate := 0.05 + 0.25*random.Float64()
	for i := range s.Rows {
		if random.Float64() < respellingRate {
			s.Rows[i] = slices.Clone(s.Rows[i])
			[]corruption{addTypo, changeCase, changePunctuation}[random.IntN(3)](s.Rows[i], random)
		}
	}
	for _, c := range shuffle(makeRowColumns(random), random)[:1+random.IntN(5)] {
		at := []int{0, len(s.Columns), len(s.Columns)}[random.IntN(3)]
		s.Columns = slices.Insert(slices.Clone(s.Columns), at, c.headers[random.IntN(len(c.headers))])
		// An entity may tend to repeat its value, as a payee does its amount.
		persistence, previous := c.maxPersistence*random.Float64(), map[int]string{}
		for i, entity := range s.Entity {
			if previous[entity] == "" || random.Float64() >= persistence {
				previous[entity] = c.draw()
			}
			s.Rows[i] = slices.Insert(slices.Clone(s.Rows[i]), at, previous[entity])
		}
	}
	return s
}

// rowColumn makes the values of a column that describes a transaction.
type rowColumn struct {
	headers        []string
	maxPersistence float64
	draw           func() string
}

func makeRowColumns(random *rand.Rand) []rowColumn {
	drawWord := func() string {
		var word strings.Builder
		for range 2 + random.IntN(2) {
			word.WriteByte("bcdfghklmnprstvw"[random.IntN(16)])
			word.WriteByte("aeiou"[random.IntN(5)])
		}
		return word.String()
	}
	drawFrom := func(valueCount int) func() string {
		values := make([]string, valueCount)
		for i := range values {
			values[i] = drawWord()
		}
		return func() string { return values[int(random.Float64()*random.Float64()*float64(valueCount))] }
	}
	firstYear, topic := 1990+random.IntN(30), drawFrom(400)
	return []rowColumn{
		{[]string{"date", "paid_on", "filed", "order_date"}, 0.2, func() string {
			return time.Date(firstYear, 1, random.IntN(1800), 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
		}},
		{[]string{"year", "fy", "period"}, 0.3, func() string { return fmt.Sprint(firstYear + random.IntN(6)) }},
		{[]string{"amount", "total", "value"}, 0.5, func() string { return fmt.Sprintf("%.2f", math.Pow(10, 1+3*random.Float64())) }},
		{[]string{"award", "budget", "quantity"}, 0.5, func() string { return fmt.Sprint(500 * (1 + random.IntN(40))) }},
		{[]string{"status", "channel", "method"}, 0.5, drawFrom(2 + random.IntN(4))},
		{[]string{"programme", "office", "category"}, 0.7, drawFrom(8 + random.IntN(30))},
		{[]string{"handled_by", "account", "scheme"}, 0.7, drawFrom(30 + random.IntN(100))},
		{[]string{"purpose", "description", "memo"}, 0.4, func() string { return topic() + " " + topic() + " " + topic() }},
		{[]string{"ref", "filing_no", "doc"}, 0, func() string { return fmt.Sprintf("D%07d", random.IntN(10_000_000)) }},
	}
}
