package schema

import (
	"slices"
	"strings"

	"github.com/erdb/erdb/internal/match/normalize"
)

// These steps revise a column's kind using the kinds of the other columns.

// hasParties reports whether rows are about people or premises.
func (in *inference) hasParties() bool {
	return max(in.first(normalize.Address), in.first(normalize.Phone), in.first(normalize.Email), in.first(normalize.FamilyName)) >= 0
}

// restoreTimes treats a column of timestamps as event times rather than load times, if its header says
// so or no column distinguishes the rows by name.
func (in *inference) restoreTimes() {
	named := false
	for i, c := range in.schema.Columns {
		named = named || (c.Kind == normalize.Text || c.Kind == normalize.Name || c.Kind == normalize.FullName) && in.profiles[i].isMostlyDistinct()
	}
	for i := range in.schema.Columns {
		if c, h := &in.schema.Columns[i], in.hints[i]; c.Kind == normalize.Noise && !c.Declared && in.profiles[i].timed > 0.5 && (!named || h.isEventTime() && h.kind != normalize.Noise) {
			c.Kind, c.Note = normalize.Date, ""
		}
	}
}

// minAffixFraction is the fraction of titles and generation suffixes above which a column is a column
// of those.
const minAffixFraction = 0.7

// findNameParts adds to a person's name the columns of titles and generations,
// and an unlabelled column of given names that follows the first.
func (in *inference) findNameParts() {
	m := in.schema
	if len(m.PersonColumns) == 0 {
		return
	}
	for i := range m.Columns {
		switch c := &m.Columns[i]; {
		case c.Declared || c.Ignore:
		case c.Kind == normalize.GivenName && in.hints[i].kind == "" && i == in.first(normalize.GivenName)+1 && in.first(normalize.MiddleName) < 0 && in.first(normalize.FamilyName) >= 0 && !in.restates(i, i-1):
			c.Kind, m.PersonColumns = normalize.MiddleName, append(m.PersonColumns, i)
		case c.Kind == normalize.Category && in.profiles[i].affix > minAffixFraction:
			m.PersonColumns = append(m.PersonColumns, i)
		}
	}
}

// findBirthYear uses a year of birth or an age where people have no date of birth.
func (in *inference) findBirthYear() {
	m := in.schema
	if len(m.PersonColumns) == 0 || slices.ContainsFunc(m.Fields, func(f normalize.Field) bool { return f.Role == normalize.RoleBirth }) {
		return
	}
	for i := range m.Columns {
		c, f, s, h := &m.Columns[i], &m.Fields[i], &in.profiles[i], in.hints[i]
		switch {
		case c.Declared || f.Role != normalize.RoleNumber:
		case s.year > 0.8 && (h.isBirth() || h.kind == "" && s.high-s.low >= 40):
			c.Kind, f.Role, f.Unit = normalize.Date, normalize.RoleBirth, normalize.UnitPlain
			return
		case h.isAge() && s.integer > 0.8:
			f.Role, f.Unit = normalize.RoleBirth, normalize.UnitAge
			return
		}
	}
}

// findUnits reads a column of flat or suite numbers as part of the address.
func (in *inference) findUnits() {
	if in.first(normalize.Address) < 0 || len(in.schema.PersonColumns) > 0 {
		return
	}
	for i := range in.schema.Columns {
		c, s, h := &in.schema.Columns[i], &in.profiles[i], in.hints[i]
		if !c.Declared && c.Kind != normalize.Noise && s.size < 12 && (s.unit > 0.5 || h.kind == "" && h.isUnit() || h.kind == normalize.Code && h.isUnit()) {
			c.Kind = normalize.Address
		}
	}
}

