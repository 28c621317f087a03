package blocking

import (
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// Lookup keys are those that a record shares with a query for a part of it: an
// identifier, or a name. They are computed as composite and phrase keys are, so
// one that the plan has already costs nothing.

const (
	// maxIdentifierKeys bounds the keys for the identifiers of a record.
	maxIdentifierKeys = 8
	// lookupSlackBits is log2 of the expected number of holders above which a value is no key by itself.
	lookupSlackBits = 4
	// nameDetailRoles are the fields that tell the holders of a frequent name apart.
	nameDetailRoles normalize.RoleSet = 1<<normalize.RolePostcode | normalize.BirthRole | 1<<normalize.RolePlace | 1<<normalize.RoleAddress
)

// QueryKeys appends the keys under which a query finds the records that it is a part of.
func (ky *Keyer) QueryKeys(p normalize.Profile, dst []uint64) []uint64 {
	ky.record.Open(p)
	add := func(key uint64) { dst = append(dst, scalar.Mix(key)) }
	for i := range ky.record.Cells {
		if c := &ky.record.Cells[i]; ky.schema.Fields[c.Field].Role.In(normalize.IdentityRoles) {
			ky.addAlternativeKeys(c, add)
		}
	}
	ky.addLookupKeys(true, add)
	return dst
}

// addLookupKeys adds the lookup keys of the open record. A query has every key that its record may have.
func (ky *Keyer) addLookupKeys(isQuery bool, add func(uint64)) {
	m, r := ky.schema, &ky.record
	minBits := m.RowCountBits - lookupSlackBits
	for _, surrogate := range r.Surrogates {
		add(uint64(surrogate))
	}
	var given, family *normalize.Cell
	identifierCount := 0
	for i := range r.Cells {
		c := &r.Cells[i]
		switch f := &m.Fields[c.Field]; {
		case f.Role == normalize.RoleGiven:
			given = c
		case f.Role == normalize.RoleFamily:
			family = c
		case f.Role == normalize.RoleName:
			if tokens := r.TokensOf(c); len(tokens) > 1 && len(tokens) <= 4 { // a query may lack the middle words
				if first, last := tokens[0], tokens[len(tokens)-1]; isQuery || first.Bits.Bits()+last.Bits.Bits() >= minBits {
					add(hashToken(first) + hashToken(last))
				}
			}
		case f.Role.In(normalize.IdentityRoles) && c.ItemCount(f.Role) == 1:
			if isQuery || identifierCount < maxIdentifierKeys && (c.Bits >= f.UniqueBits || c.Bits.Bits() >= minBits) {
				add(ky.hashCell(c))
				identifierCount++
			}
		}
	}
	if given == nil || family == nil {
		return
	}
	name := hashToken(r.TokensOf(given)[0]) + hashToken(r.TokensOf(family)[family.TokenCount-1])
	isFrequent := given.Bits.Bits()+family.Bits.Bits() < minBits
	if isQuery || !isFrequent {
		add(name)
	}
	if isQuery || isFrequent {
		ky.addNameDetailKeys(name, add)
	}
}

// addNameDetailKeys adds a key for a person's name with each of some other fields.
func (ky *Keyer) addNameDetailKeys(name uint64, add func(uint64)) {
	var seen normalize.RoleSet
	for i := range ky.record.Cells {
		c := &ky.record.Cells[i]
		if role := ky.schema.Fields[c.Field].Role; role.In(nameDetailRoles &^ seen) {
			add(name + ky.hashCell(c))
			seen |= 1 << role
		}
	}
}

func hashToken(t normalize.Token) uint64 { return scalar.Mix(uint64(t.Hash &^ normalize.ClassMask)) }
