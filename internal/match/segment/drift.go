package segment

import (
	"maps"
	"math/bits"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/erdb/erdb/internal/match"
	"github.com/erdb/erdb/internal/match/normalize"
	"github.com/erdb/erdb/internal/match/scalar"
)

// A model takes a value that its sample lacked for a rare one, so it merges
// strangers on a new office's phone number. It also knows little about a column
// that few of its rows filled. Drift is either case among the rows added since the
// fit. Each threshold is a multiple of what the fit saw, so the refits that one
// value or column causes are logarithmic in its rows.

const (
	// minDriftRows is the minimum number of rows that show drift.
	minDriftRows = 16
	// driftFactor is by how many times those rows must outnumber the ones that the fit saw.
	driftFactor = 2
	// minSampledRows is how many of them a refit must be expected to sample.
	minSampledRows = 8
	// minDistinctInitials is the number of initials from which the holders of a value are not one entity.
	minDistinctInitials = 10
)

// baseline is the counts of a fit that a Monitor compares new rows with. All are scaled to the whole store.
type baseline struct {
	RowCount   int
	SampleRate float64
	// ColumnRows has the number of rows that fill each column.
	ColumnRows []int
	// SharedValues has, for each column that identifies entities, the number of
	// rows with each value that several entities hold, by its hash.
	SharedValues map[int]map[uint32]int
	// Subject lists the columns that name an entity.
	Subject []int
}

// holders counts the rows with one value.
type holders struct {
	rowCount int
	// initials is a Bloom filter of their subjects' initials, which few typos change.
	initials uint64
}

func (h holders) areSeveralEntities() bool {
	return bits.OnesCount64(h.initials) >= minDistinctInitials
}

// Monitor detects drift in a sequence of rows. It is for one goroutine.
type Monitor struct {
	baseline   *baseline
	declared   []match.Column
	columnRows []int
	columns    []int // the keys of baseline.SharedValues
	// The holders of the value with a hash in columns[i] are values[i][hash].
	values []map[uint32]holders
}

// NewMonitor returns a Monitor that has seen no rows.
// columns is those of the model, and any added since.
func (m *Model) NewMonitor(columns []match.Column) *Monitor { return newMonitor(&m.baseline, columns) }

// RowCount is the number of rows in the store that the model was fitted to.
func (m *Model) RowCount() int { return m.baseline.RowCount }

func newMonitor(b *baseline, columns []match.Column) *Monitor {
	mon := &Monitor{baseline: b, declared: columns, columnRows: make([]int, len(columns)), columns: slices.Sorted(maps.Keys(b.SharedValues))}
	for range mon.columns {
		mon.values = append(mon.values, map[uint32]holders{})
	}
	return mon
}

// Add counts a row.
func (mon *Monitor) Add(row match.Row) {
	for column := range mon.columnRows {
		if normalize.ValueAt(row, column) != "" {
			mon.columnRows[column]++
		}
	}
	initials := uint64(1) << (hashInitials(row, mon.baseline.Subject) % 64)
	for i, column := range mon.columns {
		if hash := hashAlphanumerics(normalize.ValueAt(row, column)); hash != 0 {
			h := mon.values[i][hash]
			mon.values[i][hash] = holders{h.rowCount + 1, h.initials | initials}
		}
	}
}

// HasDrifted reports whether the rows make a refit due.
func (mon *Monitor) HasDrifted() bool {
	b := mon.baseline
	for column, rowCount := range mon.columnRows {
		fittedRows := 0
		if column < len(b.ColumnRows) {
			fittedRows = b.ColumnRows[column]
		}
		if !mon.declared[column].Ignore && rowCount >= max(minDriftRows, driftFactor*fittedRows) {
			return true
		}
	}
	for i, column := range mon.columns {
		// A column with many shared values tolerates more, or each small office would cause a refit.
		shared := b.SharedValues[column]
		minRows := max(float64(minDriftRows*(1+len(shared))), minSampledRows/b.SampleRate)
		for hash, h := range mon.values[i] {
			if h.areSeveralEntities() && float64(h.rowCount) >= max(minRows, float64(driftFactor*shared[hash])) {
				return true
			}
		}
	}
	return false
}

// measureBaseline takes the input of the fit, and the estimated rows that fill each column.
func (m *Model) measureBaseline(in match.Input, columnRows []int) baseline {
	const identifyingRoles = normalize.ContactRoles | 1<<normalize.RoleCode
	b := baseline{RowCount: in.Total, SampleRate: computeSampleRate(in), ColumnRows: columnRows, SharedValues: map[int]map[uint32]int{}}
	for _, s := range m.segments {
		b.Subject = unite(b.Subject, s.group.Subject)
		for _, column := range s.group.Columns {
			if field := &s.Fields[s.group.Mapping.findTarget(column)]; field.Role.In(identifyingRoles) && field.MostlyDistinct {
				b.SharedValues[column] = map[uint32]int{}
			}
		}
	}
	mon := newMonitor(&b, nil)
	for _, row := range in.Sample {
		mon.Add(row)
	}
	for i, column := range mon.columns {
		for hash, h := range mon.values[i] {
			// Half the initials suffice here, so that the sample shows any value that caused a refit.
			if 2*bits.OnesCount64(h.initials) >= minDistinctInitials {
				b.SharedValues[column][hash] = int(float64(h.rowCount) / b.SampleRate)
			}
		}
	}
	return b
}

// hashInitials hashes the first letters of the first two words of the subject, in either order.
func hashInitials(row match.Row, subject []int) (hash uint64) {
	wordCount := 0
	for _, column := range subject {
		isInWord := false
		for _, r := range normalize.ValueAt(row, column) {
			isLetter := unicode.IsLetter(r)
			if isLetter && !isInWord {
				if hash, wordCount = hash+scalar.Mix(uint64(unicode.ToLower(r))), wordCount+1; wordCount == 2 {
					return hash
				}
			}
			isInWord = isLetter
		}
	}
	return hash
}

// hashAlphanumerics hashes the letters and digits of a value, ignoring ASCII case. It is 0 if there are none.
func hashAlphanumerics(value string) (hash uint32) {
	for i := range len(value) {
		if c := value[i]; c >= utf8.RuneSelf || normalize.IsDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'z' {
			hash = (hash ^ uint32(c|0x20)) * 0x01000193
		}
	}
	return hash
}