// findBirthParts looks for a date of birth in three columns.
func (in *inference) findBirthParts() {
	m := in.schema
	part := func(near int, fits func(*columnProfile) bool, words ...string) int {
		for i, c := range m.Columns {
			s, h := &in.profiles[i], in.hints[i]
			free := !c.Declared && !c.Ignore && !c.Veto && !slices.Contains(m.BirthColumns, i) && s.n > 0
			if free && fits(s) && (h.has(words...) || s.n >= 30 && (near < 0 || max(i-near, near-i) <= 2) && s.distinct*s.n >= 10) {
				m.BirthColumns = append(m.BirthColumns, i)
				return i
			}
		}
		return -1
	}
	year := part(-1, func(s *columnProfile) bool { return s.year > 0.8 }, "year", "yr", "yyyy", "yob", "by", "jahr", "ano", "annee", "год")
	month := part(year, func(s *columnProfile) bool { return s.upToTwelve > 0.9 }, "month", "mm", "mob", "bm", "monat", "mes", "mois", "месяц")
	day := part(year, func(s *columnProfile) bool { return s.upToMonth > 0.9 }, "day", "dd", "bd", "tag", "dia", "jour", "день")
	if min(year, month, day) < 0 || len(m.PersonColumns) == 0 {
		m.BirthColumns = nil
	}
	for _, i := range m.BirthColumns {
		m.Columns[i].Kind = normalize.Date
	}
}

// rejectFalseNames demotes half of a personal name that nothing confirms. A column
// called "family" may hold taxa, and a sparse column of words may look like given names.
func (in *inference) rejectFalseNames() {
	isHinted := func(kind normalize.Kind) bool {
		return slices.ContainsFunc(in.hints, func(h hint) bool { return h.kind == kind })
	}
	if isHinted(normalize.GivenName) && isHinted(normalize.FamilyName) {
		return
	}
	for i := range in.schema.Columns {
		c, s, h := &in.schema.Columns[i], &in.profiles[i], in.hints[i]
		if c.Declared || c.Kind != normalize.GivenName && c.Kind != normalize.FamilyName {
			continue
		}
		isAmbiguousHeader := !h.isName() && slices.ContainsFunc(h.words, func(word string) bool {
			return word == "first" || word == "last" || strings.HasSuffix(word, "family")
		})
		isSparse := h.kind == "" && s.n < min(float64(len(in.rows)), maxProfiledValues)/5
		if isSparse || isAmbiguousHeader && s.n >= 20 && s.given+s.surname < 0.02 {
			c.Kind = normalize.Text
		}
	}
}

// isKey reports whether duplicates share the codes in column i. A public identifier
// is shared. In a table of people or premises, any other code may be one that a
// system issues at each registration. Elsewhere a header or a repeated value shows a key.
func (in *inference) isKey(i int) bool {
	s, h := &in.profiles[i], in.hints[i]
	switch {
	case h.isPublicIdentifier():
	case in.hasParties() || in.first(normalize.FullName) >= 0:
		return false
	case h.isSerialNumber(), h.has("reference", "ref") && in.first(normalize.Date) >= 0:
	default:
		return s.isMostlyDistinct() && s.repeats > 0 && !h.has("id", "key", "uuid", "guid", "url", "link")
	}
	return s.isMostlyDistinct() || s.n < 20
}

// findFullName takes a column of unknown names for people's, if the table has a sex or a birth date.
func (in *inference) findFullName() {
	hasPerson := max(in.first(normalize.GivenName), in.first(normalize.FamilyName), in.first(normalize.FullName)) >= 0
	hasBirth := slices.ContainsFunc(in.hints, hint.isBirth)
	if hasPerson || !hasBirth && (in.first(normalize.Gender) < 0 || !in.hasParties() && !slices.ContainsFunc(in.hints, hint.isAge)) {
		return
	}
	for i := range in.schema.Columns {
		c, s := &in.schema.Columns[i], &in.profiles[i]
		if c.Kind == normalize.Text && !c.Declared && in.hints[i].isName() && s.alphabetic > 0.85 && s.spaced > 0.6 && s.words < 5 && s.organisation < 0.15 {
			c.Kind = normalize.FullName
			return
		}
	}
}
