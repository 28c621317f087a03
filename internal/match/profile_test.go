package match

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// verdictOn compares two values in a column of a declared kind.
func verdictOn(t *testing.T, kind Kind, left, right string) string {
	t.Helper()
	m, err := Fit(Input{Columns: []Column{{Name: "x", Kind: kind}}})
	require.NoError(t, err)
	return m.Explain(Row{Values: []string{left}}, Row{Values: []string{right}}).Evidence[0].Verdict
}

func TestVerdicts(t *testing.T) {
	const clash = "alike, but differs where it counts"
	for _, c := range []struct {
		kind                 Kind
		left, right, verdict string
	}{
		{GivenName, "Zoë", "ZOE", "same"},
		{GivenName, "William", "Bill", "nickname"},
		{GivenName, "Margaret", "Peggie", "nickname"},
		{GivenName, "Louis", "Luis", "typo"},
		{GivenName, "Oluwaseun", "Oluwatobi", clash},
		{GivenName, "William", "Bily", "slightly similar"},
		{GivenName, "Theodora", "T.", "initial"},
		{GivenName, "Daniel", "Daniela", clash},
		{FamilyName, "D'Arcy", "darcy", "same"},
		{FamilyName, "Петров", "Petrov", "same"},
		{FamilyName, "Okonkwo", "Okonwko", "typo"},
		{FamilyName, "Okonkwo", "n/a", "placeholder"},
		{FullName, "Dr. Ada Quist", "Quist, Ada", "given name: same, family name: same"},
		{Date, "1984-03-17", "17 March 1984", "same"},
		{Date, "19840317", "3/17/84", "same"},
		{Date, "1984-03-17", "30758", "same"},
		{Date, "1984-03-07", "1984-07-03", "same, written differently"},
		{Date, "1900-01-01", "1900-01-01", "placeholder"},
		{Phone, "+44 20 7946 0123", "020 7946 0123", "same"},
		{Phone, "000-000-0000", "0000000000", "placeholder"},
		{Email, "Ada Q <a.quist+shop@example.org>", "AQUIST@example.org", "same"},
		{Postcode, "01852", "1852", "same"},
		{Number, "1,234.50", "1.234,5", "same"},
		{Address, "12 N Third St.", "12 North 3rd Street", "same"},
		{Address, "12 Mill Road", "14 Mill Road", clash},
		{Address, "港区芝2丁目5番1号", "港区芝２-５-１", "same"},
		{Place, "Vermont", "VT", "same"},
		{Name, "The Larkfield Co., Ltd.", "LARKFIELD", "same"},
		{Name, "Smith &amp; Wren", "Smith & Wren", "same"},
		{Name, "Volta phone 64GB", "phone, Volta, 64 GB", "same, written differently"},
		{Name, "Volta kettle KT-200X", "Volta kettle KT200X", "same"},
		{Name, "Volta steel kettle black", "Volta steel kettle white", clash},
		{FullName, "Quist, Dr. Ada", "Ada Quist", "given name: same, family name: same"},
		{GivenName, "Jane", "Joan", clash},
		{FullName, "AdaQuist", "Ada Quist", "given name: typo, family name: typo"},
		{FamilyName, "<b>Muñoz</b>", "MuÃ±oz", "same"},
		{FamilyName, "\x1b[1mQuist\x1b[0m", "Quist", "same"},
		{Date, "2024-05-01 14:05", "5/1/2024 2:05 PM", "same"},
		{Date, "2024-05-01 14:05", "2024-05-01 14:10", "similar"},
		{Postcode, "1852.0", "01852", "same"},
		{Code, "https://www.example.org/a/", "example.org/a", "same"},
		{Address, "12 Mill Road, Apt 3", "12 Mill Rd #3", "same"},
		{Address, "12 Mill Road, Flat B", "12 Mill Road, Flat C", clash},
		{Name, "Volta hoodie S", "Volta hoodie XL", clash},
		{Name, "Santiago", "San Pablo", "differs"},
		{Name, "Volta router 5.80GHz", "Volta router 5,8 GHz", "same"},
		{Name, "Volta juice 1.5 l", "Volta juice 15 l", clash},
		{Name, "Ledgerline v2", "Ledgerline 2", "same"},
		{Text, "call 253 555 0161", "call 2535550161", "same"},
		{Date, "昭和59年3月17日", "1984-03-17", "same"},
		{Date, "令和元年5月1日", "2019-05-01", "same"},
		{Date, "民國73年3月17日", "1984-03-17", "same"},
		{Date, "17/03/2527", "1984-03-17", "same"},
		{Name, "深圳市青禾电子股份公司", "深圳青禾电子股份有限公司", "same"},
		{FamilyName, "陳", "陈", "same"},
		{FamilyName, "O1sen", "Olsen", "same"},
		{Code, "***-**-6612", "6612", "same"},
		{Text, "something", "", "blank"},
	} {
		require.Equal(t, c.verdict, verdictOn(t, c.kind, c.left, c.right), "%s: %q and %q", c.kind, c.left, c.right)
	}
}

