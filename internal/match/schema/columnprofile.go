package schema

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/erdb/erdb/internal/match/lexicon"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// columnProfile describes a column's values. All but n and the last fields are fractions of, or means
// over, the values that are not blank.
type columnProfile struct {
	n float64

	email, date, fullDate, timed, phone, dialled, postcode, gender            float64
	number, integer, year, clock, degrees, money                              float64
	digits, mixed, alphabetic, wide, initial, spaced                          float64
	street, numbered, organisation, region, list, affix                       float64
	serial, upToTwelve, upToMonth, dotted, unit, web, attribute, party, codes float64
	// given and surname are about a value's only or first word; the Last pair about its last.
	given, surname, givenLast, surnameLast, givenSecond float64
	words, size                                         float64
	path, month                                         float64
	dayFirst, monthFirst                                float64

	// distinct is the fraction of values that are distinct, and repeats the number that are not.
	distinct, repeats float64
	low, high         float64 // the range of the integers
	// yearSum and yearSquareSum are over full dates, and yearDeviation follows from them.
	yearSum, yearSquareSum, yearDeviation float64
	// wordCount is the number of distinct words without digits.
	wordCount float64
	ending    float64 // the fraction that end in the most frequent last word, other than a name
}

// isMostlyDistinct reports whether most values are different.
func (s *columnProfile) isMostlyDistinct() bool { return s.distinct >= 0.5 }

// hasFewValues reports whether the column has many rows and few distinct values.
func (s *columnProfile) hasFewValues() bool { return s.n >= 20 && s.distinct*s.n < min(s.n/4, 15) }

// hasVariedWords tells addresses from quantities such as "6 pounds", whose words are a few units.
func (s *columnProfile) hasVariedWords() bool {
	return s.n < 30 || s.wordCount >= min(s.distinct*s.n/4, 100) && !s.hasFewValues()
}

// spansGenerations reports whether the dates are spread as people's birth dates are, or too few to tell.
func (s *columnProfile) spansGenerations() bool {
	return s.yearDeviation >= min(7, (s.distinct*s.n-2)/2)
}

// valueInspector computes column profiles from the values that its Profiler scans.
type valueInspector struct{ *normalize.Profiler }

// maxProfiledValues is the number of values from which a column profile is computed.
const maxProfiledValues = 1500

func (vi valueInspector) profileColumn(column int, rows []normalize.Row) columnProfile {
	s := columnProfile{low: math.Inf(1), high: math.Inf(-1)}
	var seen, endings, words normalize.HashTable
	for _, r := range rows {
		if !vi.ScanValue(column, normalize.ValueAt(r, column)) {
			continue
		}
		vi.KeepFirstItem()
		vi.countNumberForms(&s)
		vi.countWordForms(&s)
		for _, p := range vi.Segments[:min(len(vi.Segments), 12)] {
			if p.Has&normalize.HasDigit == 0 {
				words.At(normalize.Hash32(vi.Bytes(p)))
			}
		}
		times := seen.At(normalize.Hash32(vi.Plain))
		*times++
		if last := normalize.Hash32(vi.Bytes(vi.Segments[len(vi.Segments)-1])); *times <= 3 && len(vi.Segments) > 1 && vi.Vocab.Find(last).Traits&(normalize.IsGiven|normalize.IsSurname) == 0 {
			*endings.At(last)++
			s.ending = max(s.ending, float64(endings.Get(last)))
		}
		if s.n++; s.n == maxProfiledValues {
			break
		}
	}
	s.repeats, s.wordCount = s.n-float64(seen.Count), float64(words.Count)
	s.yearDeviation = math.Sqrt(max(0, s.yearSquareSum/max(s.fullDate, 1)-math.Pow(s.yearSum/max(s.fullDate, 1), 2)))
	s.distinct = float64(seen.Count)
	for _, x := range []*float64{
		&s.email, &s.date, &s.fullDate, &s.timed, &s.phone, &s.dialled, &s.postcode, &s.gender, &s.number, &s.integer, &s.year, &s.clock, &s.degrees, &s.money,
		&s.digits, &s.mixed, &s.alphabetic, &s.wide, &s.initial, &s.spaced, &s.street, &s.numbered, &s.organisation, &s.region, &s.list, &s.affix,
		&s.given, &s.surname, &s.givenLast, &s.surnameLast, &s.givenSecond, &s.words, &s.size, &s.distinct,
		&s.serial, &s.upToTwelve, &s.upToMonth, &s.dotted, &s.unit, &s.web, &s.attribute, &s.party, &s.codes, &s.ending, &s.path, &s.month,
	} {
		*x /= max(s.n, 1)
	}
	return s
}

