package table

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A numberStyle is what a cell's number format says about its meaning.
type numberStyle struct {
	date, clock      bool
	elapsed, seconds bool // a duration such as [h]:mm, and whether it shows seconds
	// masks are the format's sections if they pad with zeros, as 00000 and 000-00-0000
	// do. A zero stands for each digit.
	masks []string
}

var (
	formatLiterals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|(?i:general)`)
	elapsedUnit    = regexp.MustCompile(`(?i)\[(h+|m+|s+)\]`)
	// nonPrinting matches colours, locales, conditions, padding and quoting.
	nonPrinting = regexp.MustCompile(`\[[^\]]*\]|[_*].|["\\]`)
	// paddedDigits matches a format, without its literals, whose first digit is always shown.
	paddedDigits = regexp.MustCompile(`^[-+( ]*0[-() 0#]*[0#][) ]*$`)
	digitMask    = regexp.MustCompile(`^[-+()./ 0]+$`)
)

func parseNumberFormat(code string) numberStyle {
	sections := strings.Split(code, ";")
	if !strings.HasPrefix(code, "[<") { // the other sections are for negative numbers and text
		sections = sections[:1]
	}
	var style numberStyle
	for _, section := range sections {
		if mask, ok := parseDigitMask(section); ok {
			style.masks = append(style.masks, mask)
		}
	}
	code = strings.ToLower(formatLiterals.ReplaceAllString(elapsedUnit.ReplaceAllString(sections[0], "$1"), ""))
	style.elapsed, style.seconds = elapsedUnit.MatchString(sections[0]), strings.Contains(code, "s")
	style.clock = strings.ContainsAny(code, "hs")
	style.date = strings.ContainsAny(code, "yd") || !style.clock && strings.Contains(code, "m")
	return style
}

// parseDigitMask keeps a mask's punctuation, but not a prefix or a unit.
func parseDigitMask(section string) (mask string, ok bool) {
	placeholders := formatLiterals.ReplaceAllString(section, "")
	if !paddedDigits.MatchString(placeholders) {
		return "", false
	}
	if mask = strings.ReplaceAll(nonPrinting.ReplaceAllString(section, ""), "#", "0"); digitMask.MatchString(mask) {
		return strings.TrimSpace(mask), true
	}
	return strings.Repeat("0", strings.Count(placeholders, "0")+strings.Count(placeholders, "#")), true
}

// builtinStyle covers the formats that a workbook refers to by number alone.
func builtinStyle(id int) numberStyle {
	in := func(lo, hi int) bool { return lo <= id && id <= hi }
	return numberStyle{
		date:    in(14, 17) || id == 22 || in(27, 31) || in(34, 36) || in(50, 58),
		clock:   in(18, 22) || in(32, 33) || in(45, 47),
		elapsed: id == 46, seconds: id == 46,
	}
}

func (b *workbook) readStyles(part string) error {
	type numberFormat struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var doc struct {
		Custom []numberFormat `xml:"numFmts>numFmt"`
		Cells  []numberFormat `xml:"cellXfs>xf"`
	}
	if err := b.decode(part, &doc); err != nil {
		return err
	}
	custom := map[int]numberStyle{}
	for _, f := range doc.Custom {
		custom[f.ID] = parseNumberFormat(f.Code)
	}
	for _, f := range doc.Cells {
		style, ok := custom[f.ID]
		if !ok {
			style = builtinStyle(f.ID)
		}
		b.styles = append(b.styles, style)
	}
	return nil
}

// lastSerial is the day after 9999-12-31, the last date that a sheet shows.
const lastSerial = 2958466

// append formats a stored number: a date in ISO 8601, a code with the zeros
// that the sheet shows, and anything else in full.
func (s numberStyle) append(dst []byte, stored string, date1904 bool) []byte {
	f, err := strconv.ParseFloat(stored, 64)
	switch {
	case err != nil:
		return append(dst, stored...)
	case s.elapsed && math.Abs(f) < lastSerial:
		return appendDuration(dst, f, s.seconds)
	case s.clock && !s.date && f >= 0 && f < 1:
		return serialTime(f, false).AppendFormat(dst, timeOfDay)
	case (s.date || s.clock) && math.Abs(f) < lastSerial:
		return appendTimestamp(dst, serialTime(f, date1904))
	case f != math.Trunc(f):
		// A sheet shows 15 digits; the rest is the noise of binary fractions.
		return AppendNumber(dst, roundToDigits(f, maxFloatDigits), 64)
	case !isDigits(stored): // 2134.0, 1.2345678E7 or a negative number
		stored = string(AppendNumber(nil, f, 64))
	}
	for _, mask := range s.masks {
		if len(stored) <= strings.Count(mask, "0") && isDigits(stored) {
			return appendMasked(dst, stored, mask)
		}
	}
	return append(dst, stored...)
}

func isDigits(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < '0' || r > '9' })
}

// appendMasked replaces the last zeros of mask with digits.
func appendMasked(dst []byte, digits, mask string) []byte {
	dst = append(dst, mask...)
	for i, n := len(dst)-1, len(digits); n > 0; i-- {
		if dst[i] == '0' {
			n--
			dst[i] = digits[n]
		}
	}
	return dst
}

// appendDuration formats days as hours and minutes, with seconds if showSeconds is set or there are any.
func appendDuration(dst []byte, days float64, showSeconds bool) []byte {
	if days < 0 {
		dst = append(dst, '-')
	}
	milliseconds := int64(math.Round(math.Abs(days) * secondsPerDay * 1e3))
	layout := ":04"
	if showSeconds || milliseconds%60e3 != 0 {
		layout = ":04:05.999"
	}
	return time.UnixMilli(milliseconds).UTC().AppendFormat(fmt.Appendf(dst, "%02d", milliseconds/3600e3), layout)
}

func serialTime(days float64, date1904 bool) time.Time {
	const unixEpoch = 25569 // in days since 1899-12-30
	switch {
	case date1904:
		days += 1462
	case days >= 1 && days < 60: // before the 29 February 1900 that sheets believe in
		days++
	}
	return time.UnixMilli(int64(math.Round((days - unixEpoch) * 86400e3))).UTC()
}
