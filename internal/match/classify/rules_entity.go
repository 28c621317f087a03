package classify

import (
	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/normalize"
)

// entityView summarises the outcomes of a pair of entities other than people.
type entityView struct {
	compared, equivalent normalize.RoleSet
	// differing has the roles with a significant difference in a consistent field.
	differing normalize.RoleSet
	// detailScore sums scoreDetail over those differences.
	detailScore int
	// hasAddressConflict says that a number or a direction differs in a consistent address field.
	hasAddressConflict bool
	// hasCleanDifference says that some field differs as it does between the table's distinct rows.
	hasCleanDifference bool
	// sharesPremises says that an address which few other rows have is equivalent.
	sharesPremises     bool
	hasOtherCodeOrDate bool
	name               *compare.Outcome
}

func (sc *Scorer) viewEntity() (v entityView) {
	for i := range sc.Pair.Outcomes {
		o := &sc.Pair.Outcomes[i]
		role := normalize.RoleSet(1) << o.Role
		if v.compared |= role; o.Role == normalize.RoleName && o.Level != compare.LevelMoved {
			v.name = o
		}
		if o.IsEquivalent() {
			v.equivalent |= role
			v.sharesPremises = v.sharesPremises || role == addressRole && o.Bits >= 6
		} else if sc.model.hasCleanSubstitutions(o.Field, maxCleanNoiseRate) {
			v.hasCleanDifference = true
		}
		v.hasOtherCodeOrDate = v.hasOtherCodeOrDate || o.Role.In(1<<normalize.RoleCode|1<<normalize.RoleDate) && !o.IsEquivalent()
		if sc.differsSignificantly(o) && sc.model.isConsistent(o) {
			v.differing, v.detailScore = v.differing|role, v.detailScore+sc.scoreDetail(o)
			v.hasAddressConflict = v.hasAddressConflict || o.Conflicts&compare.ConflictAddress != 0
		}
	}
	return v
}

// differsSignificantly reports whether no typo, omission or change of format explains an outcome.
func (sc *Scorer) differsSignificantly(o *compare.Outcome) bool {
	switch c := &o.Coverage; {
	case o.Level <= compare.LevelVariant || o.Level == compare.LevelMoved:
		return false
	case o.Role == normalize.RoleName:
		return o.Level >= compare.LevelClash || c.AllUnmatchedSorts() == compare.SortEdition || sc.SubstitutesFewWords(o)
	case o.Role == normalize.RolePlace && c.AllUnmatchedSorts()&compare.SortAttribute != 0: // Upper Heyford is not Heyford
		return true
	case o.Role.In(normalize.TextRoles):
		return o.Level >= compare.LevelClash || o.Level > compare.LevelWithin && c.Contrasts()
	case o.Role.In(normalize.DateRoles | 1<<normalize.RoleNumber):
		return o.Level != compare.LevelWithin
	case o.Role == normalize.RoleCoordinate:
		return o.Level >= compare.LevelPartial
	}
	return o.Level >= compare.LevelSimilar
}

// otherDetailsScore is the detailScore at which two rows are different occurrences.
const otherDetailsScore = 2

// scoreDetail weighs a significant difference in a date or a number. A price alone
// changes too often to count, and a year may be wrong by one.
func (sc *Scorer) scoreDetail(o *compare.Outcome) int {
	switch unit := sc.model.Fields[o.Field].Unit; {
	case o.Role == normalize.RoleDate, unit == normalize.UnitYear && o.Level == compare.LevelDiffers:
		return otherDetailsScore
	case o.Role == normalize.RoleAmount && sc.A.Number(o.A, 0) == -sc.B.Number(o.B, 0): // a refund
		return otherDetailsScore
	case o.Role.In(normalize.NumericRoles) && sc.AreQuantities(o.A, o.B):
		return otherDetailsScore
	case o.Role == normalize.RoleNumber:
		return 1
	}
	return 0
}

const (
	addressRole  normalize.RoleSet = 1 << normalize.RoleAddress
	placeRole    normalize.RoleSet = 1 << normalize.RolePlace
	postcodeRole normalize.RoleSet = 1 << normalize.RolePostcode
	nameRole     normalize.RoleSet = 1 << normalize.RoleName
	directRoles  normalize.RoleSet = 1<<normalize.RolePhone | 1<<normalize.RoleEmail
)

// isElsewhere reports whether the two rows are in different towns, at different premises or far apart.
func (v *entityView) isElsewhere() bool {
	const coordinateRole = 1 << normalize.RoleCoordinate
	switch {
	case v.differing&coordinateRole != 0:
		return true
	case v.equivalent&(directRoles|coordinateRole) != 0:
		return false
	case v.differing&addressRole != 0 && (v.differing&directRoles != 0 || v.compared&^v.equivalent&postcodeRole != 0):
		return true
	}
	return v.equivalent&postcodeRole == 0 && (v.differing&placeRole != 0 || v.differing&postcodeRole != 0 && v.equivalent&addressRole == 0)
}

