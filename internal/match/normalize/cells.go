package normalize

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/match/lexicon"
	"github.com/erdb/erdb/internal/match/scalar"
)

// ScanValue scans a value of a column, and reports whether it is neither blank nor a placeholder.
func (pr *Profiler) ScanValue(column int, value string) bool {
	if value == "" || value[0] == '#' && slices.Contains(sheetErrors, value) {
		return false
	}
	c := &pr.schema.Columns[column]
	if len(value) > 3 && IsDigit(value[0]) && (value[1] == '.' || value[1] == ',' || value[1]|0x20 == 'e') && strings.ContainsAny(value, "eE") {
		var exact bool
		if value, exact = expandScientific(value); !exact && c.Kind != Number {
			return false
		}
	}
	if value != "" && (c.Kind == Name || c.Kind == Category || c.Kind == Code || c.Kind == Text && len(value) < 100) {
		value = spellSigns(value)
	}
	if pr.Scan(value); pr.Has&HasWide != 0 {
		if replaced := replaceKanjiNumerals(value, numeralSuffixes(c.Kind)); replaced != value {
			pr.Scan(replaced)
		}
	}
	if len(pr.Plain) == 0 {
		return false
	}
	if pr.Has&HasDigit == 0 && c.Kind.Role().In(structuredRoles) && pr.isMissingValuePhrase(c.Kind) {
		return false
	}
	if (pr.Has&HasDigit != 0 || len(pr.Plain) > 24) && len(c.Placeholders) == 0 { // no placeholder in the lexicon has a digit or is so long
		return true
	}
	hash := Hash32(pr.Plain)
	if slices.Contains(c.Placeholders, hash) {
		return false
	}
	return pr.Vocab.Find(hash).Traits&IsPlaceholder == 0 || pr.isShortName(c.Kind)
}

// sheetErrors are what spreadsheets, and programs that read them, write for a formula that failed.
var sheetErrors = []string{
	"#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!",
	"#BEZUG!", "#WERT!", "#NV", "#VALEUR!", "#NOM?", "#¡REF!", "#¡VALOR!", "#VALOR!", "#N/D", "#ЗНАЧ!", "#ССЫЛКА!", "#Н/Д",
}

// structuredRoles are those whose real values have digits or an @, nearly always.
const structuredRoles = ContactRoles | DateRoles | 1<<RolePostcode | 1<<RoleCode

// isMissingValuePhrase reports whether the scanned value, which has no digit, states that the value is
// missing: "sin domicilio", "address unknown".
func (pr *Profiler) isMissingValuePhrase(kind Kind) bool {
	if kind == Email {
		return !bytes.ContainsAny(pr.Folded, "@.")
	}
	if len(pr.Segments) < 2 || len(pr.Segments) > 4 {
		return false
	}
	for i, p := range pr.Segments {
		if is := pr.lookUp(p).Traits; i == 0 && is&IsNegation != 0 || p.End-p.Offset > 6 && is&IsPlaceholder != 0 {
			return true
		}
	}
	return false
}

// isShortName distinguishes the name Na, or the state ND, from the placeholder n/a.
func (pr *Profiler) isShortName(kind Kind) bool {
	if len(pr.Segments) != 1 || len(pr.Plain) != 2 || pr.Has&HasWide != 0 || pr.Plain[0] == 'x' {
		return false
	}
	return string(pr.Plain) != "na" || pr.Has == HasLetter && (kind == GivenName || kind == FamilyName)
}

// addCell adds the scanned value to the draft, unless it normalises to blank.
func (pr *Profiler) addCell(field int, r Role) {
	c := pr.beginCell(field)
	var payload [2]uint64
	payloadSize := 0
	switch r {
	case RoleBirth, RoleDate:
		pr.addDate(&pr.schema.Fields[field])
	case RolePhone:
		pr.addPhones()
	case RoleEmail:
		pr.addEmails()
	case RoleCode:
		pr.addCodes()
	case RolePostcode:
		pr.addCode()
	case RoleGender:
		if g := Genders[string(pr.Plain)]; g != 0 {
			pr.addToken([]byte{g}, ClassOpaque)
		} else if len(pr.Plain) > 1 || pr.Plain[0] != 'u' {
			pr.addToken(pr.Plain, ClassOpaque)
		}
	case RoleNumber, RoleAmount, RoleCoordinate:
		pair := pr.addNumber(&pr.schema.Fields[field], r)
		payload, payloadSize = [2]uint64{math.Float64bits(pair[0]), math.Float64bits(pair[1])}, 2
	case RoleName:
		payload[0], payloadSize = pr.addWords(r), 1
	case RoleAddress:
		payload[0], payloadSize = pr.addAddress(), 1
	default:
		pr.addWords(r)
	}
	if pr.finishCell(c) {
		for _, word := range payload[:payloadSize] {
			pr.draft.Text = binary.LittleEndian.AppendUint64(pr.draft.Text, word)
		}
	}
}

// Genders maps each folded word for a sex to 'm' or 'f'.
var Genders = func() map[string]byte {
	genders := map[string]byte{}
	for gender, words := range map[byte][]string{'m': lexicon.MaleWords, 'f': lexicon.FemaleWords} {
		for _, word := range words {
			genders[string(appendPlain(nil, textnorm.AppendFolded(nil, word), 0))] = gender
		}
	}
	return genders
}()

func (pr *Profiler) beginCell(field int) Cell {
	return Cell{Field: uint16(field), Offset: uint16(len(pr.draft.Text)), FirstToken: uint16(len(pr.draft.Tokens))}
}

