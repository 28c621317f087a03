package normalize

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/erdb/erdb/internal/base/textnorm"
)

// A quantity in free text becomes one token in a canonical unit, so that "0.5 kg"
// and "500g" are the same token. Metric and imperial values keep their own system,
// since labels round the conversion; Quantity.Equals allows for that.

// Dimension is what a unit measures.
type Dimension uint8

const (
	dimensionMass Dimension = iota
	dimensionVolume
	dimensionLength
	dimensionTime
	dimensionData
	dimensionFrequency
	dimensionPixels
	dimensionPower
	dimensionVoltage
	dimensionCharge
	// DimensionCount is that of the number of items in a multipack.
	DimensionCount
)

type unitSystem struct {
	dimension Dimension
	// compound says that a quantity may be written as a sum, as in "1 h 30 min".
	compound bool
	units    []measurementUnit // ascending
}

type measurementUnit struct {
	factor float64 // in the base unit of the dimension
	// canonical says that tokens may use this unit. Its first spelling is then the symbol.
	canonical bool
	spellings string
}

var unitSystems = []unitSystem{
	{dimensionMass, false, []measurementUnit{
		{1e-6, true, "mcg ug microgram micrograms"}, {1e-3, true, "mg milligram milligrams 毫克"},
		{1, true, "g gr gm gms gram grams gramm gramos grammes 克 グラム"}, {1e3, true, "kg kgs kilo kilos kilogram kilograms 千克 公斤"},
	}},
	{dimensionMass, true, []measurementUnit{{28.349523125, true, "oz ounce ounces"}, {453.59237, false, "lb lbs pound pounds"}}},
	{dimensionVolume, false, []measurementUnit{
		{1, true, "ml cc milliliter milliliters millilitre millilitres 毫升"}, {10, false, "cl"}, {100, false, "dl"},
		{1e3, true, "l lt ltr liter liters litre litres litro litros 升 リットル"},
	}},
	{dimensionVolume, false, []measurementUnit{{29.5735295625, true, "floz"}, {946.352946, false, "qt quart quarts"}, {3785.411784, false, "gal gallon gallons"}}},
	{dimensionLength, false, []measurementUnit{
		{1, true, "mm millimeter millimeters millimetre millimetres 毫米"}, {10, false, "cm centimeter centimeters centimetre centimetres 厘米"},
		{1e3, true, "m meter meters metre metres metros 米"}, {1e6, true, "km kilometer kilometers kilometre kilometres 公里"},
	}},
	{dimensionLength, true, []measurementUnit{{25.4, true, "in inch inches zoll pouces pollici pulgadas 英寸 インチ"}, {304.8, false, "ft foot feet"}}},
	{dimensionTime, true, []measurementUnit{
		{1e-3, true, "ms"}, {1, true, "sec secs seconds"}, {60, true, "min mins minute minutes"}, {3600, false, "h hr hrs hour hours"},
	}},
	{dimensionData, false, []measurementUnit{
		{1e-3, true, "kb"}, {1, true, "mb mo megabyte megabytes"}, {1e3, true, "gb go gig gigabyte gigabytes"}, {1e6, true, "tb terabyte terabytes"},
	}},
	{dimensionFrequency, false, []measurementUnit{{1, true, "hz"}, {1e3, true, "khz"}, {1e6, true, "mhz"}, {1e9, true, "ghz"}}},
	{dimensionPixels, false, []measurementUnit{{1, true, "mp mpx mpix megapixel megapixels"}}},
	{dimensionPower, false, []measurementUnit{{1, true, "w watt watts"}, {1e3, false, "kw"}}},
	{dimensionVoltage, false, []measurementUnit{{1, true, "v volt volts"}}},
	{dimensionCharge, false, []measurementUnit{{1, true, "mah"}, {1e3, false, "ah"}}},
	{DimensionCount, false, []measurementUnit{{1, true, "x pack pk ct count pc pcs pieces stk шт"}}},
}

// Quantity is a value in the base unit of its dimension.
type Quantity struct {
	value  float64
	system *unitSystem
}

// unitsBySpelling maps each folded spelling to one of that unit.
var unitsBySpelling = func() map[string]Quantity {
	units := map[string]Quantity{}
	for i := range unitSystems {
		for _, unit := range unitSystems[i].units {
			for spelling := range strings.FieldsSeq(unit.spellings) {
				units[string(textnorm.AppendFolded(nil, spelling))] = Quantity{unit.factor, &unitSystems[i]}
			}
		}
	}
	return units
}()

// times returns count of the unit q.
func (q Quantity) times(count float64) Quantity {
	if q.system.dimension == dimensionData && math.Mod(count, 1024) == 0 { // 1024 MB is sold as 1 GB
		count = count / 1024 * 1000
	}
	return Quantity{q.value * count, q.system}
}

// ParseQuantity reads the text of a ClassQuantity token.
func ParseQuantity(text []byte) Quantity {
	count, symbol, _ := ParseNumber(text, true)
	unit := unitsBySpelling[string(symbol)]
	return Quantity{unit.value * count, unit.system}
}

// Dimension returns what q measures.
func (q Quantity) Dimension() Dimension { return q.system.dimension }

// Value returns q in the base unit of its dimension.
func (q Quantity) Value() float64 { return q.value }

// Equals reports whether q and other are one quantity. Between two systems of
// units it allows for a rounded conversion.
func (q Quantity) Equals(other Quantity) bool {
	tolerance := 0.02
	if q.system == other.system {
		tolerance = 1e-9
	}
	return q.Dimension() == other.Dimension() && math.Abs(q.value-other.value) <= tolerance*max(q.value, other.value)
}

