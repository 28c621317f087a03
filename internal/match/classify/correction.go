package classify

import (
	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/neural"
	"github.com/erdb/erdb/internal/match/scalar"
)

// A correction is a linear model that one store fits to its users' decisions. It
// is added to the natural log odds after the rules, so it can overrule one that is
// wrong for the table. The prefilter, the user's options and exact copies are exempt.

// The layout of Model.Correction. Each field then has a weight for each contrast, and one for its agreement.
const (
	correctionBias = iota
	correctionSimilarity
	firstCorrectionRule
	firstCorrectionField   = firstCorrectionRule + int(RuleCount)
	correctionFieldWeights = int(compare.ContrastCount) + 1
)

// CorrectionSize is the length of a Correction that is not empty.
func (m *Model) CorrectionSize() int {
	return firstCorrectionField + correctionFieldWeights*m.ComparedCount
}

// appendCorrectionFeatures appends the features of the pair just compared, to which rule applies.
func (sc *Scorer) appendCorrectionFeatures(dst []neural.Input, rule Rule) []neural.Input {
	add := func(index int, value float32) { dst = append(dst, neural.Input{Index: uint32(index), Value: value}) }
	add(correctionBias, 1)
	add(correctionSimilarity, 4*(sc.MeasureSimilarity()-0.7))
	add(firstCorrectionRule+int(rule), 1)
	for i := range sc.Pair.Outcomes {
		o := &sc.Pair.Outcomes[i]
		first := firstCorrectionField + correctionFieldWeights*sc.model.Fields[o.Field].Slot
		contrast, _ := sc.ClassifyContrast(o)
		add(first+int(contrast), 1)
		add(first+int(compare.ContrastCount), 2*o.Agreement()-1)
	}
	return dst
}

// computeCorrection returns the correction for the pair just compared, to which rule applies.
func (sc *Scorer) computeCorrection(rule Rule) (sum float32) {
	if len(sc.model.Correction) == 0 || rule == RuleCopy {
		return 0
	}
	sc.correctionFeatures = sc.appendCorrectionFeatures(sc.correctionFeatures[:0], rule)
	for _, x := range sc.correctionFeatures {
		sum += float32(sc.model.Correction[x.Index] * x.Value)
	}
	return sum
}

// DescribeForCorrection returns the uncorrected natural log odds of the pair just
// compared and its features, or nil if no correction would apply to it.
func (sc *Scorer) DescribeForCorrection(s Summary) (margin float32, features []neural.Input) {
	if _, ok := sc.decideEarly(s, HeadDirect); ok {
		return 0, nil
	}
	rule := sc.FindRule(s, HeadDirect)
	if rule == RuleCopy {
		return 0, nil
	}
	return rule.apply(sc.Margin(s, HeadDirect)), sc.appendCorrectionFeatures(nil, rule)
}

// ClassifierProbability is Probability for HeadDirect without any rule or correction.
func (sc *Scorer) ClassifierProbability(s Summary) float32 {
	sc.earlyRule = NoRule
	if p, ok := sc.decideEarly(s, HeadDirect); ok {
		return p
	}
	return scalar.Sigmoid(scalar.Clamp(sc.Margin(s, HeadDirect), maxMargin))
}

// UncorrectedProbability is Probability for HeadDirect without the correction.
func (sc *Scorer) UncorrectedProbability(s Summary) float32 {
	if margin, features := sc.DescribeForCorrection(s); features != nil {
		return scalar.Sigmoid(scalar.Clamp(margin, maxMargin))
	}
	return sc.Probability(s, HeadDirect)
}
