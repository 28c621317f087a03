package schema

import (
	"fmt"
	"math"
	"slices"

	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// maxCompared is the maximum number of columns that are compared.
const maxCompared = 200

// inference is the state of one call of Infer.
type inference struct {
	schema   *normalize.Schema
	profiles []columnProfile
	hints    []hint
	rows     []normalize.Row
}

// Infer sets the columns of m, and the roles of its fields, from a sample of rows. m.RowCount must be set.
func Infer(m *normalize.Schema, columns []normalize.Column, rows []normalize.Row) error {
	m.Columns, m.Fields = make([]normalize.ColumnSpec, len(columns)), make([]normalize.Field, len(columns)+normalize.PartCount)
	in := inference{schema: m, rows: rows, profiles: make([]columnProfile, len(columns)), hints: make([]hint, len(columns))}
	for i, c := range columns {
		kind, err := normalize.ParseKind(string(c.Kind))
		if err != nil {
			return fmt.Errorf("column %q: %w", c.Name, err)
		}
		c.Kind = kind
		m.Columns[i], in.hints[i] = normalize.ColumnSpec{Column: c, Declared: kind != ""}, readHeader(c.Name)
	}
	w := normalize.NewProfiler(m)
	for i := range m.Columns {
		in.profiles[i] = valueInspector{w}.profileColumn(i, rows)
		if c := &m.Columns[i]; !c.Declared {
			c.Kind = in.kindOf(i)
		}
	}
	// A customer is entered twice under two numbers, but two order numbers are two orders.
	parties := in.hasParties()
	for i := range m.Columns {
		if c := &m.Columns[i]; parties && c.Kind == normalize.Code && !c.Declared && len(columns) > 2 && in.isSurrogateKey(w, i) {
			c.Kind, c.Note = normalize.Noise, uniqueValuesNote
		}
	}
	if !parties {
		in.restoreTimes()
	}
	in.rejectFalseNames()
	in.findFamilyName()
	in.findFullName()
	in.chooseSubject()
	in.findNameParts()
	in.findUnits()
	in.findBirthParts()
	in.findPlaceholders(w)
	in.assignRoles()
	in.findBirthYear()
	return nil
}

// kindOf infers the kind of column i from its own header and values.
func (in *inference) kindOf(i int) normalize.Kind {
	s, h := &in.profiles[i], in.hints[i]
	switch {
	case s.n == 0 && h.kind != "":
		return h.kind
	case s.n == 0:
		return normalize.Text
	case s.email > 0.5:
		return normalize.Email
	case s.affix > minAffixFraction && len(in.schema.Columns) > 1:
		return normalize.Category
	case s.dotted > 0.8 && h.kind != normalize.Phone:
		return normalize.Code
	case in.isNoise(i):
		in.schema.Columns[i].Note = uniqueValuesNote
		return normalize.Noise
	case s.date > 0.6 && (h.kind == normalize.Date || s.integer < 0.5 || s.n >= 8 || h.kind == ""), h.kind == normalize.Date && s.digits > 0.5 && s.year < 0.8,
		s.date > 0.1 && s.date+s.serial > 0.9:
		return normalize.Date
	case s.gender > 0.7 && h.kind != normalize.Category && (s.initial < 0.9 || s.n > 8 || h.kind != normalize.MiddleName), h.kind == normalize.Gender && s.size < 12:
		return normalize.Gender
	case s.path > 0.8 && s.isMostlyDistinct() && s.size > 12, s.digits > 0.6 && h.has("doi", "isbn", "issn"):
		return normalize.Code
	case s.month > 0.6 && h.kind != normalize.GivenName:
		return normalize.Category
	case s.digits > 0.6 && (s.words < 3.5 || s.phone > 0.5 || s.degrees > 0.5) && s.street < 0.3:
		if kind := kindOfNumbers(s, h); kind != "" {
			return kind
		}
	}
	return kindOfWords(s, h)
}

// isNoise recognises row numbers, surrogate keys and load times.
func (in *inference) isNoise(i int) bool {
	s, h := &in.profiles[i], in.hints[i]
	n := float64(len(in.rows))
	if len(in.schema.Columns) == 1 || s.digits < 0.9 {
		return false
	}
	if s.timed > 0.5 && s.distinct > 0.9 && len(in.schema.Columns) > 2 && h.kind == normalize.Noise {
		return true
	}
	serial := s.integer > 0.99 && s.n >= min(n, maxProfiledValues) && n >= 3 && s.high-s.low < 1.5*float64(in.schema.RowCount) && s.year < 0.9
	return s.repeats == 0 && (serial || h.kind == normalize.Noise || s.timed > 0.5 || len(h.words) == 1 && h.has("id", "uuid", "guid", "key", "pk") && s.n >= 8)
}

const uniqueValuesNote = "every row has its own value, so it says nothing about duplicates"

// isSurrogateKey reports whether nearly every row has a value in column i and all are distinct, in a
// sample large enough to contain duplicates.
func (in *inference) isSurrogateKey(w *normalize.Profiler, i int) bool {
	if n := len(in.rows); n < 20 || 4*n < in.schema.RowCount || in.profiles[i].repeats > 0 {
		return false
	}
	seen := make(map[uint64]bool, len(in.rows))
	for _, r := range in.rows {
		if w.ScanValue(i, normalize.ValueAt(r, i)) {
			hash := normalize.Hash64(normalize.TrimZeros(w.Plain))
			if seen[hash] {
				return false
			}
			seen[hash] = true
		}
	}
	return 10*len(seen) >= 9*len(in.rows)
}

// kindOfNumbers infers the kind of a column of short values with digits. It returns "" if they are
// better treated as words.
func kindOfNumbers(s *columnProfile, h hint) normalize.Kind {
	switch {
	case h.kind == normalize.Coordinate && s.integer < 0.9, s.degrees > 0.6 && h.kind != normalize.Number:
		return normalize.Coordinate
	case h.kind == normalize.Phone && s.size > 5, h.kind != normalize.Code && h.kind != normalize.Postcode && (s.dialled > 0.3 || s.phone > 0.8 && s.size > 9.5 && s.size < 11.5):
		return normalize.Phone
	case h.kind == normalize.Postcode, h.kind == "" && s.postcode > 0.6:
		return normalize.Postcode
	case s.clock > 0.15, s.year > 0.5:
		return normalize.Number
	case h.kind == "" && s.integer > 0.9 && s.size > 4.6 && s.size < 5.2:
		return normalize.Postcode
	case s.number > 0.7 && (s.money > 0.3 || s.size < 4.6 || h.kind == normalize.Number):
		return normalize.Number
	case h.kind == normalize.Address || (h.kind == normalize.Name || h.kind == normalize.Text) && s.spaced > 0.3 || h.isName() || s.codes > 0.25:
		return ""
	case s.size >= 4 && (s.mixed+s.integer > 0.7 || s.phone > 0.5 || h.kind == normalize.Code || s.numbered < 0.3 && s.words < 2.5 && s.mixed+s.integer+s.postcode > 0.4):
		return normalize.Code
	}
	return ""
}

func kindOfWords(s *columnProfile, h hint) normalize.Kind {
	short := s.alphabetic > 0.8 && s.words < 2.2 && s.organisation < 0.15 && !s.hasFewValues()
	personal := s.alphabetic > 0.85 && s.words < 4.3 && s.organisation < 0.15 && s.list < 0.15 && s.street < 0.3 &&
		(h.kind == normalize.FullName || (s.n < 20 || s.ending < 0.1+1.5/math.Sqrt(s.n)) && (h.isName() || !s.hasFewValues()))
	several := s.spaced > 0.6 || s.wide > 0.6 && s.size > 4.6
	// A small sample needs a higher fraction of known names.
	margin := 0.35 / math.Sqrt(s.n)
	names := max(s.given+s.givenSecond, s.givenLast) + max(s.surname, s.surnameLast)
	switch {
	case (h.kind == normalize.GivenName || h.kind == normalize.FamilyName) && h.has("first", "given") && h.has("last", "surname", "family") && several:
		return normalize.FullName
	case (h.kind == normalize.GivenName || h.kind == normalize.MiddleName || h.kind == normalize.FamilyName) && (s.alphabetic > 0.6 || s.n < 10 && s.number == 0) && s.words < 3:
		return h.kind
	case h.kind == normalize.Address && s.email < 0.3, h.kind != normalize.Name && h.kind != normalize.Text && !h.isName() && s.hasVariedWords() && (s.street > 0.4 && s.words < 14 || s.numbered > 0.65 && s.words < 9 && s.organisation < 0.2 && s.web < 0.5):
		return normalize.Address
	case h.kind == normalize.Place && s.words < 6, s.region > 0.6 && s.initial < 0.3 && !h.isName() && h.kind != normalize.Category:
		return normalize.Place
	case h.kind == normalize.Category && (s.n < 100 || s.distinct < 0.3), s.attribute > 0.8 && h.kind != normalize.Name && !h.isName() && s.repeats > 0, h.kind == normalize.Noise && s.distinct < 0.3:
		return normalize.Category
	case h.kind == normalize.Text:
	case s.initial > 0.8 && s.distinct*s.n > 8:
		return normalize.MiddleName
	case personal && several && h.kind != normalize.Name && (names > 0.2+margin || h.kind == normalize.FullName || h.isName() && (h.has("full") || names > 0.1+margin)):
		return normalize.FullName
	case short && !several && h.kind != normalize.Name && s.given > 0.15+margin && s.given > s.surname:
		return normalize.GivenName
	case short && !several && h.kind != normalize.Name && s.surname > 0.1+margin:
		return normalize.FamilyName
	case h.kind == normalize.Code && s.words < 2:
		return normalize.Code
	}
	if s.n >= 30 && s.distinct*s.n < min(s.n/6, 50) && s.words < 7 && h.kind != normalize.Name && !h.isName() {
		return normalize.Category
	}
	return normalize.Text
}

func (in *inference) first(kind normalize.Kind) int {
	return slices.IndexFunc(in.schema.Columns, func(c normalize.ColumnSpec) bool { return c.Kind == kind && !c.Ignore })
}

// findFamilyName looks for the other half of a name among the text columns, since a surname that is
// not in the lexicon looks like any other word.
func (in *inference) findFamilyName() {
	given, family := in.first(normalize.GivenName), in.first(normalize.FamilyName)
	if given < 0 == (family < 0) {
		return
	}
	known, missing := given, normalize.FamilyName
	if given < 0 {
		known, missing = family, normalize.GivenName
	}
	best, bestScore := -1, 0.0
	for i, c := range in.schema.Columns {
		s, h := &in.profiles[i], in.hints[i]
		extra := c.Kind == normalize.Text || c.Kind == normalize.FullName && h.isName() && s.words < 2 || c.Kind == in.schema.Columns[known].Kind && i != known
		if !extra || c.Declared || c.Ignore || h.kind != "" || s.n == 0 || s.alphabetic < 0.8 || s.words > 2.2 {
			continue
		}
		if other := &in.profiles[known]; s.n >= 100 && (s.distinct < other.distinct/8 || s.surname+s.given < (other.surname+other.given)/10) && !h.isName() {
			continue
		}
		score := s.distinct + 3*(s.surname+s.given) - 3*s.digits - s.spaced/2 + float64(scalar.Indicator(h.isName())+0.6*scalar.Indicator(i == known+1)+0.4*scalar.Indicator(i == known-1))
		if score > bestScore {
			best, bestScore = i, score
		}
	}
	if best >= 0 {
		in.schema.Columns[best].Kind = missing
	}
}

// prominence scores how likely column i is to name the subject of its row.
func (in *inference) prominence(i int) float64 {
	s, h := &in.profiles[i], in.hints[i]
	score := 1.5*math.Sqrt(s.distinct) - s.list - s.digits/4 - max(0, math.Log2(s.words/14))
	if n := min(float64(len(in.rows)), maxProfiledValues); n > 0 {
		score += min(1, s.n/n) - 1
	}
	earlier := 0.0
	for _, c := range in.schema.Columns[:i] {
		scalar.CountIf(&earlier, c.Kind == normalize.Text || c.Kind == normalize.Name || c.Kind == normalize.FullName || c.Kind == normalize.FamilyName)
	}
	return score + 0.4/(1+earlier) + float64(0.7*scalar.Indicator(h.kind == normalize.Name || h.isName())-0.7*scalar.Indicator(h.kind == normalize.Text))
}

// cooccurrence is the fraction of rows with a value in the sparser of two columns that also have one
// in the other.
func (in *inference) cooccurrence(i, j int) float64 {
	var a, b, both float64
	for _, r := range in.rows[:min(len(in.rows), maxProfiledValues)] {
		x, y := normalize.ValueAt(r, i) != "", normalize.ValueAt(r, j) != ""
		scalar.CountIf(&a, x)
		scalar.CountIf(&b, y)
		scalar.CountIf(&both, x && y)
	}
	return both / max(min(a, b), 1)
}

// chooseSubject decides which columns name the row's subject: a person, another entity, or in a mixed
// table either. Other name columns are compared as text.
func (in *inference) chooseSubject() {
	m := in.schema
	entity, person := in.first(normalize.Name), -1
	for i, c := range m.Columns {
		if c.Kind == normalize.Text && !c.Declared && !c.Ignore && (entity < 0 || !m.Columns[entity].Declared && in.prominence(i) > in.prominence(entity)) {
			entity = i
		}
		if c.Kind == normalize.FullName && !c.Ignore && (person < 0 || in.prominence(i) > in.prominence(person)) {
			person = i
		}
	}
	split := max(in.first(normalize.GivenName), in.first(normalize.FamilyName))
	if in.first(normalize.GivenName) >= 0 && in.first(normalize.FamilyName) >= 0 || person < 0 {
		person = split
	}
	if entity >= 0 && person >= 0 {
		hasBothNames := person == split && in.first(normalize.GivenName) >= 0 && in.first(normalize.FamilyName) >= 0
		// A person who recurs far more than the entity does, such as an agent or an author, is not the subject.
		isRecurring := in.profiles[person].n >= 50 && in.countPersonNames(person, hasBothNames) < in.profiles[entity].distinct*in.profiles[entity].n/3
		personal := m.Columns[person].Declared || slices.ContainsFunc(in.hints, hint.isBirth) || (hasBothNames || in.first(normalize.Gender) >= 0) && (!isRecurring || in.hints[person].kind != "")
		bias := 0.2
		if h := in.hints[person]; h.kind == "" && !h.isName() && !in.hasParties() && in.first(normalize.Date) < 0 { // an author or an artist
			bias = -0.3
		}
		switch {
		case in.cooccurrence(entity, person) < 0.2 && in.profiles[entity].n > 0 && in.hints[entity].kind != normalize.Text, m.Columns[entity].Declared && m.Columns[person].Declared:
		case !m.Columns[entity].Declared && (personal || in.prominence(person)+bias > in.prominence(entity)):
			entity = -1
		default:
			person = -1
		}
	}
	if person >= 0 && !in.isPersonSupported(person) {
		person = -1
	}
	if entity >= 0 && in.profiles[entity].web > 0.8 && !m.Columns[entity].Declared {
		m.Columns[entity].Kind = normalize.Code
	} else if entity >= 0 {
		m.Columns[entity].Kind, m.OrganisationRate = normalize.Name, float32(in.profiles[entity].organisation)
	}
	if person < 0 {
		return
	}
	for _, kind := range []normalize.Kind{normalize.GivenName, normalize.MiddleName, normalize.FamilyName} {
		if i := in.first(kind); i >= 0 {
			m.PersonColumns = append(m.PersonColumns, i)
		}
	}
	for i, c := range m.Columns {
		if c.Kind == normalize.FullName && !c.Ignore && (i == person || in.cooccurrence(i, person) < 0.2 || in.restates(i, person)) {
			s := &in.profiles[i]
			m.Columns[i].FamilyFirst = s.surname+s.givenLast > s.given+s.surnameLast+s.givenSecond*2+0.1+1/math.Sqrt(s.n+1)
			m.PersonColumns = append(m.PersonColumns, i)
		}
	}
}

// countPersonNames estimates the distinct names in column i, with its other half if hasBothNames.
func (in *inference) countPersonNames(i int, hasBothNames bool) float64 {
	names := map[[2]string]bool{}
	for _, r := range in.rows[:min(len(in.rows), maxProfiledValues)] {
		name := [2]string{normalize.ValueAt(r, i)}
		if hasBothNames {
			name = [2]string{normalize.ValueAt(r, in.first(normalize.GivenName)), normalize.ValueAt(r, in.first(normalize.FamilyName))}
		}
		names[name] = true
	}
	return float64(len(names))
}

// isPersonSupported reports whether more than the look of column i says that rows are about people.
// Where a few names fill a table with no contact details or birth dates, they label events or places.
func (in *inference) isPersonSupported(i int) bool {
	s, h := &in.profiles[i], in.hints[i]
	return in.schema.Columns[i].Declared || h.kind != "" || s.n < 50 || s.distinct > 0.3 || in.schema.Columns[i].Kind != normalize.FullName ||
		in.hasParties() || slices.ContainsFunc(in.hints, hint.isBirth) || in.first(normalize.Gender) >= 0
}

// restates reports whether two columns mostly share a word.
func (in *inference) restates(i, j int) bool {
	var a, b normalize.Scanner
	var both, shared float64
	for _, r := range in.rows[:min(len(in.rows), 300)] {
		a.Scan(normalize.ValueAt(r, i))
		b.Scan(normalize.ValueAt(r, j))
		scalar.CountIf(&both, len(a.Segments) > 0 && len(b.Segments) > 0)
		scalar.CountIf(&shared, slices.ContainsFunc(a.Segments, func(p normalize.Segment) bool {
			return slices.ContainsFunc(b.Segments, func(q normalize.Segment) bool { return string(a.Bytes(p)) == string(b.Bytes(q)) })
		}))
	}
	return shared > 0.85*both
}

func (in *inference) assignRoles() {
	m := in.schema
	compared := 0
	born := slices.ContainsFunc(in.hints, func(h hint) bool { return h.kind == normalize.Date && h.isBirth() })
	for i := range m.Columns {
		c, f, s, h := &m.Columns[i], &m.Fields[i], &in.profiles[i], in.hints[i]
		f.Role, f.DayFirst = c.Kind.Role(), s.dayFirst > s.monthFirst
		f.MostlyDistinct, f.HasTime = s.isMostlyDistinct(), s.timed > 0.5
		f.Discriminating = s.attribute > 0.8 && c.Kind == normalize.Category || h.has("size", "colour", "color") || f.HasTime && h.isEventTime() || s.party > 0.8
		f.IsKey = c.Kind == normalize.Code && in.isKey(i)
		switch {
		case c.Ignore || c.Kind == normalize.Noise || slices.Contains(m.PersonColumns, i) || slices.Index(m.BirthColumns, i) > 0:
			f.Role = normalize.RoleNone
			continue
		case compared == maxCompared:
			f.Role, c.Note = normalize.RoleNone, fmt.Sprintf("only %d columns are compared", maxCompared)
		case c.Kind == normalize.Date && (h.isBirth() || slices.Contains(m.BirthColumns, i) || len(m.PersonColumns) > 0 && !born && h.kind != normalize.Noise && !h.isEventDate() && s.spansGenerations()):
			f.Role, born = normalize.RoleBirth, true
		case c.Kind == normalize.Number && s.year > 0.5:
			f.Unit = normalize.UnitYear
		case c.Kind == normalize.Number && s.clock > 0.05:
			f.Role, f.Unit = normalize.RoleAmount, normalize.UnitDuration
		case c.Kind == normalize.Number && (s.money > 0.3 || h.isAmount()):
			f.Role = normalize.RoleAmount
		}
		compared = min(compared+1, maxCompared)
	}
	for part := range normalize.PartCount {
		if m.Fields[len(m.Columns)+part].Role = normalize.RoleNone; len(m.PersonColumns) > 0 {
			m.Fields[len(m.Columns)+part].Role = normalize.Role(part)
		}
	}
}
