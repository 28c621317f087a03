package token

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func tokens(t *testing.T, name, text string) string {
	scheme, err := Parse(name)
	require.NoError(t, err)
	require.Equal(t, name, scheme.String())
	var all []string
	scheme.Each(text, func(token []byte) { all = append(all, string(token)) })
	return strings.Join(all, "|")
}

func TestSchemes(t *testing.T) {
	for _, c := range []struct{ scheme, text, want string }{
		{"words", "", ""},
		{"words", " -- ", ""},
		{"words", "O'Neil, J.R. 42nd st st", "o|neil|j|r|42nd|st|st"},
		{"words", "Jose\u0301 JOSÉ Ｆ１ ΟΔΟΣ οδος", "josé|josé|f1|οδοσ|οδοσ"},
		{"words", "北京x", "北|京|x"},
		{"words", "caf\xe9 caf\xe8", "caf\xe9|caf\xe8"},
		{"space", " A,b\tC\u00a0É\r\n", "A,b|C|É"},
		{"stems", "process Processors processing doctor", "process|process|process|doctor"},
		{"qgram:2", " Ab \t c ", "ab|b | c"},
		{"qgram:3", "Né", "né"},
		{"qgram:2", "Née", "né|ée"},
		{"qgram:1", "a-b", "a|-|b"},
		{"qgram:3", "  ", ""},
	} {
		require.Equal(t, c.want, tokens(t, c.scheme, c.text), "%s %q", c.scheme, c.text)
	}
}

func TestParseRefuses(t *testing.T) {
	for _, name := range []string{"word", "qgram", "qgram:0", "qgram:33", "qgram:x"} {
		_, err := Parse(name)
		require.Error(t, err, name)
	}
}

func FuzzSplit(f *testing.F) {
	for _, seed := range []string{"", "a b", "ǅ\xffﬃ 北", "İıﷺ ys", strings.Repeat("x", 64), strings.Repeat("abcdefg hi  ", 30)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, scheme := range []Scheme{{words, 0}, {stems, 0}, {space, 0}, {qgram, 3}} {
			splitter := scheme.NewSplitter()
			splitter.Split("an earlier text")
			normal, spans := splitter.Split(text)
			require.GreaterOrEqual(t, cap(normal), len(normal)+Padding)
			var all []string
			for _, span := range spans {
				require.Less(t, span.Start, span.End)
				all = append(all, string(normal[span.Start:span.End]))
			}
			require.Equal(t, tokens(t, scheme.String(), text), strings.Join(all, "|"))
			if scheme.kind == space {
				require.Equal(t, strings.Join(strings.Fields(text), "|"), strings.Join(all, "|"))
			}
		}
	})
}
