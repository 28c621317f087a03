package match

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/match/classify"
	"github.com/erdb/erdb/internal/match/neural"
)

// Each pair is scored by a classifier shifted against the rule, so that only the rule can decide it.
func TestRulesOverrideTheClassifier(t *testing.T) {
	const person, firm = "first name|last name|sex|dob|street|phone", "company|street|city|phone"
	for _, c := range []struct {
		rule                classify.Rule
		header, left, right string
	}{
		{classify.RuleOtherGivenName, person, "Rosa|Quist|F|1990-02-03|4 Elm Rd|3035550142", "Helen|Quist|F|1990-02-03|4 Elm Rd|3035550142"},
		{classify.RuleOtherSex, person, "Ilir|Quist|M|1990-02-03|4 Elm Rd|3035550142", "Ilira|Quist|F|1990-02-03|4 Elm Rd|3035550142"},
		{classify.RuleOtherBirthDate, person, "Owen|Quist|M|1961-08-21|4 Elm Rd|3035550142", "Owen|Quist|M|1990-02-03|4 Elm Rd|3035550142"},
		{classify.RuleBirthOrder, person, "Twin A|Quist|F|2026-02-03|4 Elm Rd|", "Twin B|Quist|F|2026-02-03|4 Elm Rd|"},
		{classify.RuleNameAndContact, firm, "Orvane Dairy|4 Elm Rd|Leeds|0113 496 0101", "Orvane Dairy|4 Elm Rd, Unit 2|Leeds|"},
		{classify.RuleOtherName, firm, "Orvane Dairy|4 Elm Rd|Leeds|0113 496 0101", "Orvane Haulage|4 Elm Rd|Leeds|0113 496 0101"},
		{classify.RuleOtherPlace, firm, "Orvane Dairy|4 Elm Rd|Leeds|", "Orvane Dairy|4 Elm Rd|Truro|"},
		{classify.RuleOtherAddress, "address|city", "4 N Larkspur Rd|Leeds", "4 S Larkspur Rd|Leeds"},
		{classify.RuleOtherVariant, "product|price", "Orvane tonic 330 ml|0.90", "Orvane tonic 1 l|0.90"},
		{classify.RuleOtherKind, "product|colour", "Orvane trail jacket|Black", "Orvane trail jacket|Green"},
		{classify.RuleOtherDetails, "title|year", "Paper Lanterns|1954", "Paper Lanterns|1998"},
		{classify.RuleOtherKey, "title|doi", "Paper lanterns|10.5555/pl.1041", "Paper lanterns|10.5555/pl.7720"},
		{classify.RuleSameKey, "title|doi", "Paper lanterns|10.5555/pl.1041", "Paper lanterns: a history|doi:10.5555/pl.1041"},
	} {
		in := tableOf(c.header, 2, func(i int) string { return []string{c.left, c.right}[i] })
		m, isMatch := fit(t, in), c.rule.Effect() == classify.ForcedMatch
		if m.Weights = newConstantWeights(t, 12); isMatch {
			m.Weights = newConstantWeights(t, -12)
		}
		w := m.NewWorker()
		a, b := w.Profile(in.Sample[0]), w.Profile(in.Sample[1])
		name, _, _ := strings.Cut(c.rule.Name(), ":")
		assert.Equal(t, isMatch, w.Score(a, b) > 0.5, name)
		assert.Equal(t, c.rule.Name(), w.scorer.LastRule().Name())

		m.DisabledRules = 1 << c.rule
		w.Score(a, b)
		assert.NotEqual(t, c.rule, w.scorer.LastRule(), name)
	}
}

func TestSurrogateKeyDoesNotSeparateDuplicates(t *testing.T) {
	rows := []string{"C-70412|Orvane Dairy|4 Elm Rd|Leeds", "C-88107|ORVANE DAIRY LTD|4 Elm Road|Leeds", "C-51930|Quist Haulage|90 Mill Lane|Truro"}
	for header, expected := range map[string]bool{"account|company|street|city": true, "vat|company|street|city": false} {
		in := tableOf(header, len(rows), func(i int) string { return rows[i] })
		_, labels := resolve(t, fit(t, in), in.Sample)
		assert.Equal(t, expected, labels[0] == labels[1], header)
	}
}

// newConstantWeights returns weights that give every pair the same natural log odds.
func newConstantWeights(t *testing.T, margin float32) *classify.Weights {
	t.Helper()
	const secondBiasOffset, firstHeadOffset = 4 * neural.Width * (neural.Width + 1), 4 * neural.Width * (neural.Width + 2)
	featureCount, _ := classify.CountFeatures()
	network := neural.New(featureCount)
	encoded := network.Append(nil)
	copy(encoded[secondBiasOffset:], codec.AppendFloat32(nil, 1))
	copy(encoded[firstHeadOffset:], codec.AppendFloat32(nil, margin))
	network.Decode(codec.NewDecoder(encoded))
	assert.InDelta(t, margin, network.Eval(new(neural.Scratch), nil, classify.HeadDirect), 1e-6)
	return &classify.Weights{Networks: []*neural.Net{network}}
}
