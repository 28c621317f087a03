package engine_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/erdb/erdb/engine"
)

var propertySeedCount = flag.Int("decision-seeds", 1, "the number of seeds for each case of the decisions' property test")

// decisionModel is the brute-force model of a store that takes random writes and decisions.
type decisionModel struct {
	t       *testing.T
	random  *rand.Rand
	db      *engine.DB
	options engine.Options
	people  []engine.Record

	records map[string]engine.Record
	// same has the decision on each sorted pair, and excluded the members that a record was detached from.
	same     map[[2]string]bool
	excluded map[string][]string
	// stepCounts counts the kinds of outcome that the test has seen.
	stepCounts map[string]int
}

func (m *decisionModel) newRecord(id string, person int) engine.Record {
	r := engine.Record{ID: id, Fields: slices.Clone(m.people[person].Fields)}
	tax, number := "", ""
	if m.random.IntN(6) == 0 {
		tax = fmt.Sprint("GB44", m.random.IntN(2))
	}
	if m.random.IntN(8) == 0 {
		number = fmt.Sprint("K7", m.random.IntN(12))
	}
	r.Fields = append(r.Fields, engine.Field{Name: "tax", Value: tax}, engine.Field{Name: "number", Value: number})
	if m.options.LinkOnly {
		r.Source = "s" + id[len(id)-1:]
	}
	return r
}

func (m *decisionModel) add(records ...engine.Record) {
	mustAdd(m.t, m.db, records...)
	for _, r := range records {
		m.records[r.ID] = r
	}
}

// pickID prefers the records outside the large clusters.
func (m *decisionModel) pickID() string {
	ids := slices.Sorted(maps.Keys(m.records))
	if m.random.IntN(4) > 0 {
		ids = slices.DeleteFunc(ids, func(id string) bool { return strings.HasPrefix(id, "large") })
	}
	return ids[m.random.IntN(len(ids))]
}

func (m *decisionModel) listMembers(assignments map[string]engine.ClusterID, ids ...string) (members []string) {
	for id, cluster := range assignments {
		if slices.ContainsFunc(ids, func(other string) bool { return assignments[other] == cluster }) {
			members = append(members, id)
		}
	}
	return members
}

// conflicts reports whether a veto, a source or a decision forbids two records to share a cluster.
func (m *decisionModel) conflicts(a, b string) bool {
	x, y := m.records[a], m.records[b]
	same, decided := m.same[[2]string{min(a, b), max(a, b)}]
	_, aDetached := m.excluded[a]
	_, bDetached := m.excluded[b]
	return decided && !same || aDetached || bDetached || m.options.LinkOnly && x.Source == y.Source ||
		len(m.options.Veto) > 0 && x.Get("tax") != "" && y.Get("tax") != "" && x.Get("tax") != y.Get("tax")
}

func (m *decisionModel) hasConflict(left, right []string) bool {
	return slices.ContainsFunc(left, func(a string) bool {
		return slices.ContainsFunc(right, func(b string) bool { return m.conflicts(a, b) })
	})
}

func (m *decisionModel) hasCannotLink(ids []string) bool {
	for pair, same := range m.same {
		if !same && (slices.Contains(ids, pair[0]) || slices.Contains(ids, pair[1])) {
			return true
		}
	}
	return false
}

