package normalize

import (
	"html"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

const escape = 0x1b

// markup matches an HTML tag, but not <a@b.org>, or a terminal's colour code.
var markup = regexp.MustCompile(`</?[A-Za-z][A-Za-z0-9]*(\s+[A-Za-z-]+=[^<>]*)?\s*/?>|\x1b\[[0-9;]*m`)

// symbolSpellings has the symbols whose meaning folding would change: 64½ to 641 2, and µg to mg.
var symbolSpellings = strings.NewReplacer("¼", " 1/4", "½", " 1/2", "¾", " 3/4", "µg", "mcg", "μg", "mcg", "×", "x", "′", "'")

// repair undoes what other programs did to a value: markup, HTML entities, escapes, and
// UTF-8 read as Windows-1252.
func repair(value string) string {
	if strings.ContainsAny(value, "<\x1b") {
		value = markup.ReplaceAllLiteralString(value, " ")
	}
	if len(value) > 6 && strings.IndexByte(value, ';') > 0 {
		value = html.UnescapeString(value)
	}
	if strings.ContainsAny(value, `\{`) {
		value = decodeEscapes(value)
	}
	if strings.Contains(value, "Ã") || strings.Contains(value, "Â") || strings.Contains(value, "Å") || strings.Contains(value, "â€") {
		if raw, err := charmap.Windows1252.NewEncoder().String(value); err == nil && utf8.ValidString(raw) {
			value = raw
		}
	}
	if strings.ContainsAny(value, "¼½¾µμ×′") {
		value = symbolSpellings.Replace(value)
	}
	return value
}