// findEntityRule returns the first rule that applies to a pair of entities other than people.
func (sc *Scorer) findEntityRule() Rule {
	m, v, keys := sc.model, sc.viewEntity(), sc.viewKeys()
	isAddressTable := m.Roles&(nameRole|directRoles) == 0
	isNamed := v.name != nil && v.name.Level.Agrees() && v.differing&nameRole == 0
	switch {
	case sc.isEnabled(RuleOtherKey) && keys.differs && !keys.equal:
		return RuleOtherKey
	case sc.isEnabled(RuleOtherKind) && keys.kindDiffers:
		return RuleOtherKind
	case sc.isEnabled(RuleOtherSex) && v.differing&(1<<normalize.RoleGender) != 0:
		return RuleOtherSex
	case keys.equal && isNamed && v.detailScore == 0:
		if sc.isEnabled(RuleSameKey) && !v.hasOtherCodeOrDate && !v.hasCleanDifference {
			return RuleSameKey
		}
	case sc.isEnabled(RuleOtherAddress) && isAddressTable && (v.hasAddressConflict || v.differing&(1<<normalize.RoleNumber) != 0 && v.equivalent&addressRole != 0):
		return RuleOtherAddress
	case m.LinkOnly: // a better candidate wins, if there is one
	case sc.isEnabled(RuleOtherVariant) && v.differing&nameRole != 0 && sc.isVariantName(v.name):
		return RuleOtherVariant
	case sc.isEnabled(RuleOtherName) && v.differing&nameRole != 0 && sc.isOtherName(&v, keys):
		return RuleOtherName
	case sc.isEnabled(RuleOtherPlace) && (v.isElsewhere() || isAddressTable && v.differing&addressRole != 0):
		return RuleOtherPlace
	case sc.isEnabled(RuleOtherDetails) && v.detailScore >= otherDetailsScore && v.equivalent&normalize.ContactRoles == 0 && m.Roles&addressRole == 0:
		return RuleOtherDetails
	case sc.isEnabled(RuleNameAndContact) && isNamed && v.sharesPremises && !v.hasCleanDifference &&
		v.compared&^v.equivalent&(normalize.LocationRoles|normalize.IdentityRoles) == 0 && (v.name.Level <= compare.LevelVariant || v.equivalent&directRoles != 0):
		return RuleNameAndContact
	case sc.isEnabled(RuleTooLittleInCommon) && sc.hasTooLittleInCommon(&v):
		return RuleTooLittleInCommon
	}
	return NoRule
}

// isOtherName reports whether names that differ significantly outweigh what else
// agrees. An entity may have an unrelated alias, but then it has the same position or key.
func (sc *Scorer) isOtherName(v *entityView, keys keyView) bool {
	m := sc.model
	isPriceList := m.Roles&(normalize.ContactRoles|1<<normalize.RoleAmount) == 1<<normalize.RoleAmount && m.hasCleanSubstitutions(v.name.Field, maxCleanNoiseRate)
	switch {
	case m.showsSubstitutions(int(v.name.Field)) && !isPriceList, keys.equal && v.equivalent&addressRole != 0:
		return false
	case v.name.Level == compare.LevelDiffers:
		return v.equivalent&(normalize.ContactRoles|1<<normalize.RoleCoordinate) == 0
	}
	return v.name.Coverage.AllUnmatchedSorts() == compare.SortEdition || sc.SubstitutesFewWords(v.name)
}

// isVariantName reports whether two names are those of two members of a range or series.
func (sc *Scorer) isVariantName(name *compare.Outcome) bool {
	c := &name.Coverage
	onlyCodesDiffer := c.Clashes(compare.SortCode) && c.AllUnmatchedSorts()&compare.SortWord == 0
	return name.Conflicts != 0 || c.DiffersInVariantOnly() || onlyCodesDiffer && !sc.model.showsSubstitutions(int(name.Field))
}

// hasTooLittleInCommon reports whether the pair has only a town or a category in
// common, or only an identifier that is not equal.
func (sc *Scorer) hasTooLittleInCommon(v *entityView) bool {
	if o := &sc.Pair.Outcomes[0]; sc.model.ComparedCount == 1 && o.Role.In(normalize.IdentityRoles) {
		sameMailbox := o.Role == normalize.RoleEmail && sc.A.Tokens[o.A.FirstToken].Hash == sc.B.Tokens[o.B.FirstToken].Hash
		return o.Level != compare.LevelSame && (o.Level != compare.LevelTypo || !sameMailbox) && (o.Role != normalize.RoleCode || !sc.HasLetterTypo(o))
	}
	const weakRoles = placeRole | 1<<normalize.RoleCategory
	return sc.model.Roles&nameRole != 0 && v.name == nil && v.compared&^weakRoles == 0 && len(sc.Pair.Outcomes) <= 2
}
