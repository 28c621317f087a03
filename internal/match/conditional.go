package match

import (
	"math"

	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// estimateConditionalBits sets ConditionalBits from the result of measureConditionalAgreement, which may be nil.
func (m *Model) estimateConditionalBits(agreement []mean) {
	m.ConditionalBits = make([]normalize.Quarters, m.ComparedCount*m.ComparedCount)
	for i := range m.Fields {
		for j := range m.Fields {
			f, g := &m.Fields[i], &m.Fields[j]
			if f.Role == normalize.RoleNone || g.Role == normalize.RoleNone {
				continue
			}
			index := f.Slot*m.ComparedCount + g.Slot
			var observed mean
			if agreement != nil {
				observed = agreement[index]
			}
			// A rate that chance explains sets no bound: rare values would be held to it.
			rate := float64(observed.smooth(priorConditionalAgreement(g.Role, f.Role), 12))
			rate -= 1.5 * (1 - math.Exp2(-float64(f.MismatchBits))) * (1 - rate)
			m.ConditionalBits[index] = normalize.ToQuarters(-math.Log2(max(rate, 1e-6)))
		}
	}
}

// measureConditionalAgreement finds how often different entities that share one field's value share
// another's, by comparing each row with the last that had the same value.
func (s *Set) measureConditionalAgreement(labels []int32) []mean {
	m := s.Model
	agreement := make([]mean, m.ComparedCount*m.ComparedCount)
	last, trialCounts := normalize.NewHashTable(2*len(s.Profiles)), make([]int, len(m.Fields))
	limit := min(3000, 4_000_000/(len(agreement)+1))
	var a, b normalize.Record
	for i, p := range s.Profiles {
		a.Open(p)
		for k := range a.Cells {
			c := &a.Cells[k]
			if trialCounts[c.Field] >= limit {
				continue
			}
			at := last.At(normalize.ValueKey(c))
			j := int(*at) - 1
			if *at = uint32(i + 1); j < 0 || labels[j] == labels[i] {
				continue
			}
			trialCounts[c.Field]++
			if b.Open(s.Profiles[j]); m.isMissedMatch(&a, &b) {
				continue
			}
			for x, y := range normalize.CommonFields(&a, &b) {
				agreement[m.Fields[x.Field].Slot*m.ComparedCount+m.Fields[c.Field].Slot].add(scalar.Indicator(x.Hash == y.Hash), 1)
			}
		}
	}
	return agreement
}

// isMissedMatch reports whether two rows have one name and agree in most of their
// bits, or are a person and a mailbox. Taking such a pair for two entities would teach that agreement means nothing.
func (m *Model) isMissedMatch(a, b *normalize.Record) bool {
	var equal normalize.RoleSet
	balance := 0
	for x, y := range normalize.CommonFields(a, b) {
		if x.Hash == y.Hash {
			equal, balance = equal|1<<m.Fields[x.Field].Role, balance+int(x.Bits)
		} else {
			balance -= int(min(x.Bits, y.Bits))
		}
	}
	return equal&(1<<normalize.RoleName|normalize.GivenRole) != 0 && balance > 0 || equal&normalize.GivenRole != 0 && equal&(1<<normalize.RoleEmail) != 0
}

// priorConditionalAgreement is the assumed chance that two different entities which agree in a
// field of role given also agree in one of role then.
func priorConditionalAgreement(given, then normalize.Role) float32 {
	const home = 1<<normalize.RoleAddress | 1<<normalize.RolePhone | 1<<normalize.RoleEmail | 1<<normalize.RoleCoordinate
	switch {
	case then.In(normalize.LocationRoles) && then != normalize.RoleAddress && given.In(normalize.LocationRoles|home):
		return 0.7
	case !given.In(home):
		return 1.0 / 8192
	case then == normalize.RoleFamily, then == normalize.RoleAddress:
		return 0.5
	case then == normalize.RolePhone:
		return 0.25
	case then == normalize.RoleEmail:
		return 0.08
	case then == normalize.RoleBirth, then == normalize.RoleGiven:
		return 0.02
	}
	return 1.0 / 8192
}
