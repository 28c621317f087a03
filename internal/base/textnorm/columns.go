package textnorm

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// ColumnKey reduces a column name to what identifies it, so that "First Name",
// "first_name" and "firstName" are one column.
func ColumnKey(name string) string {
	folded := cases.Fold().String(norm.NFKC.String(name))
	key := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' || r == '\uFEFF' {
			return -1
		}
		return r
	}, folded)
	if key == "" || key == "id" {
		// "_id" and "id" often stand side by side, and only the second is the id.
		return strings.TrimSpace(folded)
	}
	return key
}

// FindColumn returns the index of the column called name, or -1.
func FindColumn(columns []string, name string) int {
	if i := slices.Index(columns, name); i >= 0 {
		return i
	}
	key := ColumnKey(name)
	return slices.IndexFunc(columns, func(c string) bool { return ColumnKey(c) == key })
}
