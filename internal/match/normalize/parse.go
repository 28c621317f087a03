package normalize

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/erdb/erdb/internal/base/textnorm"
	"github.com/erdb/erdb/internal/match/scalar"
)

// CalendarDate is a date with zero for the parts that are unknown.
type CalendarDate struct{ Year, Month, Day int }

// A date is compared as yyyymmdd, followed by hhmmss if it has a time.
const (
	DayDigits       = 8
	TimestampDigits = 14
)

func putDigits(text []byte, n int) {
	for i := len(text) - 1; i >= 0; i, n = i-1, n/10 {
		text[i] = '0' + byte(n%10)
	}
}

// timeOfDay returns the first time in text as hhmmss.
func timeOfDay(text []byte) (clock int, ok bool) {
	at := bytes.IndexByte(text, ':')
	two := func(i int) (n int) {
		for _, c := range text[min(max(i, 0), len(text)):min(i+2, len(text))] {
			if IsDigit(c) {
				n = n*10 + int(c-'0')
			}
		}
		return n
	}
	if at < 1 {
		return 0, false
	}
	hour, clock := two(at-2), 100*two(at+1)
	if at+3 < len(text) && text[at+3] == ':' {
		clock += two(at + 4)
	}
	if half := bytes.ToLower(bytes.TrimLeft(text[at:], "0123456789:. ")); len(half) > 1 && (half[0] == 'a' || half[0] == 'p') && (half[1] == 'm' || half[1] == '.') {
		hour = hour%12 + 12*int(scalar.Indicator(half[0] == 'p'))
	}
	return hour*10000 + clock, true
}

var defaultDates = []CalendarDate{{1970, 1, 1}, {1899, 12, 30}, {1899, 12, 31}, {1111, 11, 11}, {1911, 11, 11}, {2099, 12, 31}}

// isPlaceholder reports whether d is the minimum or maximum of a common date type, or a common
// default.
func (d CalendarDate) isPlaceholder() bool {
	newYear := d.Month <= 1 && d.Day <= 1
	return d.Year <= 1 || d.Year == 9999 || newYear && (d.Year == 1900 || d.Year == 1901 || d.Year == 1753) || slices.Contains(defaultDates, d)
}

func fullYear(twoDigits int) int {
	if twoDigits < 30 {
		return 2000 + twoDigits
	}
	return 1900 + twoDigits
}

// ParseDate reads the scanned value as a date, ignoring any time after it. dayFirst resolves ambiguous
// dates such as 03/04/2001.
func (pr *Profiler) ParseDate(dayFirst bool) (d CalendarDate, ok bool) {
	const buddhistEra = 543
	if d, ok = pr.parseDigits(dayFirst); d.Year > 2400 && d.Year < 2700 {
		d.Year -= buddhistEra
	}
	return d, ok
}

// eras has the year before the first of each Japanese reign, and of the Republic of China.
var eras = func() map[string]int {
	years := map[string]int{}
	for name, year := range map[string]int{"明治": 1867, "大正": 1911, "昭和": 1925, "平成": 1988, "令和": 2018, "民国": 1911} {
		years[string(textnorm.AppendFolded(nil, name))] = year
	}
	return years
}()

func (pr *Profiler) parseDigits(dayFirst bool) (d CalendarDate, ok bool) {
	var parts, widths [3]int
	n, month, era := 0, 0, 0
	if pr.Has&HasWide != 0 {
		era = eras[string(pr.Plain[:min(4, len(pr.Plain))])]
	}
	for _, p := range pr.Segments {
		for text := pr.Bytes(p); len(text) > 0 && n+min(month, 1) < 3; {
			i, value := 0, 0
			for ; i < len(text) && i < 8 && IsDigit(text[i]); i++ {
				value = value*10 + int(text[i]-'0')
			}
			switch {
			case i == 0:
				for i < len(text) && !IsDigit(text[i]) {
					i++
				}
				if month == 0 {
					month = int(pr.Vocab.Find(Hash32(text[:i])).Month)
				}
			case n == 0 && i == 8:
				return compactDate(value, dayFirst), true
			case i == 5 && len(pr.Plain) == 5: // a spreadsheet's count of days
				year, month, day := time.Date(1899, 12, 30+value, 0, 0, 0, 0, time.UTC).Date()
				return CalendarDate{year, int(month), day}, true
			case i > 4:
				return d, false
			default:
				parts[n], widths[n] = value, i
				n++
			}
			text = text[i:]
		}
	}
	switch {
	case era > 0 && n == 2 && pr.Segments[0].End > 4: // the first year is a word
		return CalendarDate{era + 1, parts[0], parts[1]}, true
	case era > 0:
		return CalendarDate{era + parts[0], parts[1], parts[2]}, n > 0
	case n == 1 && widths[0] == 4:
		return CalendarDate{parts[0], month, 0}, true
	case n == 2 && month != 0 && widths[0] == 4:
		return CalendarDate{parts[0], month, parts[1]}, true
	case n == 2 && month != 0:
		d, widths[2] = CalendarDate{parts[1], month, parts[0]}, widths[1]
	case n == 2 && widths[0] == 4 && widths[1] <= 2:
		return CalendarDate{parts[0], parts[1], 0}, true
	case n == 2 && widths[1] == 4 && widths[0] <= 2:
		return CalendarDate{parts[1], parts[0], 0}, true
	case n < 3 || widths[1] > 2:
		return d, false
	case widths[0] == 4:
		return CalendarDate{parts[0], parts[1], parts[2]}, widths[2] <= 2
	default:
		d = orderDate(parts[0], parts[1], parts[2], dayFirst)
	}
	if widths[2] <= 2 {
		d.Year = fullYear(d.Year)
	}
	return d, widths[0] <= 2 && widths[2] != 3
}

