package synth

import (
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/erdb/erdb/internal/match/lexicon"
)

const keyboard = "qwertyuiopasdfghjklzxcvbnm"

// nearby is a character that could be typed for r.
func (g *gen) nearby(r rune) rune {
	step := g.pick(-1, 1)
	switch at := strings.IndexRune(keyboard, unicode.ToLower(r)); {
	case r >= '0' && r <= '9':
		return '0' + (r-'0'+rune(g.between(1, 9)))%10
	case at >= 0 && g.chance(0.6):
		return rune(keyboard[(at+step+len(keyboard))%len(keyboard)])
	case at >= 0:
		return rune(keyboard[g.below(len(keyboard))])
	case unicode.IsLetter(r) && unicode.IsLetter(r+rune(step)):
		return r + rune(step)
	}
	return r
}

// typo makes one slip of the fingers, seldom in the first character.
func (g *gen) typo(s string) string {
	r := []rune(s)
	if len(r) < 3 {
		return s
	}
	i := g.between(1, len(r)-1)
	if g.chance(0.06) {
		i = 0
	}
	switch u := g.float(); {
	case u < 0.35, unicode.IsDigit(r[i]) && u < 0.7:
		r[i] = g.nearby(r[i])
	case u < 0.6:
		r = slices.Delete(r, i, i+1)
	case u < 0.78:
		r = slices.Insert(r, i, g.pick(r[i], g.nearby(r[i])))
	case i > 0:
		r[i-1], r[i] = r[i], r[i-1]
	}
	return string(r)
}

// rewrite applies one of a rule's "from=to" choices that fits s, if any does.
func (g *gen) rewrite(name, s string) string {
	pairs := g.grammar[name].choices
	start := g.below(len(pairs))
	for i := range pairs {
		from, to, _ := strings.Cut(pairs[(start+i)%len(pairs)], "=")
		if at := strings.LastIndex(s, from); at >= 0 {
			return s[:at] + to + s[at+len(from):]
		}
	}
	return s
}

// worn gives s typos and misheard spellings with a usual chance of p.
func (g *gen) worn(topic, s string, p float64) string {
	for ; g.slips(topic, p); p = min(p, 0.12) {
		if g.chance(0.3) {
			s = g.rewrite("misheard", s)
		} else {
			s = g.typo(s)
		}
	}
	return s
}

// shortened abbreviates as often as the source does.
func (g *gen) shortened(name, s string) string {
	if g.chance(g.style.shortens) {
		return g.rewrite(name, s)
	}
	return s
}

// reworded is worn for a phrase, which may also lose a word, a space or its end.
func (g *gen) reworded(topic, s string, p float64) string {
	words := strings.Fields(s)
	if len(words) > 3 && g.slips(topic+" words", p/2) {
		i := g.between(1, len(words)-1)
		switch g.below(4) {
		case 0:
			words = slices.Delete(words, i, i+1)
		case 1:
			words[i-1], words[i] = words[i], words[i-1]
		case 2:
			words = slices.Replace(words, i-1, i+1, words[i-1]+words[i])
		default:
			words = words[:max(i, (len(words)*3+3)/4)]
		}
	}
	return g.worn(topic, strings.Join(words, " "), p)
}

func unaccented(s string) string {
	return norm.NFC.String(strings.Map(func(r rune) rune {
		if r >= 0x300 && r <= 0x36f {
			return -1
		}
		return r
	}, norm.NFD.String(s)))
}

// handle reduces a name to what could stand in an e-mail or web address.
func handle(s string) string {
	return strings.Map(func(r rune) rune {
		if r = unicode.ToLower(r); r >= 'a' && r <= 'z' {
			return r
		}
		return -1
	}, unaccented(s))
}

// masked writes the characters of value over the underscores of a mask.
func masked(mask, value string) string {
	out := []byte(mask)
	for i, c := range out {
		if c == '_' && value != "" {
			out[i], value = value[0], value[1:]
		}
	}
	return strings.ReplaceAll(string(out), "_", "") + value
}

var nicknames = sync.OnceValue(func() map[string][]string {
	byName := map[string][]string{}
	for _, group := range lexicon.Nicknames {
		byName[group[0]] = append(byName[group[0]], group[1:]...)
	}
	return byName
})

// nickname is a familiar form of a name. Some are made up, since no list has all.
func (g *gen) nickname(name string) string {
	if known := nicknames()[strings.ToLower(name)]; len(known) > 0 && g.chance(0.9) {
		return capital(g.pick(known...))
	}
	if len(name) > 5 && len(name) == len([]rune(name)) {
		return name[:g.between(3, 4)] + g.pick("", "", "ie", "y")
	}
	return name
}

// confusable reports whether two given names could be taken for one.
func confusable(a, b string) bool {
	a, b = strings.ToLower(a), strings.ToLower(b)
	forms := nicknames()[a]
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) || slices.Contains(forms, b) ||
		slices.ContainsFunc(nicknames()[b], func(form string) bool { return form == a || slices.Contains(forms, form) })
}
