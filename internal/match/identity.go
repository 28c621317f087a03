package match

import (
	"github.com/erdb/erdb/internal/match/compare"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// A field identifies the entity if rows with one name mostly agree in it, as in
// a firm's address. It describes only the row if they do not, as in the amount
// of a payment. Nearest neighbors cannot show this, being chosen for agreement.

// maxNamePairs bounds the comparisons of measureVolatility.
const maxNamePairs = 5000

// measureVolatility sets the Volatility of each field, and the table's RepeatedNameRate.
func (s *Set) measureVolatility(neighbors []neighborList) {
	m, w := s.Model, s.workers[0]
	rates := make([]mean, len(m.Fields))
	var previous normalize.HashTable
	var repeated mean
	var r normalize.Record
	pairCount := 0
	for i, p := range s.Profiles {
		r.Open(p)
		key := m.hashName(&r)
		if key == 0 || neighbors[i].isCopy || pairCount == maxNamePairs {
			continue
		}
		slot := previous.At(key)
		j := int32(*slot) - 1
		*slot = uint32(i + 1)
		repeated.add(scalar.Indicator(j >= 0), 1)
		if nearest := neighbors[i].nearest[0]; j < 0 && nearest.similarity > 0 { // it may have the name in another spelling
			j = nearest.index
		}
		if j < 0 {
			continue
		}
		pairCount++
		w.scorer.Compare(p, s.Profiles[j])
		weight := m.weighSharedName(w.scorer.Pair.Outcomes)
		for k := range w.scorer.Pair.Outcomes {
			o := &w.scorer.Pair.Outcomes[k]
			rates[o.Field].add(scalar.Indicator(o.Level > compare.LevelWithin && o.Level != compare.LevelMoved), weight)
		}
	}
	for i := range m.Fields {
		m.Variations[i].Volatility = rates[i].smooth(0.1, 8)
	}
	m.Neighbors.RepeatedNameRate = repeated.smooth(0.1, 4)
}

// hashName returns a hash of the name of the record's subject, or 0.
func (m *Model) hashName(r *normalize.Record) (key uint32) {
	for i := range r.Cells {
		if m.Fields[r.Cells[i].Field].Role.In(normalize.NameRoles | 1<<normalize.RoleName) {
			key = (key*31 + r.Cells[i].Hash) | 1
		}
	}
	return key
}

// weighSharedName is 0 if the names differ, and small for a personal name that strangers may share.
func (m *Model) weighSharedName(outcomes []compare.Outcome) float32 {
	var personBits float32
	for i := range outcomes {
		switch o := &outcomes[i]; {
		case !o.Role.In(normalize.NameRoles | 1<<normalize.RoleName):
		case !o.Level.Agrees():
			return 0
		case o.Role == normalize.RoleName:
			return 1
		default:
			personBits += o.Bits
		}
	}
	return scalar.Indicator(personBits > 0) * scalar.Sigmoid(personBits-m.RowCountBits-4)
}
