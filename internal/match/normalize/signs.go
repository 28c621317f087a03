package normalize

import (
	"regexp"
	"strings"
)

// signPatterns find the signs that are part of a word: C++, C#, the blood group A-, a lens of -1.25.
var signPatterns = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`([\pL\d])\+\+([^\pL\d]|$)`), "$1 plus plus$2"},
	{regexp.MustCompile(`([\pL\d])\+([^\pL\d]|$)`), "$1 plus$2"},
	{regexp.MustCompile(`(^|\s)(\pL)#([^\pL\d]|$)`), "$1$2 sharp$3"},
	{regexp.MustCompile(`^(\pL{1,3})-$`), "$1 minus"},
	{regexp.MustCompile(`(^|\s)-(\d{1,2}\.\d)`), "${1}minus $2"},
}

// spellSigns writes as words the signs that the scanner would drop as punctuation.
func spellSigns(value string) string {
	if len(value) > maxValueSize || !strings.ContainsAny(value, "+#") && value[0] != '-' && value[len(value)-1] != '-' && !hasSpacedMinus(value) {
		return value
	}
	for _, s := range signPatterns {
		value = s.pattern.ReplaceAllString(value, s.replacement)
	}
	return value
}

func hasSpacedMinus(value string) bool {
	for {
		_, rest, found := strings.Cut(value, " -")
		if !found || rest != "" && IsDigit(rest[0]) {
			return found
		}
		value = rest
	}
}
