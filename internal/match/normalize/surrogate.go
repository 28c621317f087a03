package normalize

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A column in which every row has its own code, such as a customer number, says
// nothing about duplicates and has no cell. A query may still find a record by it.

// Surrogate is a hash of such a code in its high bits, and the column in its low 16.
type Surrogate uint64

// Column returns the index of the code's column.
func (s Surrogate) Column() uint16 { return uint16(s) }

const (
	maxSurrogateColumns = 3
	// minSurrogateSize leaves out small row numbers.
	minSurrogateSize = 3
)

// addSurrogates stores the row's codes in the draft. Only letters and digits count, in either case.
func (pr *Profiler) addSurrogates(r Row) {
	pr.draft.Surrogates = pr.draft.Surrogates[:0]
	for _, column := range pr.schema.surrogateColumns {
		value := ValueAt(r, column)
		if strings.Contains(value, ":") { // a load time
			continue
		}
		pr.scratch = pr.scratch[:0]
		for _, c := range value {
			if unicode.IsLetter(c) || unicode.IsDigit(c) {
				pr.scratch = utf8.AppendRune(pr.scratch, unicode.ToLower(c))
			}
		}
		if len(pr.scratch) >= minSurrogateSize {
			pr.draft.Surrogates = append(pr.draft.Surrogates, Surrogate(Hash64(pr.scratch)<<16|uint64(column)))
		}
	}
}

// findSurrogateColumns returns the first columns that were inferred to be Noise.
func (sch *Schema) findSurrogateColumns() (columns []int) {
	for i, c := range sch.Columns {
		if c.Kind == Noise && !c.Declared && !c.Ignore && len(columns) < maxSurrogateColumns {
			columns = append(columns, i)
		}
	}
	return columns
}
