package match

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/erdb/erdb/internal/codec"
	"github.com/erdb/erdb/internal/match/blocking"
	"github.com/erdb/erdb/internal/match/classify"
	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// modelFormat changes whenever the encoding or the meaning of a model does.
const modelFormat = 1

// coder walks a model to write it or, if it has a decoder, to read it, so that
// the layout is spelt out once.
type coder struct {
	out []byte
	in  *codec.Decoder
}

// whole codes a number from zero to limit.
func (c *coder) whole[T ~int | ~uint8 | ~uint16 | ~uint32](x *T, limit uint64) {
	if c.in == nil {
		c.out = binary.AppendUvarint(c.out, uint64(*x))
	} else if n := c.in.Uvarint(); n <= limit {
		*x = T(n)
	} else {
		c.in.Fail("a number in the model is out of range")
	}
}

// list codes a slice's length and then each item.
func (c *coder) list[T any](items *[]T, each func(*T)) {
	if c.in == nil {
		c.out = binary.AppendUvarint(c.out, uint64(len(*items)))
		for i := range *items {
			each(&(*items)[i])
		}
		return
	}
	for n := c.in.Count(); n > 0 && c.in.Err() == nil; n-- {
		var item T
		each(&item)
		*items = append(*items, item)
	}
}

func (c *coder) flags(all ...*bool) {
	for _, b := range all {
		n := uint8(scalar.Indicator(*b))
		if c.whole(&n, 1); c.in != nil {
			*b = n == 1
		}
	}
}

func (c *coder) floats(all ...*float32) {
	for _, x := range all {
		if c.in == nil {
			c.out = codec.AppendFloat32(c.out, *x)
		} else if *x = c.in.Float32(); math.IsNaN(float64(*x - *x)) {
			c.in.Fail("a number in the model is not finite")
		}
	}
}

func (c *coder) text(s *string) {
	if c.in == nil {
		c.out = codec.AppendString(c.out, *s)
	} else {
		*s = c.in.String()
	}
}

func (c *coder) quarters(q *normalize.Quarters) { c.whole(q, math.MaxUint8) }

func (c *coder) model(m *Model) {
	c.list(&m.Columns, func(col *normalize.ColumnSpec) {
		c.text(&col.Name)
		c.text((*string)(&col.Kind))
		c.text(&col.Note)
		c.flags(&col.Ignore, &col.Veto, &col.Declared, &col.FamilyFirst)
		c.list(&col.Placeholders, func(h *uint32) { c.whole(h, math.MaxUint32) })
		c.list(&col.PlaceholderTexts, c.text)
	})
	fieldIndex := 0
	c.list(&m.Fields, func(f *normalize.Field) {
		c.whole(&f.Role, uint64(normalize.RoleNone))
		c.whole(&f.Unit, uint64(normalize.UnitDuration))
		c.flags(&f.DayFirst, &f.MostlyDistinct, &f.SharedCode, &f.HasTime, &f.Discriminating, &f.IsKey)
		c.quarters(&f.UniqueBits)
		c.floats(&f.TypicalGap, &f.FillRate, &f.MeanBits, &f.MeanTokens, &f.MismatchBits)
		if c.in != nil {
			m.Levels = append(m.Levels, classify.LevelRates{})
		}
		for l := range compare.LevelCount {
			c.floats(&m.Levels[fieldIndex].Match[l], &m.Levels[fieldIndex].HardNegative[l])
		}
		fieldIndex++
	})
	field := func(i *uint16) { c.whole(i, uint64(max(len(m.Fields)-1, 0))) }
	column := func(i *int) { c.whole(i, uint64(len(m.Columns))) }
	c.list(&m.PersonColumns, column)
	c.list(&m.BirthColumns, column)
	c.list(&m.ConditionalBits, c.quarters)
	c.list(&m.plan.CompositeKeys, func(k *blocking.CompositeKey) {
		c.list(&k.Fields, field)
		field(&k.ExtraField)
		c.flags(&k.Initials)
	})
	c.whole(&m.RowCount, math.MaxInt32*2)
	c.whole(&m.plan.WordKeyCount, 64)
	c.whole(&m.plan.MaxCandidates, 64)
	c.quarters(&m.RareWordBits)
	c.quarters(&m.ExtraBitsLimit)
	c.flags(&m.LinkOnly, &m.plan.HalfWords)
	c.floats(&m.plan.Economy)
	c.list(&m.Variations, func(v *classify.FieldVariation) {
		for _, rates := range []*classify.DifferenceRates{&v.Omission, &v.Substitution} {
			c.floats(&rates.NoiseRate, &rates.StrongNoiseRate, &rates.RateAmongNoisy, &rates.CleanRate)
		}
		c.floats(&v.Uniqueness, &v.Volatility)
	})
	t, n := &m.Matches, &m.Neighbors
	c.list(&m.Correction, func(weight *float32) { c.floats(weight) })
	c.floats(&t.DuplicateCount, &t.PriorBits, &t.HardNegativeRate, &t.MarginBits, &t.WordOverlap, &t.NameOverlap)
	c.floats(&n.TypoRate, &n.BlankRate, &n.NameNoiseRate, &n.RepeatedNameRate, &n.SampleRate, &m.OrganisationRate, &n.Similarity, &n.NoisySimilarity, &n.NoisySubstitutionRate)
	for contrast := range compare.ContrastCount {
		c.floats(&n.Rate[contrast], &n.NoiseRate[contrast], &n.StrongNoiseRate[contrast])
	}
	for rank := range n.Reaching {
		for bin := range n.Reaching[rank] {
			c.floats(&n.Reaching[rank][bin])
		}
	}
	for class := range m.Stability.Default {
		c.floats(&m.Stability.Default[class])
	}
	c.table(&m.Frequencies)
	c.table(&m.Stability.Words)
}

