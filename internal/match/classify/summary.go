package classify

import (
	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/normalize"
)

// Summary is the Fellegi-Sunter likelihood ratio of a pair, and other totals of its outcomes.
type Summary struct {
	Odds            float32 // log2 odds of a match
	ConditionalBits float32
	// WordOverlap and NameOverlap are negative if there is nothing to compare.
	WordOverlap, NameOverlap float32
	coverage                 float32 // fraction of a typical row's information that was compared
	supportBits              float32 // ConditionalBits without the name, or else without the best field
}

// Weight is an outcome's term in the log2 likelihood ratio.
func (m *Model) Weight(o *compare.Outcome) float32 {
	f := &m.Levels[o.Field]
	switch o.Level {
	case compare.LevelDiffers:
		return f.Match[o.Level] + m.Fields[o.Field].MismatchBits
	case compare.LevelMoved:
		return o.ConditionalBits
	}
	return f.Match[o.Level] + o.ConditionalBits
}

// Summarize totals the pair just compared.
func (sc *Scorer) Summarize() Summary {
	m, c := sc.model, &sc.Pair
	s := Summary{Odds: m.Matches.PriorBits, WordOverlap: -1, NameOverlap: -1}
	var nameBits, maxBits float32
	for i := range c.Outcomes {
		o := &c.Outcomes[i]
		if maxBits = max(maxBits, o.ConditionalBits); o.Role <= normalize.RoleName {
			nameBits += o.ConditionalBits
		}
		s.Odds += m.Weight(o)
		s.ConditionalBits += o.ConditionalBits
		s.coverage += m.Fields[o.Field].MeanBits
		if o.Role == normalize.RoleName {
			s.NameOverlap = max(s.NameOverlap, o.Coverage.Overlap())
		}
	}
	if m.Roles&(normalize.PersonRoles|1<<normalize.RoleName) == 0 {
		nameBits = maxBits
	}
	s.supportBits, s.coverage = s.ConditionalBits-nameBits, s.coverage/m.RowBits
	if c.Whole.Total[0] > 0 {
		s.WordOverlap = c.Whole.Overlap()
	}
	return s
}

// computeProvisionalMargin returns the natural log odds of the pair just compared
// during a fit. Once the table's neighbors have been measured, a substitution of
// a kind that comes without noise counts against a match. One that comes with
// noise, in a field that varies under one name, does not.
func (sc *Scorer) computeProvisionalMargin(s Summary) float32 {
	m, odds := sc.model, s.Odds
	for i := range sc.Pair.Outcomes {
		o := &sc.Pair.Outcomes[i]
		variation := &m.Variations[o.Field]
		rates := &variation.Substitution
		if rates.NoiseRate == 0 || o.Level == compare.LevelSame || m.LinkOnly || len(m.PersonColumns) > 0 && variation.Volatility < 0.5 {
			continue
		}
		switch contrast, _ := sc.ClassifyContrast(o); contrast {
		case compare.ContrastOmission:
			rates = &variation.Omission
		case compare.ContrastSubstitution:
		default:
			continue
		}
		const typicalNoiseRate = 0.12
		if rates.NoiseRate < typicalNoiseRate {
			odds -= max(odds, 8) * (1 - rates.NoiseRate/typicalNoiseRate) * min(1, 10*rates.CleanRate) * 1.5
		} else if weight := m.Weight(o); weight < 0 {
			odds -= weight * variation.Volatility
		}
	}
	// The fields are not independent, so the likelihood ratio is far too sure.
	return 8*center(odds, 16) - 4
}
