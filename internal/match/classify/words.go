package classify

import (
	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// describeWords adds the features of the word alignment. Bits are in units of
// a rare word, so that they mean the same in tables of any size.
func (sc *Scorer) describeWords(v *featureWriter, s Summary) {
	m, c := sc.model, &sc.Pair
	var names, texts, addresses compare.Coverage
	var name *compare.Outcome
	var stableName, stableText compare.StableCoverage
	for i := range c.Outcomes {
		switch o := &c.Outcomes[i]; o.Role {
		case normalize.RoleName:
			sc.AddStableWords(&stableName, o)
			if names.Add(&o.Coverage); name == nil {
				name = o
			}
		case normalize.RoleText:
			sc.AddStableWords(&stableText, o)
			texts.Add(&o.Coverage)
		case normalize.RoleAddress:
			addresses.Add(&o.Coverage)
		}
	}
	rareBits := m.RareWordBits.Bits() + 1e-3
	for _, coverage := range [...]*compare.Coverage{&c.Whole, &names, &texts, &addresses} {
		describeCoverage(v, coverage, rareBits)
	}
	describeStableCoverage(v, &stableName, rareBits)
	describeStableCoverage(v, &stableText, rareBits)
	v.add(center(scalar.Indicator(s.WordOverlap >= 0)*(s.WordOverlap-m.Matches.WordOverlap), 0.3))
	v.add(center(scalar.Indicator(s.NameOverlap >= 0)*(s.NameOverlap-m.Matches.NameOverlap), 0.3))

	sorts := names.AllUnmatchedSorts()
	v.add(scalar.Indicator(names.Clashes(compare.SortAttribute)))
	v.add(scalar.Indicator(sorts&compare.SortEdition != 0))
	v.add(scalar.Indicator(sorts != 0 && sorts&^compare.SortNumeric == 0))

	v.add(saturate(c.Codes.Same, rareBits))
	v.add(saturate(c.Codes.Extended, rareBits))
	v.add(saturate(c.Codes.Sibling, rareBits))
	v.addSides(saturate(c.Codes.MaxUnmatched[0], rareBits), saturate(c.Codes.MaxUnmatched[1], rareBits))
	sc.describeWording(v, name, rareBits)
}

func describeCoverage(v *featureWriter, c *compare.Coverage, rareBits float32) {
	low, high := c.Fractions()
	v.add(low)
	v.add(high)
	v.add(saturate(min(c.Shared[0], c.Shared[1]), 2*rareBits))
	v.add(c.MaxMatched / rareBits)
	v.addSides(c.MaxUnmatched[0]/rareBits, c.MaxUnmatched[1]/rareBits)
	v.addSides(saturate(c.Total[0]-c.Shared[0], rareBits), saturate(c.Total[1]-c.Shared[1], rareBits))
	v.add((scalar.Indicator(c.UnmatchedSorts[0]&compare.SortNumeric != 0) + scalar.Indicator(c.UnmatchedSorts[1]&compare.SortNumeric != 0)) / 2)
}

func describeStableCoverage(v *featureWriter, c *compare.StableCoverage, rareBits float32) {
	x, y := c.Shared[0]/(c.Total[0]+1e-3), c.Shared[1]/(c.Total[1]+1e-3)
	v.add(min(x, y))
	v.add(max(x, y))
	v.add(min(c.KeyMatched[0], c.KeyMatched[1]))
	v.add(max(c.KeyMatched[0], c.KeyMatched[1]))
	v.add(c.MaxMatched / rareBits)
	v.add(c.MaxMatchedCode / rareBits)
	v.addSides(c.MaxUnmatched[0]/rareBits, c.MaxUnmatched[1]/rareBits)
	v.addSides(c.MaxUnmatchedCode[0]/rareBits, c.MaxUnmatchedCode[1]/rareBits)
	v.add(center((c.MaxMatched-max(c.MaxUnmatched[0], c.MaxUnmatched[1]))/rareBits, 0.3))
	v.add(center((c.MaxMatched-min(c.MaxUnmatched[0], c.MaxUnmatched[1]))/rareBits, 0.3))
}

// describeWording adds where two names differ. A phrase that one side lacks
// altogether is often a department or a town, while one more word inside a
// shared phrase, or another word in the same position, makes another entity.
func (sc *Scorer) describeWording(v *featureWriter, name *compare.Outcome, rareBits float32) {
	var insideBits, leadFraction, firstWord, movedFraction, phraseBits, tailFraction, length [2]float32
	var substitutedBits, disorder float32
	if name != nil && name.A != nil && name.B != nil {
		length = [2]float32{saturate(float32(name.A.TokenCount), 6), saturate(float32(name.B.TokenCount), 6)}
	}
	if name != nil && name.Aligned && name.A != nil && name.B != nil {
		sides := [2]compare.Wording{sc.WordingOf(0, &sc.A, name.A), sc.WordingOf(1, &sc.B, name.B)}
		for i := range sides {
			insideBits[i], leadFraction[i] = sides[i].MeasureGaps()
			phraseBits[i], tailFraction[i] = sides[i].MeasurePhrases()
			firstWord[i], movedFraction[i] = scalar.Indicator(sides[i].IsUnmatched(0)), sides[i].MovedFraction(&sides[1-i])
		}
		substitutedBits, _, disorder = sides[0].CompareNeighbours(&sides[1])
	}
	v.addSides(saturate(insideBits[0], rareBits), saturate(insideBits[1], rareBits))
	v.addSides(leadFraction[0], leadFraction[1])
	v.addSides(firstWord[0], firstWord[1])
	v.addSides(movedFraction[0], movedFraction[1])
	v.addSides(saturate(phraseBits[0], rareBits), saturate(phraseBits[1], rareBits))
	v.addSides(tailFraction[0], tailFraction[1])
	v.addSides(length[0], length[1])
	v.add(substitutedBits / rareBits)
	v.add(disorder)
}
