package match

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/match/classify"
	"github.com/erdb/erdb/internal/match/lexicon"
)

// tableOf makes n rows, each written with bars between its values, and drops repeats.
func tableOf(header string, n int, row func(i int) string) Input {
	var in Input
	for name := range strings.SplitSeq(header, "|") {
		in.Columns = append(in.Columns, Column{Name: name})
	}
	seen := map[string]bool{}
	for i := range n {
		if text := row(i); !seen[text] {
			seen[text], in.Sample = true, append(in.Sample, Row{Values: strings.Split(text, "|")})
		}
	}
	in.Total = len(in.Sample)
	return in
}

// Each table has rows that are much alike, and one duplicate: its first row in capitals.
func TestLookAlikesStayApart(t *testing.T) {
	var random *rand.Rand
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	day := func() string {
		return time.Date(2020, 1, 1+random.IntN(900), 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	}
	moment := func(i int) string { return time.Date(2024, 5, 1, 0, i, 0, 0, time.UTC).Format(time.DateTime) }
	given, family := lexicon.MaleNames[:150], lexicon.Surnames[:150]
	nouns := strings.Fields("harbour lantern orchard thunder meadow compass glacier falcon ember canyon willow tide summit raven prairie comet")
	for name, c := range map[string]struct {
		header string
		row    func(i int) string
	}{
		"flats": {"street|unit|city", func(i int) string { return fmt.Sprintf("%d %s Road|Apt %d|Leeds", 1+i/6%9, family[i/54], 1+i%6) }},
		"lettered flats": {"address|flat|rent", func(i int) string {
			return fmt.Sprintf("%d %s Lane|%c|%s", 1+i/4%9, family[i/36], 'A'+i%4, pick("800", "950"))
		}},
		"readings": {"time|sensor|temperature|status", func(i int) string {
			return fmt.Sprintf("%s|roof-%d|2%d.%d|ok", moment(i/4*5), i%4, i%4, random.IntN(3))
		}},
		"requests": {"ts|ip|path|status", func(i int) string {
			return fmt.Sprintf("%s|10.2.0.%d|%s|200", moment(i), random.IntN(9), pick("/home", "/cart", "/login"))
		}},
		"sales": {"date|customer_id|product|quantity", func(int) string {
			return fmt.Sprintf("%s|C%04d|%s lamp|%s", day(), random.IntN(80), pick(nouns[:4]...), pick("1", "1", "2"))
		}},
		"sizes": {"product|colour|size|price", func(i int) string {
			return fmt.Sprintf("%s hoodie|%s|%s|%d.99", family[i/12], []string{"Black", "Navy", "Red"}[i%3], []string{"S", "M", "L", "XL"}[i/3%4], 20+i/12)
		}},
		"doses": {"product|maker", func(i int) string { return fmt.Sprintf("%spril %dmg tablets|Calder", family[i/4], 5<<(i%4)) }},
		"cars": {"make|model|vin|colour", func(int) string {
			return fmt.Sprintf("Ford|Focus|1FADP3F2%dJL2%05d|%s", random.IntN(10), random.IntN(100000), pick("White", "Black"))
		}},
		"pages": {"url", func(int) string {
			return fmt.Sprintf("https://www.example.org/%s/%s-%d", pick(nouns...), pick(nouns...), random.IntN(40))
		}},
		"mailboxes": {"email", func(int) string { return pick(given...) + "." + pick(family...) + "@example.org" }},
		"staff": {"first|last|department|hired|email", func(i int) string {
			first, last := pick(given...), pick(family...)
			return fmt.Sprintf("%s|%s|%s|%s|%c%s%d@example.org", first, last, pick("sales", "legal", "support"), day(), first[0], last, 10+i)
		}},
		"films": {"title|year|director|runtime", func(int) string {
			return fmt.Sprintf("The %s of the %s|%d|%s %s|%d", pick(nouns...), pick(nouns...), 1950+random.IntN(70), pick(given...), pick(family...), 80+random.IntN(70))
		}},
	} {
		for _, n := range []int{24, 400} {
			random = rand.New(rand.NewPCG(uint64(n), 1))
			in := tableOf(c.header, n, c.row)
			in.Sample, in.Total = append(in.Sample, Row{Values: strings.Split(strings.ToUpper(strings.Join(in.Sample[0].Values, "|")), "|")}), in.Total+1
			_, labels := resolve(t, fit(t, in), in.Sample)
			for i, label := range labels {
				require.Equal(t, i%(in.Total-1), int(label), "%s of %d: %q is with %q", name, n, in.Sample[i].Values, in.Sample[label].Values)
			}
		}
	}
}

func TestBirthDateInThreeColumns(t *testing.T) {
	in := tableOf("first|last|a|b|c", 200, func(i int) string {
		return fmt.Sprintf("%s|%s|%d|%d|%d", lexicon.MaleNames[i%50], lexicon.Surnames[i%70], 1+i%28, 1+i%12, 1940+i%60)
	})
	m := fit(t, in)
	a := in.Sample[4]
	b := Row{Values: slices.Clone(a.Values)}
	b.Values[2] = "6"
	evidence := m.Explain(a, b).Evidence
	require.Equal(t, "counted with the year", evidence[2].Verdict)
	require.Equal(t, "typo", evidence[4].Verdict)
	require.False(t, m.Describe()[3].Ignored)
}

func TestPrefilterDecidesOnlyClearPairs(t *testing.T) {
	in, truth := people(t, 2000)
	m := fit(t, in)
	s, _ := resolve(t, m, in.Sample)
	scorer, counts := m.NewWorker().scorer, map[classify.Rule]int{}
	for _, e := range s.Pairs {
		scorer.Score(s.Profiles[e.A], s.Profiles[e.B])
		rule := scorer.LastRule()
		if counts[rule]++; rule == classify.RuleSamePerson || rule == classify.RuleSameContacts {
			require.Equal(t, truth[e.A], truth[e.B], "%q and %q", in.Sample[e.A].Values, in.Sample[e.B].Values)
		} else if rule == classify.RuleOtherBirthDate {
			scorer.Compare(s.Profiles[e.A], s.Profiles[e.B])
			require.Contains(t, []classify.Effect{classify.ScoreCap, classify.ForcedNonMatch}, scorer.FindRule(scorer.Summarize(), classify.HeadDirect).Effect())
		}
	}
	require.Greater(t, min(counts[classify.RuleSamePerson], counts[classify.RuleOtherBirthDate]), 500)
}

// Both tables repeat a name and a town beside a year that varies. Only the second has rows that were entered independently.
func TestSecondSpellingsTellTransactionsFromACatalogue(t *testing.T) {
	const entityCount, yearCount = 120, 5
	for _, hasSecondSpellings := range []bool{false, true} {
		in := tableOf("company|town|year|amount", entityCount*yearCount, func(i int) string {
			entity := i / yearCount
			name := fmt.Sprintf("%s %s Foundation", lexicon.FemaleNames[entity], lexicon.Surnames[entity])
			if hasSecondSpellings && i%4 == 3 {
				name = strings.ToUpper(name) + ", Inc."
			}
			return fmt.Sprintf("%s|%sville|%d|%d", name, lexicon.MaleNames[entity%40], 2010+i%yearCount, 500*(1+i*7%23))
		})
		_, labels := resolve(t, fit(t, in), in.Sample)
		expected := entityCount * yearCount
		if hasSecondSpellings {
			expected = entityCount
		}
		require.Len(t, slices.Compact(slices.Sorted(slices.Values(labels))), expected)
	}
}

func TestDuplicatesInACatalogueDoNotJoinItsVariants(t *testing.T) {
	const variantCount = 480
	in := tableOf("model|year|gearbox|doors|engine", variantCount, func(i int) string {
		return fmt.Sprintf("%s Tourer|%d|%s|%d|1.%d", lexicon.Surnames[i/12], 2015+i%6, []string{"manual", "automatic"}[i/6%2], 3+i/12%3, i/12%9)
	})
	for i := 0; i < variantCount; i += 10 {
		duplicate := slices.Clone(in.Sample[i].Values)
		duplicate[0] = []string{strings.ToUpper(duplicate[0]), fmt.Sprintf("%s%c%s", duplicate[0][:len(duplicate[0])-3], 'a'+i/20, "rer")}[i/10%2]
		in.Sample, in.Total = append(in.Sample, Row{Values: duplicate}), in.Total+1
	}
	_, labels := resolve(t, fit(t, in), in.Sample)
	for i, label := range labels {
		expected := i
		if i >= variantCount {
			expected = 10 * (i - variantCount)
		}
		require.Equal(t, expected, int(label), "%q is with %q", in.Sample[i].Values, in.Sample[label].Values)
	}
}

func TestSignsCountInAVetoColumn(t *testing.T) {
	in := tableOf("name|born|blood", 3, func(i int) string { return "Ada Quist|1990-04-17|" + []string{"A+", "A-", "a+"}[i] })
	in.Columns[2].Veto = true
	_, labels := resolve(t, fit(t, in), in.Sample)
	require.Equal(t, []int32{0, 1, 0}, labels)
}

func TestAnIgnoredColumnChangesNoScore(t *testing.T) {
	score := func(makeID func(i int) string) (scores []float32) {
		in := tableOf("id|product|price", 300, func(i int) string {
			return fmt.Sprintf("%d|%s lamp %s|%d", i, lexicon.Surnames[i/6], lexicon.MaleNames[i/2%5], 10+i/4)
		})
		for i, row := range in.Sample {
			row.Values[0] = makeID(i)
		}
		in.Columns[0].Ignore = true
		s, _ := resolve(t, fit(t, in), in.Sample)
		for _, e := range s.Pairs {
			scores = append(scores, e.Score)
		}
		return scores
	}
	require.Equal(t, score(func(int) string { return "" }), score(func(i int) string { return fmt.Sprint("k", i) }))
}
