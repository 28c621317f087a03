package normalize

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// addCodes adds a token for each code in the scanned value. It overwrites the scanned value.
func (pr *Profiler) addCodes() {
	items := pr.splitCodeList()
	if items == nil {
		pr.addCode()
	}
	for _, item := range items[:min(len(items), maxItems)] {
		pr.Folded = append(pr.Folded[:0], item...)
		if pr.split(); len(pr.Segments) > 0 {
			pr.addCode()
		}
	}
}

var listDelimiter = regexp.MustCompile(`[,;|\n]|:::| / `)

// splitCodeList returns the items of the scanned value, or nil if it is a single code.
func (pr *Profiler) splitCodeList() []string {
	if len(pr.Segments) < 2 || len(pr.Plain) < 8 || !bytes.ContainsAny(pr.Folded, ",;| \n:") {
		return nil
	}
	items, minSize := listDelimiter.Split(strings.TrimRight(string(pr.Folded), ",;| "), -1), 4
	if len(items) == 1 { // a space also separates the groups of one code
		items, minSize = strings.Fields(items[0]), 8
	}
	if len(items) < 2 || slices.ContainsFunc(items, func(item string) bool {
		return len(strings.Trim(item, ` "'[]:`)) < minSize || !strings.ContainsAny(item, "0123456789")
	}) {
		return nil
	}
	return items
}

// addCode adds the scanned value as one token, without punctuation, a scheme or leading zeros.
func (pr *Profiler) addCode() {
	text, has := pr.withoutMask(pr.withoutPointZero()), pr.Has
	if has&HasLetter != 0 && len(pr.Segments) > 1 && len(text) == len(pr.Plain) {
		if text = pr.withoutCodeAffixes(); leadingDigits(text) == len(text) {
			has = HasDigit
		}
	}
	if text = TrimZeros(text); len(text) == 13 && has == HasDigit {
		if text = TrimZeros(pr.toISBN10(text)); text[len(text)-1] == 'x' {
			has |= HasLower
		}
	}
	if len(text) > maxTokenSize { // two long URLs may differ only at the end
		pr.scratch = fmt.Appendf(pr.scratch[:0], "%s%016x", text[:maxTokenSize-16], Hash64(text))
		text = pr.scratch
	}
	switch {
	case isFiller(pr.Plain), string(text) == "0":
	case has == HasDigit:
		pr.addToken(text, ClassNumber)
	case has&HasDigit != 0:
		pr.addToken(text, ClassCode)
	default:
		pr.addToken(text, ClassWord)
	}
}

// codePrefixes are the schemes and labels that may precede an identifier.
var codePrefixes = strings.Fields("http https www dx doi urn isbn isbn10 isbn13 issn ean upc gtin pmid orcid")

// withoutCodeAffixes returns the scanned value without its scheme, label or
// resolver, and a URL without its default page or tracking parameters.
func (pr *Profiler) withoutCodeAffixes() []byte {
	if bytes.Contains(pr.Folded, []byte("%2F")) {
		pr.Folded = bytes.ReplaceAll(pr.Folded, []byte("%2F"), []byte("/"))
		pr.split()
	}
	start, previous := int32(0), ""
	for _, p := range pr.Segments[:max(len(pr.Segments)-1, 0)] {
		word := string(pr.Bytes(p))
		i := slices.Index(codePrefixes, word)
		isResolver := word == "org" && (previous == "doi" || previous == "orcid")
		isLength := previous == "isbn" && (word == "10" || word == "13") && len(pr.Plain)-int(p.End) >= 10
		if i < 0 && !isResolver && !isLength {
			break
		}
		if start, previous = p.End, ""; i >= 0 {
			previous = codePrefixes[i]
		}
	}
	for _, p := range pr.Segments {
		if word := pr.Bytes(p); p.Offset > start && (p.Separator == '?' && string(word) == "utm" ||
			p.Separator == '/' && string(word) == "index" && slices.Contains([]string{"html", "htm", "php"}, string(pr.Plain[p.End:]))) {
			return pr.Plain[start:p.Offset]
		}
	}
	return pr.Plain[start:]
}

// toISBN10 returns the ten-character form of a valid ISBN-13, and any other 13 digits unchanged.
// The reverse conversion would alter one in eleven of all other ten-digit codes.
func (pr *Profiler) toISBN10(digits []byte) []byte {
	if string(digits[:3]) != "978" {
		return digits
	}
	sum := 0
	for i, c := range digits {
		sum += int(c-'0') * (1 + i%2*2)
	}
	if sum%10 != 0 {
		return digits
	}
	sum = 0
	for i, c := range digits[3:12] {
		sum += int(c-'0') * (i + 1)
	}
	pr.scratch = append(append(pr.scratch[:0], digits[3:12]...), "0123456789x"[sum%11])
	return pr.scratch
}

var scientificNotation = regexp.MustCompile(`^\d(?:[.,](\d+)[eE]\+?|[eE]\+)(\d\d?)$`)

// expandScientific rewrites a number in scientific notation in full. Spreadsheets
// save long codes so, rounded to a few digits; exact is then false.
func expandScientific(value string) (expanded string, exact bool) {
	parts := scientificNotation.FindStringSubmatch(value)
	if parts == nil {
		return value, true
	}
	// The pattern admits only valid numbers.
	number, _ := strconv.ParseFloat(strings.Replace(value, ",", ".", 1), 64)
	exponent, _ := strconv.Atoi(parts[2])
	decimals := len(parts[1]) // a program that keeps nine has dropped only trailing zeros
	return strconv.FormatFloat(number, 'f', -1, 64), exponent < 6 || exponent <= 15 && decimals >= min(exponent, 9)
}

// TrimZeros removes leading zeros, but not the last character.
func TrimZeros(digits []byte) []byte {
	for len(digits) > 1 && digits[0] == '0' {
		digits = digits[1:]
	}
	return digits
}

var ascendingDigits = []byte("01234567890")

// isFiller reports whether text is one repeated character, or ascending digits.
func isFiller(text []byte) bool {
	if len(text) < 5 {
		return false
	}
	return bytes.Equal(text[1:], text[:len(text)-1]) || len(text) > 7 && bytes.Contains(ascendingDigits, text)
}

// withoutPointZero returns the scanned text without the ".0" of an integer that was saved as a float.
func (pr *Profiler) withoutPointZero() []byte {
	if len(pr.Segments) == 2 && pr.Has == HasDigit && pr.Segments[1].Separator == '.' && string(pr.Bytes(pr.Segments[1])) == "0" {
		return pr.Bytes(pr.Segments[0])
	}
	return pr.Plain
}

// withoutMask returns only the last digits of a number that is partly masked by * or x.
func (pr *Profiler) withoutMask(text []byte) []byte {
	if !bytes.Contains(pr.Folded, []byte("***")) && !bytes.HasPrefix(text, []byte("xxx")) {
		return text
	}
	return bytes.TrimLeft(pr.Bytes(pr.Segments[len(pr.Segments)-1]), "x")
}

// WithoutScheme drops the http and www that may start a web address.
func (pr *Profiler) WithoutScheme(text []byte) []byte {
	for _, p := range pr.Segments[:min(2, len(pr.Segments)-1)] {
		if word := string(pr.Bytes(p)); word != "http" && word != "https" && word != "www" {
			break
		}
		text = pr.Plain[p.End:]
	}
	return text
}
