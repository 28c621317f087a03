package classify

import (
	"math"

	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/neural"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// The two outputs of each network.
const (
	HeadDirect   = iota // see Scorer.Score
	HeadIndirect        // see Scorer.Indirect
)

// Scorer computes the match probability of a pair of profiles. It is scratch space for one goroutine.
type Scorer struct {
	compare.Comparer
	model *Model
	// earlyRule is the rule that decides the open pair without a full comparison, if any.
	earlyRule, lastRule Rule
	// tableFeatures is the start of features, and is empty until the first pair.
	tableFeatures, features featureWriter
	activations             neural.Scratch
	correctionFeatures      []neural.Input
}

// NewScorer returns a Scorer for the model.
func NewScorer(model *Model) *Scorer {
	return &Scorer{Comparer: *compare.NewComparer(&model.Model), model: model}
}

// openPair opens a pair and runs the prefilter on it.
func (sc *Scorer) openPair(a, b normalize.Profile) {
	sc.Open(a, b)
	if sc.earlyRule = NoRule; sc.Pair.Conflict {
		sc.earlyRule = sc.findConflictRule()
	} else if len(sc.model.PersonColumns) > 0 {
		if rule := sc.prefilter(); sc.isEnabled(rule) {
			sc.earlyRule = rule
		}
	}
}

// Compare runs the prefilter and the full comparison.
func (sc *Scorer) Compare(a, b normalize.Profile) {
	sc.openPair(a, b)
	sc.CompareFields()
}

// Score is the probability that two rows describe the same entity. It is
// symmetric, and depends only on the model and the rows.
func (sc *Scorer) Score(a, b normalize.Profile) float32 { return sc.score(a, b, HeadDirect) }

// Indirect is the probability for two rows whose clusters a match connects. It is
// high for rows that only lack common fields, and low for rows that conflict.
// It is below zero for rows that cannot be one entity, so that in a mean they
// outweigh a record that has too few fields to tell which of them it is.
func (sc *Scorer) Indirect(a, b normalize.Profile) float32 { return sc.score(a, b, HeadIndirect) }

func (sc *Scorer) score(a, b normalize.Profile, head int) float32 {
	if sc.openPair(a, b); sc.earlyRule != NoRule {
		return sc.Probability(Summary{}, head)
	}
	sc.CompareFields()
	return sc.Probability(sc.Summarize(), head)
}

const (
	// conflictScore is what Indirect gives rows that cannot be one entity.
	conflictScore = -0.3
	// minOddsBits is the likelihood ratio below which the networks are not evaluated.
	minOddsBits = -12
	// maxMargin bounds natural log odds.
	maxMargin = 15
)

// decideEarly returns the score of the pair just compared, if it needs no network.
func (sc *Scorer) decideEarly(s Summary, head int) (p float32, ok bool) {
	switch c := &sc.Pair; {
	case sc.earlyRule == RuleSamePerson:
		return 1 - 1e-5, true
	case sc.earlyRule == RuleSameContacts:
		return 1 - 1e-3, true
	case sc.earlyRule != NoRule && head == HeadIndirect:
		return conflictScore, true
	case sc.earlyRule != NoRule:
		return 1e-3 * scalar.Indicator(sc.earlyRule.Effect() != Forbidden), true
	case len(c.Outcomes) == 0:
		return 0.5 * scalar.Indicator(head == HeadIndirect), true
	case head == HeadDirect && (s.ConditionalBits == 0 || s.Odds < minOddsBits && s.ConditionalBits+sc.model.Matches.PriorBits < minOddsBits/2):
		return scalar.Sigmoid(min(s.Odds, minOddsBits) * math.Ln2), true
	}
	return 0, false
}

// Probability scores the pair just compared, given its summary.
func (sc *Scorer) Probability(s Summary, head int) float32 {
	sc.lastRule = sc.earlyRule
	if p, ok := sc.decideEarly(s, head); ok {
		return p
	}
	rule := sc.FindRule(s, head)
	correction := sc.computeCorrection(rule)
	if rule.Effect() == ForcedNonMatch && head == HeadIndirect && maxNonMatchMargin+correction < maxCappedMargin {
		sc.lastRule = rule
		return conflictScore
	}
	margin := sc.Margin(s, head)
	if bounded := rule.apply(margin); bounded != margin {
		margin, sc.lastRule = bounded, rule
	}
	return scalar.Sigmoid(scalar.Clamp(margin+correction, maxMargin))
}

// Margin returns the natural log odds of the pair just compared, before any rule.
func (sc *Scorer) Margin(s Summary, head int) float32 {
	weights := sc.model.Weights
	if weights == nil {
		return sc.computeProvisionalMargin(s)
	}
	return weights.Margin(&sc.activations, sc.Describe(s), head)
}

// Describe returns the features of the pair just compared. They are valid until the next call.
func (sc *Scorer) Describe(s Summary) []neural.Input {
	if sc.tableFeatures.count == 0 {
		sc.model.describeTable(&sc.tableFeatures)
	}
	sc.features = featureWriter{append(sc.features.inputs[:0], sc.tableFeatures.inputs...), sc.tableFeatures.count}
	sc.describePair(&sc.features, s)
	return sc.features.inputs
}