// FuzzScore gives two values to every kind of column.
func FuzzScore(f *testing.F) {
	for _, seed := range [][2]string{
		{"Ada Quist", "Quist, A."}, {"1984-03-17", "abcd1234"}, {"@", "a@"}, {"株式会社", "株"}, {"\xff\xe0", "'"}, {"-.5,1e9", "1:2:3"},
		{"ъ", "Mr"}, {"<a:@b", "x, y"}, {strings.Repeat("long words 12 ", 3000), strings.Repeat("語彙", 9000)}, {strings.Repeat("9", 500), "st"},
	} {
		f.Add(seed[0], seed[1])
	}
	var columns []Column
	for _, kind := range Kinds() {
		columns = append(columns, Column{Name: string(kind), Kind: kind}, Column{Name: "inferred", Veto: kind == Date})
	}
	f.Fuzz(func(t *testing.T, left, right string) {
		var a, b Row
		for i := range columns {
			a.Values, b.Values = append(a.Values, left), append(b.Values, []string{right, left, right}[i%3])
		}
		m, err := Fit(Input{Columns: columns, Sample: []Row{a, b}})
		require.NoError(t, err)
		w := m.NewWorker()
		p, q := w.Profile(a), w.Profile(b)
		score := w.Score(p, q)
		require.True(t, score >= 0 && score <= 1)
		require.Equal(t, score, w.Score(q, p))
		require.InDelta(t, score, m.Explain(a, b).Probability, 1e-6)
	})
}

func TestScrapsOfEveryKindScoreSymmetrically(t *testing.T) {
	scraps := strings.Split("a|Mr|jr|st|12|0|1984|03|.|,|-|/|:|@|<|'| | | |;|&amp;|ъ|é|株|会社|ا|ก|\xff|KT|GB|x9|van|ltd|May|the|+|99999999|4m|anna|anne", "|")
	random := rand.New(rand.NewPCG(3, 4))
	for trial := range 60 {
		in := Input{Columns: make([]Column, 1+random.IntN(6)), Sample: make([]Row, 40), Total: 40 << (trial % 3 * 8)}
		for i := range in.Columns {
			if random.IntN(4) > 0 {
				in.Columns[i].Kind = Kinds()[random.IntN(len(Kinds()))]
			}
		}
		for i := range in.Sample {
			for range random.IntN(8) {
				var value string
				for range random.IntN(7) {
					value += scraps[random.IntN(len(scraps))]
				}
				in.Sample[i].Values = append(in.Sample[i].Values, value)
			}
		}
		m := fit(t, in)
		s, _ := resolve(t, m, in.Sample)
		w := m.NewWorker()
		for _, pair := range s.Pairs {
			require.Equal(t, pair.Score, w.Score(s.Profiles[pair.B], s.Profiles[pair.A]), "trial %d", trial)
		}
		require.Contains(t, []int{0, 1}, len(m.Explain(in.Sample[0], in.Sample[1]).Evidence)-len(in.Columns), "a rule may follow the columns")
		require.Len(t, m.Describe(), len(in.Columns))
	}
}