// finishCell adds c with the tokens added since beginCell, and reports whether there are any.
func (pr *Profiler) finishCell(c Cell) bool {
	d := &pr.draft
	tokens := d.Tokens[c.FirstToken:]
	if len(tokens) == 0 {
		return false
	}
	c.Hash = hashCell(d.Text[c.Offset:], tokens)
	if len(tokens) > maxTokens {
		pr.sampleTokens(&c)
	}
	c.End, c.TokenCount = uint16(len(d.Text)), uint8(len(d.Tokens)-int(c.FirstToken))
	d.Cells = append(d.Cells, c)
	return true
}

// hashCell hashes a cell's text. Token boundaries count only between two numbers,
// so that "mill road" equals "millroad" but "2 14" differs from "21 4".
func hashCell(text []byte, tokens []Token) uint32 {
	if len(tokens) == 1 && int(tokens[0].Size) == len(text) {
		return tokens[0].Hash &^ ClassMask
	}
	hash := Hash32(text)
	for _, t := range tokens[1:] {
		if i := t.Offset - tokens[0].Offset; t.IsNumeric() && IsDigit(text[i]) && IsDigit(text[i-1]) {
			hash = (hash^uint32(scalar.Mix(uint64(i))))&^ClassMask | 1<<31
		}
	}
	return hash
}

// sampleTokens keeps the maxTokens tokens with the smallest hashes, so that two long texts keep the
// same words.
func (pr *Profiler) sampleTokens(c *Cell) {
	d := &pr.draft
	tokens := d.Tokens[c.FirstToken:]
	pr.selected = append(pr.selected[:0], tokens...)
	slices.SortFunc(pr.selected, func(a, b Token) int { return int(a.Hash>>1) - int(b.Hash>>1) })
	pr.selected = slices.CompactFunc(pr.selected, func(a, b Token) bool { return a.Hash == b.Hash })
	pr.selected = pr.selected[:min(len(pr.selected), maxTokens)]
	slices.SortFunc(pr.selected, func(a, b Token) int { return int(a.Offset) - int(b.Offset) })
	pr.scratch = pr.scratch[:0]
	for i, t := range pr.selected {
		tokens[i] = Token{Hash: t.Hash, Offset: c.Offset + uint16(len(pr.scratch)), Size: t.Size}
		pr.scratch = append(pr.scratch, d.TokenText(t)...)
	}
	d.Tokens, d.Text = d.Tokens[:int(c.FirstToken)+len(pr.selected)], append(d.Text[:c.Offset], pr.scratch...)
}

func (pr *Profiler) addToken(text []byte, class uint32) {
	text = text[:min(len(text), maxTokenSize)]
	pr.addHashed(text, Hash32(text)|class)
}

func (pr *Profiler) addHashed(text []byte, hash uint32) {
	if d := &pr.draft; len(text) > 0 && len(d.Text) < math.MaxUint16-4*maxRecordText {
		d.Tokens = append(d.Tokens, Token{Hash: hash, Offset: uint16(len(d.Text)), Size: uint8(len(text))})
		d.Text = append(d.Text, text...)
	}
}

func (pr *Profiler) addDate(f *Field) {
	d, ok := pr.ParseDate(f.DayFirst)
	if f.Unit == UnitAge { // counted back from any year
		age, _, number := ParseNumber(pr.Folded, true)
		d, ok = CalendarDate{Year: 2200 - int(age)}, number && age > 0 && age < 150
	}
	switch {
	case !ok && pr.Has&HasDigit != 0:
		pr.addCode()
	case ok && !d.isPlaceholder():
		var text [TimestampDigits]byte
		putDigits(text[:DayDigits], d.Year%10000*10000+d.Month%100*100+d.Day%100)
		size := DayDigits
		if f.Role == RoleDate {
			if clock, ok := timeOfDay(pr.Folded); clock > 0 || ok && f.HasTime {
				putDigits(text[DayDigits:], clock)
				size = TimestampDigits
			}
		}
		pr.addToken(text[:size], ClassOpaque)
	}
}

// addNumber adds the scanned number. It returns its value as written, and NaN or
// the second value of a coordinate pair.
func (pr *Profiler) addNumber(f *Field, r Role) [2]float64 {
	x, rest, ok := ParseNumber(pr.Folded, false)
	y := math.NaN()
	switch {
	case !ok:
		pr.addToken(pr.Plain, ClassWord)
		return [2]float64{math.NaN(), y}
	case r == RoleCoordinate:
		angles := pr.parseCoordinates()
		if x, y = angles[0], angles[1]; x == 0 && (y == 0 || math.IsNaN(y)) {
			return [2]float64{}
		}
	case x == 0 && (r == RoleAmount || f.Unit == UnitYear && len(pr.Plain) != 2) && !pr.IsDuration(): // zero means missing
		return [2]float64{}
	case f.Unit == UnitYear && x < 100:
		x = float64(fullYear(int(x)))
	case f.Unit == UnitDuration:
		x = pr.parseSeconds(x)
	default:
		if unit, ok := pr.lookUpUnit(rest); ok && x > 0 && x < 1e9 {
			pr.addQuantityToken(unit.times(x))
			return [2]float64{x, y}
		}
		if len(rest) == 1 && IsLetter(rest[0]) { // 12a is not 12
			pr.addToken(pr.Plain, ClassCode)
			return [2]float64{x, y}
		}
		if r == RoleAmount && (pr.Folded[0] == '-' || pr.Folded[0] == '(' && bytes.HasSuffix(rest, []byte(")"))) { // -$5 and (5.00)
			x = -math.Abs(x)
		}
	}
	pr.scratch = strconv.AppendFloat(pr.scratch[:0], x, 'f', -1, 64)
	if !math.IsNaN(y) {
		pr.scratch = strconv.AppendFloat(append(pr.scratch, ' '), y, 'f', -1, 64)
	}
	pr.addToken(pr.scratch, ClassNumber)
	return [2]float64{x, y}
}
