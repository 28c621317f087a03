package normalize

import (
	"bytes"
	"slices"
	"strings"
)

// These functions find the segments of free text that form one number or code, however it is punctuated.

// addNumericWord adds the quantity, decimal, phone number or spaced model number
// that segments start with, and reports whether there is one. It uses n segments.
func (pr *Profiler) addNumericWord(segments []Segment, r Role) (n int, ok bool) {
	p := segments[0]
	if IsDigit(pr.Plain[p.Offset]) {
		if n, ok = pr.addQuantity(segments); ok {
			return n, true
		}
	} else if n = pr.addPackCount(segments); n > 0 {
		return n, true
	}
	switch {
	case p.Has&HasDigit != 0 && pr.addDecimal(segments, r):
		return 2, true
	case p.Has == HasDigit:
		n = pr.countPhoneSegments(segments)
	case r == RoleName && pr.isSpacedModelNumber(segments):
		n = 2
	}
	if n > 0 {
		pr.addWord(joinSegments(segments[:n]), r, false)
	}
	return n, n > 0
}

// isSpacedModelNumber reports whether segments start with a letter and a number, as in "D 3200".
func (pr *Profiler) isSpacedModelNumber(segments []Segment) bool {
	if len(segments) < 2 || segments[0].size() > 1 || segments[0].Has&HasDigit != 0 || segments[1].Has != HasDigit || segments[1].Separator != ' ' || segments[1].startsPhrase {
		return false
	}
	number := pr.Bytes(segments[1])
	isYear := len(number) == 4 && (string(number[:2]) == "19" || string(number[:2]) == "20")
	if len(number) < 2 || isYear || strings.IndexByte("aivwx", pr.Plain[segments[0].Offset]) >= 0 || pr.continuesNumber(segments, 2) {
		return false
	}
	_, quantitySegments := pr.readQuantity(segments[1:])
	return quantitySegments == 0
}

// countInitials returns the number of segments in initials such as I.B.M., or 1.
func countInitials(segments []Segment) int {
	n := 0
	for n < len(segments) && segments[n].size() == 1 && segments[n].Has&HasDigit == 0 && (n == 0 || segments[n].Separator == '.') {
		n++
	}
	return max(n, 1)
}

// countCodeSegments returns the number of segments in a model number such as KX-TG93/B, or 1.
func (pr *Profiler) countCodeSegments(segments []Segment) int {
	n, has := 0, uint8(0)
	for _, p := range segments {
		isWord := p.Has&HasDigit == 0 && p.size() > 4
		if p.Has == HasWide || isWord || n > 0 && p.Separator != '-' && p.Separator != '/' {
			break
		}
		if n == 1 && has == HasDigit { // 24-port and 18-55mm
			if _, quantitySegments := pr.readQuantity(segments[1:]); quantitySegments > 0 || p.Has&HasDigit == 0 && p.size() > 2 {
				break
			}
		}
		has |= p.Has
		n++
	}
	if has&HasDigit == 0 || has&HasLetter == 0 && (n < 3 || segments[n-1].End-segments[0].Offset < 9) {
		return 1
	}
	return n
}

// countPhoneSegments returns the number of segments in a phone number written in groups, or 0.
func (pr *Profiler) countPhoneSegments(segments []Segment) int {
	n := 0
	const maxDigits = 11 // one more segment shows that the run is too long
	for n < min(len(segments), maxDigits+1) && segments[n].Has == HasDigit && segments[n].End-segments[n].Offset <= 6 && (n == 0 || segments[n].Separator != ',') {
		n++
	}
	if n < 2 {
		return 0
	}
	digits, american := pr.Plain[segments[0].Offset:segments[n-1].End], n == 3 && segments[1].End-segments[0].Offset == 6 && segments[0].End-segments[0].Offset == 3
	if len(digits) == 10 && american || (len(digits) == 10 || len(digits) == 11) && digits[0] == '0' {
		return n
	}
	return 0
}

// continuesNumber reports whether only a point or a comma separates the digits of segments[index] from those before.
func (pr *Profiler) continuesNumber(segments []Segment, index int) bool {
	if index >= len(segments) {
		return false
	}
	p := segments[index]
	return p.singleSeparator && (p.Separator == '.' || p.Separator == ',') && p.Offset > 0 && IsDigit(pr.Plain[p.Offset-1]) && IsDigit(pr.Plain[p.Offset])
}

