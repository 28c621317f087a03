package blocking

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// Plan is the blocking configuration of a table. It depends only on the row count and the field
// statistics, so it changes little from one fit to the next.
type Plan struct {
	CompositeKeys []CompositeKey
	WordKeyCount  int // maximum number of word keys for a record
	MaxCandidates int // maximum number of candidates for a record
	// Economy is 0 for a small table, and 1 for one so large that every key and candidate counts.
	Economy   float32
	HalfWords bool // records are short, so a signature can hold both ends of each word
}

// CompositeKey is a set of fields whose values together make a key. The value of ExtraField is added
// when they are too frequent to be selective.
type CompositeKey struct {
	Fields     []uint16
	ExtraField uint16
	// Initials adds the person's initials, which most typos and a swap of names preserve.
	Initials bool
}

// MaxAllPairsRows is the row count up to which all pairs are scored.
const MaxAllPairsRows = 48

// Economy rises from 0 to 1 between these values of log2 of the row count.
const minEconomyBits, maxEconomyBits = 14, 18

// interpolate returns a parameter that is generous in a small table and frugal in a large one.
func (p *Plan) interpolate(generous, frugal float32) float32 {
	return generous + (frugal-generous)*p.Economy
}

func (p *Plan) interpolateCount(generous, frugal float32) int {
	return int(p.interpolate(generous, frugal) + 0.5)
}

// NewPlan chooses the blocking keys and limits for a schema.
func NewPlan(m *normalize.Schema) (p Plan) {
	var words, text float32
	for i := range m.Fields {
		if f := &m.Fields[i]; f.Role != normalize.RoleNone {
			words += f.FillRate * f.MeanTokens
			if f.Role == normalize.RoleName || f.Role == normalize.RoleText {
				text += f.FillRate * f.MeanTokens
			}
		}
	}
	p.HalfWords, p.Economy = words <= 20, min(max((m.RowCountBits-minEconomyBits)/(maxEconomyBits-minEconomyBits), 0), 1)
	budget := p.interpolateCount(12, 9)
	p.WordKeyCount, p.MaxCandidates = max(p.interpolateCount(18, -6), 0), p.interpolateCount(12+4*scalar.Indicator(m.LinkOnly), 6)
	var missed float32
	p.CompositeKeys, missed = chooseCompositeKeys(m, budget)
	if missed > 0.1 || text > 0 && len(m.PersonColumns) == 0 {
		p.WordKeyCount = max(p.WordKeyCount, min(int(words)+3, p.interpolateCount(18, 12)))
	}
	return p
}

// trialCount is the number of matching pairs that chooseCompositeKeys simulates.
const trialCount = 2048

type trialSet [trialCount / 64]uint64

// simulateAgreement returns the trials in which the field at index is present and equal on both sides.
func simulateAgreement(m *normalize.Schema, index int) (set trialSet) {
	f := &m.Fields[index]
	same := f.FillRate * f.FillRate * compare.ToFractions(compare.LevelPriors[f.Role].Match)[compare.LevelSame]
	for i := range uint64(trialCount) {
		moved := f.Role.In(normalize.LocationRoles) && scalar.Mix(i+1)%100 < 15
		if draw := float32(scalar.Mix(i<<16+uint64(index)+1<<40)%1000) / 1000; !moved && draw < same*(1+0.17*scalar.Indicator(f.Role.In(normalize.LocationRoles))) {
			set[i/64] |= 1 << (i % 64)
		}
	}
	return set
}

// jointBits estimates the bits of several fields' values together.
func jointBits(m *normalize.Schema, fields []uint16) float32 {
	var sum, location float32
	for _, i := range fields {
		if f := &m.Fields[i]; f.Role.In(normalize.LocationRoles &^ (1 << normalize.RoleCoordinate)) {
			location = max(location, f.MeanBits)
		} else {
			sum += f.MeanBits
		}
	}
	return sum + location
}

// chooseCompositeKeys greedily selects sets of up to three fields that together cover most simulated
// matches. It also returns the fraction that they miss.
func chooseCompositeKeys(m *normalize.Schema, budget int) (chosen []CompositeKey, missed float32) {
	var usable []uint16
	for i := range m.Fields {
		if f := &m.Fields[i]; f.Role != normalize.RoleNone && f.FillRate > 0 && f.MeanBits >= 2 {
			usable = append(usable, uint16(i))
		}
	}
	worth := func(i uint16) float32 { return m.Fields[i].FillRate * m.Fields[i].MeanBits }
	slices.SortStableFunc(usable, func(a, b uint16) int { return cmp.Compare(worth(b), worth(a)) })
	agree := map[uint16]trialSet{}
	for _, i := range usable {
		agree[i] = simulateAgreement(m, int(i))
	}
	options := findSelectiveSets(m, nil, usable)
	var caught trialSet
	missed = 1
	if born := slices.IndexFunc(m.Fields, func(f normalize.Field) bool { return f.Role == normalize.RoleBirth }); born >= 0 && len(m.PersonColumns) > 0 {
		chosen, budget = append(chosen, CompositeKey{[]uint16{uint16(born)}, uint16(len(m.Columns) + normalize.PartFamily), true}), budget-1
		for j, word := range agree[uint16(born)] {
			caught[j] = word & (scalar.Mix(uint64(j)+1) | scalar.Mix(uint64(j)+101)) // three in four keep both initials
			missed -= float32(bits.OnesCount64(caught[j])) / trialCount
		}
	}
	for spent := float32(0); spent < float32(budget)-1.2 && len(chosen) < 4*budget; {
		best, bestGain, bestCost, bestSet := -1, 0, float32(1), trialSet{}
		for k, fields := range options {
			set, gain, cost := agree[fields[0]], 0, float32(1)
			for _, i := range fields {
				cost *= m.Fields[i].FillRate
				for j, word := range agree[i] {
					set[j] &= word
				}
			}
			for j := range set {
				gain += bits.OnesCount64(set[j] &^ caught[j])
			}
			if cost += 0.01; float32(gain)/cost > float32(bestGain)/bestCost {
				best, bestGain, bestCost, bestSet = k, gain, cost, set
			}
		}
		if best < 0 {
			break
		}
		for j := range caught {
			caught[j] |= bestSet[j]
		}
		c := CompositeKey{Fields: options[best], ExtraField: options[best][0]}
		if at := slices.IndexFunc(usable, func(i uint16) bool {
			return jointBits(m, append(slices.Clip(c.Fields), i)) > jointBits(m, c.Fields)+2 && !slices.Contains(c.Fields, i)
		}); at >= 0 {
			c.ExtraField = usable[at]
		}
		chosen, spent, missed = append(chosen, c), spent+bestCost, missed-float32(bestGain)/trialCount
	}
	return chosen, missed
}

// findSelectiveSets extends base with fields of rest until the expected bucket size is small.
func findSelectiveSets(m *normalize.Schema, base, rest []uint16) (sets [][]uint16) {
	for k, i := range rest {
		fields := append(slices.Clip(base), i)
		f := &m.Fields[i]
		switch {
		case len(base) > 0 && jointBits(m, fields) == jointBits(m, base):
		case jointBits(m, fields) >= m.RowCountBits-3.5, len(base) == 0 && f.MeanBits >= f.UniqueBits.Bits()-0.7 && f.MeanTokens+f.MeanBits > 12 && !f.Role.In(normalize.PersonRoles|normalize.DateRoles):
			sets = append(sets, fields)
		case len(fields) < 3 && k < 12:
			sets = append(sets, findSelectiveSets(m, fields, rest[k+1:min(len(rest), 14)])...)
		}
	}
	return sets
}