func (m *decisionModel) decidePair(a, b string, same bool) {
	pair, before := [2]string{min(a, b), max(a, b)}, readAssignments(m.t, m.db)
	_, hadDecision := m.same[pair]
	request := engine.DecisionRequest{Left: m.records[a].Key(), Right: m.records[b].Key(), Same: same, Replace: true}
	result, err := m.db.Decide(m.t.Context(), request)
	after := readAssignments(m.t, m.db)
	if errors.Is(err, engine.ErrContradiction) {
		require.Equal(m.t, before, after)
		return
	}
	require.NoError(m.t, err)
	if m.same[pair] = same; !same || hadDecision {
		return
	}

	members, outside := m.listMembers(before, a, b), []string{}
	for _, id := range members {
		if after[id] != after[a] {
			outside = append(outside, id)
		}
	}
	successors := map[engine.ClusterID]engine.ClusterID{}
	for id, cluster := range before {
		if cluster == before[a] || cluster == before[b] {
			continue
		}
		// A partial merge may remove the member that kept another cluster out.
		if _, seen := successors[cluster]; !seen && len(outside) > 0 {
			successors[cluster] = after[id]
		}
		require.Equal(m.t, cmp.Or(successors[cluster], cluster), after[id], "linking %s and %s moved %s", a, b, id)
	}
	require.Len(m.t, result.Exclusions, len(outside))
	if len(outside) > 0 {
		m.stepCounts["partial merge"]++
		require.True(m.t, m.hasConflict(outside, m.listMembers(after, a)), "linking %s and %s left %v out for no reason", a, b, outside)
	} else if before[a] != before[b] {
		m.stepCounts["full merge"]++
	}
	if m.random.IntN(3) == 0 {
		require.NoError(m.t, m.db.Forget(m.t.Context(), request.Left, request.Right))
		delete(m.same, pair)
		require.Equal(m.t, before, readAssignments(m.t, m.db), "withdrawing the link of %s and %s", a, b)
	}
}

func (m *decisionModel) detach(id string) {
	before := readAssignments(m.t, m.db)
	request := engine.DecisionRequest{Left: m.records[id].Key(), Detached: true}
	result, err := m.db.Decide(m.t.Context(), request)
	if errors.Is(err, engine.ErrContradiction) || err == nil && !result.Changed {
		return
	}
	require.NoError(m.t, err)
	m.stepCounts["detachment"]++
	after := readAssignments(m.t, m.db)
	require.Equal(m.t, []string{id}, m.listMembers(after, id))
	after[id] = before[id]
	require.Equal(m.t, before, after, "detaching %s", id)
	if request.Withdraw = true; result.Previous == nil && m.random.IntN(3) == 0 {
		mustDecide(m.t, m.db, request)
		require.Equal(m.t, before, readAssignments(m.t, m.db), "withdrawing the detachment of %s", id)
		return
	}
	m.excluded[id] = append(m.excluded[id], slices.DeleteFunc(m.listMembers(before, id), func(other string) bool { return other == id })...)
}

func (m *decisionModel) delete(id string) {
	_, err := m.db.Delete(m.t.Context(), m.records[id].Key())
	require.NoError(m.t, err)
	delete(m.records, id)
	delete(m.excluded, id)
	maps.DeleteFunc(m.same, func(pair [2]string, _ bool) bool { return pair[0] == id || pair[1] == id })
}

// requireInvariants checks the decisions, and that exact copies and equal must-match
// values share a cluster unless something forbids merging their clusters.
func (m *decisionModel) requireInvariants() {
	assignments := readAssignments(m.t, m.db)
	for pair, same := range m.same {
		require.Equal(m.t, same, assignments[pair[0]] == assignments[pair[1]], "the decision on %v", pair)
	}
	for id, others := range m.excluded {
		require.False(m.t, slices.ContainsFunc(others, func(other string) bool { return assignments[other] == assignments[id] }), "the detachment of %s", id)
	}
	firstByValue, checked := map[string]string{}, map[[2]engine.ClusterID]bool{}
	for _, id := range slices.Sorted(maps.Keys(m.records)) {
		values := []string{fmt.Sprint(m.records[id].Fields)}
		if number := m.records[id].Get("number"); number != "" && len(m.options.MustMatch) > 0 {
			values = append(values, number)
		}
		for _, value := range values {
			first, seen := firstByValue[value]
			if clusters := [2]engine.ClusterID{assignments[first], assignments[id]}; !seen {
				firstByValue[value] = id
			} else if clusters[0] != clusters[1] && !checked[clusters] {
				checked[clusters] = true
				// A cannot-link or a source can divide copies in the base clusters, and a link
				// may then move the record that caused it elsewhere.
				isExcused := value == values[0] && (m.options.LinkOnly || m.hasCannotLink(m.listMembers(assignments, first, id)))
				require.True(m.t, isExcused || m.hasConflict(m.listMembers(assignments, first), m.listMembers(assignments, id)), "%s and %s have %s; the decisions are %v", first, id, value, m.same)
			}
		}
	}
}

