package view

import (
	"math"
	"slices"
)

const (
	// excerptContext is how many characters an excerpt shows before the first difference.
	excerptContext = 120
	// maxAlignedLength bounds the characters of a long value that diff aligns, since it is quadratic.
	maxAlignedLength = 3000
)

// diffValues compares two values of any length. The excerpts have at most
// pairLength characters, from just before the first difference. full is nil
// unless an excerpt leaves something out.
func diffValues(a, b string) (excerpts, full [2][]span) {
	values := [2][]rune{[]rune(clip(a, math.MaxInt)), []rune(clip(b, math.MaxInt))}
	if max(len(values[0]), len(values[1])) <= pairLength {
		excerpts[0], excerpts[1] = diff(string(values[0]), string(values[1]))
		return excerpts, full
	}
	shorter, prefix, suffix := min(len(values[0]), len(values[1])), 0, 0
	for prefix < shorter && values[0][prefix] == values[1][prefix] {
		prefix++
	}
	for prefix+suffix < shorter && values[0][len(values[0])-1-suffix] == values[1][len(values[1])-1-suffix] {
		suffix++
	}
	start := max(0, prefix-excerptContext)
	if slices.Equal(values[0], values[1]) {
		start = 0
	}
	// Some context stays in the aligned part, so that diff sees whole words.
	suffix = max(0, suffix-excerptContext)
	var middles [2]string
	for i, value := range values {
		middles[i] = string(value[start : len(value)-suffix])
	}
	if max(len(values[0]), len(values[1]))-start-suffix <= maxAlignedLength {
		full[0], full[1] = diff(middles[0], middles[1])
	} else {
		for i, value := range values {
			full[i] = extend(extend(nil, string(value[start:prefix]), false), string(value[prefix:len(value)-suffix]), shorter > 0)
		}
	}
	for i, value := range values {
		full[i] = extend(full[i], string(value[len(value)-suffix:]), false)
		if start > 0 {
			excerpts[i] = []span{{Text: "…"}}
		}
		excerpts[i] = append(excerpts[i], clipSpans(full[i], pairLength)...)
		full[i] = append(extend(nil, string(value[:start]), false), full[i]...)
	}
	return excerpts, full
}

// clipSpans returns the first length characters of spans.
func clipSpans(spans []span, length int) (clipped []span) {
	for _, s := range spans {
		characters := []rune(s.Text)
		if len(characters) > length {
			return extend(extend(clipped, string(characters[:length]), s.Marked), "…", false)
		}
		clipped, length = append(clipped, s), length-len(characters)
	}
	return clipped
}
