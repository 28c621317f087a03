package table

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const timeOfDay = "15:04:05.999999999"

// appendTimestamp formats t in ISO 8601, as a date if it is midnight.
func appendTimestamp(dst []byte, t time.Time) []byte {
	if t.Truncate(24 * time.Hour).Equal(t) {
		return t.AppendFormat(dst, time.DateOnly)
	}
	return t.AppendFormat(dst, time.DateOnly+" "+timeOfDay)
}

// parseTimestamp is the inverse of appendTimestamp, for years of any sign and length.
func parseTimestamp(text string) (time.Time, error) {
	yearEnd := 1 + strings.IndexByte(text[1:], '-')
	year, err := strconv.Atoi(text[:yearEnd])
	if err != nil {
		return time.Time{}, fmt.Errorf("%q is not a date", text)
	}
	const leapYear = 2000
	rest := strconv.Itoa(leapYear) + text[yearEnd:]
	t, err := time.Parse(time.DateTime[:min(len(rest), len(time.DateTime))], rest)
	return t.AddDate(year-leapYear, 0, 0), err
}

// AppendNumber formats f with the fewest digits that identify it among floats
// of bitSize bits, without an exponent where it could be a code. NaN is blank.
func AppendNumber(dst []byte, f float64, bitSize int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return dst
	case size >= 1e30 || size != 0 && size < 1e-10:
		return strconv.AppendFloat(dst, f, 'e', -1, bitSize)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bitSize)
}

// roundToDigits rounds f to digitCount significant decimal digits.
func roundToDigits(f float64, digitCount int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'e', digitCount-1, 64), 64) // formatted floats parse
	return rounded
}