func (m *decisionModel) runStep(step int, directory string) {
	id, action := m.pickID(), m.random.IntN(20)
	m.t.Logf("step %d: action %d on %s", step, action, id)
	switch {
	case action < 3:
		m.add(m.newRecord(fmt.Sprint("new", step), m.random.IntN(len(m.people))))
	case action < 4:
		m.add(m.newRecord(id, m.random.IntN(len(m.people))))
	case action < 6:
		m.delete(id)
	case action < 12:
		m.decidePair(id, m.pickID(), true)
	case action < 13:
		m.decidePair(id, m.pickID(), false)
	case action < 14:
		m.decidePair(id, slices.Min(m.listMembers(readAssignments(m.t, m.db), id)), false)
	case action < 16:
		m.detach(id)
	case action < 18 && len(m.same) > 0:
		pairs := slices.SortedFunc(maps.Keys(m.same), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
		pair := pairs[m.random.IntN(len(pairs))]
		require.NoError(m.t, m.db.Forget(m.t.Context(), m.records[pair[0]].Key(), m.records[pair[1]].Key()))
		delete(m.same, pair)
	case action < 19:
		require.NoError(m.t, m.db.Recluster(m.t.Context(), engine.Tuning{}))
	default:
		require.NoError(m.t, m.db.Check(m.t.Context()))
		require.NoError(m.t, m.db.Close())
		m.db = openStore(m.t, directory, engine.Options{})
	}
}

func TestDecisionsHoldThroughRandomOperations(t *testing.T) {
	constrained := engine.Options{Veto: []string{"tax"}, MustMatch: []string{"number"}}
	cases := []struct {
		name       string
		options    engine.Options
		largeCount int
	}{
		{"auto", engine.Options{}, 0},
		{"veto and must-match", constrained, 0},
		{"large clusters", constrained, 330},
		{"link-only", engine.Options{LinkOnly: true}, 0},
		{"jaccard", engine.Options{Measure: engine.Jaccard, Threshold: 0.5, MustMatch: []string{"number"}}, 300},
	}
	for index, c := range cases {
		for seed := range uint64(*propertySeedCount) {
			t.Run(fmt.Sprint(c.name, "/seed ", seed), func(t *testing.T) {
				if testing.Short() && c.largeCount > 0 {
					t.Skip("-short leaves out the large clusters")
				}
				directory := t.TempDir()
				m := &decisionModel{
					t: t, random: rand.New(rand.NewPCG(seed, uint64(index))), db: openStore(t, directory, c.options), options: c.options,
					records: map[string]engine.Record{}, same: map[[2]string]bool{}, excluded: map[string][]string{}, stepCounts: map[string]int{},
				}
				m.people, _ = somePeople(t, 40, seed)
				var records []engine.Record
				for i := range 100 {
					records = append(records, m.newRecord(fmt.Sprint(i), m.random.IntN(len(m.people))))
				}
				for i := range 2 * c.largeCount {
					records = append(records, m.newRecord(fmt.Sprint("large", i), i%2))
				}
				m.add(records...)
				for step := range 120 {
					m.runStep(step, directory)
					m.requireInvariants()
				}
				require.NoError(t, m.db.Check(t.Context()))
				requireConsistent(t, m.db)
				require.Positive(t, min(m.stepCounts["full merge"], m.stepCounts["detachment"]), m.stepCounts)
			})
		}
	}
}
