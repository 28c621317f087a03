package synth

import (
	_ "embed" // The grammar is text files.
	"maps"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/erdb/erdb/internal/match/lexicon"
)

var (
	//go:embed grammar/people.txt
	peopleRules string
	//go:embed grammar/things.txt
	thingRules string
	//go:embed grammar/locales.txt
	localeRules string
)

// A rule is a line "name: choices", continued on indented lines. Bars part the
// choices, or spaces if there is no bar. "name SIZE FLAT: choices" is instead a
// Zipf vocabulary of SIZE words: the choices, then words made by "name+".
// "de.name" replaces "name" in the locale de. "=name" has the headers of a
// column, and "@name" the ways to compose it from fields.
//
// In a choice, {name} is a field of the record or else a draw from that rule,
// {^name} is the same with a capital, # is a digit, % a digit other than 0,
// $ a capital letter and ~ a space.
type rule struct {
	choices []string
	size    int
	flat    float64
}

type grammar map[string]rule

// grammars has the grammar of each locale.
var grammars = sync.OnceValue(func() map[string]grammar {
	text := strings.NewReplacer("\n  ", " ",
		"<female>", strings.Join(lexicon.FemaleNames, " "),
		"<male>", strings.Join(lexicon.MaleNames, " "),
	).Replace(peopleRules + thingRules + localeRules)
	all := map[string]grammar{"en": {}}
	for line := range strings.Lines(text) {
		head, body, ok := strings.Cut(strings.TrimSpace(line), ":")
		if !ok {
			continue
		}
		r := rule{choices: strings.Fields(body)}
		if strings.Contains(body, "|") {
			r.choices = strings.Split(strings.TrimSuffix(body, "|"), "|")
		}
		for i, choice := range r.choices {
			r.choices[i] = strings.ReplaceAll(strings.TrimSpace(choice), "~", " ")
		}
		words := strings.Fields(head)
		if len(words) == 3 {
			r.size, r.flat = atoi(words[1]), float64(atoi(words[2]))
		}
		locale, name, local := strings.Cut(words[0], ".")
		if !local {
			locale, name = "en", words[0]
		}
		if all[locale] == nil {
			all[locale] = maps.Clone(all["en"])
		}
		all[locale][name] = r
	}
	return all
})

func atoi(s string) int {
	n, _ := strconv.Atoi(s) // Only ever given digits that this package wrote.
	return n
}

// choice draws from a rule without expanding it. An unknown rule gives "".
func (g *gen) choice(name string) string {
	if choices := g.grammar[name].choices; len(choices) > 0 {
		return g.pick(choices...)
	}
	return ""
}

// word draws from a rule.
func (g *gen) word(name string) string {
	r := g.grammar[name]
	if r.size == 0 {
		return g.expand(g.choice(name))
	}
	if g.narrow > 0 {
		r.size = min(r.size, g.narrow)
	}
	rank := g.zipf(r.size, r.flat)
	if rank < len(r.choices) {
		return r.choices[rank]
	}
	return g.shared(name, rank, func() string { return g.word(name + "+") })
}

// expand fills in a template.
func (g *gen) expand(template string) string {
	if !strings.ContainsAny(template, "{#%$") {
		return template
	}
	var room [64]byte
	out := room[:0]
	for i := 0; i < len(template); i++ {
		switch c := template[i]; c {
		case '#':
			out = append(out, byte('0'+g.below(10)))
		case '%':
			out = append(out, byte('1'+g.below(9)))
		case '$':
			out = append(out, byte('A'+g.below(26)))
		case '{':
			end := i + strings.IndexByte(template[i:], '}')
			name, raised := strings.CutPrefix(template[i+1:end], "^")
			value, ok := g.fields[name]
			if !ok {
				value = g.word(name)
			}
			if raised {
				value = capital(value)
			}
			out, i = append(out, value...), end
		default:
			out = append(out, c)
		}
	}
	return string(out)
}

func capital(s string) string {
	r, n := utf8.DecodeRuneInString(s)
	if !unicode.IsLower(r) {
		return s
	}
	return string(unicode.ToUpper(r)) + s[n:]
}

func titleCase(s string) string {
	words := strings.Fields(s)
	for i, w := range words {
		if i == 0 || len(w) > 3 {
			words[i] = capital(w)
		}
	}
	return strings.Join(words, " ")
}

func initial(s string) string {
	_, n := utf8.DecodeRuneInString(s)
	return s[:n]
}
