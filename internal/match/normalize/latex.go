package normalize

import (
	"regexp"
	"strconv"
	"strings"
)

// escapeSequence matches a JSON escape, a LaTeX accent, any other LaTeX command
// with the spaces that end it, or a LaTeX grouping character.
var escapeSequence = regexp.MustCompile("\\\\u[0-9a-fA-F]{4}|\\\\[`'^\"~=.]|\\\\[A-Za-z]+ *|\\\\[&%#_$/]|[{}$]")

// latexCommands maps the name of each known command to the text that replaces it.
// Accents and font changes are removed, since folding discards both.
var latexCommands = func() map[string]string {
	commands := map[string]string{"aa": "a", "dh": "d", "dj": "d", "textendash": "-", "textemdash": "-", "textquotesingle": "'", "ldots": " "}
	for name := range strings.FieldsSeq("ss ae oe o l i j th") {
		commands[name] = name
	}
	for name := range strings.FieldsSeq(`b c d h k r t u v emph em it bf rm sc tt textit textbf textrm textsc texttt textsl text
		mathrm mathbf mathit mathcal mathbb mbox ensuremath relax url textsubscript textsuperscript`) {
		commands[name] = ""
	}
	for i, name := range strings.Fields("alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho varsigma sigma tau upsilon phi chi psi omega") {
		commands[name] = string(rune('α' + i))
	}
	return commands
}()

// decodeEscapes replaces LaTeX commands and JSON escapes by the text that they stand for.
// A backslash before an unknown word, as in a Windows path, is kept.
func decodeEscapes(value string) string {
	return escapeSequence.ReplaceAllStringFunc(value, func(sequence string) string {
		switch name := strings.TrimRight(sequence[1:], " "); {
		case name == "":
			return ""
		case !IsLetter(name[0]):
			return strings.Trim(name, "`'^\"~=.")
		default:
			if decoded, err := strconv.Unquote(`"` + sequence + `"`); err == nil && len(name) == len("u0000") && name[0] == 'u' {
				return decoded
			}
			if text, ok := latexCommands[strings.ToLower(name)]; ok {
				return text
			}
			if name == "n" {
				return " "
			}
			return sequence
		}
	})
}
