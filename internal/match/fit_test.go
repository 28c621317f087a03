package match

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/bench/score"
	"github.com/erdb/erdb/internal/bench/synth"
	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/match/lexicon"
	"github.com/erdb/erdb/internal/match/normalize"
)

// people returns a generated table that training never saw, without headers.
func people(t testing.TB, rows int) (Input, []int) {
	t.Helper()
	table, err := synth.Generate("people", rows, 1_000_003)
	require.NoError(t, err)
	in := Input{Columns: make([]Column, len(table.Columns)), Total: rows}
	for _, values := range table.Rows {
		in.Sample = append(in.Sample, Row{Values: values})
	}
	return in, table.Entity
}

func fit(t testing.TB, in Input) *Model {
	t.Helper()
	m, err := Fit(in)
	require.NoError(t, err)
	return m
}

func encoded(t testing.TB, m *Model) []byte {
	t.Helper()
	b, err := m.MarshalBinary()
	require.NoError(t, err)
	return b
}

func resolve(t testing.TB, m *Model, rows []Row) (*Set, []int32) {
	t.Helper()
	s, err := m.NewSet(rows)
	require.NoError(t, err)
	_, err = s.FindPairs()
	require.NoError(t, err)
	require.NoError(t, s.ScorePairs())
	labels, _, err := s.Cluster()
	require.NoError(t, err)
	return s, labels
}

func TestPeopleWithoutHeaders(t *testing.T) {
	in, truth := people(t, 1000)
	m := fit(t, in)
	var kinds []Kind
	for _, c := range m.Describe() {
		kinds = append(kinds, c.Kind)
	}
	require.Subset(t, kinds, []Kind{GivenName, FamilyName, Date, Address, Postcode, Phone, Email})
	_, labels := resolve(t, m, in.Sample)
	require.Greater(t, score.Pairwise(labels, truth).F1, 0.98)
}

func TestFitIgnoresOrderAndSurvivesEncoding(t *testing.T) {
	in, _ := people(t, 400)
	m := fit(t, in)
	slices.Reverse(in.Sample)
	require.Equal(t, encoded(t, m), encoded(t, fit(t, in)))
	for _, value := range in.Sample[0].Values {
		if len(value) > 5 && !slices.ContainsFunc(m.Columns, func(c normalize.ColumnSpec) bool { return slices.Contains(c.PlaceholderTexts, value) }) {
			require.NotContains(t, string(encoded(t, m)), value)
		}
	}

	decoded, err := Unmarshal(encoded(t, m))
	require.NoError(t, err)
	want, _ := resolve(t, m, in.Sample)
	got, _ := resolve(t, decoded, in.Sample)
	require.NotEmpty(t, want.Pairs)
	require.Equal(t, want.Pairs, got.Pairs)
}

func TestExplanationAddsUp(t *testing.T) {
	in, _ := people(t, 200)
	m := fit(t, in)
	s, _ := resolve(t, m, in.Sample)
	w := m.NewWorker()
	for _, pair := range s.Pairs[:200] {
		e := m.Explain(in.Sample[pair.A], in.Sample[pair.B])
		odds := e.Prior
		for _, item := range e.Evidence {
			odds += item.Weight
		}
		require.InDelta(t, pair.Score, 1/(1+math.Exp2(-odds)), 1e-4)
		require.Equal(t, pair.Score, w.Score(s.Profiles[pair.B], s.Profiles[pair.A]))
	}
}

func TestPlaceholderThatNoListHas(t *testing.T) {
	in, _ := people(t, 600)
	phone := slices.IndexFunc(fit(t, in).Describe(), func(c ColumnReport) bool { return c.Kind == Phone })
	for _, r := range in.Sample[:90] {
		r.Values[phone] = "0800 314 159"
	}
	m := fit(t, in)
	require.Equal(t, []string{"0800 314 159"}, m.Describe()[phone].Placeholders)
	require.Equal(t, "placeholder", m.Explain(in.Sample[0], in.Sample[1]).Evidence[phone].Verdict)
}

func TestRarePlaceholdersThatKeepCompany(t *testing.T) {
	in, _ := people(t, 3000)
	for _, home := range [][]string{{"18 Marsh Way", "Biloxi", "39530"}, {"902 Summit Road", "Ogden", "84403"}, {"7 Egret Court", "Largo", "33770"}} {
		values := slices.Concat([]string{"Fulano", "Mengano", "1950-05-05"}, home, []string{"000 000 0000", "fulano@example.org"})
		in.Sample, in.Total = append(in.Sample, Row{Values: values}), in.Total+1
	}
	evidence := fit(t, in).Explain(in.Sample[3000], in.Sample[3001]).Evidence
	for _, column := range []int{0, 1, 2, 6, 7} {
		require.Equal(t, "placeholder", evidence[column].Verdict, evidence[column].Left)
	}
}

func TestARegularVisitorIsNoPlaceholder(t *testing.T) {
	in, _ := people(t, 70)
	for i, born := range []string{"1966-11-04", "04 Nov 1966", "11/04/1966", "4 November 1966", "19661104", "1966/11/04"} {
		street, phone := []string{"23 Rosby Lane", "23 Rosby Ln", "23 ROSBY LA."}[i%3], []string{"(455) 949-3677", "1 455 949 3677"}[i%2]
		values := []string{"Jacob", "Anders", born, street, "Largo", "33770", phone, ""}
		in.Sample, in.Total = append(in.Sample, Row{Values: values}), in.Total+1
	}
	in.Columns = append(in.Columns, Column{Name: "visit"}, Column{Name: "complaint"}, Column{Name: "ward"})
	for i := range in.Sample {
		r := &in.Sample[i]
		r.Values = append(r.Values, fmt.Sprintf("V%d", 7000+i*37%71), fmt.Sprintf("note %d", i), fmt.Sprintf("ward %c", 'a'+i%20))
	}
	for _, e := range fit(t, in).Explain(in.Sample[70], in.Sample[72]).Evidence {
		require.NotEqual(t, "placeholder", e.Verdict, e.Left)
	}
}