// countNumberForms adds the numeric forms of the scanned value to s.
func (vi valueInspector) countNumberForms(s *columnProfile) {
	if vi.Has&normalize.HasDigit == 0 {
		return
	}
	digits := 0
	for _, c := range vi.Plain {
		if normalize.IsDigit(c) {
			digits++
		}
	}
	letters, text := len(vi.Plain)-digits, bytes.TrimSpace(vi.Folded)
	s.digits++
	x, rest, _ := normalize.ParseNumber(text, false)
	number := letters <= 3 && !bytes.ContainsAny(rest, "0123456789") && (!normalize.IsLetter(text[0]) || len(vi.Segments) > 1 && vi.Segments[0].Has&normalize.HasDigit == 0 && vi.Segments[1].Separator == ' ')
	integer := letters == 0 && len(vi.Segments) == 1
	scalar.CountIf(&s.number, number)
	scalar.CountIf(&s.integer, integer)
	scalar.CountIf(&s.year, number && digits == 4 && x >= 1400 && x <= 2100 && x == math.Floor(x))
	scalar.CountIf(&s.money, number && (x != math.Floor(x) || !integer && bytes.ContainsAny(text, "$.")))
	scalar.CountIf(&s.clock, vi.IsDuration() && digits <= 6 && normalize.IsDigit(text[0]))
	scalar.CountIf(&s.mixed, letters > 0 && bytes.IndexByte(text, ' ') < 0)
	code := func(p normalize.Segment) bool {
		return p.Has&normalize.HasDigit != 0 && p.Has&normalize.HasLetter != 0 && p.End-p.Offset >= 4
	}
	scalar.CountIf(&s.codes, len(vi.Segments) > 1 && code(vi.Segments[0]) && code(vi.Segments[1]) && strings.IndexByte(" ,;|", vi.Segments[1].Separator) >= 0)
	scalar.CountIf(&s.postcode, letters >= 2 && digits >= 2 && len(vi.Plain) <= 7 && len(vi.Segments) == 2 && vi.Segments[1].Separator == ' ' && !number)
	if integer {
		s.low, s.high = min(s.low, x), max(s.high, x)
		scalar.CountIf(&s.serial, digits == 5 && x < 60000)
		scalar.CountIf(&s.upToTwelve, x <= 12)
		scalar.CountIf(&s.upToMonth, x <= 31)
	}
	dotted := letters == 0 && len(vi.Segments) == 4 && bytes.Count(text, []byte(".")) == 3 // a network address
	scalar.CountIf(&s.dotted, dotted)
	degrees, _, _ := normalize.ParseNumber(text, true)
	last := vi.Segments[len(vi.Segments)-1]
	if _, ok := normalize.ParseAngles(text); ok && len(vi.Segments) > 1 && digits >= 5 && bytes.ContainsAny(text, `'NSEW`) && bytes.ContainsAny(text, ` '`) {
		s.degrees++
		return
	}
	scalar.CountIf(&s.degrees, letters == 0 && math.Abs(degrees) <= 180 && len(vi.Segments)%2 == 0 && last.Separator == '.' && last.End-last.Offset >= 4)
	d, ok := vi.ParseDate(false)
	valid := ok && d.Month >= 1 && d.Month <= 12 && d.Day <= 31 && d.Year >= 1000 && d.Year <= 2100 && (!number || digits == 8 && integer) && letters <= 14 && (vi.Has&normalize.HasWide == 0 || digits >= 6)
	valid = valid && !dotted && vi.isWrittenAsDate()
	scalar.CountIf(&s.date, valid)
	if valid && d.Day > 0 {
		other, _ := vi.ParseDate(true)
		numeric := vi.Segments[0].End <= 2 && letters == 0 && other == d && d.Day > 12
		first, _, _ := normalize.ParseNumber(vi.Bytes(vi.Segments[0]), true)
		s.fullDate, s.yearSum, s.yearSquareSum = s.fullDate+1, s.yearSum+float64(d.Year), s.yearSquareSum+float64(d.Year*d.Year)
		scalar.CountIf(&s.timed, digits >= 12 && !bytes.HasSuffix(vi.Plain, []byte("0000")))
		scalar.CountIf(&s.dayFirst, numeric && first > 12 || len(vi.Segments) > 2 && vi.Segments[1].Separator == '.')
		scalar.CountIf(&s.monthFirst, numeric && first <= 12)
	}
	phone := !valid && digits >= 7 && digits <= 15 && letters <= 3 && !normalize.IsLetter(text[0])
	scalar.CountIf(&s.phone, phone && digits >= 9)
	scalar.CountIf(&s.dialled, phone && !number && (digits >= 10 || text[0] == '+' || text[0] == '('))
}

// isWrittenAsDate reports whether the scanned value starts with two numbers or
// names a month, as a code with a few digits among its letters does not.
func (vi valueInspector) isWrittenAsDate() bool {
	if vi.Has&normalize.HasLetter == 0 || len(vi.Segments) > 2 && vi.Segments[0].Has == normalize.HasDigit && vi.Segments[1].Has == normalize.HasDigit {
		return true
	}
	return slices.ContainsFunc(vi.Segments, func(p normalize.Segment) bool {
		return vi.Vocab.Find(normalize.Hash32(bytes.Trim(vi.Bytes(p), "0123456789"))).Month != 0
	})
}

