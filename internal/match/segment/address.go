package segment

import (
	"regexp"
	"slices"
	"strings"

	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/normalize"
)

// addressColumns is where the parts of a one-line address go. Town or Postcode is -1 if there is no such column.
type addressColumns struct{ Street, Town, Postcode int }

// isOneLine reports whether row has an address, but no town or postcode beside it.
func (a *addressColumns) isOneLine(row match.Row) bool {
	return normalize.ValueAt(row, a.Street) != "" && normalize.ValueAt(row, a.Town) == "" && normalize.ValueAt(row, a.Postcode) == ""
}

type addressParts struct{ street, town, postcode string }

// postcodePattern matches British, Canadian, Dutch and numeric postcodes.
var postcodePattern = regexp.MustCompile(`\b(?:(?i:[a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d)|\d{4} ?[A-Z]{2}|\d{4,6}(?:-\d{3,4})?)\b`)

// splitAddress divides an address that starts with the street. It drops a region and a country.
func splitAddress(s *normalize.Scanner, address string) (parts addressParts) {
	streetEnd := findStreetEnd(s, address)
	parts.street = address[:streetEnd]
	rest := address[streetEnd:]
	if spans := postcodePattern.FindAllStringIndex(rest, -1); spans != nil {
		span := spans[len(spans)-1]
		parts.postcode, rest = rest[span[0]:span[1]], rest[:span[0]]+","+rest[span[1]:]
	}
	for phrase := range strings.FieldsFuncSeq(rest, isAddressSeparator) {
		phrase = strings.TrimSpace(phrase)
		if parts.town == "" && strings.ContainsAny(phrase, digits) { // a unit, or the street after a building
			parts.street += ", " + phrase
		} else if parts.town == "" {
			parts.town = phrase
		}
	}
	if town, last, found := strings.CutLast(parts.town, " "); found && len(last) <= 3 && lookUpWord(s, last).Region != nil {
		parts.town = town
	}
	return parts
}

const digits = "0123456789"

func isAddressSeparator(r rune) bool { return r == ',' || r == '\n' || r == ';' }

// findStreetEnd returns the offset of the first separator that follows a word. In an
// address without one, it returns the end of the last street word or unit number.
func findStreetEnd(s *normalize.Scanner, address string) int {
	start := len(address) - len(strings.TrimLeft(address, digits+", "))
	if index := strings.IndexFunc(address[start:], isAddressSeparator); index >= 0 {
		return start + index
	}
	end, offset, isAfterUnit := len(address), start, false
	for word := range strings.SplitSeq(address[start:], " ") {
		entry := lookUpWord(s, word)
		isFirstStreetWord := end == len(address) && offset > start && entry.Traits&normalize.IsStreetWord != 0
		isShortNumber := len(word) < 4 && strings.ContainsAny(word, digits) && (end == len(address) || end+1 == offset)
		if offset += len(word); isFirstStreetWord || isAfterUnit || isShortNumber && offset-len(word) > start || strings.HasPrefix(word, "#") {
			end = offset
		}
		offset, isAfterUnit = offset+1, entry.Traits&normalize.IsUnit != 0
	}
	return end
}

func lookUpWord(s *normalize.Scanner, word string) *normalize.Entry {
	s.Scan(word)
	return normalize.LoadVocabulary().Find(normalize.Hash32(s.Plain))
}

// findAddressColumns sets g.Mapping.Address, if the towns or postcodes in one-line
// addresses are values that other rows have in a column of their own.
func (t *table) findAddressColumns(g *group) {
	streets, towns, postcodes := g.listTargets(match.Address), g.listTargets(match.Place), g.listTargets(match.Postcode)
	if len(streets) == 0 || len(towns)+len(postcodes) == 0 || t.columns[streets[0]].Veto {
		return
	}
	columns := addressColumns{Street: streets[0], Town: -1, Postcode: -1}
	var addresses []addressParts
	for row := range g.sampleMapped(maxInferenceRows) {
		isFilled := func(column int) bool { return normalize.ValueAt(row, column) != "" }
		if isFilled(columns.Street) && !slices.ContainsFunc(towns, isFilled) && !slices.ContainsFunc(postcodes, isFilled) {
			if parts := splitAddress(&t.scanner, normalize.ValueAt(row, columns.Street)); parts.town != "" || parts.postcode != "" {
				addresses = append(addresses, parts)
			}
		}
	}
	if len(addresses) == 0 {
		return
	}
	columns.Town = t.findColumnWith(g, towns, addresses, func(p addressParts) string { return p.town })
	columns.Postcode = t.findColumnWith(g, postcodes, addresses, func(p addressParts) string { return p.postcode })
	if columns.Town < 0 && columns.Postcode < 0 {
		return
	}
	// Postcodes recur less than towns, so a sample may confirm only the town.
	if columns.Postcode < 0 && len(postcodes) == 1 && !t.columns[postcodes[0]].Veto {
		columns.Postcode = postcodes[0]
	}
	g.Mapping.Address = &columns
}

// listTargets returns the columns, after the moves, that have a kind in some layout.
func (g *group) listTargets(kind match.Kind) (columns []int) {
	for _, l := range g.layouts {
		for _, column := range l.columns {
			if target := g.Mapping.findTarget(column); l.schema.Columns[column].Kind == kind && !slices.Contains(columns, target) {
				columns = append(columns, target)
			}
		}
	}
	return columns
}

// findColumnWith returns the candidate column whose values include one part of most addresses, or -1 if none has a tenth.
func (t *table) findColumnWith(g *group, candidates []int, addresses []addressParts, part func(addressParts) string) int {
	best, bestCount := -1, len(addresses)/10
	for _, column := range candidates {
		values, count := map[uint32]bool{}, 0
		for row := range g.sampleMapped(maxLearningRows) {
			values[hashValue(&t.scanner, normalize.ValueAt(row, column))] = true
		}
		for _, address := range addresses {
			if part(address) != "" && values[hashValue(&t.scanner, part(address))] {
				count++
			}
		}
		if count > bestCount && !t.columns[column].Veto {
			best, bestCount = column, count
		}
	}
	return best
}