// HasNumeral reports whether q is count of some unit of its system, as "24 inch" is 24.
func (q Quantity) HasNumeral(count float64) bool {
	return slices.ContainsFunc(q.system.units, func(unit measurementUnit) bool { return q.Equals(Quantity{unit.factor * count, q.system}) })
}

// addQuantityToken adds q in the largest canonical unit of which it is at least one.
func (pr *Profiler) addQuantityToken(q Quantity) {
	unit := q.system.units[0]
	for _, larger := range q.system.units[1:] {
		if larger.canonical && q.value >= larger.factor*(1-1e-9) {
			unit = larger
		}
	}
	symbol, _, _ := strings.Cut(unit.spellings, " ")
	pr.scratch = append(strconv.AppendFloat(pr.scratch[:0], math.Round(q.value/unit.factor*1e4)/1e4, 'f', -1, 64), symbol...)
	pr.addToken(pr.scratch, ClassQuantity)
}

// addQuantity adds the quantity that segments start with, and reports whether there
// is one. It uses n segments, and may also shorten the next, as it does 6x330ml.
func (pr *Profiler) addQuantity(segments []Segment) (n int, ok bool) {
	text := pr.Bytes(segments[0])
	if digits := leadingDigits(text); digits > 0 && digits <= 4 && len(text) > digits+1 && text[digits] == 'x' && IsDigit(text[digits+1]) {
		rest := text[digits+1:]
		suffix := rest[leadingDigits(rest):]
		if _, isUnit := unitsBySpelling[string(suffix)]; isUnit || len(suffix) == 0 {
			pr.addQuantityToken(unitsBySpelling["x"].times(parseDigitRun(text[:digits])))
			if segments[0].Offset += int32(digits + 1); len(suffix) == 0 {
				segments[0].Has = HasDigit
			}
			return 0, true
		}
	}
	q, n := pr.readQuantity(segments)
	if n == 0 {
		return 0, false
	}
	if q.system.compound && n < len(segments) && !segments[n].startsPhrase && segments[n].Separator != '/' {
		if rest, used := pr.readQuantity(segments[n:]); used > 0 && rest.system == q.system && rest.value < q.value {
			q.value, n = q.value+rest.value, n+used
		}
	}
	pr.addQuantityToken(q)
	return n, true
}

// readQuantity returns the quantity that segments start with and its number of segments, which is 0 if there is none.
func (pr *Profiler) readQuantity(segments []Segment) (Quantity, int) {
	count, spelling, n := pr.readNumeral(segments)
	if n == 0 {
		return Quantity{}, 0
	}
	isWord := func(i int) bool {
		return i < len(segments) && segments[i].Has&HasDigit == 0 && !segments[i].startsPhrase && segments[i].Separator != '/'
	}
	numeralSegments := n
	if len(spelling) == 0 && isWord(n) {
		spelling, n = pr.Bytes(segments[n]), n+1
	}
	if (string(spelling) == "fl" || string(spelling) == "fluid") && isWord(n) && pr.Plain[segments[n].Offset] == 'o' {
		spelling, n = []byte("floz"), n+1
	}
	unit, ok := unitsBySpelling[string(spelling)]
	if !ok {
		return Quantity{}, 0
	}
	if n < len(segments) && segments[n].Has&HasDigit != 0 {
		isCode := len(spelling) == 1 && spelling[0] != 'x' && segments[n].Separator == '-'                                     // 5M-200X
		if isCode || string(spelling) == "in" && n > numeralSegments && !segments[n].startsPhrase && segments[n].size() == 1 { // 3 in 1
			return Quantity{}, 0
		}
	}
	if second := segments[numeralSegments-1]; numeralSegments == 2 && second.Separator == '.' && leadingDigits(pr.Bytes(second)) == 3 && count >= 1 && unit.value == 1 && unit.Dimension() <= dimensionLength {
		count *= 1000 // 1.000 ml has a thousands separator
	}
	return unit.times(count), n
}

// packWords precede "of" and a count.
var packWords = []string{"pack", "box", "case", "set", "lot"}

// addPackCount adds the count of a multipack if segments start with "pack of 6",
// or with "x 6" after a quantity. It returns the number of segments used.
func (pr *Profiler) addPackCount(segments []Segment) int {
	word, tokens := pr.Bytes(segments[0]), pr.draft.Tokens
	n, count := 0, []byte(nil)
	switch {
	case word[0] == 'x' && len(tokens) > 0 && tokens[len(tokens)-1].Class() == ClassQuantity:
		if n, count = 1, word[1:]; len(count) == 0 && len(segments) > 1 {
			n, count = 2, pr.Bytes(segments[1])
		}
	case len(segments) > 2 && segments[2].Has == HasDigit && string(pr.Bytes(segments[1])) == "of" && slices.Contains(packWords, string(word)):
		n, count = 3, pr.Bytes(segments[2])
	}
	if len(count) == 0 || len(count) > 3 || leadingDigits(count) < len(count) {
		return 0
	}
	if _, used := pr.readQuantity(segments[n-1:]); used > 0 { // 10 cm x 20 cm
		return 0
	}
	pr.addQuantityToken(unitsBySpelling["x"].times(parseDigitRun(count)))
	return n
}

// lookUpUnit returns one of the unit that text spells, ignoring case and surrounding punctuation.
func (pr *Profiler) lookUpUnit(text []byte) (Quantity, bool) {
	if len(text) == 0 || bytes.ContainsAny(text, "0123456789") {
		return Quantity{}, false
	}
	pr.scratch = appendPlain(pr.scratch[:0], text, 0)
	unit, ok := unitsBySpelling[string(pr.scratch)]
	return unit, ok
}
