package match

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/internal/bench/score"
	"github.com/erdb/erdb/internal/match/classify"
	"github.com/erdb/erdb/internal/match/lexicon"
)

func TestExplanationNamesOnlyColumnsAndRules(t *testing.T) {
	in, _ := people(t, 400)
	m := fit(t, in)
	s, _ := resolve(t, m, in.Sample)
	scorer, ruleCount := m.NewWorker().scorer, 0
	for _, pair := range s.Pairs[:200] {
		a, b := in.Sample[pair.A], in.Sample[pair.B]
		e, reversed := m.Explain(a, b), m.Explain(b, a)
		sum := e.Prior
		for i, item := range e.Evidence {
			sum += item.Weight
			require.InDelta(t, item.Weight, reversed.Evidence[i].Weight, 1e-9)
			if item.Verdict == "blank" {
				require.Zero(t, item.Weight)
			}
		}
		require.InDelta(t, toLogOdds(pair.Score), sum, 1e-6)
		scorer.Score(s.Profiles[pair.A], s.Profiles[pair.B])
		for _, item := range e.Evidence[len(m.Columns):] {
			require.NotEqual(t, classify.NoRule, scorer.LastRule())
			require.Equal(t, scorer.LastRule().Name(), item.Verdict)
			ruleCount++
		}
	}
	require.Positive(t, ruleCount)
}

func TestExplanationOfAWideRowAddsUp(t *testing.T) {
	in := Input{Columns: make([]Column, 100), Sample: make([]Row, 2)}
	for i := range in.Columns {
		in.Sample[0].Values = append(in.Sample[0].Values, lexicon.Surnames[i])
		in.Sample[1].Values = append(in.Sample[1].Values, lexicon.Surnames[i+i/90*50])
	}
	e := fit(t, in).Explain(in.Sample[0], in.Sample[1])
	sum := e.Prior
	for _, item := range e.Evidence {
		sum += item.Weight
	}
	require.InDelta(t, toLogOdds(float32(e.Probability)), sum, 1e-6)
}

func TestPaymentColumnsDescribeTheRow(t *testing.T) {
	in := tableOf("vendor|street|amount|paid", 600, func(i int) string {
		name := lexicon.Surnames[i%100] + []string{" Supply Inc", " Supply, Inc.", " Suply Inc"}[i%7%3]
		return fmt.Sprintf("%s|%d %s Road|%d.%02d|2023-%02d-%02d", name, 1+i%100, lexicon.Surnames[100+i%100], 10+i*7919%5000, i%97, 1+i%11, 1+i%27)
	})
	m := fit(t, in)
	require.Equal(t, TableReport{"organisations", "transactions", 600}, m.DescribeTable())
	for i, c := range m.Describe() {
		require.Equal(t, []string{"entity", "entity", "row", "row"}[i], c.Describes, c.Name)
	}
}

func TestCorrectionMovesOnlySimilarPairs(t *testing.T) {
	in := tableOf("company|city", 200, func(i int) string {
		return lexicon.Surnames[i/2] + " Dairy Ltd|" + []string{"Leeds", "Exeter", "Derby", "Truro", "Perth"}[i%5]
	})
	for i := 0; i < 60; i += 2 {
		in.Labels = append(in.Labels, Label{in.Sample[i], in.Sample[i+1], true}, Label{in.Sample[i], in.Sample[i+5], false})
	}
	m, err := Unmarshal(encoded(t, fit(t, in)))
	require.NoError(t, err)
	evidence := m.Explain(in.Sample[100], in.Sample[101]).Evidence
	require.Contains(t, evidence[len(evidence)-1].Verdict, "decisions")
	require.Greater(t, evidence[len(evidence)-1].Weight, 1.0)
	require.Less(t, m.Explain(in.Sample[100], in.Sample[110]).Probability, 0.1)
}

func TestLabelsThatContradictEveryScoreDoNotInvertTheModel(t *testing.T) {
	in, truth := people(t, 1000)
	s, _ := resolve(t, fit(t, in), in.Sample)
	for _, pair := range s.Pairs[:100] {
		in.Labels = append(in.Labels, Label{in.Sample[pair.A], in.Sample[pair.B], pair.Score < 0.5})
	}
	_, labels := resolve(t, fit(t, in), in.Sample)
	require.Greater(t, score.Pairwise(labels, truth).F1, 0.97)
}

func TestSplitFullName(t *testing.T) {
	for name, expected := range map[string][2]string{
		"Ann Marie Lee": {"Ann Marie", "Lee"}, "Lee,Ann": {"Ann", "Lee"}, "Lee": {"", "Lee"}, " ": {},
		"Jan van der Berg": {"Jan", "van der Berg"}, "Tom Lee, Jr.": {"Tom", "Lee, Jr."}, "王小明": {"小明", "王"},
	} {
		given, family := SplitFullName(name)
		require.Equal(t, expected, [2]string{given, family})
	}
}