// table codes a hash table whose values are bytes.
func (c *coder) table(t *normalize.HashTable) {
	if c.in != nil {
		keys := c.in.IDs(nil)
		*t = normalize.NewHashTable(len(keys))
		for _, key := range keys {
			*t.At(key) = uint32(c.in.Byte())
		}
		return
	}
	keys := make([]uint32, 0, t.Count)
	for _, s := range t.Slots {
		if s.Key != 0 {
			keys = append(keys, s.Key)
		}
	}
	slices.Sort(keys)
	c.out = codec.AppendIDs(c.out, keys)
	for _, key := range keys {
		c.out = append(c.out, byte(t.Get(key)))
	}
}

// MarshalBinary encodes the model. It holds hashes and numbers, and the text of
// no value but placeholders that fill many rows.
func (m *Model) MarshalBinary() ([]byte, error) {
	c := coder{out: []byte{modelFormat}}
	c.model(m)
	return c.out, nil
}

// Unmarshal decodes what MarshalBinary wrote.
func Unmarshal(b []byte) (*Model, error) {
	weights, err := classify.ShippedWeights()
	if err != nil {
		return nil, err
	}
	m, d := new(Model), codec.NewDecoder(b)
	m.Weights = weights
	if d.Byte() != modelFormat {
		d.Fail("the model has an unknown format")
	}
	(&coder{in: d}).model(m)
	if err := d.Finish(); err != nil {
		return nil, err
	}
	if m.Derive(); !m.consistent() {
		return nil, codec.Corruptf("the parts of the model do not fit together")
	}
	return m, nil
}

// consistent checks what a Worker relies on to stay within its slices.
func (m *Model) consistent() bool {
	n := len(m.Columns)
	if len(m.Fields) != n+normalize.PartCount || len(m.Variations) != len(m.Fields) || len(m.Fields) > math.MaxUint16 || len(m.ConditionalBits) != m.ComparedCount*m.ComparedCount || m.plan.MaxCandidates == 0 || m.plan.Economy < 0 || m.plan.Economy > 1 {
		return false
	}
	for part, f := range m.Fields[n:] {
		if len(m.PersonColumns) > 0 && f.Role != normalize.Role(part) {
			return false
		}
	}
	if len(m.BirthColumns) != 0 && len(m.BirthColumns) != 3 || len(m.Correction) != 0 && len(m.Correction) != m.CorrectionSize() {
		return false
	}
	return !slices.Contains(m.PersonColumns, n) && !slices.ContainsFunc(m.plan.CompositeKeys, func(c blocking.CompositeKey) bool { return len(c.Fields) == 0 })
}