// readDecimal reads the first two segments as a number such as 5.8GHz, 1,5, 2,000
// or v10.0. It returns the number's canonical text, in pr.scratch, and the letters after it.
func (pr *Profiler) readDecimal(segments []Segment) (number, suffix []byte, ok bool) {
	if pr.continuesNumber(segments, 0) || !pr.continuesNumber(segments, 1) || pr.continuesNumber(segments, 2) {
		return nil, nil, false
	}
	whole, rest := bytes.TrimPrefix(pr.Bytes(segments[0]), []byte("v")), pr.Bytes(segments[1])
	digits := leadingDigits(rest)
	if len(whole) == 0 || len(whole) > 4 || leadingDigits(whole) < len(whole) || digits > 3 || slices.ContainsFunc(rest[digits:], IsDigit) {
		return nil, nil, false
	}
	pr.scratch = append(pr.scratch[:0], TrimZeros(whole)...)
	if segments[1].Separator == ',' && digits == 3 && string(pr.scratch) != "0" {
		pr.scratch = append(pr.scratch, rest[:digits]...)
	} else if fraction := bytes.TrimRight(rest[:digits], "0"); len(fraction) > 0 {
		pr.scratch = append(append(pr.scratch, '.'), fraction...)
	}
	return pr.scratch, rest[digits:], true
}

// addDecimal adds the decimal number that segments start with, and reports whether there is one.
func (pr *Profiler) addDecimal(segments []Segment, r Role) bool {
	number, suffix, ok := pr.readDecimal(segments)
	if ok {
		if pr.addToken(number, ClassNumber); len(suffix) > 0 {
			pr.addWord(Segment{Offset: segments[1].End - int32(len(suffix)), End: segments[1].End, Has: HasLower}, r, true)
		}
	}
	return ok
}

// readFraction reads the first two segments as a proper fraction such as 3/4, and returns the letters after it.
func (pr *Profiler) readFraction(segments []Segment) (value float64, suffix []byte, ok bool) {
	if len(segments) < 2 || segments[1].Separator != '/' || segments[0].Has != HasDigit || segments[0].size() > 1 || len(segments) > 2 && segments[2].Separator == '/' {
		return 0, nil, false
	}
	text := pr.Bytes(segments[1])
	digits := leadingDigits(text)
	numerator, denominator := parseDigitRun(pr.Bytes(segments[0])), parseDigitRun(text[:digits])
	if !slices.Contains([]float64{2, 4, 8, 16}, denominator) || numerator >= denominator || int(numerator)%2 == 0 {
		return 0, nil, false
	}
	return numerator / denominator, text[digits:], true
}

// readNumeral reads the integer, decimal or fraction that segments start with. It
// returns the letters attached to it and its number of segments, which is 0 if there is none.
func (pr *Profiler) readNumeral(segments []Segment) (value float64, suffix []byte, n int) {
	text := pr.Bytes(segments[0])
	digits := leadingDigits(text)
	if digits == 0 || digits > 6 || pr.continuesNumber(segments, 0) {
		return 0, nil, 0
	}
	if value = parseDigitRun(text[:digits]); digits < len(text) {
		return value, text[digits:], 1
	}
	if number, suffix, ok := pr.readDecimal(segments); ok {
		value, _, _ = ParseNumber(number, true)
		return value, suffix, 2
	}
	if fraction, suffix, ok := pr.readFraction(segments); ok {
		return fraction, suffix, 2
	}
	if len(segments) == 1 || segments[1].startsPhrase {
		return value, nil, 1
	}
	if fraction, suffix, ok := pr.readFraction(segments[1:]); ok && segments[1].Separator != '/' {
		return value + fraction, suffix, 3
	}
	if digits <= 2 && pr.lostDecimalPoint(segments[1:]) {
		next := pr.Bytes(segments[1])
		return value + parseDigitRun(next[:1])/10, next[1:], 2
	}
	return value, nil, 1
}

// decimalUnits are the units whose values nearly always have one decimal.
var decimalUnits = []string{"mp", "megapixel", "megapixels", "ghz"}

// lostDecimalPoint reports whether segments start with the decimal of a number whose
// point was removed with all other punctuation, as the 2 in "16 2 MP".
func (pr *Profiler) lostDecimalPoint(segments []Segment) bool {
	text := pr.Bytes(segments[0])
	if leadingDigits(text) != 1 || segments[0].Separator != ' ' {
		return false
	}
	unit := text[1:]
	if len(unit) == 0 && len(segments) > 1 {
		unit = pr.Bytes(segments[1])
	}
	return slices.Contains(decimalUnits, string(unit)) && bytes.IndexByte(pr.Folded, '.') < 0
}

// parseDigitRun returns the value of a run of decimal digits.
func parseDigitRun(digits []byte) (value float64) {
	for _, c := range digits {
		value = value*10 + float64(c-'0')
	}
	return value
}

// ambiguousRomanNumerals are those that are also letters or names. The lexicon expands the others wherever they occur.
var ambiguousRomanNumerals = map[string]int{"i": 1, "v": 5, "vi": 6, "x": 10, "xi": 11}

// RomanValue returns the value of a word that may be a Roman numeral, or 0.
func RomanValue(word []byte) int {
	if len(word) > 2 {
		return 0
	}
	return ambiguousRomanNumerals[string(word)]
}

func leadingDigits(text []byte) (n int) {
	for n < len(text) && IsDigit(text[n]) {
		n++
	}
	return n
}
