package normalize

import (
	"bytes"
	"math"
)

// angleParts is the numbers and hemisphere letters of a coordinate or a coordinate pair.
type angleParts struct {
	numbers     [6]float64
	numberCount int
	// hemispheres has the letters n, s, e and w; positions has the count of numbers before each.
	hemispheres     [2]byte
	positions       [2]int
	hemisphereCount int
}

func splitAngles(text []byte) (parts angleParts, ok bool) {
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch isSign := c == '-' && i+1 < len(text) && IsDigit(text[i+1]) && (i == 0 || !IsDigit(text[i-1])); {
		case IsDigit(c) || isSign:
			if parts.numberCount == len(parts.numbers) {
				return parts, false
			}
			number, rest, _ := ParseNumber(text[i:], true)
			parts.numbers[parts.numberCount], i = number, len(text)-len(rest)-1
			parts.numberCount++
		case !IsLetter(c), c|0x20 == 'o', c|0x20 == 'd': // º folds to o
		case bytes.IndexByte([]byte("nsew"), c|0x20) >= 0 && parts.hemisphereCount < 2:
			parts.hemispheres[parts.hemisphereCount], parts.positions[parts.hemisphereCount] = c|0x20, parts.numberCount
			parts.hemisphereCount++
		default:
			return parts, false
		}
	}
	return parts, parts.numberCount > 0
}

// ParseAngles reads one coordinate, or a latitude and a longitude, written with
// hemisphere letters or in degrees, minutes and seconds. The second result of a
// single coordinate is NaN. ok is false for plain decimal degrees.
func ParseAngles(text []byte) (angles [2]float64, ok bool) {
	parts, ok := splitAngles(text)
	n := parts.numberCount
	if !ok || parts.hemisphereCount == 0 && n <= 2 && bytes.IndexByte(text, '\'') < 0 {
		return angles, false
	}
	split := n
	switch {
	case parts.hemisphereCount == 2 && parts.positions[0] > 0:
		split = parts.positions[0]
	case parts.hemisphereCount == 2:
		split = parts.positions[1]
	case n > 3:
		split = n / 2
	}
	angles[1] = math.NaN()
	for i, numbers := range [2][]float64{parts.numbers[:split], parts.numbers[split:n]} {
		if i == 1 && len(numbers) == 0 {
			break
		}
		if angles[i], ok = toDegrees(numbers, parts.hemispheres[i]); !ok {
			return angles, false
		}
	}
	if split < n && (parts.hemispheres[0] == 'e' || parts.hemispheres[0] == 'w') {
		angles[0], angles[1] = angles[1], angles[0]
	}
	return angles, true
}

// toDegrees converts degrees, minutes and seconds to signed degrees, rounded to six decimals.
func toDegrees(numbers []float64, hemisphere byte) (float64, bool) {
	if len(numbers) == 0 || len(numbers) > 3 {
		return 0, false
	}
	if packed := numbers[0]; len(numbers) == 1 && packed >= 1e4 { // ddmmss
		numbers = []float64{math.Floor(packed / 1e4), math.Mod(math.Floor(packed/100), 100), math.Mod(packed, 100)}
	}
	degrees, scale := math.Abs(numbers[0]), 60.0
	for i, part := range numbers[1:] {
		if part < 0 || part >= 60 || numbers[i] != math.Trunc(numbers[i]) {
			return 0, false
		}
		degrees, scale = degrees+part/scale, scale*60
	}
	if math.Signbit(numbers[0]) || hemisphere == 's' || hemisphere == 'w' {
		degrees = -degrees
	}
	return math.Round(degrees*1e6) / 1e6, math.Abs(degrees) <= 180
}

// parseCoordinates reads the scanned value as one coordinate and NaN, or as a pair.
func (pr *Profiler) parseCoordinates() [2]float64 {
	if angles, ok := ParseAngles(pr.Folded); ok {
		return angles
	}
	first, rest, _ := ParseNumber(pr.Folded, true)
	second, _, isPair := ParseNumber(rest, true)
	switch {
	case !isPair:
		second = math.NaN()
	case bytes.HasPrefix(pr.Plain, []byte("point")): // WKT has the longitude first
		first, second = second, first
	}
	return [2]float64{first, second}
}
