package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
)

func bracketed(spans []span, open, shut string) (text string) {
	for _, s := range spans {
		if s.Marked {
			s.Text = open + s.Text + shut
		}
		text += s.Text
	}
	return text
}

func TestDiff(t *testing.T) {
	plain := strings.NewReplacer("[", "", "]", "")
	for _, want := range [][2]string{
		{"ANN LEE", "Ann Lee"},
		{"Ann", ""},
		{"Sm[i]th", "Sm[y]th"},
		{"[Margaret] Okafor", "[Peggy] Okafor"},
		{"14 Alder [Street]", "14 Alder [St]"},
		{"19[7]5-[03]-02", "19[8]5-[08]-02"},
		{"1851-[07]-[27]", "1851-[04]-[07]"},
		{"Canon [HF100] Camcorder", "Canon Camcorder"},
		{"[Kiln Road], Fresno", "[Osprey Court], Fresno"},
		{"Zo[e\u0308]", "Zo[e]"},
		{"[北]京大学", "[南]京大学"},
	} {
		left, right := diff(plain.Replace(want[0]), plain.Replace(want[1]))
		assert.Equal(t, want, [2]string{bracketed(left, "[", "]"), bracketed(right, "[", "]")})
	}
}

func FuzzDiffKeepsTheText(f *testing.F) {
	f.Add("14 Alder Street", "41 Alder St.")
	f.Add("\u0301a b", "b\u0301 ſ")
	f.Fuzz(func(t *testing.T, a, b string) {
		a, b = clip(a, cellLength), clip(b, cellLength)
		left, right := diff(a, b)
		require.Equal(t, a, bracketed(left, "", ""))
		require.Equal(t, b, bracketed(right, "", ""))
		if a != "" && b != "" && !strings.EqualFold(a, b) {
			require.NotEqual(t, a+b, bracketed(left, "[", "]")+bracketed(right, "[", "]"), "a difference is not marked")
		}
	})
}

func TestTheWaterfallRunsFromThePriorToTheTotal(t *testing.T) {
	x := engine.Explanation{Prior: -10, Threshold: 0.5, Evidence: []engine.Evidence{{Verdict: "together", Weight: 3}}}
	total := x.Prior + 3
	for i := range shownColumns + 5 {
		weight := float64(i%7) - 2.5
		x.Evidence, total = append(x.Evidence, engine.Evidence{Column: fmt.Sprint(i), Left: "a", Weight: weight}), total+weight
	}
	p := newPair(x, false)
	assert.InDelta(t, total, p.Total, 1e-9)
	at := p.Start
	for _, s := range append(p.Rows, p.Sums...) {
		from, to := s.Bar.Start, s.Bar.Start+s.Bar.Length
		if s.Weight < 0 {
			from, to = to, from
		}
		require.InDelta(t, at, from, 1e-9)
		require.True(t, to > 0 && to < 1)
		at = to
	}
	assert.InDelta(t, p.End, at, 1e-9)
	assert.InDelta(t, -x.Prior/(total-x.Prior), (p.Line-p.Start)/(p.End-p.Start), 1e-9)
}

func TestClipShowsControlCharacters(t *testing.T) {
	assert.Equal(t, "a␀␛b\n…", clip("a\x00\x1b\u202eb\r\ncd", 5))
}
