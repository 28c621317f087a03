package compare

import (
	"bytes"
	"slices"

	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// Model is the parameters of a Comparer.
type Model struct {
	normalize.Schema
	// ConditionalBits[f*ComparedCount+g] bounds the bits of agreeing in the field with slot f,
	// given agreement in the one with slot g.
	ConditionalBits []normalize.Quarters
	Stability       WordStability
}

// Outcome is the result of comparing one field.
type Outcome struct {
	Field uint16
	Role  normalize.Role
	Level Level
	// Aligned says that the level came from finding each word's counterpart.
	Aligned   bool
	Conflicts Conflicts
	// Bits is the information content of the agreement. ConditionalBits is what remains of it given the
	// agreement of the other fields.
	Bits, ConditionalBits float32
	A, B                  *normalize.Cell // one is nil if the field is blank on that side; of a list, the best-matching item
	Coverage              Coverage
}

// comparison is everything observed about one pair.
type comparison struct {
	Outcomes  []Outcome
	Identical bool
	Swapped   bool // given and family name were exchanged
	// Conflict says that a veto, a generation, a birth order or a shared source rules out a match.
	Conflict bool
	Alignment
}

// Comparer computes the comparison vector of a pair of profiles. It is scratch space for one goroutine.
type Comparer struct {
	model *Model
	Vocab *normalize.Vocabulary
	// A and B are the open pair, in canonical order.
	A, B    normalize.Record
	Pair    comparison
	editor  editor
	scratch []byte
	items   []normalize.Cell // the list items that outcomes point to
}

// NewComparer returns a Comparer for the model.
func NewComparer(model *Model) *Comparer {
	return &Comparer{model: model, Vocab: normalize.LoadVocabulary()}
}

// record returns A for side 0 and B for side 1.
func (cp *Comparer) record(side int) *normalize.Record {
	if side == 0 {
		return &cp.A
	}
	return &cp.B
}

// Compare fills Pair. Its result does not depend on the order of p and q.
func (cp *Comparer) Compare(p, q normalize.Profile) {
	cp.Open(p, q)
	cp.CompareFields()
}

// Open makes A and B views of p and q, in canonical order, and sets Pair.Conflict.
func (cp *Comparer) Open(p, q normalize.Profile) {
	if slices.Compare(p[1:], q[1:]) > 0 {
		p, q = q, p
	}
	a, b, c := &cp.A, &cp.B, &cp.Pair
	a.Open(p)
	b.Open(q)
	c.Conflict = scalar.Conflict(a.Generation, b.Generation) || scalar.Conflict(a.BirthOrder, b.BirthOrder) || cp.model.LinkOnly && a.Source != 0 && a.Source == b.Source
	for i, mark := range a.Marks {
		c.Conflict = c.Conflict || scalar.Conflict(mark, b.Marks[i])
	}
}

// CompareFields compares every field of the open pair.
func (cp *Comparer) CompareFields() {
	a, b, c := &cp.A, &cp.B, &cp.Pair
	c.Outcomes, c.Swapped = c.Outcomes[:0], false
	c.Identical = len(a.Cells) == len(b.Cells) && !scalar.Conflict(a.Sex, b.Sex)
	c.reset(a, b)
	cp.items = cp.items[:0]
	var left, right nameCells
	columns := len(cp.model.Columns)
	for i, j := 0, 0; i < len(a.Cells) || j < len(b.Cells); {
		var x, y *normalize.Cell
		var field uint16
		switch {
		case j == len(b.Cells) || i < len(a.Cells) && a.Cells[i].Field < b.Cells[j].Field:
			x, field, i = &a.Cells[i], a.Cells[i].Field, i+1
		case i == len(a.Cells) || b.Cells[j].Field < a.Cells[i].Field:
			y, field, j = &b.Cells[j], b.Cells[j].Field, j+1
		default:
			x, y, field, i, j = &a.Cells[i], &b.Cells[j], a.Cells[i].Field, i+1, j+1
		}
		equal := x != nil && y != nil && cp.Equal(x, y)
		c.Identical = c.Identical && equal
		if int(field) >= columns {
			left[int(field)-columns], right[int(field)-columns] = x, y
		} else {
			cp.compareField(field, x, y, equal)
		}
	}
	cp.alignWords()
	if len(cp.model.PersonColumns) > 0 {
		cp.comparePerson(left, right)
	}
	cp.setConditionalBits()
}

// Equal reports whether cell x of record A and cell y of record B have the same normalised value.
func (cp *Comparer) Equal(x, y *normalize.Cell) bool {
	return x.Hash == y.Hash && bytes.Equal(cp.A.TextOf(x), cp.B.TextOf(y))
}

// compareField adds the outcome of a field. One that needs word alignment gets LevelCount.
func (cp *Comparer) compareField(field uint16, x, y *normalize.Cell, equal bool) {
	f := &cp.model.Fields[field]
	level, bits := LevelCount, float32(0)
	switch {
	case equal:
		level, bits = LevelSame, min(x.Bits, y.Bits).Bits()
	case x == nil || y == nil:
		if !f.Role.In(normalize.MovableRoles) {
			return
		}
	case x.ItemCount(f.Role) > 1 || y.ItemCount(f.Role) > 1:
		x, y, level, bits = cp.compareLists(x, y, f.Role)
	default:
		s, t := cp.A.TextOf(x), cp.B.TextOf(y)
		bits = min(x.Bits, y.Bits).Bits()
		switch f.Role {
		case normalize.RoleBirth, normalize.RoleDate:
			level, bits = cp.CompareDates(s, t, bits, f.MeanBits)
		case normalize.RolePhone, normalize.RoleCode, normalize.RolePostcode:
			level, bits = cp.compareCodes(s, t, bits, f.Role)
		case normalize.RoleEmail:
			level, bits = cp.CompareEmails(x, y, bits)
		case normalize.RoleNumber, normalize.RoleAmount, normalize.RoleCoordinate:
			level, bits = cp.compareNumbers(f, x, y, bits)
		case normalize.RoleGender:
			level, bits = LevelDiffers, 0
		default:
			if cp.isTypo(x, y) {
				level, bits = LevelTypo, cp.typoBits(x, y)
			}
		}
	}
	cp.Pair.Outcomes = append(cp.Pair.Outcomes, Outcome{})
	o := &cp.Pair.Outcomes[len(cp.Pair.Outcomes)-1]
	o.Field, o.Role, o.Level, o.Bits, o.A, o.B = field, f.Role, level, max(bits, 0), x, y
	if level == LevelClash && f.Role == normalize.RoleCode {
		o.Conflicts = ConflictSequence
	}
}

// setConditionalBits limits each outcome's bits by any rarer agreement that predicts it: given an
// equal street, an equal town adds little information.
func (cp *Comparer) setConditionalBits() {
	m, outcomes := cp.model, cp.Pair.Outcomes
	for i := range outcomes {
		o := &outcomes[i]
		if o.Level == LevelDiffers {
			o.Bits = 0
		}
		o.ConditionalBits = o.Bits
		if o.Bits == 0 {
			continue
		}
		echo, limit := m.ConditionalBits[m.Fields[o.Field].Slot*m.ComparedCount:][:m.ComparedCount], normalize.Quarters(255)
		for j := range outcomes {
			if g := &outcomes[j]; (g.Bits > o.Bits || g.Bits == o.Bits && j < i) && g.Level.Agrees() {
				limit = min(limit, echo[m.Fields[g.Field].Slot])
			}
		}
		o.ConditionalBits = min(o.ConditionalBits, limit.Bits())
	}
	for i := range outcomes {
		if o := &outcomes[i]; o.Role == normalize.RoleEmail && o.ConditionalBits > 0 && len(m.PersonColumns) > 0 {
			o.ConditionalBits = min(o.ConditionalBits, cp.limitMailboxBits(o))
		}
	}
}

// IsEquivalent reports whether two values denote the same, allowing for typos only in words.
func (o *Outcome) IsEquivalent() bool {
	switch {
	case o.Level == LevelSame, o.Level == LevelMoved:
		return true
	case o.Role.In(normalize.TextRoles):
		return o.Level.Agrees()
	case o.Role.In(normalize.DateRoles), o.Role == normalize.RolePostcode, o.Role == normalize.RoleNumber, o.Role == normalize.RoleCode:
		return o.Level == LevelWithin
	}
	return o.Level == LevelVariant && o.Role != normalize.RoleAmount
}
