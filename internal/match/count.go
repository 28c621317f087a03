package match

import (
	"math"

	"github.com/erdb/erdb/internal/base/par"
	"github.com/erdb/erdb/internal/match/blocking"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// smoothing is the pseudo-count of entities in each frequency, so that a value in
// both rows of a two-row table does not count as frequent.
const smoothing = 40

// counter counts the entities that hold each key. A slot's value is the count
// above the last entity seen, which works because entities are visited in turn.
type counter struct{ normalize.HashTable }

const entityBits = 16

// add returns the key's count if this entity is new to it, and otherwise zero.
func (c *counter) add(key uint32, entity int32) uint32 {
	v := c.At(key)
	if *v != 0 && uint16(*v) == uint16(entity) {
		return 0
	}
	count := min(*v>>entityBits+1, math.MaxUint16)
	*v = count<<entityBits | uint32(uint16(entity))
	return count
}

// rarity tracks how many keys were seen once and twice.
type rarity struct{ once, twice, all, pairs float64 }

func (r *rarity) observe(count uint32) {
	if count == 0 {
		return
	}
	r.all++
	r.pairs += float64(count - 1)
	switch count {
	case 1:
		r.once++
	case 2:
		r.once, r.twice = r.once-1, r.twice+1
	case 3:
		r.twice--
	}
}

// estimateOthers returns the Good-Turing estimate of how many other entities hold a value
// that was seen once, drawn towards what expectedBits implies.
func (r *rarity) estimateOthers(entities float64, expectedBits float32) float64 {
	const priorWeight = 60
	prior := min(1, entities*math.Exp2(-float64(expectedBits)))
	return min(1, (2*r.twice+priorWeight*prior)/(r.once+priorWeight))
}

// count sets the model's frequencies, and the bits in the set's profiles. It
// counts entities, as labels gives them, and not rows: a name that fills a
// hundred rows about one person is still rare.
func (s *Set) count(labels []int32, ownCount uint32) error {
	m := s.Model
	order, entities := sortByLabel(labels), float64(smoothing)
	for i, label := range labels {
		scalar.CountIf(&entities, int(label) == i)
	}
	counts := [2]counter{{normalize.NewHashTable(2 * len(order))}, {normalize.NewHashTable(len(order) / 2)}}
	values, words := make([]rarity, len(m.Fields)), rarity{}
	err := par.All(len(order) > chunkSize, func() error {
		s.countValues(&counts[0], values, order, labels)
		return nil
	}, func() error {
		s.countWords(&counts[1], &words, order, labels)
		return nil
	})
	if err != nil {
		return err
	}
	m.ExtraBitsLimit = normalize.Quarters(4 * math.Log2(entities/smoothing))
	m.RareWordBits = normalize.ToQuarters(math.Log2(entities / max(words.estimateOthers(entities, 12), 0.25)))
	for i := range m.Fields {
		if f, v := &m.Fields[i], &values[i]; f.Role != normalize.RoleNone {
			f.UniqueBits = min(normalize.ToQuarters(math.Log2(entities/v.estimateOthers(entities, normalize.PriorBits[f.Role]))), blocking.NameWordFlag-1)
			m.Variations[i].Uniqueness = float32((v.once + 2) / (v.all + 4))
			chance := (2*v.pairs + smoothing*math.Exp2(-float64(normalize.PriorBits[f.Role]))) / (v.all*v.all + smoothing)
			f.MismatchBits = -scalar.Log2(float32(1 - min(chance, 0.6)))
		}
	}
	m.setFrequencies(counts[:], entities, ownCount)
	return s.reassignBits()
}

func (s *Set) countValues(counts *counter, byField []rarity, order, labels []int32) {
	var r normalize.Record
	for _, i := range order {
		r.Open(s.Profiles[i])
		for k := range r.Cells {
			r.PrefetchSink |= counts.Prefetch(normalize.ValueKey(&r.Cells[k]))
		}
		for k := range r.Cells {
			byField[r.Cells[k].Field].observe(counts.add(normalize.ValueKey(&r.Cells[k]), labels[i]))
		}
	}
}

func (s *Set) countWords(counts *counter, words *rarity, order, labels []int32) {
	var r normalize.Record
	for _, i := range order {
		r.Open(s.Profiles[i])
		for k := range r.Cells {
			if c := &r.Cells[k]; s.Model.Fields[c.Field].Role.In(normalize.TextRoles) {
				for _, t := range r.TokensOf(c) {
					words.observe(counts.add(t.Hash, labels[i]))
				}
			}
		}
	}
}

// setFrequencies fills m.Frequencies. A value's frequency is that among other entities
// than the pair in question, which is two of them until rows have been clustered.
func (m *Model) setFrequencies(counts []counter, entities float64, ownCount uint32) {
	// In a small sample of a table, a count of three is hardly more informative than
	// one, and omitting such counts keeps m.Frequencies in the CPU cache.
	minimum := ownCount + uint32(min(m.RowCount/(2*SampleSize), 2))
	var kept []normalize.Slot
	for i := range counts {
		for _, s := range counts[i].Slots {
			if s.Value>>entityBits > minimum {
				kept = append(kept, s)
			}
		}
	}
	m.Frequencies = normalize.NewHashTable(len(kept))
	for _, s := range kept {
		*m.Frequencies.At(s.Key) = uint32(normalize.ToQuarters(math.Log2(entities / (float64(s.Value>>entityBits-ownCount) + 0.3))))
	}
}

// reassignBits updates the profiles, and the fields' means, from m.Frequencies.
func (s *Set) reassignBits() error {
	m := s.Model
	err := s.each(len(s.Profiles), func(w *Worker, i int) {
		w.record.Open(s.Profiles[i])
		m.AssignBits(&w.record)
	})
	type sums struct{ cells, bits, words float32 }
	all := make([]sums, len(m.Fields))
	var r normalize.Record
	for _, p := range s.Profiles {
		r.Open(p)
		for _, c := range r.Cells {
			a := &all[c.Field]
			a.cells, a.bits, a.words = a.cells+1, a.bits+c.Bits.Bits(), a.words+float32(c.TokenCount)
		}
	}
	for i, a := range all {
		if f := &m.Fields[i]; f.Role != normalize.RoleNone {
			f.FillRate = (a.cells + 0.1) / (float32(len(s.Profiles)) + 0.1)
			f.MeanBits, f.MeanTokens = (a.bits+normalize.PriorBits[f.Role])/(a.cells+1), (a.words+1)/(a.cells+1)
		}
	}
	m.Derive()
	return err
}

// sortByLabel returns the row indexes, ordered by label.
func sortByLabel(labels []int32) []int32 {
	next := make([]int32, len(labels)+1)
	for _, l := range labels {
		next[l+1]++
	}
	for i := range labels {
		next[i+1] += next[i]
	}
	rows := make([]int32, len(labels))
	for i, l := range labels {
		rows[next[l]] = int32(i)
		next[l]++
	}
	return rows
}
