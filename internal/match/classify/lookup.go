package classify

import (
	"slices"

	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/normalize"
)

// The classifier asks whether two rows may be merged, and a phone number alone
// does not show that. The lookup rule asks whether a record is the one that a
// partial query means: every value in common agrees, they include an identifier or
// a name, and they have more bits than it takes to single out one row of the table.

const (
	// minLookupBits is the least that identifies a record, however small the table.
	minLookupBits = 6
	// identifierSlackBits is log2 of the number of entities that may share an identifier.
	identifierSlackBits = 3
	anyNameRoles        = normalize.PersonRoles | 1<<normalize.RoleName
)

// IsPartial reports whether a query has much less information than a typical row, or only a name.
func (sc *Scorer) IsPartial(query normalize.Profile) bool {
	var r normalize.Record
	r.Open(query)
	var bits float32
	var roles normalize.RoleSet
	for _, c := range r.Cells {
		f := &sc.model.Fields[c.Field]
		bits, roles = bits+f.MeanBits, roles|1<<f.Role
	}
	return len(r.Cells)+len(r.Surrogates) > 0 && (bits < 0.8*sc.model.RowBits || roles&^anyNameRoles == 0)
}

// MeasureLookup returns the bits that a query shares with a stored record if the lookup rule holds, and otherwise 0.
func (sc *Scorer) MeasureLookup(query, stored normalize.Profile) (bits float32) {
	m, pair := sc.model, &sc.Pair
	if sc.Comparer.Compare(query, stored); pair.Conflict {
		return 0
	}
	var q normalize.Record
	q.Open(query)
	isQueryFirst := len(q.Cells) > 0 && len(sc.A.Cells) > 0 && &q.Cells[0] == &sc.A.Cells[0]
	var agreeing normalize.RoleSet
	hasIdentifier, isInexact := false, false
	for _, x := range sc.A.Surrogates {
		for _, y := range sc.B.Surrogates {
			if x == y {
				hasIdentifier, bits = true, bits+normalize.PriorBits[normalize.RoleCode]
			} else if x.Column() == y.Column() {
				return 0
			}
		}
	}
	for i := range pair.Outcomes {
		o := &pair.Outcomes[i]
		if !sc.agreesWithQuery(o, isQueryFirst) {
			return 0
		}
		bits, agreeing = bits+o.ConditionalBits, agreeing|1<<o.Role
		isInexact = isInexact || o.Level == compare.LevelTypo || o.Level == compare.LevelInitial && o.Role == normalize.RoleGiven || sc.isMisspeltMiddleName(o)
		if o.Role.In(normalize.IdentityRoles) && o.Level != compare.LevelWithin {
			hasIdentifier = hasIdentifier || o.Bits >= min(m.Fields[o.Field].UniqueBits.Bits(), max(m.RowCountBits-identifierSlackBits, 3))
		}
	}
	hasName := agreeing&normalize.NameRoles == normalize.NameRoles || normalize.RoleName.In(agreeing)
	hasSubject := hasName || agreeing&normalize.NameRoles != 0 && agreeing&(normalize.BirthRole|normalize.ContactRoles) != 0
	if hasIdentifier || hasSubject && bits >= max(m.RowCountBits, minLookupBits) && (!isInexact || agreeing&^anyNameRoles != 0) {
		return bits
	}
	return 0
}

// isMisspeltMiddleName reports whether an outcome of family names agrees although neither is a word of the other record.
func (sc *Scorer) isMisspeltMiddleName(o *compare.Outcome) bool {
	if o.Role != normalize.RoleFamily || o.Level != compare.LevelWithin || o.A == nil || o.B == nil {
		return false
	}
	hasAny := func(r *normalize.Record, words []normalize.Token) bool {
		return slices.ContainsFunc(r.Tokens, func(t normalize.Token) bool {
			return slices.ContainsFunc(words, func(word normalize.Token) bool { return word.Hash == t.Hash })
		})
	}
	return !hasAny(&sc.B, sc.A.TokensOf(o.A)) && !hasAny(&sc.A, sc.B.TokensOf(o.B))
}

// agreesWithQuery reports whether an outcome is compatible with the record being the one meant.
func (sc *Scorer) agreesWithQuery(o *compare.Outcome, isQueryFirst bool) bool {
	switch {
	case o.Conflicts != 0:
		return false
	case o.Role.In(normalize.PersonRoles):
		return o.Level.Agrees() || o.Level == compare.LevelInitial && o.Role != normalize.RoleFamily
	case o.Role == normalize.RoleName && o.Level > compare.LevelTypo && o.A != nil && o.B != nil:
		if isQueryFirst {
			return isShortForm(sc.A.TokensOf(o.A), sc.B.TokensOf(o.B))
		}
		return isShortForm(sc.B.TokensOf(o.B), sc.A.TokensOf(o.A))
	}
	return o.IsEquivalent()
}

// isShortForm reports whether short is the name full without some inner words or uninformative words.
func isShortForm(short, full []normalize.Token) bool {
	hasHash := func(tokens []normalize.Token, hash uint32) bool {
		return slices.ContainsFunc(tokens, func(t normalize.Token) bool { return t.Hash == hash })
	}
	for i, t := range full {
		isInnerWord := i > 0 && i < len(full)-1 && len(short) > 1 && !t.IsNumeric()
		if !isInnerWord && t.Class() != normalize.ClassCommon && !hasHash(short, t.Hash) {
			return false
		}
	}
	return !slices.ContainsFunc(short, func(t normalize.Token) bool { return !hasHash(full, t.Hash) })
}
