package classify

import (
	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// maxCuratedNoiseRate is half the prior of DifferenceRates.NoiseRate.
const maxCuratedNoiseRate = 0.04

// isCatalogueVariant reports whether the pair just compared has a substitution
// that the table's rows show often, and hardly ever beside a sign of separate
// entry. However much else agrees, that is how its entities differ. A name
// together with a birth date or a contact detail is exempt, as a clean list of
// customers may hold one twice.
func (sc *Scorer) isCatalogueVariant() bool {
	m := sc.model
	// Where most neighbors are plain duplicates, the rest are too, though their typos recur and pass for words.
	rates := &m.Neighbors.Rate
	if m.LinkOnly || m.Weights == nil || rates[compare.ContrastSubstitution] < rates[compare.ContrastRespelling]+rates[compare.ContrastOmission] {
		return false
	}
	var agreeing normalize.RoleSet
	isVariant := false
	for i := range sc.Pair.Outcomes {
		o := &sc.Pair.Outcomes[i]
		if o.Level.Agrees() {
			agreeing |= 1 << o.Role
		}
		if !isVariant && m.hasCleanSubstitutions(o.Field, maxCuratedNoiseRate) {
			contrast, _ := sc.ClassifyContrast(o)
			isVariant = contrast == compare.ContrastSubstitution && (o.Role != normalize.RoleCoordinate || o.Level != compare.LevelVariant)
		}
	}
	return isVariant && (agreeing&(normalize.ContactRoles|normalize.BirthRole) == 0 || agreeing&(normalize.NameRoles|1<<normalize.RoleName) == 0)
}

// isCopyWithTypo reports whether the pair just compared has three or more fields,
// all equal but for a rare misspelling of an established word in one. In a
// catalogue all those values may be frequent, and their agreement weigh little.
func (sc *Scorer) isCopyWithTypo() bool {
	var typo *compare.Outcome
	for i := range sc.Pair.Outcomes {
		if o := &sc.Pair.Outcomes[i]; o.Level != compare.LevelSame {
			if typo != nil || o.Level != compare.LevelTypo || o.Aligned || !o.Role.In(normalize.TextRoles) {
				return false
			}
			typo = o
		}
	}
	if typo == nil || len(sc.Pair.Outcomes) < 3 || sc.CountOneSided() > 0 || scalar.Conflict(sc.A.Sex, sc.B.Sex) {
		return false
	}
	_, hasTypo := sc.ClassifyContrast(typo)
	return hasTypo && sc.HasEstablishedSpelling(typo)
}
