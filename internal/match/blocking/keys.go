package blocking

import (
	"math"
	"slices"

	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// Signature is a sketch of a record, from which Ranker estimates similarity.
type Signature [2]uint64

// Keyer computes blocking keys and signatures. It is scratch space for one goroutine.
type Keyer struct {
	schema      *normalize.Schema
	plan        *Plan
	record      normalize.Record
	selected    []normalize.Token
	pairs       []uint32
	cellByField []*normalize.Cell // by field
}

// NewKeyer returns a Keyer for a schema and its plan.
func NewKeyer(schema *normalize.Schema, plan *Plan) *Keyer { return &Keyer{schema: schema, plan: plan} }

// Keys appends the record's distinct blocking keys to dst, and returns its signature. A rare value is
// a key by itself; frequent values are combined.
func (ky *Keyer) Keys(p normalize.Profile, dst []uint64) ([]uint64, Signature) {
	m, r := ky.schema, &ky.record
	r.Open(p)
	if len(r.Cells) == 0 {
		return dst, Signature{}
	}
	start, selective := len(dst), false
	add := func(key uint64) {
		if key = scalar.Mix(key); !slices.Contains(dst[start:], key) {
			dst = append(dst, key)
		}
	}
	if m.RowCount <= MaxAllPairsRows {
		add(1)
	}
	if len(ky.cellByField) == 0 {
		ky.cellByField = make([]*normalize.Cell, len(m.Fields))
	}
	for i := range r.Cells {
		ky.cellByField[r.Cells[i].Field] = &r.Cells[i]
	}
	for _, c := range ky.plan.CompositeKeys {
		if key, bits, ok := ky.computeCompositeKey(c); ok {
			add(key)
			selective = selective || bits >= m.RowCountBits-5
		}
	}
	for i := range r.Cells {
		ky.cellByField[r.Cells[i].Field] = nil
		ky.addAlternativeKeys(&r.Cells[i], add)
	}
	ky.addLookupKeys(false, add)
	if ky.plan.WordKeyCount > 0 {
		ky.addWordKeys(add)
	}
	if !selective || len(m.PersonColumns) == 0 && ky.plan.Economy < 1 { // exact copies must share a key, however frequent their values
		add(r.Digest())
	}
	return dst, ky.computeSignature()
}

// addAlternativeKeys adds a key for each item of a list, and for the acronym and model numbers of a name.
func (ky *Keyer) addAlternativeKeys(c *normalize.Cell, add func(uint64)) {
	const maxItems = 6
	role := ky.schema.Fields[c.Field].Role
	if itemCount := c.ItemCount(role); itemCount > 1 {
		for i := range min(itemCount, maxItems) {
			item := ky.record.Item(c, role, i)
			add(ky.hashCell(&item))
		}
	}
	if role == normalize.RoleName && ky.plan.WordKeyCount > 0 {
		ky.addPhraseKeys(c, add)
		ky.pairs = ky.record.AppendAliasHashes(ky.pairs[:0], c)
		for _, hash := range ky.pairs[:min(len(ky.pairs), maxItems)] {
			add(scalar.Mix(uint64(hash)))
		}
	}
}

// addPhraseKeys adds a key for each of the first phrases of a name, whatever the order
// of its words. A title of common words has no rare word to be found by.
func (ky *Keyer) addPhraseKeys(c *normalize.Cell, add func(uint64)) {
	tokens, phraseStarts := ky.record.TokensOf(c), ky.record.Payload(c, 0)
	var key uint64
	var bits float32
	remaining := ky.plan.interpolateCount(3, 1)
	for i, t := range tokens {
		if t.Class() != normalize.ClassCommon || t.Size > 3 {
			key, bits = key+hashToken(t), bits+t.Bits.Bits()
		}
		if i+1 == len(tokens) || phraseStarts>>(i+1)&1 != 0 {
			if remaining > 0 && bits >= ky.schema.RowCountBits-7 && key != 0 {
				add(key)
				remaining--
			}
			key, bits = 0, 0
		}
	}
}

func (ky *Keyer) computeCompositeKey(c CompositeKey) (key uint64, bits float32, ok bool) {
	for _, field := range c.Fields {
		cell := ky.cellByField[field]
		if cell == nil {
			return 0, 0, false
		}
		key, bits = key+ky.hashCell(cell), bits+cell.Bits.Bits()
	}
	if c.Initials {
		for _, part := range [...]int{normalize.PartGiven, normalize.PartFamily} {
			cell := ky.cellByField[len(ky.schema.Columns)+part]
			if cell == nil {
				return 0, 0, false
			}
			key, bits = key+scalar.Mix(uint64(ky.record.Text[cell.Offset])), bits+4
		}
	}
	alone := ky.cellByField[c.Fields[0]]
	unseen := len(c.Fields) == 1 && alone.Bits >= ky.schema.Fields[alone.Field].UniqueBits
	if extra := ky.cellByField[c.ExtraField]; bits < ky.schema.RowCountBits-6 && !unseen && extra != nil {
		key, bits = key+ky.hashCell(extra), bits+extra.Bits.Bits()
	}
	return key, bits, true
}

// hashCell is a cell's contribution to a key. It does not depend on the column, so swapped names and
// values in a neighbouring column give the same key.
func (ky *Keyer) hashCell(c *normalize.Cell) uint64 {
	switch ky.schema.Fields[c.Field].Role {
	case normalize.RolePhone:
		return scalar.Mix(uint64(ky.record.Tokens[c.FirstToken].Hash))
	case normalize.RoleCoordinate:
		return scalar.Mix(math.Float64bits(math.Floor(ky.record.Number(c, 0) * 16)))
	}
	return scalar.Mix(uint64(c.Hash))
}

// addWordKeys adds keys for the record's rarest words.
func (ky *Keyer) addWordKeys(add func(uint64)) {
	m, r := ky.schema, &ky.record
	ky.selected = ky.selected[:0]
	for i := range r.Cells {
		c := &r.Cells[i]
		role, tokens := m.Fields[c.Field].Role, r.TokensOf(c)
		if role == normalize.RoleEmail {
			tokens = tokens[:1]
		}
		for _, t := range tokens {
			if t.Bits.Bits() < min(3, m.RowCountBits-7) || t.Size < 2 || role == normalize.RoleGender {
				continue
			}
			ky.selected = append(ky.selected, t)
			if role == normalize.RoleName || role.In(normalize.PersonRoles) {
				ky.selected[len(ky.selected)-1].Bits |= NameWordFlag
			}
		}
	}
	rank := func(t normalize.Token) int { return int(t.Bits&^NameWordFlag) + int(t.Bits&NameWordFlag)/8 }
	slices.SortFunc(ky.selected, func(a, b normalize.Token) int {
		if d := rank(b) - rank(a); d != 0 {
			return d
		}
		return int(a.Hash>>1) - int(b.Hash>>1)
	})
	left := ky.plan.WordKeyCount
	var common [5]uint64
	commons := 0
	for i, t := range ky.selected {
		hash, bits := hashToken(t), t.Bits&^NameWordFlag
		if left == 0 || i > 0 && t.Hash == ky.selected[i-1].Hash {
			continue
		}
		if bits.Bits() >= m.RowCountBits-7 || bits >= m.RareWordBits {
			add(hash)
			left--
			continue
		}
		for _, other := range common[:min(commons, left)] {
			add(hash + other)
			left--
		}
		if common[commons] = hash; commons < len(common)-1 {
			commons++
		}
	}
	// The remaining keys are prefixes and suffixes, one of which most typos preserve.
	for _, t := range ky.selected {
		if word := r.TokenText(t); left >= 2 && ky.plan.Economy < 1 && len(word) >= 4 && t.Class() != normalize.ClassGram && (t.Bits&NameWordFlag != 0 || len(ky.selected) < 5) {
			n := max(3, min(len(word)/2, 5))
			add(normalize.Hash64(word[:n]) + 2)
			add(normalize.Hash64(word[len(word)-n:]) + 3)
			left -= 2
		}
	}
	if left > 0 && len(m.PersonColumns) == 0 {
		for _, pair := range ky.hashWordPairs(min(left, 4)) {
			add(uint64(pair) + 4)
		}
	}
	for _, t := range ky.selected {
		if word := r.TokenText(t); t.Class() == normalize.ClassCode && t.Bits&NameWordFlag != 0 && len(word) >= 5 && ky.plan.Economy < 1 {
			add(normalize.Hash64(word[:5]) + 2)
		}
	}
}

// hashWordPairs hashes each pair of adjacent frequent words in the record's names and texts, and
// returns the n smallest hashes, so that similar records select the same pairs.
func (ky *Keyer) hashWordPairs(n int) []uint32 {
	r := &ky.record
	ky.pairs = ky.pairs[:0]
	for i := range r.Cells {
		if c := &r.Cells[i]; ky.schema.Fields[c.Field].Role.In(1<<normalize.RoleName | 1<<normalize.RoleText) {
			for tokens := r.TokensOf(c); len(tokens) > 1; tokens = tokens[1:] {
				if max(tokens[0].Bits, tokens[1].Bits) < 14 {
					ky.pairs = append(ky.pairs, uint32(scalar.Mix(uint64(tokens[0].Hash)<<32|uint64(tokens[1].Hash))))
				}
			}
		}
	}
	slices.Sort(ky.pairs)
	return ky.pairs[:min(n, len(ky.pairs))]
}

// NameWordFlag marks a word of the row's name, in the Bits of a selected token.
const NameWordFlag = 128

// sourceBits is the number of low bits of a signature that hold the source under LinkOnly. The rest is
// a Bloom filter of the record's informative words.
const sourceBits = 16

func (ky *Keyer) computeSignature() Signature {
	m, r := ky.schema, &ky.record
	var sig Signature
	set := func(hash uint32) {
		bit := sourceBits + uint64(hash*0x9e3779b1)*(128-sourceBits)>>32
		sig[bit>>6&1] |= 1 << (bit & 63)
	}
	capacity := 44
	for pass := range 2 { // free text last, in case the capacity runs out
		for i := range r.Cells {
			c := &r.Cells[i]
			role, tokens := m.Fields[c.Field].Role, r.TokensOf(c)
			if (role == normalize.RoleText) != (pass == 1) {
				continue
			}
			if role == normalize.RoleEmail {
				tokens = tokens[:1]
			}
			for _, t := range tokens {
				if t.Bits < 14 && m.RowCount > MaxAllPairsRows || capacity <= 0 || role == normalize.RoleText && len(tokens) > 16 && t.Bits+12 < m.RareWordBits {
					continue
				}
				if word := r.TokenText(t); role.In(normalize.LocationRoles) && len(m.PersonColumns) > 0 { // people move
					set(t.Hash)
				} else if ky.plan.HalfWords || role == normalize.RoleName && len(tokens) < 10 {
					head, tail := hashWordEnds(word)
					set(head)
					set(tail)
					if role.In(normalize.PersonRoles | 1<<normalize.RoleBirth) {
						set(head*31 + tail)
					}
					capacity--
				} else {
					set(t.Hash)
				}
				capacity--
			}
		}
	}
	if len(m.PersonColumns) == 0 && capacity > 32 { // few words are informative, so add their order
		for _, pair := range ky.hashWordPairs(capacity - 24) {
			set(pair)
		}
	}
	if len(m.PersonColumns) == 0 { // rows that differ only in frequent words need different signatures
		digest := r.Digest()
		set(uint32(digest))
		set(uint32(digest >> 32))
	}
	if m.LinkOnly {
		sig[0] |= uint64(r.Source & (1<<sourceBits - 1))
	}
	return sig
}

// hashWordEnds hashes a prefix and a suffix of word, each of up to four bytes.
func hashWordEnds(word []byte) (head, tail uint32) {
	n := min(max(len(word)/2, min(len(word), 3)), 4)
	if len(word) < 8 {
		n = min(n, 3)
	}
	tail = 1
	for i := range n {
		head, tail = head*131+uint32(word[i]), tail*137+uint32(word[len(word)-1-i])
	}
	if normalize.IsDigit(word[0]) && len(word) == 8 { // most dates share their first digits
		head = head*131 + uint32(word[5])
	}
	return head, tail
}