func TestTheCommonestOfManyCommonNamesIsNoPlaceholder(t *testing.T) {
	given, family := []rune("芳伟娜敏静磊洋勇艳杰娟涛明超秀霞平刚"), []rune("王李张刘陈杨黄赵吴周徐孙马朱胡郭")
	random := rand.New(rand.NewPCG(5, 6))
	skewed := func(among []rune) rune { return among[random.IntN(1+random.IntN(len(among)))] }
	in := tableOf("姓名|出生日期|手机", 1000, func(i int) string {
		name := []rune{skewed(family), skewed(given), skewed(given)}[:2+i%2]
		return fmt.Sprintf("%s|%d-%02d-%02d|139%08d", string(name), 1950+i%53, 1+i%12, 1+i%28, random.IntN(1e8))
	})
	m := fit(t, in)
	for _, r := range in.Sample {
		require.NotEqual(t, "placeholder", m.Explain(r, r).Evidence[0].Verdict, r.Values[0])
	}
}

func TestAFilingDateIsNoBirthDate(t *testing.T) {
	in := tableOf("inventor name|town|firm|filed", 600, func(i int) string {
		who := i / 3
		row := fmt.Sprintf("%s %s|Town%c|Firm %d Inc|%d-%02d-%02d", lexicon.MaleNames[who], lexicon.Surnames[who], 'a'+who%26, who/2, 1985+i*7%25, 1+i%12, 1+i%28)
		if i%7 == 5 { // with no second spelling, the table would be a log of filings
			return strings.ToUpper(row)
		}
		return row
	})
	m := fit(t, in)
	require.Equal(t, normalize.RoleDate, m.Fields[3].Role)
	_, labels := resolve(t, m, in.Sample)
	require.Equal(t, labels[0], labels[2])
	require.NotEqual(t, labels[0], labels[3])
}

func TestASparseRowDoesNotJoinParentAndChild(t *testing.T) {
	in := tableOf("name|born|street", 3, func(i int) string {
		return "Walter Grabowski|" + []string{"1949-02-11", "1978-10-27", ""}[i] + "|64 Slate Avenue"
	})
	_, labels := resolve(t, fit(t, in), in.Sample)
	require.NotEqual(t, labels[0], labels[1])
}

func TestVetoIgnoreAndSources(t *testing.T) {
	columns := []Column{{Name: "company"}, {Name: "phone"}, {Name: "branch", Veto: true, Ignore: true}}
	row := func(branch string, source uint32) Row {
		return Row{Values: []string{"Larkfield Dairy", "020 7946 0123", branch}, Source: source}
	}
	m := fit(t, Input{Columns: columns, LinkOnly: true})
	require.Greater(t, m.Explain(row("a", 1), row("A", 2)).Probability, 0.9)
	require.Greater(t, m.Explain(row("a", 1), row("", 2)).Probability, 0.9)
	require.Zero(t, m.Explain(row("a", 1), row("b", 2)).Probability)
	require.Zero(t, m.Explain(row("a", 1), row("a", 1)).Probability)

	_, err := Fit(Input{Columns: []Column{{Name: "x", Kind: "colour"}}})
	require.ErrorContains(t, err, `unknown column kind "colour"`)
}

func TestDecisionsMoveSimilarPairs(t *testing.T) {
	in := Input{Columns: []Column{{Name: "company"}, {Name: "city"}}}
	pair := func(i int) (Row, Row) {
		name := fmt.Sprintf("Larkfield%c Dairy", 'a'+i)
		return Row{Values: []string{name, "Leeds"}}, Row{Values: []string{name, "Exeter"}}
	}
	after := func(same bool) float64 {
		in.Labels = nil
		for i := range 20 {
			a, b := pair(i)
			in.Labels = append(in.Labels, Label{a, b, same})
		}
		return fit(t, in).Explain(pair(21)).Probability
	}
	require.Greater(t, after(true), after(false))
}

func TestCopiesStayWholeAndCheap(t *testing.T) {
	in, _ := people(t, 1)
	in.Sample, in.Total = slices.Repeat(in.Sample, 1500), 1500
	s, labels := resolve(t, fit(t, in), in.Sample)
	require.Equal(t, make([]int32, 1500), labels)
	require.Less(t, len(s.Pairs), 4*1500)
}

func FuzzUnmarshal(f *testing.F) {
	in, _ := people(f, 30)
	good := encoded(f, fit(f, in))
	f.Add(good)
	f.Add(good[:len(good)/2])
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, b []byte) {
		m, err := Unmarshal(b)
		if err != nil {
			require.ErrorIs(t, err, codec.ErrCorrupt)
			return
		}
		resolve(t, m, in.Sample[:6])
		require.Len(t, m.Describe(), len(m.Columns))
	})
}

func BenchmarkPeople(b *testing.B) {
	in, _ := people(b, 20_000)
	in.Total = 1_000_000
	m := fit(b, in)
	s, _ := resolve(b, m, in.Sample)
	w := m.NewWorker()
	b.Run("profile and keys", func(b *testing.B) {
		var keys []uint64
		for i := 0; b.Loop(); i++ {
			w.Reset()
			keys, _ = w.Keys(w.Profile(in.Sample[i%len(in.Sample)]), keys[:0])
		}
	})
	b.Run("score", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			pair := s.Pairs[i%len(s.Pairs)]
			w.Score(s.Profiles[pair.A], s.Profiles[pair.B])
		}
	})
}
