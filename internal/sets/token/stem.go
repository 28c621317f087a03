package token

import (
	"cmp"
	"strings"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

// stemmer remembers recent stems, since most words of a text are common ones.
type stemmer struct {
	known map[string]string
	out   []byte
}

const (
	knownStems  = 1 << 16
	longestWord = 64
)

// stem replaces each word of the text by its stem.
func (s *Splitter) stem() {
	st := &s.stemmer
	out := st.out[:0]
	for i, span := range s.spans {
		start := len(out)
		out = st.appendStem(out, s.text[span.Start:span.End])
		s.spans[i] = Span{start, len(out)}
	}
	st.out, s.text = s.text, out
	s.reserve(len(out))
}

func (st *stemmer) appendStem(dst, word []byte) []byte {
	if len(word) > longestWord {
		return append(dst, word...)
	}
	stem, ok := st.known[string(word)]
	if !ok {
		if st.known == nil || len(st.known) == knownStems {
			st.known = map[string]string{}
		}
		key := string(word)
		stem = stemOf(key)
		st.known[key] = stem
	}
	return append(dst, stem...)
}

// stemOf is Snowball's English stem, less the agent ending of "processor" or
// "detector", which Snowball keeps though it drops that of "computer". Short
// words such as "doctor" and "sensor" keep theirs.
func stemOf(word string) string {
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	stem := cmp.Or(env.Current(), word)
	if len(stem) >= 7 && (strings.HasSuffix(stem, "sor") || strings.HasSuffix(stem, "tor")) {
		return stem[:len(stem)-2]
	}
	return stem
}
