package classify

import (
	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/scalar"
)

// Rule is a named condition on a pair that bounds the classifier's score. The
// networks are least reliable on pairs unlike their training data, and a table of a
// few rows gives them no statistics. At most one rule applies to a pair.
type Rule uint8

// The rules. ruleTable describes each.
const (
	NoRule Rule = iota
	RuleVeto
	RuleSameSource
	RuleGeneration
	RuleBirthOrder
	RuleCopy
	RuleCopyWithTypo
	RuleCatalogueVariant
	RuleOtherKey
	RuleOtherKind
	RuleOtherSex
	RuleNameAndContact
	RuleTooLittleInCommon
	RuleSamePerson
	RuleSameContacts
	RuleOnlyDatesDiffer
	RuleOtherBirthDate
	RuleOtherGivenName
	RuleOtherFamilyName
	RuleSameKey
	RuleOtherAddress
	RuleOtherVariant
	RuleOtherName
	RuleOtherPlace
	RuleOtherDetails
	RuleCount
)

// FirstOptionalRule is the first rule that can be disabled. Those before it enforce the user's options.
const FirstOptionalRule = RuleGeneration

// Effect is how a rule bounds a score.
type Effect uint8

// The effects.
const (
	NoEffect       Effect = iota
	ForcedMatch           // the score is at least 0.92
	ScoreCap              // the score is below 0.2, but other records may still connect the pair
	ForcedNonMatch        // the score is below 0.02, and the pair counts against merging two clusters
	Forbidden             // the score is 0
)

var ruleTable = [RuleCount]struct {
	name   string
	effect Effect
}{
	RuleVeto:              {"veto: a veto column differs", Forbidden},
	RuleSameSource:        {"same source: both come from one source", Forbidden},
	RuleGeneration:        {"generation: different generations of one name", Forbidden},
	RuleBirthOrder:        {"birth order: different newborns of one birth", Forbidden},
	RuleCopy:              {"copy: every compared value is equal", ForcedMatch},
	RuleCopyWithTypo:      {"copy with a typo: every value is equal but for one misspelling of an established word", ForcedMatch},
	RuleCatalogueVariant:  {"catalogue variant: they differ as this table's distinct rows do", ForcedNonMatch},
	RuleOtherKey:          {"other key: an identifier that duplicates share is different", ForcedNonMatch},
	RuleOtherKind:         {"other kind: another size, colour, time or type of party", ScoreCap},
	RuleOtherSex:          {"other sex: a man and a woman", ScoreCap},
	RuleNameAndContact:    {"name and contact: the name and a contact detail agree, and nothing that identifies differs", ForcedMatch},
	RuleTooLittleInCommon: {"too little in common: what agrees does not identify one entity", ScoreCap},
	RuleSamePerson:        {"same person: name, birth date and other details are equal", ForcedMatch},
	RuleSameContacts:      {"same contacts: the name agrees and contact details are equal", ForcedMatch},
	RuleOnlyDatesDiffer:   {"only dates differ: one person's name and details, on two occasions", ForcedMatch},
	RuleOtherBirthDate:    {"other birth date: another birth date and no identifier in common", ForcedNonMatch},
	RuleOtherGivenName:    {"other given name: another given name and no identifier in common", ScoreCap},
	RuleOtherFamilyName:   {"other family name: another family name and little else in common", ScoreCap},
	RuleSameKey:           {"same key: an identifier is equal and the names are similar", ForcedMatch},
	RuleOtherAddress:      {"other address: another number or direction, in a table of addresses", ForcedNonMatch},
	RuleOtherVariant:      {"other variant: the names differ in a number, quantity, colour or qualifier", ForcedNonMatch},
	RuleOtherName:         {"other name: each name has a word that the other lacks", ScoreCap},
	RuleOtherPlace:        {"other place: another town or other premises, or distant coordinates", ScoreCap},
	RuleOtherDetails:      {"other details: another date, year or quantity, or several other numbers", ScoreCap},
}

// Name returns the rule's short name, a colon and its condition, for users. It is empty for NoRule.
func (r Rule) Name() string { return ruleTable[r].name }

// Effect returns how the rule bounds a score.
func (r Rule) Effect() Effect { return ruleTable[r].effect }

// RuleSet is a set of rules: bit r stands for Rule r.
type RuleSet uint32

func (sc *Scorer) isEnabled(r Rule) bool { return sc.model.DisabledRules>>r&1 == 0 }

// LastRule returns the rule that determined the last score, or NoRule if the
// classifier's own score was within the bound of any rule that applied.
func (sc *Scorer) LastRule() Rule { return sc.lastRule }

// Bounds on natural log odds.
const (
	minMatchMargin    = 2.5
	minCopyMargin     = 5
	maxCappedMargin   = -1.5
	maxNonMatchMargin = -4
)

// findConflictRule returns the cause of Pair.Conflict.
func (sc *Scorer) findConflictRule() Rule {
	a, b := &sc.A, &sc.B
	for i, mark := range a.Marks {
		if scalar.Conflict(mark, b.Marks[i]) {
			return RuleVeto
		}
	}
	switch {
	case sc.model.LinkOnly && a.Source != 0 && a.Source == b.Source:
		return RuleSameSource
	case sc.isEnabled(RuleGeneration) && scalar.Conflict(a.Generation, b.Generation):
		return RuleGeneration
	case sc.isEnabled(RuleBirthOrder) && scalar.Conflict(a.BirthOrder, b.BirthOrder):
		return RuleBirthOrder
	}
	return NoRule
}

// FindRule returns the rule that applies to the pair just compared.
func (sc *Scorer) FindRule(s Summary, head int) Rule {
	switch c := &sc.Pair; {
	case sc.isEnabled(RuleCopy) && (c.Identical && s.coverage >= 0.75 || sc.model.ComparedCount == 1 && c.Outcomes[0].Level == compare.LevelSame):
		return RuleCopy
	case sc.isEnabled(RuleOnlyDatesDiffer) && sc.differsOnlyInDates():
		return RuleOnlyDatesDiffer
	case sc.isEnabled(RuleCopyWithTypo) && len(sc.model.PersonColumns) == 0 && s.coverage >= 0.75 && sc.isCopyWithTypo():
		return RuleCopyWithTypo
	case sc.isEnabled(RuleCatalogueVariant) && sc.isCatalogueVariant():
		return RuleCatalogueVariant
	case len(sc.model.PersonColumns) > 0:
		return sc.findPersonRule(head)
	}
	return sc.findEntityRule()
}

// apply keeps natural log odds within the rule's bound. Capped pairs keep their order.
func (r Rule) apply(margin float32) float32 {
	switch effect := r.Effect(); {
	case r == RuleCopy:
		return max(margin, minCopyMargin)
	case effect == ForcedMatch:
		return max(margin, minMatchMargin)
	case effect == ForcedNonMatch:
		return min(margin, maxNonMatchMargin)
	case effect == ScoreCap && margin > maxCappedMargin:
		return maxCappedMargin - 1/(1+margin-maxCappedMargin)
	}
	return margin
}
