package golden

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/store/catalog"
)

// A column that is wrongly put in a group can only leave a blank unfilled, but one that
// is wrongly left out can give an address that nobody has. So either the model's kind or
// the header suffices. The header also covers the columns and stores without a model.
var (
	streetWords  = strings.Fields("address addr street road strasse rue calle")
	addressWords = append(strings.Fields(`house housenumber building unit apt apartment flat suite floor pobox box city town suburb locality
		district county state province region country zip zipcode postcode postal postalcode lat lon lng latitude longitude`), streetWords...)
	// nonAddressWords mark headers such as "email address" and "country of birth".
	nonAddressWords = strings.Fields("email ip mac web url birth birthplace born phone price cost date")

	// namePartWords are parts of a name by themselves, and namePrefixWords before "name".
	namePartWords   = strings.Fields("firstname givenname forename fname middlename lastname familyname surname lname salutation honorific")
	namePrefixWords = strings.Fields("first given middle last family initial")
	// nameAffixWords are headers that belong to a name only beside other parts of one.
	nameAffixWords = strings.Fields("name fullname title prefix suffix generation mi")

	// qualifierWords tell apart two addresses or two people in one record.
	qualifierWords = strings.Fields(`bill billing ship shipping delivery mailing home work office business previous prior old other
		spouse partner father mother parent guardian child emergency`)

	wordPattern = regexp.MustCompile(`\p{Lu}+\p{Ll}*|\p{L}+`)
)

// header is a column's number, its kind if the model has one, and the lowercase words of its name.
type header struct {
	column int
	kind   match.Kind
	words  []string
}

func (h header) hasWord(words []string) bool { return h.findWord(words) != "" }

func (h header) findWord(words []string) string {
	if index := slices.IndexFunc(h.words, func(word string) bool { return slices.Contains(words, word) }); index >= 0 {
		return h.words[index]
	}
	return ""
}

func (h header) isAddressPart() bool {
	if h.hasWord(nonAddressWords) || h.kind == normalize.Email || h.kind == normalize.Phone {
		return false
	}
	return h.hasWord(addressWords) || slices.Contains([]match.Kind{normalize.Address, normalize.Place, normalize.Postcode, normalize.Coordinate}, h.kind)
}

func (h header) isStreet() bool { return h.kind == normalize.Address || h.hasWord(streetWords) }

func (h header) isNamePart() bool {
	return slices.Contains([]match.Kind{normalize.GivenName, normalize.MiddleName, normalize.FamilyName}, h.kind) || h.hasWord(namePartWords) ||
		h.hasWord(namePrefixWords) && (len(h.words) == 1 || slices.Contains(h.words, "name") || slices.Contains(h.words, "initial"))
}

func (h header) isNameAffix() bool {
	return h.kind == normalize.FullName || slices.Contains(nameAffixWords, strings.TrimPrefix(strings.Join(h.words, " "), "name ")) ||
		slices.Equal(h.words, []string{"full", "name"})
}

// findColumnGroups partitions the columns other than the id and the source.
func findColumnGroups(s *catalog.State, kinds []match.Kind) (groups [][]int) {
	var address, name []header
	for column, columnName := range s.Schema.Columns.List {
		h := header{column: column, kind: kinds[column]}
		for _, word := range wordPattern.FindAllString(columnName, -1) {
			h.words = append(h.words, strings.ToLower(word))
		}
		switch {
		case s.IsID(columnName) || s.IsSource(columnName):
		case h.isAddressPart():
			address = append(address, h)
		case h.isNamePart() || h.isNameAffix():
			name = append(name, h)
		default:
			groups = append(groups, []int{column})
		}
	}
	groups = append(groups, splitByQualifier(address, header.isStreet)...)
	if slices.ContainsFunc(name, header.isNamePart) {
		return append(groups, splitByQualifier(name, func(h header) bool { return h.isNamePart() || h.kind == normalize.FullName })...)
	}
	for _, h := range name {
		groups = append(groups, []int{h.column})
	}
	return groups
}

// splitByQualifier separates headers such as billing_* from shipping_*. They stay one group
// unless each part has a main column, since the city beside home_street is no second address.
func splitByQualifier(headers []header, isMain func(header) bool) (groups [][]int) {
	columns, hasMain := map[string][]int{}, map[string]bool{}
	for _, h := range headers {
		qualifier := h.findWord(qualifierWords)
		if columns[qualifier] = append(columns[qualifier], h.column); isMain(h) {
			hasMain[qualifier] = true
		}
	}
	for _, qualifier := range slices.Sorted(maps.Keys(columns)) {
		groups = append(groups, columns[qualifier])
	}
	if len(hasMain) < len(columns) {
		return [][]int{slices.Concat(groups...)}
	}
	return groups
}
