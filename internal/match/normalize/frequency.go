package normalize

import "cmp"

// ValueKey returns the key of a whole value in Schema.Frequencies.
func ValueKey(c *Cell) uint32 { return c.Hash + uint32(c.Field)*0x61c88640 | ClassMask }

// estimateTokenBits estimates a token's information content, in quarter bits, from its class and size.
func estimateTokenBits(t Token) int {
	switch size := int(t.Size); t.Class() {
	case ClassCommon:
		return 4 * 4
	case ClassNumber, ClassCode:
		return min(4+12*size, 4*17)
	case ClassAttribute, ClassQuantity:
		return 4 * 6
	case ClassGram:
		return 4 * 8
	default:
		return min(10+6*size, 4*12)
	}
}

// AssignBits sets the bits of a record's cells and tokens.
func (sch *Schema) AssignBits(r *Record) {
	if len(sch.Frequencies.Slots) >= minPrefetchSlots {
		var warm uint32
		for i := range r.Cells {
			c := &r.Cells[i]
			if warm |= sch.Frequencies.Prefetch(ValueKey(c)); c.TokenCount > 1 && sch.Fields[c.Field].Role.In(TextRoles) {
				for _, t := range r.TokensOf(c) {
					warm |= sch.Frequencies.Prefetch(t.Hash)
				}
			}
		}
		r.PrefetchSink = warm
	}
	for i := range r.Cells {
		c := &r.Cells[i]
		f, tokens := &sch.Fields[c.Field], r.TokensOf(c)
		bits := int(sch.Frequencies.Get(ValueKey(c)))
		if bits == 0 {
			bits = int(f.UniqueBits)
		}
		sum := 0
		switch {
		case f.Role.In(TextRoles) && (len(tokens) > 1 || f.Role == RoleName || f.Role == RoleText):
			for j := range tokens {
				t := &tokens[j]
				seen := int(sch.Frequencies.Get(t.Hash))
				if seen == 0 {
					seen = int(sch.RareWordBits)
				}
				seen = min(seen, estimateTokenBits(*t)+int(sch.ExtraBitsLimit))
				if t.Class() == ClassGram && len(tokens) > 1 { // neighbours overlap
					seen = (seen*5 + 7) / 8
				}
				t.Bits = Quarters(seen)
				sum += seen
			}
			bits = min(bits, sum)
		case c.ItemCount(f.Role) > 1:
			bits = sch.assignItemBits(r, c)
			sum = bits * len(tokens)
		default:
			bits = min(bits, maxValueBits(f.Role, tokens[0], int(c.End-c.Offset))+int(sch.ExtraBitsLimit))
			for j := range tokens {
				tokens[j].Bits = Quarters(bits)
			}
			sum = bits * len(tokens)
		}
		c.Bits, c.TokenBits = Quarters(bits), uint16(sum)
	}
}

// assignItemBits gives the tokens of each item of a list the bits that the item
// has as a whole value. It returns the maximum.
func (sch *Schema) assignItemBits(r *Record, c *Cell) (maxBits int) {
	f := &sch.Fields[c.Field]
	for i := range c.ItemCount(f.Role) {
		item := r.Item(c, f.Role, i)
		tokens := r.TokensOf(&item)
		bits := int(cmp.Or(sch.Frequencies.Get(ValueKey(&item)), uint32(f.UniqueBits)))
		bits = min(bits, maxValueBits(f.Role, tokens[0], int(item.End-item.Offset))+int(sch.ExtraBitsLimit))
		for j := range tokens {
			tokens[j].Bits = Quarters(bits)
		}
		maxBits = max(maxBits, bits)
	}
	return maxBits
}

// maxValueBits bounds the quarter bits of a value by its role and its length.
func maxValueBits(r Role, first Token, size int) int {
	switch {
	case first.Class() == ClassCommon:
		return 4 * 5
	case r.In(PersonRoles) && size == 1:
		return 4 * 4
	case r == RoleCode || r == RolePhone:
		return 13 * size
	}
	return int(4*PriorBits[r]) + 4
}

// minPrefetchSlots is the size of a frequency table above which lookups miss the CPU cache.
const minPrefetchSlots = 1 << 13

// PriorBits is the information content of a typical value of each role, before any data is seen.
var PriorBits = [RoleCount]float32{
	RoleGiven:      9,
	RoleMiddle:     5,
	RoleFamily:     12,
	RoleName:       18,
	RoleText:       14,
	RoleBirth:      14,
	RoleDate:       9,
	RolePhone:      22,
	RoleEmail:      22,
	RoleAddress:    18,
	RolePlace:      7,
	RolePostcode:   11,
	RoleCoordinate: 12,
	RoleCode:       20,
	RoleNumber:     5,
	RoleAmount:     8,
	RoleGender:     1,
	RoleCategory:   2.5,
}
