package token

import (
	"encoding/binary"
	"math/bits"
	"unicode"
	"unicode/utf8"

	"github.com/erdb/erdb/internal/base/textnorm"
)

// Span is the token text[Start:End] of the text that Split returns.
type Span struct{ Start, End int }

// Padding is the capacity that Split leaves after its text, so that a caller
// may load any token in whole machine words.
const Padding = 16

// Splitter cuts texts under one scheme, reusing its memory. It serves one
// goroutine.
type Splitter struct {
	scheme  Scheme
	text    []byte
	spans   []Span
	stemmer stemmer
}

// NewSplitter returns a splitter for the scheme.
func (s Scheme) NewSplitter() *Splitter { return &Splitter{scheme: s} }

// Each calls visit with each token of text in order, repeats included. A token
// is never empty, and is valid only during the call.
func (s *Splitter) Each(text string, visit func(token []byte)) {
	normal, spans := s.Split(text)
	for _, span := range spans {
		visit(normal[span.Start:span.End:span.End])
	}
}

// Split gives the tokens that Each visits, as spans of a normalised text. Both
// results are valid until the splitter's next call.
func (s *Splitter) Split(text string) ([]byte, []Span) {
	s.reserve(len(text))
	if !s.translateASCII(text) {
		s.translate(text)
	}
	s.findRuns()
	switch s.scheme.kind {
	case stems:
		s.stem()
	case qgram:
		s.findGrams()
	}
	return s.text, s.spans
}

// gap stands for every separator in a translated text.
const gap = ' '

// asciiTables holds, for each kind, what an ASCII byte translates to.
var asciiTables = func() (tables [qgram + 1][256]byte) {
	for k := range tables {
		for c := range rune(utf8.RuneSelf) {
			tables[k][c] = byte(kind(k).translate(c))
		}
	}
	return tables
}()

func (k kind) translate(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return gap
	case k == space:
		return r
	case k == qgram || unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r):
		return textnorm.FoldCase(r)
	}
	return gap
}

// reserve makes room for a text of n bytes and its padding, keeping s.text.
func (s *Splitter) reserve(n int) {
	if cap(s.text) < n+Padding {
		s.text = append(make([]byte, 0, n+n/4+Padding), s.text...)
	}
}

// translateASCII is translate for the usual text. It reports false for any other.
func (s *Splitter) translateASCII(text string) bool {
	table, out := &asciiTables[s.scheme.kind], s.text[:len(text)]
	var all byte
	for i := range out {
		all |= text[i]
		out[i] = table[text[i]]
	}
	s.text = out
	return all < utf8.RuneSelf
}

// translate leaves in s.text the normal form of text, with gaps for separators.
// A byte that is not UTF-8 is kept as a letter, so that different texts in a
// legacy encoding stay different.
func (s *Splitter) translate(text string) {
	k, out := s.scheme.kind, s.text[:0]
	if k != space {
		text = textnorm.Compose(text)
	}
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			out = append(out, text[0])
		case (k == words || k == stems) && unicode.Is(unicode.Han, r):
			out = append(utf8.AppendRune(append(out, gap), r), gap)
		default:
			out = utf8.AppendRune(out, k.translate(r))
		}
		text = text[size:]
	}
	s.text = out
	s.reserve(len(out))
}

// findRuns lists the runs between gaps. Word lengths defeat branch prediction,
// so it first marks the gaps among 64 bytes, and then reads off the edges.
func (s *Splitter) findRuns() {
	spans, n := s.spans[:0], len(s.text)
	text := s.text[:n+8] // within the padding
	binary.LittleEndian.PutUint64(text[n:], gap*ones)
	start, inRun := 0, uint64(0)
	for from := 0; from <= n; from += 64 {
		var filled uint64
		for i := from; i < min(from+64, n); i += 8 {
			filled |= nonGaps(binary.LittleEndian.Uint64(text[i:])) << ((i - from) & 63)
		}
		for edges := filled ^ (filled<<1 | inRun); edges != 0; edges &= edges - 1 {
			at := from + bits.TrailingZeros64(edges)
			if inRun ^= 1; inRun == 1 {
				start = at
			} else {
				spans = append(spans, Span{start, at})
			}
		}
	}
	s.spans = spans
}

// ones has a 1 in each of eight bytes.
const ones = 0x0101010101010101

// nonGaps has a bit for each of eight bytes, which is set unless that is a gap.
func nonGaps(word uint64) uint64 {
	const low7 = 0x7f * ones
	word ^= gap * ones
	return (word&low7 + low7 | word) >> 7 & ones * 0x0102040810204080 >> 56
}

// findGrams joins the runs by single gaps and lists the q-grams of the result.
func (s *Splitter) findGrams() {
	text := s.text[:0]
	for i, run := range s.spans {
		if i > 0 {
			text = append(text, gap)
		}
		text = append(text, s.text[run.Start:run.End]...)
	}
	after := func(i int) int {
		_, size := utf8.DecodeRune(text[i:])
		return i + size
	}
	s.text, s.spans = text, s.spans[:0]
	var gram Span
	for range s.scheme.q {
		gram.End = after(gram.End)
	}
	for gram.End > gram.Start {
		s.spans = append(s.spans, gram)
		if gram.End == len(text) {
			break
		}
		gram = Span{after(gram.Start), after(gram.End)}
	}
}
