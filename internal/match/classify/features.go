package classify

import (
	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// No feature names a column or a value. Agreement and conflict are separate
// features, and both are zero for a blank field.

// describeTable adds the features that are the same for every pair.
func (m *Model) describeTable(v *featureWriter) {
	const respelling, omission, substitution = compare.ContrastRespelling, compare.ContrastOmission, compare.ContrastSubstitution
	t := &m.Neighbors
	v.add(scalar.Indicator(m.LinkOnly))
	v.add(scalar.Indicator(len(m.PersonColumns) > 0))
	v.add(scalar.Indicator(m.Roles&normalize.ContactRoles != 0))
	v.add(m.RowCountBits / 20)
	v.add(1 - stretch(max(t.SampleRate, 1.0/16)))
	v.add(saturate(float32(m.ComparedCount), 5))
	v.add(stretch(t.NoiseRate[substitution]))
	v.add(stretch(t.NoiseRate[omission]))
	v.add(stretch(t.StrongNoiseRate[substitution]))
	v.add(stretch(t.StrongNoiseRate[omission]))
	v.add(stretch(stretch(t.Rate[respelling] * t.StrongNoiseRate[respelling])))
	v.add(stretch(t.Rate[respelling]))
	v.add(stretch(t.Rate[omission]))
	v.add(stretch(t.Rate[substitution] * (1 - t.NoiseRate[substitution])))
	v.add(stretch(t.Rate[substitution] * t.NoiseRate[substitution]))
	v.add(stretch(t.TypoRate))
	v.add(stretch(t.BlankRate))
	v.add(t.NoisySubstitutionRate)
	v.add(stretch(t.NameNoiseRate))
	v.add(stretch(t.RepeatedNameRate))
	v.add(m.OrganisationRate)
	for _, similarity := range [...]float32{0.6, 0.75, 0.9} {
		t.describeDensity(v, similarity)
	}
	v.add(saturate(m.Matches.DuplicateCount, 1))
	v.add(m.Matches.HardNegativeRate)
	v.add(saturate(m.Matches.MarginBits, 12))
}

// describeDensity adds how common it is for a row to have neighbors of this similarity.
// Where second and fourth neighbors reach it as often as first ones do, it is
// either that of large entities or that of rows which merely resemble each other.
func (t *NeighborStatistics) describeDensity(v *featureWriter, similarity float32) {
	position := min(max(similarity, 0), 0.999) * (SimilarityBins - 1)
	bin, fraction := int(position), position-float32(int(position))
	var rates [len(t.Reaching)]float32
	for rank := range t.Reaching {
		rates[rank] = t.Reaching[rank][bin]*(1-fraction) + t.Reaching[rank][bin+1]*fraction
		v.add(stretch(rates[rank]))
	}
	v.add((rates[1] + 0.002) / (rates[0] + 0.008))
}

// How much each level counts as agreement, and as conflict.
var (
	levelSupport  = [compare.LevelCount]float32{1, 0.9, 0.8, 0.6, 0.4, 0.5, 0.3, 0.1, 0, 0.6}
	levelConflict = [compare.LevelCount]float32{0, 0.1, 0.2, 0.3, 0.35, 0.5, 0.7, 0.85, 1, 0}
)

// roleTotals sums the outcomes of one role.
type roleTotals struct{ support, conflict, bits, penalty float32 }

// describePair adds the features of the pair just compared.
func (sc *Scorer) describePair(v *featureWriter, s Summary) {
	m := sc.model
	similarity := sc.MeasureSimilarity()
	v.add(similarity)
	v.add(center(similarity-m.Neighbors.Similarity, 0.25))
	v.add(center(similarity-m.Neighbors.NoisySimilarity, 0.25))
	m.Neighbors.describeDensity(v, similarity)
	v.add(scalar.Indicator(sc.A.Source != sc.B.Source))
	v.add(scalar.Indicator(sc.A.Source == sc.B.Source && sc.A.Source != 0))
	v.add(scalar.Indicator(sc.Pair.Identical))
	v.add(scalar.Indicator(sc.Pair.Swapped))
	v.add(sc.computeProvisionalMargin(s)/8 + 0.5)
	v.add(scalar.Indicator(sc.Pair.HasAcronym))
	sc.describeConflicts(v)
	var roles [normalize.RoleCount]roleTotals
	sc.describeEvidence(v, s, &roles)
	sc.describeContrasts(v)
	sc.describeWords(v, s)

	var hints compare.MailHints
	givenDiffers, familyDiffers := roles[normalize.RoleGiven].support < 1, roles[normalize.RoleFamily].support < 1
	if len(m.PersonColumns) > 0 && (givenDiffers || familyDiffers) {
		hints = sc.FindMailHints()
	}
	v.add(hints.Given * scalar.Indicator(givenDiffers))
	v.add(hints.NotGiven * scalar.Indicator(givenDiffers))
	v.add(hints.Family * scalar.Indicator(familyDiffers))
}

// describeConflicts adds the parts of values that contradict each other, and the distance between positions.
func (sc *Scorer) describeConflicts(v *featureWriter) {
	var all, inName compare.Conflicts
	for i := range sc.Pair.Outcomes {
		o := &sc.Pair.Outcomes[i]
		if all |= o.Conflicts; o.Role == normalize.RoleName {
			inName |= o.Conflicts
		}
	}
	v.add(scalar.Indicator(all&compare.ConflictAddress != 0))
	v.add(scalar.Indicator(all&compare.ConflictSequence != 0))
	v.add(scalar.Indicator(inName&compare.ConflictQuantity != 0))
	v.add(scalar.Indicator(inName&compare.ConflictQualifier != 0))
	var nearness, farness float32
	if kilometers, ok := sc.MeasureDistance(); ok {
		farness = saturate(stretch(float32(kilometers)), 2)
		nearness = 1 - farness
	}
	v.add(nearness)
	v.add(farness)
}

// describeEvidence adds the terms of the likelihood ratio, in total and by role.
func (sc *Scorer) describeEvidence(v *featureWriter, s Summary, roles *[normalize.RoleCount]roleTotals) {
	m := sc.model
	var independentBits, penalty, maxPenalty, levelRatio, minLevelRatio float32
	for i := range sc.Pair.Outcomes {
		o := &sc.Pair.Outcomes[i]
		r := &roles[o.Role]
		independentBits += o.Bits
		r.support, r.conflict, r.bits = max(r.support, levelSupport[o.Level]), max(r.conflict, levelConflict[o.Level]), r.bits+o.ConditionalBits
		if cost := -m.Weight(o); !o.Level.Agrees() && cost > 0 {
			penalty, maxPenalty, r.penalty = penalty+cost, max(maxPenalty, cost), r.penalty+cost
		}
		if rates := &m.Levels[o.Field]; o.Level != compare.LevelMoved {
			ratio := rates.Match[o.Level] - rates.HardNegative[o.Level]
			levelRatio, minLevelRatio = levelRatio+ratio, min(minLevelRatio, ratio)
		}
	}
	v.add(center(s.Odds, 12))
	v.add(center(s.ConditionalBits-m.RowCountBits, 12))
	v.add(center(independentBits-m.RowCountBits, 20))
	v.add(center(s.ConditionalBits-penalty-m.RowCountBits, 12))
	v.add(saturate(s.supportBits, 12))
	v.add(s.coverage / 1.5)
	v.add(saturate(penalty, 6))
	v.add(saturate(maxPenalty, 4))
	v.add(center(levelRatio, 5))
	v.add(center(minLevelRatio, 3))
	for i := range roles {
		r := &roles[i]
		v.add(r.support)
		v.add(r.conflict)
		v.add(saturate(r.bits, 10))
		v.add(saturate(r.penalty, 4))
	}
}

// differenceTotals sums the outcomes that have one contrast.
type differenceTotals struct {
	count, bits, establishedCount float32
	// cleanCount and rareCount count each difference as far as it seldom comes
	// with noise, and as far as noisy neighbors seldom have it.
	cleanCount, rareCount float32
	// worst has the rates that speak most for two entities.
	worst         DifferenceRates
	maxUniqueness float32
	// stableCount counts each difference as far as rows with one name agree in its field.
	stableCount, maxStability float32
}

func (d *differenceTotals) add(o *compare.Outcome, f *normalize.Field, rates *DifferenceRates, variation *FieldVariation) {
	d.count, d.bits = d.count+1, d.bits+f.MeanBits*(1-o.Agreement())
	d.cleanCount, d.rareCount = d.cleanCount+0.05/(rates.NoiseRate+0.05), d.rareCount+0.05/(rates.RateAmongNoisy+0.05)
	d.worst = DifferenceRates{
		NoiseRate: min(d.worst.NoiseRate, rates.NoiseRate), StrongNoiseRate: min(d.worst.StrongNoiseRate, rates.StrongNoiseRate),
		RateAmongNoisy: min(d.worst.RateAmongNoisy, rates.RateAmongNoisy), CleanRate: max(d.worst.CleanRate, rates.CleanRate),
	}
	stability := (1 - variation.Volatility) * (1 - variation.Volatility)
	d.maxUniqueness, d.stableCount, d.maxStability = max(d.maxUniqueness, variation.Uniqueness), d.stableCount+stability, max(d.maxStability, stability)
	if o.A != nil && o.B != nil && max(o.A.Bits, o.B.Bits) < f.UniqueBits {
		d.establishedCount++
	}
}

func (d *differenceTotals) describe(v *featureWriter) {
	v.add(saturate(d.count, 2))
	v.add(saturate(d.bits, 8))
	v.add(saturate(d.establishedCount, 2))
	v.add(saturate(d.cleanCount, 1))
	v.add(saturate(d.rareCount, 1))
	v.add(saturate(d.stableCount, 1))
	v.add(d.maxStability)
	for _, rate := range [...]float32{d.worst.NoiseRate, d.worst.StrongNoiseRate, d.worst.RateAmongNoisy} {
		v.add(scalar.Indicator(d.count > 0) * 0.06 / (rate + 0.06))
	}
	v.add(stretch(d.worst.CleanRate))
	v.add(d.maxUniqueness)
}

// describeContrasts adds the kinds of difference in the pair, beside how the table's neighbors show them.
func (sc *Scorer) describeContrasts(v *featureWriter) {
	m := sc.model
	omissions := differenceTotals{worst: DifferenceRates{NoiseRate: 1, StrongNoiseRate: 1, RateAmongNoisy: 1}}
	substitutions := omissions
	var counts [compare.ContrastCount]float32
	var typoCount, uniqueAgreement, identityAgreement, identityBits, stableSupport float32
	var nameContrast compare.Contrast
	for i := range sc.Pair.Outcomes {
		o := &sc.Pair.Outcomes[i]
		f, variation := &m.Fields[o.Field], &m.Variations[o.Field]
		contrast, hasTypo := sc.ClassifyContrast(o)
		counts[contrast]++
		typoCount += scalar.Indicator(hasTypo)
		// A field identifies the entity as far as duplicates keep its value.
		stability := 1 - variation.Volatility
		bits := f.MeanBits * stability * stability
		identityAgreement, identityBits = identityAgreement+o.Agreement()*bits, identityBits+bits
		if o.Role > normalize.RoleName {
			stableSupport += o.ConditionalBits * stability
		}
		switch {
		case contrast == compare.ContrastOmission:
			omissions.add(o, f, &variation.Omission, variation)
		case contrast == compare.ContrastSubstitution:
			substitutions.add(o, f, &variation.Substitution, variation)
		case o.Bits >= f.UniqueBits.Bits()-1:
			uniqueAgreement = max(uniqueAgreement, variation.Uniqueness)
		}
		if o.Role == normalize.RoleName {
			nameContrast = max(nameContrast, contrast)
		}
	}
	agreeingCount := counts[compare.ContrastEqual] + counts[compare.ContrastRespelling]
	v.add(identityAgreement / (identityBits + 1e-3))
	v.add(saturate(stableSupport, 8))
	v.add(uniqueAgreement)
	v.add(saturate(agreeingCount, 4))
	v.add(agreeingCount / (float32(len(sc.Pair.Outcomes)) + 1e-3))
	v.add(saturate(counts[compare.ContrastRespelling], 2))
	v.add(saturate(typoCount, 2))
	v.add(saturate(float32(sc.CountOneSided()), 2))
	v.add(saturate(omissions.count+substitutions.count, 2))
	v.add(float32(nameContrast) / float32(compare.ContrastSubstitution))
	omissions.describe(v)
	substitutions.describe(v)
}
