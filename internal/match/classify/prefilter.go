package classify

import (
	"math/bits"

	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// cellPair is one field's cells in the two records.
type cellPair struct{ a, b *normalize.Cell }

// equalityView is which roles are equal in a pair.
type equalityView struct {
	equal, unequal normalize.RoleSet
	informative    normalize.RoleSet // equal, and neither short nor very common
	bits           int               // quarter bits of the equal names and birth date
	kindDiffers    bool              // a discriminating field is unequal
	// The cells that are unequal.
	given, family, birth, email cellPair
}

func (sc *Scorer) viewEquality(g *equalityView) {
	fields := sc.model.Fields
	for x, y := range normalize.CommonFields(&sc.A, &sc.B) {
		r := fields[x.Field].Role
		if sc.Equal(x, y) {
			if g.equal |= 1 << r; x.Bits > 4*4 && x.End-x.Offset > 1 {
				g.informative |= 1 << r
			}
			if r.In(normalize.NameRoles | normalize.BirthRole) {
				g.bits += int(x.Bits)
			}
			continue
		}
		g.kindDiffers = g.kindDiffers || fields[x.Field].Discriminating
		switch g.unequal |= 1 << r; r {
		case normalize.RoleGiven:
			g.given = cellPair{x, y}
		case normalize.RoleFamily:
			g.family = cellPair{x, y}
		case normalize.RoleBirth:
			g.birth = cellPair{x, y}
		case normalize.RoleEmail:
			g.email = cellPair{x, y}
		}
	}
}

// prefilter returns the rule that decides the open pair of people from its equal
// fields, if the pair is clear. That spares most pairs the full comparison.
func (sc *Scorer) prefilter() Rule {
	var g equalityView
	sc.viewEquality(&g)
	contacts, birth := bits.OnesCount32(uint32(g.informative&(normalize.IdentityRoles|normalize.ContactRoles))), compare.LevelSame
	if g.birth.a != nil {
		birth, _ = sc.CompareDates(sc.A.TextOf(g.birth.a), sc.B.TextOf(g.birth.b), 0, 0)
	}
	isClose := func(f cellPair, r normalize.Role) bool {
		return r.In(g.informative) || f.a != nil && sc.CompareNames(f.a, f.b, r).Level <= compare.LevelTypo
	}
	var isMatch bool
	switch core := g.informative & (normalize.NameRoles | normalize.BirthRole); {
	case birth == compare.LevelDiffers:
		if sc.model.separatesPeople(int(g.birth.a.Field), maxReliableRate) && sc.sharesNoIdentifier(&g) {
			return RuleOtherBirthDate
		}
	case core&^normalize.FamilyRole == normalize.GivenRole|normalize.BirthRole && contacts+int(scalar.Indicator(core&normalize.FamilyRole != 0)) >= 2:
		isMatch = true
	case g.unequal&(codeRole|genderRole|1<<normalize.RoleMiddle) != 0, g.kindDiffers, scalar.Conflict(sc.A.Sex, sc.B.Sex), birth > compare.LevelTypo:
	case g.given.a != nil && g.email.a != nil && sc.A.Text[g.given.a.Offset] != sc.B.Text[g.given.b.Offset]:
	case core == normalize.NameRoles|normalize.BirthRole:
		isMatch = float32(g.bits)/4 >= sc.model.RowCountBits+12
	case contacts >= 2, contacts == 1 && (core&normalize.BirthRole != 0 || core == normalize.NameRoles && g.birth.a != nil):
		isMatch = core != 0 && isClose(g.given, normalize.RoleGiven) && isClose(g.family, normalize.RoleFamily)
	}
	switch {
	case !isMatch:
		return NoRule
	case g.equal&normalize.BirthRole == 0:
		return RuleSameContacts
	}
	return RuleSamePerson
}

// sharesNoIdentifier reports whether the full comparison is sure to find no e-mail address,
// code or organisation that the pair shares.
func (sc *Scorer) sharesNoIdentifier(g *equalityView) bool {
	const identifiers = 1<<normalize.RoleCode | 1<<normalize.RoleEmail | 1<<normalize.RoleName
	if (g.equal|sc.model.RepeatedRoles)&identifiers != 0 || g.unequal&identifiers&^(1<<normalize.RoleEmail) != 0 {
		return false
	}
	if g.email.a == nil {
		return true
	}
	level, _ := sc.CompareEmails(g.email.a, g.email.b, 0)
	return level > compare.LevelTypo
}
