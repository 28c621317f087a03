package compare

import "github.com/erdb/erdb/internal/match/normalize"

// CompareDates compares two different dates, given the bits of the more frequent and the field's mean
// bits.
func (cp *Comparer) CompareDates(s, t []byte, bits, typical float32) (Level, float32) {
	if len(s) != normalize.DayDigits && len(s) != normalize.TimestampDigits || len(t) != normalize.DayDigits && len(t) != normalize.TimestampDigits {
		return cp.compareCodes(s, t, bits, normalize.RoleDate)
	}
	if string(s[:normalize.DayDigits]) == string(t[:normalize.DayDigits]) {
		if len(s) != len(t) {
			return LevelWithin, bits
		}
		return LevelSimilar, min(bits, 8)
	}
	s, t = s[:normalize.DayDigits], t[:normalize.DayDigits]
	year, month, day := string(s[:4]) == string(t[:4]), string(s[4:6]) == string(t[4:6]), string(s[6:]) == string(t[6:])
	vague := func(d []byte) bool { return string(d[6:]) == "00" && (month || string(d[4:6]) == "00") }
	switch gap := max(toDayNumber(s)-toDayNumber(t), toDayNumber(t)-toDayNumber(s)) / 365; {
	case string(s[4:]) == "0000" && string(t[4:]) == "0000" && gap != 100: // years alone
		return gradeGap(float64(gap), 0, 0, 1, 11), bits - 1 - float32(gap)
	case year && string(s[4:6]) == string(t[6:]) && string(s[6:]) == string(t[4:6]), string(s[2:]) == string(t[2:]):
		return LevelVariant, bits - 1
	case year && (vague(s) || vague(t)):
		return LevelWithin, min(bits, typical-8)
	}
	d := cp.editor.distance(s, t)
	switch {
	case d == 1:
		return LevelTypo, bits - 4.5
	case year && (string(s[4:]) == "0101" || string(t[4:]) == "0101"):
		return LevelWithin, min(bits, typical-8)
	case year && (month || day), month && day:
		return LevelSimilar, bits - 6.5
	case d == 2, max(toDayNumber(s)-toDayNumber(t), toDayNumber(t)-toDayNumber(s)) <= 400, year && (string(s[4:6]) == string(t[6:]) || string(s[6:]) == string(t[4:6])):
		return LevelPartial, bits - 9.5
	}
	return LevelDiffers, 0
}

// toDayNumber returns the approximate day number of a date written as yyyymmdd.
func toDayNumber(d []byte) int {
	two := func(i int) int { return int(d[i]-'0')*10 + int(d[i+1]-'0') }
	return (two(0)*100+two(2))*365 + two(4)*30 + two(6)
}
