package classify

import (
	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/normalize"
)

// maxConsistentRate is the highest substitution rate of a consistent
// field. The prior is below it, so a table must show otherwise.
const maxConsistentRate = 0.2

// isConsistent reports whether the duplicates in this table seldom differ in the
// field of o. A rule against a match counts only such fields.
func (m *Model) isConsistent(o *compare.Outcome) bool {
	if o.Role == normalize.RoleCoordinate { // nearly all duplicates differ a little
		return m.Levels[o.Field].Match[o.Level] < -4
	}
	return m.estimateSubstitutionRate(int(o.Field)) < maxConsistentRate
}

// estimateSubstitutionRate returns how often noisy neighbors have a substitution in
// a field. It is smoothed more than RateAmongNoisy, since in a table of a few rows
// the pair in question would otherwise disable the rule that is meant for it.
func (m *Model) estimateSubstitutionRate(field int) float32 {
	var noisyCount float32
	for contrast, rate := range m.Neighbors.Rate {
		noisyCount += rate * m.Neighbors.NoiseRate[contrast] * float32(m.RowCount)
	}
	return m.Variations[field].Substitution.RateAmongNoisy * (noisyCount + 10) / (noisyCount + 40)
}

// showsSubstitutions reports whether enough neighbors differ in a field for the
// classifier to tell from them what such a difference means in this table.
func (m *Model) showsSubstitutions(field int) bool {
	const minNeighborCount = 12
	return m.Variations[field].Substitution.CleanRate*float32(m.RowCount) >= minNeighborCount
}

// hasCleanSubstitutions reports whether many neighbors differ in a field, and fewer
// than maxNoiseRate of them with a sign of separate entry.
func (m *Model) hasCleanSubstitutions(field uint16, maxNoiseRate float32) bool {
	return m.Variations[field].Substitution.NoiseRate < maxNoiseRate && m.showsSubstitutions(int(field))
}

// maxCleanNoiseRate is the NoiseRate below which a substitution is more typical of distinct rows than of duplicates.
const maxCleanNoiseRate = 0.1

// keyView summarises the fields in which one entity has one value.
type keyView struct {
	// equal and differs are for the keys.
	equal, differs bool
	// kindDiffers is for the discriminating fields.
	kindDiffers bool
}

func (sc *Scorer) viewKeys() (v keyView) {
	for i := range sc.Pair.Outcomes {
		switch o, f := &sc.Pair.Outcomes[i], &sc.model.Fields[sc.Pair.Outcomes[i].Field]; {
		case !f.IsKey && !f.Discriminating:
		case o.Level == compare.LevelSame:
			v.equal = v.equal || f.IsKey && o.Bits >= 4
		case !sc.differsSignificantly(o) || !sc.model.isConsistent(o):
		case f.IsKey:
			v.differs = v.differs || !sc.model.showsSubstitutions(int(o.Field)) || sc.model.hasCleanSubstitutions(o.Field, maxCleanNoiseRate)
		case !sc.model.showsSubstitutions(int(o.Field)):
			v.kindDiffers = true
		}
	}
	return v
}
