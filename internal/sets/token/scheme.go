// Package token cuts text into the tokens that the set measures compare.
// Stores keep the tokens, so the rules here are part of the format.
package token

import (
	"fmt"
	"strconv"
	"strings"
)

// Scheme is a way to cut text. The zero value is "words". Schemes compare with ==.
//
//	words    runs of letters, digits and marks, in lower case and NFKC form;
//	         each Han character is a word
//	stems    words, reduced to their English stems
//	space    the text between white space, exactly as written
//	qgram:N  every N characters in a row, in lower case and NFKC form, with
//	         white space trimmed and collapsed; shorter text is one token
type Scheme struct {
	kind kind
	q    int
}

type kind uint8

const (
	words kind = iota
	stems
	space
	qgram
)

// MaxQ is the longest q-gram.
const MaxQ = 32

// Parse is the inverse of String. It takes "" as "words".
func Parse(name string) (Scheme, error) {
	switch name {
	case "", "words":
		return Scheme{kind: words}, nil
	case "stems":
		return Scheme{kind: stems}, nil
	case "space":
		return Scheme{kind: space}, nil
	}
	if length, ok := strings.CutPrefix(name, "qgram:"); ok {
		if q, err := strconv.Atoi(length); err == nil && q >= 1 && q <= MaxQ {
			return Scheme{kind: qgram, q: q}, nil
		}
	}
	return Scheme{}, fmt.Errorf("unknown tokens %q: use words, stems, space or qgram:N with N from 1 to %d", name, MaxQ)
}

func (s Scheme) String() string {
	if s.kind == qgram {
		return "qgram:" + strconv.Itoa(s.q)
	}
	return [...]string{words: "words", stems: "stems", space: "space"}[s.kind]
}

// Each is Splitter.Each for a caller with few texts.
func (s Scheme) Each(text string, visit func(token []byte)) { s.NewSplitter().Each(text, visit) }