// countWordForms adds the lexical properties of the scanned value to s.
func (vi valueInspector) countWordForms(s *columnProfile) {
	whole := vi.Vocab.Find(normalize.Hash32(vi.Plain))
	at := bytes.IndexByte(vi.Folded, '@')
	scalar.CountIf(&s.email, at > 0 && bytes.IndexByte(vi.Folded[at:], '.') > 0 && len(vi.Segments) <= 8)
	scalar.CountIf(&s.gender, normalize.Genders[string(vi.Plain)] != 0)
	scalar.CountIf(&s.path, len(vi.Segments) > 1 && vi.Has&normalize.HasWide == 0 && !bytes.ContainsAny(bytes.TrimSpace(vi.Folded), " ,;") && bytes.ContainsAny(vi.Folded, "/."))
	scalar.CountIf(&s.month, whole.Month != 0)
	scalar.CountIf(&s.alphabetic, vi.Has&normalize.HasDigit == 0)
	scalar.CountIf(&s.wide, vi.Has&normalize.HasWide != 0)
	scalar.CountIf(&s.initial, len(vi.Plain) == 1 && vi.Has&normalize.HasDigit == 0)
	scalar.CountIf(&s.region, whole.Region != nil)
	scalar.CountIf(&s.affix, whole.Traits&normalize.IsTitle != 0 && whole.Traits&(normalize.IsGiven|normalize.IsSurname) == 0 || whole.Generation != 0)
	scalar.CountIf(&s.spaced, len(vi.Segments) > 1)
	scalar.CountIf(&s.attribute, whole.Traits&(normalize.IsAttribute|normalize.IsSize) != 0)
	scalar.CountIf(&s.party, whole.Traits&normalize.IsPartyType != 0)
	scalar.CountIf(&s.unit, vi.Folded[0] == '#' || len(vi.Segments) == 2 && vi.IsUnitWord(vi.Segments[0]))
	scalar.CountIf(&s.web, len(vi.WithoutScheme(vi.Plain)) < len(vi.Plain))
	scalar.CountIf(&s.list, bytes.Count(vi.Folded, []byte(","))+2*bytes.Count(vi.Folded, []byte(";"))+2*bytes.Count(vi.Folded, []byte(" and ")) > 1)
	s.size += float64(len(vi.Plain))
	s.words += float64(len(vi.Segments))
	var is normalize.Trait
	var names []normalize.Trait
	for i, p := range vi.Segments[:min(len(vi.Segments), 12)] {
		e := vi.Vocab.Find(normalize.Hash32(vi.Bytes(p)))
		if p.Has == normalize.HasWide {
			s.words += float64(p.End-p.Offset-2) / 6
			if p.End-p.Offset >= 4 && p.End-p.Offset <= 10 && i == 0 {
				names = append(names, vi.Vocab.Find(normalize.Hash32(vi.Plain[:2])).Traits|vi.Vocab.Find(normalize.Hash32(vi.Plain[:4])).Traits)
				continue
			}
		}
		if e.Traits&normalize.IsTitle == 0 && e.Generation == 0 {
			names = append(names, e.Traits)
		}
		if i > 0 || e.Traits&normalize.IsStreetWord == 0 || len(vi.Segments) > 2 {
			is |= e.Traits
		}
	}
	first, numbers, postal := vi.Segments[0], 0, false
	for _, p := range vi.Segments {
		if size := p.End - p.Offset; p.Has == normalize.HasDigit {
			numbers, postal = numbers+1, postal || size == 5
		} else if size > 6 && vi.Has&normalize.HasDigit != 0 && slices.ContainsFunc(lexicon.StreetEndings, func(end string) bool { return bytes.HasSuffix(vi.Bytes(p), []byte(end)) }) {
			is |= normalize.IsStreetWord
		}
	}
	scalar.CountIf(&s.street, is&normalize.IsStreetWord != 0)
	scalar.CountIf(&s.numbered, len(vi.Segments) > 1 && vi.Has&(normalize.HasLetter|normalize.HasWide) != 0 && len(vi.Plain) > 6 && (first.Has == normalize.HasDigit || postal && numbers > 1 || vi.Segments[len(vi.Segments)-1].Has == normalize.HasDigit || vi.Has&normalize.HasWide != 0 && vi.Has&normalize.HasDigit != 0))
	scalar.CountIf(&s.organisation, is&(normalize.IsOrganisationWord|normalize.IsLegalForm) != 0 && len(vi.Segments) > 1 || vi.Has&normalize.HasWide != 0 && len(vi.WithoutWideForm(vi.Plain)) < len(vi.Plain))
	if len(names) > 0 {
		scalar.CountIf(&s.given, names[0]&normalize.IsGiven != 0)
		scalar.CountIf(&s.surname, names[0]&normalize.IsSurname != 0)
	}
	if len(names) > 1 {
		scalar.CountIf(&s.givenSecond, names[1]&normalize.IsGiven != 0 && vi.Segments[1].Separator == ',')
		scalar.CountIf(&s.givenLast, names[len(names)-1]&normalize.IsGiven != 0 && vi.Segments[1].Separator != ',')
		scalar.CountIf(&s.surnameLast, names[len(names)-1]&normalize.IsSurname != 0)
	}
}