func orderDate(first, second, year int, dayFirst bool) CalendarDate {
	if first > 12 || dayFirst && second <= 12 {
		return CalendarDate{year, second, first}
	}
	return CalendarDate{year, first, second}
}

// compactDate reads eight digits as yyyymmdd, unless only a final year gives a valid date.
func compactDate(n int, dayFirst bool) CalendarDate {
	d := CalendarDate{n / 10000, n / 100 % 100, n % 100}
	if (d.Month == 19 || d.Month == 20) && (d.Year < 1800 || d.Year > 2100 || d.Year%100 <= 12 && d.Day > 31) {
		return orderDate(n/1000000, n/10000%100, n%10000, dayFirst)
	}
	return d
}

// ParseNumber reads the first number in text and returns the text after it. It accepts 1,234.5,
// 1.234,5 and 1 234,5; if plain is set, it accepts no thousands separator.
func ParseNumber(text []byte, plain bool) (x float64, rest []byte, ok bool) {
	i := 0
	for i < len(text) && !IsDigit(text[i]) {
		i++
	}
	if i == len(text) {
		return 0, nil, false
	}
	start, decimals := i, -1
	if i > 0 && text[i-1] == '.' && (i == 1 || !IsLetter(text[i-2])) {
		start, decimals = i-1, 0
	}
	for end := min(len(text), i+40); i < end; i++ {
		c := text[i]
		if IsDigit(c) {
			x = x*10 + float64(c-'0')
			if decimals >= 0 {
				decimals++
			}
			continue
		}
		run := 0
		for i+1+run < len(text) && IsDigit(text[i+1+run]) {
			run++
		}
		more := i+2+run < len(text) && (text[i+1+run] == ',' || text[i+1+run] == '.') && IsDigit(text[i+2+run])
		if run == 0 || decimals >= 0 {
			break
		}
		if !plain && run == 3 && x > 0 && (c == ',' || c == ' ' || c == '\'' || c == '.' && more) {
			continue
		}
		if c != '.' && (c != ',' || plain && (more || run < 3)) {
			break
		}
		decimals = 0
	}
	x /= math.Pow10(max(decimals, 0))
	if start > 0 && text[start-1] == '-' && (start == 1 || byteClass[text[start-2]] == 0) {
		x = -x
	}
	return x, text[i:], true
}

// parseSeconds reads the scanned value as 1:02:03 or 4m 13s, and otherwise returns x.
func (pr *Profiler) parseSeconds(x float64) float64 {
	if !pr.IsDuration() {
		return x
	}
	total := 0.0
	for rest := pr.Folded; ; {
		part, after, ok := ParseNumber(rest, true)
		if !ok {
			return total
		}
		total, rest = total*60+part, after
	}
}

// IsDuration reports whether the scanned value is a length of time in two or more units.
func (pr *Profiler) IsDuration() bool {
	_, rest, ok := ParseNumber(pr.Folded, true)
	if !ok || len(rest) < 2 || len(pr.Folded) > 16 {
		return false
	}
	if rest[0] == ' ' {
		rest = rest[1:]
	}
	_, _, more := ParseNumber(rest, true)
	return more && (rest[0] == ':' || rest[0]|0x20 == 'm' || rest[0]|0x20 == 'h')
}
