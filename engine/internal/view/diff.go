package view

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// span is a run of text that is highlighted, or is not.
type span struct {
	Text   string
	Marked bool
}

// diff marks what each of two texts has that the other lacks. It aligns words
// first, and goes down to characters only where the two spellings are close, so
// unrelated words are never matched letter by letter. Letter case is ignored,
// and against a blank nothing is marked. The work is quadratic: clip the texts.
func diff(a, b string) (left, right []span) {
	if a == "" || b == "" || strings.EqualFold(a, b) {
		return extend(nil, a, false), extend(nil, b, false)
	}
	x, y, pair := words(a), words(b), align
	if len(x) == len(y) && !strings.ContainsFunc(a+b, unicode.IsLetter) {
		pair = zip // the parts of a date or a phone number keep their places
	}
	pair(x, y, func(x, y []string, same bool) {
		gapA, gapB := strings.Join(x, ""), strings.Join(y, "")
		if same || !alike(gapA, gapB) {
			left, right = extend(left, gapA, !same), extend(right, gapB, !same)
			return
		}
		align(characters(gapA), characters(gapB), func(x, y []string, same bool) {
			left, right = extend(left, strings.Join(x, ""), !same), extend(right, strings.Join(y, ""), !same)
		})
	})
	return tidy(left), tidy(right)
}

// alike reports whether two thirds of the characters of two texts align, in few runs.
func alike(a, b string) bool {
	x, y := characters(a), characters(b)
	shared, runs := 0, 0
	align(x, y, func(x, _ []string, same bool) {
		if same {
			shared, runs = shared+len(x), runs+1
		}
	})
	return 3*shared >= len(x)+len(y) && 2*runs <= shared+2
}

func extend(spans []span, text string, marked bool) []span {
	switch last := len(spans) - 1; {
	case text == "":
	case last >= 0 && spans[last].Marked == marked:
		spans[last].Text += text
	default:
		spans = append(spans, span{text, marked})
	}
	return spans
}

// tidy marks the spaces between two marks, so a phrase reads as one, and takes
// those at either end out of a mark that has more to it.
func tidy(spans []span) (tidied []span) {
	var bridged []span
	for i, s := range spans {
		bridged = extend(bridged, s.Text, s.Marked || i > 0 && i < len(spans)-1 && strings.TrimSpace(s.Text) == "")
	}
	for _, s := range bridged {
		core := cmp.Or(strings.TrimSpace(s.Text), s.Text)
		before, after, _ := strings.Cut(s.Text, core)
		tidied = extend(extend(extend(tidied, before, false), core, s.Marked), after, false)
	}
	return tidied
}

// cut splits text before each rune that begins a piece. A combining mark never does.
func cut(text string, begins func(previous, r rune) bool) (pieces []string) {
	start, previous := 0, rune(0)
	for at, r := range text {
		if unicode.IsMark(r) {
			continue
		}
		if at > 0 && begins(previous, r) {
			pieces, start = append(pieces, text[start:at]), at
		}
		previous = r
	}
	if text != "" {
		pieces = append(pieces, text[start:])
	}
	return pieces
}

func characters(text string) []string { return cut(text, func(_, _ rune) bool { return true }) }

func words(text string) []string {
	return cut(text, func(previous, r rune) bool { return !inWord(previous) || !inWord(r) })
}

func inWord(r rune) bool { return unicode.In(r, unicode.L, unicode.N) && !unicode.Is(unicode.Han, r) }

// zip is align for lists of one length whose items never move.
func zip(a, b []string, visit func(x, y []string, same bool)) {
	for i := range a {
		visit(a[i:i+1], b[i:i+1], a[i] == b[i])
	}
}

// align visits, in order, the runs that a and b share and the gaps between
// them. It shares as many bytes as it can, so a word outweighs a space.
func align(a, b []string, visit func(x, y []string, same bool)) {
	width := len(b) + 1
	shared := make([]int32, (len(a)+1)*width)
	for i, x := range slices.Backward(a) {
		for j, y := range slices.Backward(b) {
			at := i*width + j
			if shared[at] = max(shared[at+1], shared[at+width]); strings.EqualFold(x, y) {
				shared[at] = shared[at+width+1] + int32(len(x))
			}
		}
	}
	equal := func(i, j int) bool { return i < len(a) && j < len(b) && strings.EqualFold(a[i], b[j]) }
	for i, j := 0, 0; i < len(a) || j < len(b); {
		fromI, fromJ, same := i, j, equal(i, j)
		for (i < len(a) || j < len(b)) && equal(i, j) == same {
			switch {
			case same:
				i, j = i+1, j+1
			case j == len(b) || i < len(a) && shared[(i+1)*width+j] >= shared[i*width+j+1]:
				i++
			default:
				j++
			}
		}
		visit(a[fromI:i], b[fromJ:j], same)
	}
}
