package classify

import (
	"cmp"

	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

const (
	emailRole  normalize.RoleSet = 1 << normalize.RoleEmail
	codeRole   normalize.RoleSet = 1 << normalize.RoleCode
	genderRole normalize.RoleSet = 1 << normalize.RoleGender
	numberRole normalize.RoleSet = 1 << normalize.RoleNumber
)

// PersonView summarises the outcomes of a pair of people, by role.
type PersonView struct {
	// close has same, and agree has close, except for values too frequent to count.
	compared, same, close, agree normalize.RoleSet
	// Oppose has the roles that differ.
	Oppose                               normalize.RoleSet
	given, birth, address, email, gender *compare.Outcome
	// hasNumberedMailboxes says that the mailboxes differ as those of namesakes do.
	hasNumberedMailboxes bool
	// sharesOwnPhone says that a phone agrees in a column that is not one of switchboards.
	sharesOwnPhone bool
	nameBits       float32
	// equalAttributeCount counts the equal categories, numbers and texts.
	equalAttributeCount int
}

// ViewPerson summarises the pair just compared.
func (sc *Scorer) ViewPerson() (v PersonView) {
	m := sc.model
	minIdentifierBits := min(max(m.RowCountBits-2.5, 5.5), 8)
	for i := range sc.Pair.Outcomes {
		o := &sc.Pair.Outcomes[i]
		r := normalize.RoleSet(1) << o.Role
		if v.compared |= r; o.Role.In(normalize.NameRoles) {
			v.nameBits += o.Bits
		}
		switch o.Role {
		case normalize.RoleGiven:
			v.given = o
		case normalize.RoleBirth:
			v.birth = o
		case normalize.RoleAddress:
			v.address = o
		case normalize.RoleEmail:
			v.email = o
		case normalize.RoleGender:
			v.gender = o
		}
		switch {
		case o.Level == compare.LevelDiffers, o.Role == normalize.RoleGiven && o.Level == compare.LevelClash:
			v.Oppose |= r
		case o.Role == normalize.RoleEmail && o.Level == compare.LevelClash:
			v.hasNumberedMailboxes = true
		case sc.isWeakAgreement(o):
		case o.Role.In(emailRole|codeRole) && o.Bits < minIdentifierBits:
			v.same |= r * normalize.RoleSet(scalar.Indicator(o.Level == compare.LevelSame))
		case o.Level == compare.LevelSame:
			v.same, v.close, v.agree = v.same|r, v.close|r, v.agree|r
		case o.Level <= compare.LevelTypo:
			v.close, v.agree = v.close|r, v.agree|r
		default:
			v.agree |= r
		}
		if o.Level == compare.LevelSame && o.Role.In(normalize.NumericRoles|1<<normalize.RoleCategory|1<<normalize.RoleText) {
			v.equalAttributeCount++
		}
		v.sharesOwnPhone = v.sharesOwnPhone || o.Role == normalize.RolePhone && o.Level.Agrees() && m.Fields[o.Field].MostlyDistinct && o.Bits > m.RowCountBits
	}
	return v
}

// isWeakAgreement reports whether unrelated people often have an outcome like o.
func (sc *Scorer) isWeakAgreement(o *compare.Outcome) bool {
	switch o.Role {
	case normalize.RoleCode, normalize.RolePhone, normalize.RoleEmail:
		return sc.model.Fields[o.Field].SharedCode || o.Bits < 4 || o.Level > compare.LevelTypo && o.Level != compare.LevelMoved ||
			o.Role == normalize.RoleEmail && o.Level == compare.LevelVariant && o.ConditionalBits < 4
	case normalize.RoleFamily:
		return o.Level == compare.LevelPartial
	case normalize.RoleBirth:
		return o.Level == compare.LevelPartial && sc.model.separatesPeople(int(o.Field), maxTrustedRate)
	case normalize.RoleName: // an organisation, and someone who works there
		return o.Level == compare.LevelMoved
	}
	return false
}

// Tied reports whether the pair shares a name and a mailbox or a code, so that it
// is one person whatever its birth dates say.
func (v *PersonView) Tied() bool {
	return v.same&v.agree&(emailRole|codeRole) != 0 && v.close&normalize.GivenRole != 0 && v.Oppose&normalize.FamilyRole == 0
}

// hasNameAndContact reports whether the name and a contact detail agree, with nothing personal against.
func (sc *Scorer) hasNameAndContact(v *PersonView) bool {
	sharesHome := v.address != nil && v.address.Level.Agrees() && v.Oppose&(normalize.ContactRoles|postcodeRole|numberRole|genderRole) == 0
	switch {
	case v.compared&(codeRole|1<<normalize.RoleMiddle)&^v.same != 0:
		return false
	case v.birth != nil:
		return v.close&normalize.NameRoles == normalize.NameRoles && v.birth.Level <= compare.LevelVariant &&
			(v.close&normalize.ContactRoles != 0 || v.same&normalize.IdentityRoles != 0)
	case v.compared&normalize.NameRoles == 0: // the mailbox spells the name that one side has
		return v.same&v.agree&emailRole != 0 && sc.FindMailHints().Family > 0
	case v.Tied() && v.same&emailRole != 0 && v.same&normalize.GivenRole != 0:
		return true
	case v.same&normalize.NameRoles == normalize.NameRoles:
		return v.same&normalize.IdentityRoles != 0 || sharesHome && v.same&addressRole != 0
	}
	return v.same&normalize.FamilyRole != 0 && v.given != nil && v.given.Level == compare.LevelInitial && sharesHome && v.same&postcodeRole != 0
}

// differsOnlyInDates reports whether a person's whole name and at least two other
// fields are equal, and all that differ are dates other than a birth date.
func (sc *Scorer) differsOnlyInDates() bool {
	var equal normalize.RoleSet
	detailCount := 0
	for i := range sc.Pair.Outcomes {
		switch o := &sc.Pair.Outcomes[i]; {
		case o.Role == normalize.RoleDate && !sc.model.Fields[o.Field].Discriminating:
		case o.Level != compare.LevelSame:
			return false
		case o.Role.In(normalize.PersonRoles):
			equal |= 1 << o.Role
		case o.Bits >= 4:
			detailCount++
		}
	}
	return equal&normalize.NameRoles == normalize.NameRoles && detailCount >= 2 && !scalar.Conflict(sc.A.Sex, sc.B.Sex)
}

// mayHaveHouseholds reports whether different people in the table may share most
// of their values. Without contact columns, that is assumed only until the table
// shows what another given name means.
func (m *Model) mayHaveHouseholds() bool {
	return m.Roles&normalize.ContactRoles != 0 || m.HasSharedCode || !m.showsSubstitutions(len(m.Columns)+normalize.PartGiven)
}

// mayShareCodes reports whether relatives may share a code that the fit has not marked
// as SharedCode. It would have, in a table with many duplicates.
func (m *Model) mayShareCodes() bool {
	const minDuplicateRows = 200
	return m.Neighbors.Rate[compare.ContrastRespelling]*float32(m.RowCount) < minDuplicateRows &&
		m.estimateSubstitutionRate(len(m.Columns)+normalize.PartGiven) < maxConsistentRate/2
}

// The highest log2 rates of LevelDiffers among matches at which a difference caps
// the score, and at which it forces a non-match.
const maxTrustedRate, maxReliableRate = -4, -5

// separatesPeople reports whether matches differ in a field at a log2 rate below maxRate.
func (m *Model) separatesPeople(field int, maxRate float32) bool {
	return m.Levels[field].Match[compare.LevelDiffers] < maxRate && m.mayHaveHouseholds()
}

// sharesIdentifier reports whether a value that belongs to one person alone agrees.
func (sc *Scorer) sharesIdentifier(v *PersonView) bool {
	shared := v.agree & (codeRole | emailRole | nameRole)
	if v.Oppose&normalize.NameRoles != 0 && v.same&emailRole == 0 { // the mailboxes are only similar
		shared &^= emailRole
	}
	if v.Oppose&normalize.GivenRole == 0 || shared == 0 {
		return shared != 0
	}
	if v.Oppose&(normalize.FamilyRole|normalize.BirthRole) != 0 || sc.isRelativesMailbox(v) {
		shared &^= emailRole
	}
	if sc.model.mayShareCodes() && (v.Oppose&(normalize.BirthRole|genderRole) != 0 || v.birth == nil && (v.Oppose&numberRole != 0 || sc.areKnownNames(v.given))) {
		shared &^= codeRole // a family's account or ticket
	}
	return shared != 0
}

// findPersonRule returns the first rule that applies to a pair of people. Twins
// share an address, a phone, a surname and a birth date, and a parent and a child
// may share a whole name, so those never outweigh another given name or birth date.
func (sc *Scorer) findPersonRule(head int) Rule {
	m, v, keys := sc.model, sc.ViewPerson(), sc.viewKeys()
	switch {
	case sc.isEnabled(RuleOtherKind) && keys.kindDiffers && v.agree&normalize.BirthRole == 0:
		return RuleOtherKind
	case sc.isEnabled(RuleOtherKey) && keys.differs && !keys.equal && v.agree&emailRole == 0 && (v.close&normalize.BirthRole == 0 || v.given == nil || v.given.Level > compare.LevelVariant):
		return RuleOtherKey
	case sc.isEnabled(RuleOtherSex) && v.same&codeRole == 0 && sc.differInSex(&v):
		return RuleOtherSex
	case sc.isEnabled(RuleNameAndContact) && sc.hasNameAndContact(&v):
		return RuleNameAndContact
	case sc.sharesIdentifier(&v):
	case sc.isEnabled(RuleOtherBirthDate) && v.Oppose&normalize.BirthRole != 0 && m.separatesPeople(int(v.birth.Field), maxReliableRate):
		return RuleOtherBirthDate
	case m.LinkOnly: // a better candidate wins, if there is one
	case sc.isEnabled(RuleOtherGivenName) && v.Oppose&normalize.GivenRole != 0 && m.separatesPeople(int(v.given.Field), maxTrustedRate) && sc.FindMailHints().Given == 0:
		return RuleOtherGivenName
	case sc.isEnabled(RuleOtherFamilyName) && v.Oppose&normalize.FamilyRole != 0 && sc.mayBeUnrelated(&v):
		return RuleOtherFamilyName
	case sc.isEnabled(RuleTooLittleInCommon) && head == HeadDirect && m.mayHaveHouseholds() && sc.isUnidentified(&v):
		return RuleTooLittleInCommon
	}
	return NoRule
}

// mayBeUnrelated reports whether a pair with different family names has only what colleagues or strangers share.
func (sc *Scorer) mayBeUnrelated(v *PersonView) bool {
	m := sc.model
	if v.agree&(normalize.BirthRole|addressRole) == 0 { // a given name, an employer and a switchboard
		return v.compared&emailRole != 0 || m.mayHaveHouseholds() && !v.sharesOwnPhone
	}
	return v.Oppose&addressRole != 0 && v.agree&normalize.ContactRoles == 0 && m.separatesPeople(len(m.Columns)+normalize.PartFamily, maxTrustedRate)
}

// differInSex reports whether a sex column, or a title and a given name, show the
// pair to be a man and a woman. An equal given name and birth date show an error instead.
func (sc *Scorer) differInSex(v *PersonView) bool {
	sameGiven, sameBirth := v.same&normalize.GivenRole != 0, v.same&normalize.BirthRole != 0
	switch {
	case v.close&normalize.GivenRole != 0 && v.same&emailRole != 0:
		return false
	case v.Oppose&genderRole != 0:
		return (!sameGiven || !sameBirth) && sc.model.isConsistent(v.gender) && sc.model.mayHaveHouseholds()
	case sameBirth || sc.A.Sex == 0 && sc.B.Sex == 0:
		return false
	case sameGiven:
		return scalar.Conflict(sc.A.Sex, sc.B.Sex)
	}
	return scalar.Conflict(cmp.Or(sc.A.Sex, sc.SexByName(&sc.A)), cmp.Or(sc.B.Sex, sc.SexByName(&sc.B)))
}

// areKnownNames reports whether both are formal given names, so that neither is an unknown nickname.
func (sc *Scorer) areKnownNames(o *compare.Outcome) bool {
	const formal = normalize.IsMale | normalize.IsFemale
	return sc.Vocab.Find(o.A.Hash).Traits&formal != 0 && sc.Vocab.Find(o.B.Hash).Traits&formal != 0
}

// isRelativesMailbox reports whether two people with different given names share
// a mailbox that contains neither name, as children share a parent's.
func (sc *Scorer) isRelativesMailbox(v *PersonView) bool {
	if v.email == nil || v.email.Level != compare.LevelSame || !sc.areKnownNames(v.given) || sc.FindMailHints().Given > 0 {
		return false
	}
	initial := sc.A.Text[v.email.A.Offset]
	return initial != sc.A.Text[v.given.A.Offset] && initial != sc.B.Text[v.given.B.Offset]
}

// isUnidentified reports whether what agrees is too little to identify one person.
func (sc *Scorer) isUnidentified(v *PersonView) bool {
	m := sc.model
	names, details := v.agree&normalize.NameRoles, v.agree&(normalize.BirthRole|normalize.ContactRoles)
	switch {
	case v.email != nil && v.email.Level == compare.LevelSimilar && v.Oppose&normalize.NameRoles == 0:
		return false
	case v.same&(1<<normalize.RoleCoordinate) != 0, v.equalAttributeCount >= 4:
		return false
	case v.compared&(normalize.NameRoles|emailRole) == 0 && v.agree&(1<<normalize.RoleText) != 0: // an organisation in a mixed table
		return false
	case names == 0:
		return details&(details-1) == 0 && details != normalize.BirthRole || v.Oppose&addressRole != 0
	case details != 0 || m.ComparedCount <= normalize.PartCount:
		return false
	case names == normalize.NameRoles:
		// The bits of a name in a small table are only an estimate from its length.
		isRare := v.nameBits >= max(m.RowCountBits+7, 34-2*m.RowCountBits)
		isElsewhere := v.Oppose&normalize.LocationRoles != 0 && (v.Oppose&normalize.ContactRoles != 0 && !isRare || v.compared&normalize.ContactRoles == 0)
		isLoose := v.close&normalize.NameRoles != normalize.NameRoles && !isRare && v.agree&^(normalize.PersonRoles|genderRole) == 0
		return v.close&^(normalize.PersonRoles|genderRole|1<<normalize.RoleCategory) == 0 && (isElsewhere || isLoose || v.hasNumberedMailboxes)
	}
	// Half of a name agrees. With no column of addresses, a number may be that of the house.
	return v.agree&postcodeRole == 0 && (v.agree&numberRole == 0 || m.Roles&normalize.ContactRoles != 0)
}
